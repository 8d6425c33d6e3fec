"""Decides whether a refetch has found a new revision of an article, and how soon the next refetch may come."""

import re
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from feedmill.articles.model import wrong_page
from feedmill.model import Article, EditSign, Entry, Extractor, Failure, FailureKind, Revision, Status, TextRow
from feedmill.rules.values import PageRules
from feedmill.text.changes import is_edited
from feedmill.text.plain import sha256
from feedmill.text.similarity import keywords, phrases, share
from feedmill.version import VERSION

# So many of an entry's edits are fetched at once. After that, and after any refetch in vain, the waits double.
_PROMPT_EDITS = 3
_FIRST_WAIT = timedelta(hours=2)
_MAX_WAIT = timedelta(days=14)
# While its page is down, an edit is asked for until the wait reaches this.
_PATIENCE = timedelta(days=3)
_READING_DIGITS = 8

_NOTICE_CHARS = 1500
_OPENING_CHARS = 200
_LITTLE, _MOST = 0.3, 0.8
_REMOVAL = re.compile(
    r"\b(?:removed|deleted|withdrawn|retracted|unpublished|taken down|no longer|expired|not available|entfernt|gelöscht"
    r"|supprimé|retiré|eliminad[oa]|rimoss[oa]|удал[её]н\w*)\b|削除|删除|삭제",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Comparison:
    """A try's row, set against the one that it replaces."""

    row: TextRow
    title: str | None
    """The entry's title from now on, if that changes."""
    past: Revision | None = None
    """The revision that has just been replaced."""


def with_latest_title(entry: Entry) -> Entry:
    """Gives an entry the title that its feed has now. Readers see the old one until the edit has been fetched."""
    is_held = entry.item.heading.title and not entry.item.is_bare_link
    return replace(entry, overrides=replace(entry.overrides, title=None)) if is_held else entry


def unless_removed(result: Article | Failure, row: TextRow | None, rules: PageRules) -> Article | Failure:
    """Refuses a notice of removal, or a feed's excerpt, in place of a stored text. A rule may pick any text."""
    if isinstance(result, Failure) or not (row and row.text) or len(result.text) >= min(len(row.text), _NOTICE_CHARS):
        return result
    if (rules.select or rules.drop or rules.follow) and row.reading != reading_hash(row, rules):
        return result
    old, new, is_stub = phrases(row.text), phrases(result.text), len(result.text) < len(row.text) / 2
    says_removed = _REMOVAL.search(result.text) and not _REMOVAL.search(row.text)
    if share(old, new) < _LITTLE and share(new, old) < _MOST and (says_removed or (is_stub and row.reading)):
        return wrong_page("not_found", result.extractor, result.notice)
    is_opening = is_stub and share(phrases(row.text[: min(_OPENING_CHARS, len(result.text))]), new) > _MOST
    is_from_feed = result.extractor == row.extractor == Extractor.FEED
    return wrong_page("teaser", result.extractor) if is_opening and is_from_feed else result


def compare(entry: Entry, old: TextRow | None, new: TextRow, page_title: str | None, rules: PageRules) -> Comparison:
    """Numbers the new row's revision. Noise leaves the old text in place.

    Two texts can be compared only if they were read in the same way, unless the feed has announced an edit.
    """
    title = page_title or with_latest_title(entry).title
    if old and new.status is Status.READY and new.last_error and not keywords(title) & keywords(entry.title):
        title = entry.title  # With its page gone, a headline on another subject is a notice of removal.
    changed_title = title if title != entry.title else None
    if new.text is None:
        return Comparison(new, changed_title)
    if old is None or old.text is None:
        first = replace(new, reading=reading_hash(new, rules), revision_at=new.fetched_at if old else None)
        return Comparison(first, changed_title)

    is_read_alike = old.reading == reading_hash(replace(new, text_hash=old.text_hash), rules)
    is_announced = entry.edit_sign is EditSign.CLEAR or (entry.edit_sign is EditSign.AWAITED and bool(old.last_error))
    is_comparable = (is_announced or is_read_alike) and old.partial == new.partial
    has_new_text = is_comparable and is_edited(old.text, new.text)
    if is_read_alike and is_comparable and not has_new_text:
        new = replace(new, text=old.text, text_hash=old.text_hash)
    if not new.last_error:
        new = replace(new, reading=reading_hash(new, rules))
    if not (has_new_text or (is_comparable and is_edited(entry.title, title))):
        return Comparison(new, None if is_read_alike and is_comparable else changed_title)
    past = Revision(old.revision, entry.title, old.text, old.revision_at or old.created_at)
    return Comparison(replace(new, revision=old.revision + 1, revision_at=new.fetched_at), changed_title, past)


def after_refetch(
    entry: Entry, found: Comparison, result: Article | Failure
) -> tuple[TextRow, datetime | None, EditSign | None]:
    """Lengthens the row's wait after a refetch for an edit, and says when and why to look again.

    A cache may have served the page from before the edit, or from between two. So each edit gets a second look, unless
    it is the entry's first and shows in the text at once.
    """
    row, sign, failure = found.row, entry.edit_sign, result if isinstance(result, Failure) else None
    if entry.refetch_at and failure and failure.wait_until:
        return row, failure.wait_until, sign
    is_first_edit = row.revision == 2 and not row.refetch_wait
    if not sign or (is_first_edit and found.past and found.past.text != row.text):
        return row, None, None
    is_down = failure and (failure.kind is FailureKind.TEMPORARY or failure.is_unreachable)
    if failure or not (found.past and row.revision <= _PROMPT_EDITS):
        least = _FIRST_WAIT if is_down or sign is not EditSign.AWAITED else timedelta()
        row = replace(row, refetch_wait=min(max(2 * row.refetch_wait, least), _MAX_WAIT))
    again_at = row.fetched_at + max(row.refetch_wait, _FIRST_WAIT)
    if row.text is None or (failure and failure.is_final):
        return row, None, None
    if is_down and row.refetch_wait < _PATIENCE:
        return row, again_at, sign
    return (row, None, None) if sign is EditSign.AWAITED else (row, again_at, EditSign.AWAITED)


def refetch_time(entry: Entry, row: TextRow | None, now: datetime, *, has_new_words: bool) -> datetime:
    """Returns when to fetch an entry whose item has changed. An item's first few new wordings do not wait."""
    if row is None or (has_new_words and entry.edits < _PROMPT_EDITS):
        return now
    return max(now, min(row.fetched_at, now) + row.refetch_wait)


def reading_hash(row: TextRow, rules: PageRules) -> str:
    """Hashes all that shaped a text apart from its page. The text is in it too, since other tools may replace that."""
    settings = rules.settings
    source = row.extractor if row.extractor in (Extractor.FEED, Extractor.TRANSCRIPT) else "page"
    how = [settings.text_format, settings.disable_trafilatura, rules.text, rules.select, rules.drop, rules.follow]
    return sha256(" ".join(map(str, [VERSION, source, *how, rules.images, row.text_hash])))[:_READING_DIGITS]
