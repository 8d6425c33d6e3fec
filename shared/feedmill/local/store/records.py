"""Reads an entry with its text and feeds, for search, digests and exports."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cache

from feedmill.chunks import chunks
from feedmill.errors import FeedmillError
from feedmill.feeds.identity import page_story_key
from feedmill.json_views import EntryView, entry_view, has_own_page
from feedmill.local.store.database import Database
from feedmill.local.store.feeds import SqliteFeeds
from feedmill.local.store.from_rows import Columns, columns_of, read_entry, read_text_row, text_of
from feedmill.local.store.old_tool_keys import WITH_KEY
from feedmill.model import KEY_DIGITS, SAVED_PAGES, Extractor, Feed, Status, TextRow
from feedmill.settings import TextFormat
from feedmill.text.plain import one_line
from feedmill.urls import canonical, hide_logins, is_web_url, page_of, without_login

# Only what readers see. `fetched_at` is that of the try which changed the text last.
_ROWS = """SELECT e.id, dedupe_key, title, url, canonical_url, author, published_at, categories, summary,
        story_key, adopted_key, shares_page, enclosure_url, got_at AS fetched_at, status, extractor, final_url,
        c.content_hash, last_error, retry_count, next_retry_at, page_language, page_canonical_url, text_format,
        partial_cause, commentary, commentary_author, revision, revision_at, first_feed_id, last_feed_id,
        (SELECT json_group_array(feed_id) FROM feed_entries f WHERE f.entry_id = e.id) AS feed_ids,
        CASE status WHEN 'ready' THEN content_text END AS content_text,
        CASE WHEN status IS NOT 'ready' THEN body_html END AS body_html
    FROM whole_entries e LEFT JOIN entry_content c ON c.entry_id = e.id LEFT JOIN entry_details d ON d.entry_id = e.id
        LEFT JOIN text_log l ON l.entry_id = e.id LEFT JOIN adopted_keys a ON a.entry_id = e.id
    WHERE e.id IN (SELECT value FROM json_each(?))"""
_FEED_URLS = f"""SELECT shown_url FROM feeds JOIN feed_state ON feed_id = id
    WHERE id IN (VALUES (?), (?) UNION SELECT value FROM json_each(?)) ORDER BY shown_url = '{SAVED_PAGES}', id"""
# Enough to spread the cost of a query, and few enough to hold even if each is a book.
_ROWS_AT_ONCE = 25


@dataclass(frozen=True)
class Record(EntryView):
    """An entry's view, with what only digests and exports need."""

    id: int
    dedupe_key: str
    """The old tools' name for it, from which its id in Atom is made."""
    sources: tuple[Feed, ...]
    """Its `feeds`, whole."""
    cited_url: str
    """The publisher's page, if `url` only leads there."""
    page_urls: tuple[str, str]
    """The entry's own page, and the one that this page calls canonical. Either may be empty."""
    text_format: TextFormat | None

    @property
    def view(self) -> EntryView:
        return EntryView(**{field.name: getattr(self, field.name) for field in fields(EntryView)})


def find_record(db: Database, typed: str) -> Record:
    """Finds an entry by its id, its key or its URL."""
    name = typed.strip().strip("#[]").lower()
    if is_web_url(typed.strip()):
        kind, entry_ids = "URL", _ids_at(db, without_login(typed.strip()))
    elif len(name) == KEY_DIGITS:
        kind, entry_ids = "key", (row[0] for row in db.rows(WITH_KEY, {"key_start": name}))
    else:
        kind, entry_ids = "id", iter([int(name)] if name.isdecimal() and len(name) < len(str(2**63)) else [])
    if found := next(read_records(db, entry_ids), None):
        return found
    raise FeedmillError(
        f"there is no entry with the {kind} {hide_logins(one_line(typed))}; search shows each entry's id"
    )


def _ids_at(db: Database, url: str) -> Iterator[int]:
    """Lists the entries at a URL: those with that very link, then with that page, then whose link led there."""
    page = page_of(url)
    yield from (row[0] for row in db.rows("SELECT id FROM entries WHERE url = ? ORDER BY id DESC", [url]))
    yield from (row[0] for row in db.rows(WITH_KEY, {"key_start": page_story_key(url)[:KEY_DIGITS]}))
    for address in (f"https://{page}", f"http://{page}"):
        yield from (
            row[0] for row in db.rows("SELECT id FROM entries WHERE canonical_url = ? ORDER BY 1 DESC", [address])
        )
        # Redirects often add tracking parameters. `?`, `&` and `#` each sort just before the second sign of their pair.
        for start, end in (("", " "), "?@", "&'", "#$"):
            led_there = "SELECT entry_id, final_url FROM entry_content WHERE final_url >= ? AND final_url < ?"
            yield from (
                row[0] for row in db.rows(led_there, [address + start, address + end]) if page_of(row[1]) == page
            )


def read_records(db: Database, entry_ids: Iterable[int]) -> Iterator[Record]:
    """Reads the entries in the order given, and passes over any that has been deleted meanwhile."""
    return (record_of(row, feeds) for row, feeds in rows_with_feeds(db, entry_ids))


def read_views(db: Database, entry_ids: Iterable[int]) -> Iterator[EntryView]:
    """Reads only the views of what `read_records` would give, which is quicker."""
    return (entry_view(read_entry(row), feeds, read_text_row(row)) for row, feeds in rows_with_feeds(db, entry_ids))


def rows_with_feeds(db: Database, entry_ids: Iterable[int]) -> Iterator[tuple[Columns, list[Feed]]]:
    feed = cache(SqliteFeeds(db).feed)

    @cache
    def feeds(*ids: object) -> list[Feed]:
        return list(filter(None, (feed(url) for (url,) in db.rows(_FEED_URLS, ids))))

    for row in entry_rows(db, entry_ids):
        yield row, feeds(row["first_feed_id"], row["last_feed_id"], row["feed_ids"])


def entry_rows(db: Database, entry_ids: Iterable[int]) -> Iterator[Columns]:
    """Reads a few rows at a time. No query stays open, so the caller may write between them."""
    for some in chunks(entry_ids, _ROWS_AT_ONCE):
        rows = {row["id"]: row for row in map(columns_of, db.rows(_ROWS, [json.dumps(some)]))}
        yield from filter(None, map(rows.get, some))


def record_of(row: Columns, feeds: Sequence[Feed]) -> Record:
    """Builds an entry's record, in which the secrets of its feeds are hidden."""
    entry, content = read_entry(row), read_text_row(row)
    view = entry_view(entry, feeds, content)
    cited_url = canonical(view.final_url) if content and view.final_url and _is_at_publisher(content) else view.url
    return Record(
        **vars(view),
        dedupe_key=text_of(row["dedupe_key"]) or f"{entry.id} {entry.url}",
        sources=tuple(feeds),
        cited_url=cited_url,
        page_urls=(cited_url, text_of(row["page_canonical_url"])) if has_own_page(entry) else ("", ""),
        text_format=content.text_format if content else None,
    )


def _is_at_publisher(content: TextRow) -> bool:
    """Whether the redirects ended at the article, and not at a login, a consent form or a transcript's file."""
    if not is_web_url(content.final_url or ""):
        return False
    if content.status is Status.READY:
        return content.extractor not in (Extractor.FEED, Extractor.TRANSCRIPT)
    return content.error_code != "wrong_page"
