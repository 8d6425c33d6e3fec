"""An entry with all that is known of it, whichever tool stored it. Every string is free of control codes."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime

from feedmill.errors import FeedmillError
from feedmill.local.store.database import Database
from feedmill.local.store.texts import without_markup
from feedmill.model import Json, Status
from feedmill.text.matching import Document
from feedmill.text.plain import one_line, printable
from feedmill.times import optional_stamp, read_stamp
from feedmill.urls import hide_logins, is_web_url, without_login

WAITING = "waiting"

ENTRY_TABLES = """whole_entries e LEFT JOIN entry_content c ON c.entry_id = e.id
    LEFT JOIN entry_details d ON d.entry_id = e.id"""
BODY_COLUMNS = """summary, d.entry_id IS NULL AS is_adopted,
    CASE status WHEN 'ready' THEN content_text END AS text,
    CASE WHEN status IS NOT 'ready' THEN body_html END AS body_html"""
# Its site asked us to wait, which uses up no try.
IS_PUT_OFF = "retry_count = 0 AND next_retry_at IS NOT NULL"

_RECORD = f"""SELECT e.id, dedupe_key, title, url, canonical_url, page_canonical_url, shares_page, author, published_at,
        categories, enclosure_url, page_language, status, last_error, got_at, {BODY_COLUMNS},
        {IS_PUT_OFF} AS is_put_off
    FROM {ENTRY_TABLES} LEFT JOIN text_log l ON l.entry_id = e.id WHERE e.id = ?"""
_FEEDS = """SELECT id, shown_url, name, feed_title, domain FROM feeds JOIN feed_state ON feed_id = id
    WHERE id IN (SELECT feed_id FROM listings WHERE entry_id = ?) ORDER BY id"""


@dataclass(frozen=True)
class FeedLabel:
    id: int
    url: str
    name: str
    domain: str


@dataclass(frozen=True)
class Record:
    id: int
    key: str
    """Names the entry in any copy of the database."""
    title: str
    url: str
    page_urls: tuple[str, str]
    """The entry's own page, and the one that this page calls canonical. Either may be empty."""
    feeds: tuple[FeedLabel, ...]
    author: str
    published_at: datetime | None
    got_at: datetime | None
    language: str
    categories: tuple[str, ...]
    enclosure_url: str
    status: str
    error: str
    summary: str
    body: str
    """The text if the entry is ready, else what its feed said."""

    @property
    def has_text(self) -> bool:
        return self.status == Status.READY

    def document(self) -> Document:
        return Document(self.title, self.body, self.author, self.categories, self.url)

    def facts(self) -> Json:
        return {
            "id": self.id,
            "title": self.title,
            "url": self.url,
            "feeds": [{"name": feed.name, "url": feed.url, "domain": feed.domain} for feed in self.feeds],
            "author": self.author or None,
            "published_at": optional_stamp(self.published_at),
            "got_at": optional_stamp(self.got_at),
            "language": self.language or None,
            "categories": list(self.categories),
            "enclosure_url": self.enclosure_url or None,
            "status": self.status,
        }

    def as_json(self) -> Json:
        summary, text = (self.summary, self.body) if self.has_text else (self.body, None)
        return {**self.facts(), "error": self.error or None, "summary": summary or None, "text": text}


def find_record(db: Database, typed_id: str) -> Record:
    digits = typed_id.strip().strip("#[]")
    could_exist = digits.isdecimal() and len(digits) < len(str(2**63))
    if could_exist and (found := list(read_records(db, [int(digits)]))):
        return found[0]
    raise FeedmillError(f"there is no entry with the id {one_line(typed_id)}; search shows each entry's id")


def read_records(db: Database, entry_ids: Iterable[int]) -> Iterator[Record]:
    """One at a time, passing over any that has been deleted meanwhile."""
    for entry_id in entry_ids:
        if row := db.row(_RECORD, [entry_id]):
            yield _record(row, tuple(map(_label, db.rows(_FEEDS, [entry_id]))))


def body_of(row: sqlite3.Row) -> str:
    """From a row with `BODY_COLUMNS`."""
    return text_of(row["text"]) or _summary(row) or without_markup(text_of(row["body_html"]))


def text_of(value: object) -> str:
    """SQLite lets other tools put a value of any type in any column."""
    return value.decode(errors="replace") if isinstance(value, bytes) else "" if value is None else str(value)


def _record(row: sqlite3.Row, feeds: tuple[FeedLabel, ...]) -> Record:
    url, canonical_url = without_login(_line(row["url"])), without_login(_line(row["canonical_url"]))
    # The link of an entry that shares its page may need its fragment, which the canonical URL lacks.
    is_canonical_best = is_web_url(canonical_url) and not row["shares_page"]
    is_waiting = row["status"] is None or row["is_put_off"]
    status = Status.READY if row["text"] else WAITING if is_waiting else Status.FAILED
    return Record(
        id=row["id"],
        key=text_of(row["dedupe_key"]) or f"{row['id']} {url}",
        title=_line(row["title"]),
        url=canonical_url if is_canonical_best else url or canonical_url,
        page_urls=(canonical_url, _line(row["page_canonical_url"])) if is_canonical_best else ("", ""),
        feeds=feeds,
        author=_line(row["author"]),
        published_at=read_stamp(row["published_at"]),
        got_at=read_stamp(row["got_at"]),
        language=_line(row["page_language"]),
        categories=_categories(row["categories"]),
        enclosure_url=without_login(_line(row["enclosure_url"])),
        status=str(status),
        error=hide_logins(_line(row["last_error"])) if status is Status.FAILED else "",
        summary=printable(_summary(row)),
        body=printable(body_of(row)),
    )


def _summary(row: sqlite3.Row) -> str:
    summary = text_of(row["summary"])
    return without_markup(summary) if row["is_adopted"] else summary


def _label(row: sqlite3.Row) -> FeedLabel:
    url = _line(row["shown_url"])
    return FeedLabel(row["id"], url, hide_logins(_line(row["name"] or row["feed_title"])) or url, _line(row["domain"]))


def _categories(stored: object) -> tuple[str, ...]:
    try:
        names = json.loads(text_of(stored))
    except ValueError:
        return ()
    return tuple(map(_line, names)) if isinstance(names, list) else ()


def _line(value: object) -> str:
    return one_line(text_of(value))


def entry_row(db: Database, entry_id: int) -> sqlite3.Row | None:
    return db.row(_RECORD, [entry_id])


def record_of(row: sqlite3.Row) -> Record:
    return _record(row, ())
