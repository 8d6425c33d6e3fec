"""Reads and writes feeds, and what their polls find, in SQLite."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from feedmill import times
from feedmill.local.store.database import Database
from feedmill.local.store.entries import add_entry, correct_link, find_entry, make_news, replace_item
from feedmill.model import SAVED_PAGES, AddResult, Correction, Entry, Feed, Memory, NewEntry, Source
from feedmill.times import exact_stamp, optional_stamp, read_stamp, stamp
from feedmill.urls import login_of, with_login, without_login

_FEEDS = "SELECT * FROM feeds JOIN feed_state ON feed_id = id"


@dataclass(frozen=True)
class SqliteFeeds:
    """A `FeedStore`."""

    db: Database

    def subscribe(self, source: Source, now: datetime) -> Feed:
        url, login = without_login(source.url), login_of(source.url)
        with self.db.transaction() as db:
            if known := self._find(url):
                feed_id = known.id
                feed_url = with_login(known.url, login if login and known.url == url else known.login)
                db.execute("UPDATE OR IGNORE feeds SET feed_url = ? WHERE id = ?", [feed_url, feed_id])
                if not known.is_active:
                    db.execute("UPDATE feeds SET is_active = 1, updated_at = ? WHERE id = ?", [stamp(now), feed_id])
                    db.execute("UPDATE feed_state SET due_at = NULL WHERE feed_id = ?", [feed_id])
            else:
                db.execute(
                    """INSERT INTO feeds (feed_url, created_at, updated_at) VALUES (?1, ?2, ?2)
                    ON CONFLICT (feed_url) DO UPDATE SET is_active = 1""",
                    [source.url, stamp(now)],
                )
                (feed_id,) = db.execute("SELECT id FROM feeds WHERE feed_url = ?", [source.url]).fetchone()
            db.execute(
                """INSERT INTO feed_state (feed_id, shown_url, name, domain, folders) VALUES (?, ?, ?, ?, ?)
                ON CONFLICT (feed_id) DO UPDATE SET name = coalesce(nullif(excluded.name, ''), name),
                    domain = coalesce(nullif(excluded.domain, ''), domain),
                    folders = CASE excluded.domain WHEN '' THEN folders ELSE excluded.folders END""",
                [feed_id, url, source.name, source.domain, json.dumps(source.folders, ensure_ascii=False)],
            )
            if not (known and source.listed_by):
                db.execute("UPDATE feed_state SET listed_by = ? WHERE feed_id = ?", [source.listed_by, feed_id])
            return _feed(db.execute(f"{_FEEDS} WHERE id = ?", [feed_id]).fetchone())

    def unsubscribe(self, url: str, now: datetime) -> bool:
        feed = self._find(without_login(url))
        if feed is None or not feed.is_active:
            return False
        # Deleting the row would take the feed's entries and their text with it.
        self.db.rows("UPDATE feeds SET is_active = 0, updated_at = ? WHERE id = ?", [stamp(now), feed.id])
        return True

    def feeds(self) -> Iterator[Feed]:
        return map(_feed, self.db.rows(f"{_FEEDS} WHERE shown_url != ? ORDER BY id", [SAVED_PAGES]))

    def feed(self, url: str) -> Feed | None:
        row = self.db.row(f"{_FEEDS} WHERE shown_url = ? ORDER BY id", [url])
        return _feed(row) if row else None

    def saved_pages(self, now: datetime) -> Feed:
        with self.db.transaction():
            if not self.feed(SAVED_PAGES):
                self.subscribe(Source(SAVED_PAGES), now)
                self.unsubscribe(SAVED_PAGES, now)  # So that no tool polls it.
            feed = self.feed(SAVED_PAGES)
        assert feed is not None
        return feed

    def memory(self, feed: Feed) -> Memory:
        if row := self.db.row("SELECT marks FROM feed_memory WHERE feed_id = ?", [feed.id]):
            return Memory(row["marks"])
        ((published, first_seen),) = self.db.rows(
            """SELECT max(published_at) FILTER (WHERE published_at GLOB '????-??-??T*' AND published_at <= ?2),
                max(first_seen_at)
            FROM entries WHERE (first_feed_id = ?1 OR last_feed_id = ?1)
                AND NOT EXISTS (SELECT 1 FROM feed_entries WHERE entry_id = id AND feed_id = ?1)""",
            [int(feed.id), stamp(times.now())],
        )
        return Memory(adopted_until=read_stamp(published or first_seen))

    def add_entries(self, feed: Feed, entries: Sequence[NewEntry], now: datetime) -> list[AddResult]:
        with self.db.transaction() as db:
            # Oldest first, because ids are what `sync` takes for age.
            return [add_entry(db, feed, entry, now) for entry in reversed(entries)][::-1]

    def correct_links(self, feed: Feed, corrections: Sequence[Correction], now: datetime) -> list[AddResult]:
        with self.db.transaction() as db:
            return [listed for correction in corrections if (listed := correct_link(db, feed, correction))]

    def id_of(self, feed: Feed, entry: NewEntry) -> str | None:
        with self.db.transaction() as db:
            return str(entry_id) if (entry_id := find_entry(db, feed, entry)) else None

    def make_news(self, feed: Feed, entry_id: str, now: datetime) -> None:
        with self.db.transaction() as db:
            make_news(db, feed, int(entry_id), now)

    def replace_item(self, entry: Entry) -> None:
        with self.db.transaction() as db:
            replace_item(db, entry)

    def save_names(self, feed: Feed) -> None:
        with self.db.transaction() as db:
            db.execute("UPDATE feeds SET feed_title = :title, site_url = :site_url WHERE id = :id", vars(feed))
            db.execute(
                "UPDATE feed_state SET moved_to = ?, echoed = coalesce(?, echoed) WHERE feed_id = ?",
                [feed.moved_to, _echoed(feed), feed.id],
            )

    def save_poll(self, feed: Feed, marks: bytes | None) -> None:
        values = {
            **vars(feed),
            "checked_at": optional_stamp(feed.checked_at),
            "success_at": optional_stamp(feed.success_at),
            "exact_success_at": feed.success_at and exact_stamp(feed.success_at),
            "new_entry_at": optional_stamp(feed.new_entry_at),
            "due_at": optional_stamp(feed.due_at),
            "echoed": _echoed(feed),
        }
        with self.db.transaction() as db:
            db.execute(
                """UPDATE feeds SET feed_title = :title, site_url = :site_url, etag = :etag,
                    last_modified = :last_modified, last_checked_at = :checked_at, last_success_at = :success_at,
                    last_status = :http_status, last_error = :error, is_active = is_active AND :is_active,
                    updated_at = coalesce(:checked_at, updated_at)
                WHERE id = :id""",
                values,
            )
            db.execute(
                """UPDATE feed_state SET moved_to = :moved_to, body_hash = :body_hash, ttl_seconds = :ttl_seconds,
                    entry_gap_seconds = :entry_gap_seconds, success_at = :exact_success_at,
                    new_entry_at = :new_entry_at, due_at = :due_at, failures = :failures, notice = :notice,
                    echoed = coalesce(:echoed, echoed)
                WHERE feed_id = :id""",
                values,
            )
            if marks is not None:
                db.execute("INSERT OR REPLACE INTO feed_memory VALUES (?, ?)", [feed.id, marks])

    def _find(self, url: str) -> Feed | None:
        """Finds a feed by its own URL, else by the one that it has moved to."""
        row = self.db.row(f"{_FEEDS} WHERE shown_url = ?1 OR moved_to = ?1 ORDER BY shown_url != ?1, id", [url])
        return _feed(row) if row else None


def _echoed(feed: Feed) -> str | None:
    return json.dumps(feed.echoed) if feed.echoed else None


def _feed(row: sqlite3.Row) -> Feed:
    return Feed(
        id=str(row["id"]),
        url=without_login(row["feed_url"]),
        login=login_of(row["feed_url"]),
        name=row["name"],
        domain=row["domain"],
        folders=tuple(json.loads(row["folders"])),
        is_active=bool(row["is_active"]),
        title=row["feed_title"],
        site_url=row["site_url"],
        moved_to=row["moved_to"],
        etag=row["etag"],
        last_modified=row["last_modified"],
        body_hash=row["body_hash"],
        ttl_seconds=row["ttl_seconds"],
        entry_gap_seconds=row["entry_gap_seconds"],
        checked_at=read_stamp(row["last_checked_at"]),
        success_at=read_stamp(row["success_at"] or row["last_success_at"]),
        new_entry_at=read_stamp(row["new_entry_at"]),
        due_at=read_stamp(row["due_at"]),
        http_status=row["last_status"],
        error=row["last_error"],
        failures=row["failures"],
        notice=row["notice"],
        echoed=tuple(map(tuple, json.loads(row["echoed"] or "[]"))),
        listed_by=row["listed_by"] or "",
    )
