"""The full-text stage: one try at an entry's text, and the row that results."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime

from feedmill import times
from feedmill.articles.feed_text import own_text, whole_article
from feedmill.articles.rows import after_attempt, credits_from, retry_wait
from feedmill.articles.witness import Witness
from feedmill.model import Article, Attempt, Content, Credits, Entry, Extractor, Failure, State, Status
from feedmill.pipeline import jobs
from feedmill.pipeline.workers import JobFailed, in_worker
from feedmill.pipeline.workplace import Workplace
from feedmill.rules.values import PageRules
from feedmill.settings import MAX_PAGE_SECONDS, OUTAGE_SITES
from feedmill.text.plain import one_line, sha256
from feedmill.urls import is_web_url, without_login
from feedmill.web.domains import site_of
from feedmill.web.errors import FetchError

_REPEATED_TEXT = Failure("wrong_page:same_text_as_another_entry")
_URL_CHARS_IN_ERRORS = 200


@dataclass(frozen=True)
class Outcome:
    entry_id: str
    attempt: Attempt
    state: State


def page_url(canonical_url: str, url: str) -> str:
    canonical_url, url = canonical_url.strip(), url.strip()
    return canonical_url if is_web_url(canonical_url) else url or canonical_url


class Fetcher:
    """Fetches entries' text, from any number of threads. Call `finish` when they are done."""

    def __init__(self, workplace: Workplace, on_outcome: Callable[[Outcome], None]) -> None:
        self._workplace = workplace
        self._store = workplace.stores.texts
        self._settings = workplace.rules.text
        self._on_outcome = on_outcome
        self._network_works = False
        self._silent_sites: set[str] = set()
        self._unreached: list[tuple[str, Attempt]] = []
        self._comparing = threading.Lock()

    def fetch(self, entry: Entry, finish_by: datetime | None = None) -> None:
        row = self._store.content(entry.id)
        attempt = self._attempt(entry, row, finish_by)
        result = attempt.result
        is_unreachable = isinstance(result, Failure) and result.is_unreachable
        if attempt.http_status or is_unreachable:
            self.note_request(attempt.source_url, was_answered=not is_unreachable)
        if is_unreachable and not self._network_works:
            self._unreached.append((entry.id, attempt))
        elif isinstance(result, Article) and not result.is_confirmed:
            with self._comparing:  # The first entry to claim a text must have stored it before the second looks.
                self.record(entry.id, row, self._unless_repeated(entry, row, attempt, result))
        else:
            self.record(entry.id, row, attempt)

    def note_request(self, url: str, *, was_answered: bool) -> None:
        """Any request, a feed's too, tells of our network. Once a site has answered, one that does not is at fault."""
        if was_answered:
            self._network_works = True
        elif len(self._silent_sites) < OUTAGE_SITES:
            self._silent_sites.add(site_of(url))

    def finish(self) -> None:
        """Record the entries whose sites gave no reply. If many were tried and none answered, they lose no try."""
        unreached, self._unreached = self._unreached, []
        is_outage = not self._network_works and len(self._silent_sites) >= OUTAGE_SITES
        later = times.now() + retry_wait(1, self._settings)
        for entry_id, attempt in unreached:
            assert isinstance(attempt.result, Failure)
            result = replace(attempt.result, wait_until=later) if is_outage else attempt.result
            self.record(entry_id, self._store.content(entry_id), replace(attempt, result=result))

    def record(self, entry_id: str, row: Content | None, attempt: Attempt) -> None:
        content, state = after_attempt(row, attempt, self._settings, times.now())
        entry = self._store.entry(entry_id)
        self._store.save_content(entry_id, content, credits_from(content, entry) if entry else Credits())
        self._on_outcome(Outcome(entry_id, attempt, state))

    def _attempt(self, entry: Entry, row: Content | None, finish_by: datetime | None) -> Attempt:
        witness = _witness(entry, row)
        if entry.shares_page:
            return Attempt(witness.url, own_text(witness, self._settings) or Failure("shared_page", is_final=True))
        attempt = self._ask_page(entry, witness, finish_by)
        if isinstance(attempt.result, Article) and attempt.result.extractor is Extractor.FEED and witness.known_text:
            return replace(attempt, result=Failure("wrong_page:teaser"))
        return self._or_feed_text(attempt, witness)

    def _ask_page(self, entry: Entry, witness: Witness, finish_by: datetime | None) -> Attempt:
        url = witness.url
        if not is_web_url(url):
            error = f"invalid_url:{one_line(url)[:_URL_CHARS_IN_ERRORS]}" if url else "missing_source_url"
            return Attempt(url, Failure(error))
        access = self._workplace.rules.access(self._workplace.feeds_of(entry))
        try:
            reply = self._workplace.client.get_page(url, access, finish_by=finish_by)
        except FetchError as fault:
            return Attempt(
                url, Failure(fault.code, Extractor.NONE, fault.is_final, fault.wait_until, fault.is_unreachable)
            )
        result: Article | Failure
        if not 200 <= reply.status < 300:
            result = Failure(f"http_error:{reply.status}", wait_until=reply.paused_until)
        else:
            try:
                result = in_worker(MAX_PAGE_SECONDS, jobs.read_page, reply, witness, PageRules(self._settings))
            except JobFailed as failure:
                result = Failure(f"extraction_failed:{failure}")
        return Attempt(url, result, reply.url, reply.status)

    def _or_feed_text(self, attempt: Attempt, witness: Witness) -> Attempt:
        """The feed's whole article stands in for a page that cannot be had, but never for the page's own text."""
        if isinstance(attempt.result, Article) or attempt.result.wait_until or witness.known_text:
            return attempt
        return replace(attempt, result=whole_article(witness, self._settings) or attempt.result)

    def _unless_repeated(self, entry: Entry, row: Content | None, attempt: Attempt, article: Article) -> Attempt:
        """A text that comes back for two entries of a feed, and bears out neither, is a wall. Both lose it."""
        scope = entry.feed_urls[0] if entry.feed_urls else site_of(attempt.source_url)
        other_id = self._store.claim_text(sha256(f"{scope}\n{article.text}"), entry.id)
        other = self._store.entry(other_id) if other_id else None
        if other is None or (entry.title and other.title == entry.title):
            return attempt
        witness = _witness(other, None)
        if witness.url in (attempt.source_url, attempt.final_url):  # Two links to one article.
            return attempt
        held = self._store.content(other.id)
        if held and held.text == article.text:
            if held.final_url == attempt.source_url:
                return attempt
            refused = self._or_feed_text(
                Attempt(witness.url, _REPEATED_TEXT, held.final_url, held.http_status), witness
            )
            textless = replace(held, status=Status.FAILED, text=None, text_hash=None)
            self.record(other.id, textless, refused)
        return self._or_feed_text(replace(attempt, result=_REPEATED_TEXT), _witness(entry, row))


def _witness(entry: Entry, row: Content | None) -> Witness:
    has_page_text = row and row.status is Status.READY and row.extractor != Extractor.FEED
    return Witness(
        url=without_login(page_url(entry.canonical_url, entry.url)),
        title=entry.title,
        summary=entry.summary,
        body_html=entry.body_html,
        body_source=entry.body_source,
        known_text=(row.text or "") if row and has_page_text else "",
    )
