"""Reads an entry's stored pages again, with today's rules and release. It makes no request."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import StrEnum

from feedmill import times
from feedmill.articles import retries, revisions
from feedmill.articles.model import PageReading
from feedmill.deliveries.triggers import messages_for_try
from feedmill.model import Article, Effects, Entry, Extractor, Failure, Reply, TextRow
from feedmill.pipeline.fulltext.entry_fetch import FetchResult
from feedmill.pipeline.fulltext.fetcher import REPEATED_TEXT, Fetcher
from feedmill.pipeline.fulltext.page_fetch import FetchedPage, PageFetcher, reading_of
from feedmill.pipeline.fulltext.stored_pages import PageValue, StoredPages, load_pages
from feedmill.rules.secrets import hide_secrets, unescape_masks
from feedmill.services import Services

_NOT_STORED = Failure("page_not_stored", is_final=True)
# These tell of the last request, and reading again is none.
_OF_THE_TRY = ("source_url", "http_status", "fetched_at", "retry_count")


class Reread(StrEnum):
    """What reading an entry again came to."""

    CHANGED = "changed"
    UNCHANGED = "unchanged"
    FAILED = "failed"
    """The entry keeps what it had."""
    NO_PAGE = "no_stored_page"


@dataclass(frozen=True, kw_only=True)
class _Replay(PageFetcher):
    """Answers each request from the stored pages."""

    stored: StoredPages
    missed: list[str] = field(default_factory=list)

    def _fetched(self, purpose: str, url: str, read: Callable[[Reply], PageReading], wanted: object) -> FetchedPage:
        visit = self.stored.visit(purpose, hide_secrets(url, self.feeds)) or self.stored.visit(purpose, url)
        for reply in visit.replies if visit else ():
            if not (reading := reading_of(reply, read)).refresh or reading.followed:
                return FetchedPage(reading, reply)
        if visit and visit.failure:
            return FetchedPage(PageReading(visit.failure))
        self.missed.append(url)
        return FetchedPage(PageReading(_NOT_STORED))


class Rereader:
    """Makes entries' texts anew from their stored pages. Safe to share between threads."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._texts = services.stores.texts
        self._fetcher = Fetcher(services, lambda _: None)

    def read(self, entry: Entry, row: TextRow | None, stored: StoredPages) -> FetchResult:
        """Reads the pages, and saves nothing. If the rules ask for a page that is not there, a text is not replaced."""
        pages = _Replay(self._services, self._services.feeds_of(entry), row, stored=stored)
        found = self._fetcher.entry_fetch(entry, row, pages).find()
        if pages.missed and ((row and row.text) or found.attempt.result.extractor is Extractor.FEED):
            return replace(found, attempt=replace(found.attempt, result=_NOT_STORED))
        # Or the text would differ from a fetch's, and the next fetch would pass for a correction.
        return replace(found, attempt=unescape_masks(found.attempt, pages.feeds))

    def reread(self, entry_id: str) -> Reread:
        stored = load_pages(self._texts, entry_id)
        entry, row = (self._texts.entry(entry_id), self._texts.content(entry_id)) if stored else (None, None)
        if not (stored and entry and row and stored.is_current(row)):
            return Reread.NO_PAGE
        found = self.read(entry, row, stored)
        article = found.attempt.result
        if not isinstance(article, Article) or self._is_wall(entry, row, found, article):
            return Reread.FAILED
        if entry.edit_sign and row.text and article.extractor is Extractor.FEED:
            return Reread.UNCHANGED  # The feed's new words are a correction, which its refetch will announce.
        new, overrides = _new_row(entry, row, found), retries.overrides_from(article, entry)
        if new == row:
            return Reread.UNCHANGED
        if self._texts.content(entry_id) != row:  # A run has fetched it meanwhile.
            return self.reread(entry_id)
        new, effects = replace(new, updated_at=times.now()), Effects(overrides)
        if row.text is None:  # A first text replaces none, and ends the tries that would have announced it.
            new, messages = messages_for_try(self._services, entry, overrides, row, new, is_taken_back=False)
            effects = replace(effects, messages=messages)
        if new.text_hash not in stored.text_hashes:  # With both hashes, they stay current if we break off here.
            hashes = tuple(filter(None, [row.text_hash, new.text_hash]))
            worth = stored.worth if article.extractor is Extractor.FEED else PageValue.TEXT
            self._texts.save_stored_pages(entry_id, replace(stored, text_hashes=hashes, worth=worth).encode())
        self._texts.save_content(entry_id, new, effects)
        return Reread.UNCHANGED if new.text == row.text else Reread.CHANGED

    def _is_wall(self, entry: Entry, row: TextRow, found: FetchResult, article: Article) -> bool:
        """Whether the text is new, does not fit the entry, and is another entry's too."""
        if article.is_confirmed or article.text == row.text:
            return False
        was_refused = row.last_error == REPEATED_TEXT.error  # A stack forgets its claims in time.
        return was_refused or bool(self._fetcher.other_with_text(entry, found.attempt, article))


def _new_row(entry: Entry, row: TextRow, found: FetchResult) -> TextRow:
    new, _ = retries.after_attempt(row, found.attempt, found.rules.settings, row.updated_at)
    new = replace(retries.with_commentator(new, row, entry), **{name: getattr(row, name) for name in _OF_THE_TRY})
    next_retry_at = row.next_retry_at if new.partial else None  # Only a text that is not whole is tried again.
    new = replace(new, reading=revisions.reading_hash(new, found.rules), next_retry_at=next_retry_at)
    if row.text is None:
        return replace(new, revision_at=row.fetched_at)
    notice = row.notice if row.last_error and new.text == row.text else new.notice
    return replace(new, last_error=row.last_error, faulty_release=row.faulty_release, notice=notice)
