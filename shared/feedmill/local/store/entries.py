"""Entries in SQLite, written so that the old tools find them, and found where the old tools wrote them."""

import hashlib
import json
import sqlite3
from collections.abc import Iterable
from datetime import datetime

from feedmill.feeds.identity import page_story_key
from feedmill.model import Feed, Listed, NewEntry
from feedmill.text.plain import sha256
from feedmill.times import exact_stamp, optional_stamp, read_stamp, stamp
from feedmill.urls import host_of, without_scheme


def add_entry(db: sqlite3.Connection, feed: Feed, entry: NewEntry, now: datetime) -> Listed:
    entry_id = _find(db, feed, entry)
    if entry_id is not None:
        listed_at = _list_again(db, feed, entry_id, now)
        is_untried = not db.execute("SELECT 1 FROM entry_content WHERE entry_id = ?", [entry_id]).fetchone()
        return Listed(str(entry_id), listed_at, is_untried)
    keys = [_key_hash(entry.story_key), _key_hash(_dedupe_key(feed, entry))]
    if db.execute("SELECT 1 FROM pruned_keys WHERE key_hash IN (?, ?)", keys).fetchone():
        return Listed("", None, is_untried=False)
    return Listed(str(_insert(db, feed, entry, now)), now, is_untried=True)


def forget_entries(db: sqlite3.Connection, entry_ids: Iterable[int]) -> None:
    """Delete entries with their text, and keep just enough to know them if a feed shows them again."""
    for entry_id in entry_ids:
        for dedupe_key, url, story_key in db.execute(
            """SELECT dedupe_key, canonical_url, story_key
            FROM whole_entries LEFT JOIN entry_details ON entry_id = id WHERE id = ?""",
            [entry_id],
        ).fetchall():
            keys = filter(None, [dedupe_key, story_key or (url and page_story_key(url))])
            db.executemany("INSERT OR IGNORE INTO pruned_keys VALUES (?)", [[_key_hash(key)] for key in keys])
        db.execute("DELETE FROM entry_content WHERE entry_id = ?", [entry_id])
        db.execute("DELETE FROM entries WHERE id = ?", [entry_id])


def _find(db: sqlite3.Connection, feed: Feed, entry: NewEntry) -> int | None:
    page = without_scheme(entry.canonical_url) if entry.canonical_url and not entry.shares_page else None
    row = db.execute(
        """SELECT id FROM entries JOIN entry_details ON entry_id = id WHERE story_key = :story_key
        UNION ALL SELECT id FROM entries WHERE dedupe_key = :dedupe_key
        UNION ALL SELECT id FROM entries JOIN entry_identities ON entry_id = id
            WHERE key_type = 'guid' AND key_value = :guid
        UNION ALL SELECT id FROM entries WHERE canonical_url IN ('http://' || :page, 'https://' || :page)
            AND NOT EXISTS (SELECT 1 FROM entry_details WHERE entry_id = id)
        LIMIT 1""",
        {
            "story_key": entry.story_key,
            "dedupe_key": _dedupe_key(feed, entry),
            "guid": _identities(feed, entry).get("guid"),
            "page": page,
        },
    ).fetchone()
    return row["id"] if row else None


def _list_again(db: sqlite3.Connection, feed: Feed, entry_id: int, now: datetime) -> datetime | None:
    """List a stored entry for this feed, and say when that was first done."""
    pair = [entry_id, int(feed.id)]
    if listing := db.execute("SELECT listed_at FROM feed_entries WHERE entry_id = ? AND feed_id = ?", pair).fetchone():
        return read_stamp(listing["listed_at"])
    if db.execute("SELECT 1 FROM entries WHERE id = ? AND ? IN (first_feed_id, last_feed_id)", pair).fetchone():
        return None
    db.execute("INSERT INTO feed_entries VALUES (?, ?, ?)", [*pair, exact_stamp(now)])
    db.execute("UPDATE entries SET last_feed_id = ?2, last_seen_at = ?3 WHERE id = ?1", [*pair, stamp(now)])
    # A page that the guard refused when a stranger linked to it is trusted now that its own host's feed does.
    db.execute(
        "UPDATE entry_content SET is_final = 0, retry_count = 0 WHERE entry_id = ? AND is_final AND last_error = ?",
        [entry_id, f"private_address:{host_of(feed.url)}"],
    )
    return now


def _insert(db: sqlite3.Connection, feed: Feed, entry: NewEntry, now: datetime) -> int:
    item, heading = entry.item, entry.item.heading
    published_at, updated_at = optional_stamp(heading.date), optional_stamp(item.updated_at or heading.date)
    raw = {
        "author": item.author or None,
        "id": item.resolved_guid or None,
        "link": heading.link or None,
        "published": published_at,
        "title": heading.title or None,
        "updated": updated_at,
        **({"enclosure": item.enclosure_url} if item.enclosure_url else {}),
    }
    entry_id: int = db.execute(
        """INSERT INTO entries (dedupe_key, first_feed_id, last_feed_id, guid, url, canonical_url, title, author,
            published_at, updated_at, summary, categories, content_hash, match_confidence, first_seen_at, last_seen_at,
            raw_entry_json)
        VALUES (:dedupe_key, :feed_id, :feed_id, :id, :link, :canonical_url, :title, :author,
            :published, :updated, :summary, :categories, :hash, :confidence, :now, :now, :raw) RETURNING id""",
        {
            **raw,
            "dedupe_key": (dedupe_key := _dedupe_key(feed, entry)),
            "feed_id": feed.id,
            "canonical_url": entry.canonical_url or None,
            "summary": item.summary or None,
            "categories": json.dumps(item.categories, ensure_ascii=False),
            "hash": sha256(f"{heading.title}\n{item.summary}\n{entry.canonical_url}\n{published_at}"),
            "confidence": "low" if dedupe_key.startswith("hash:") else "high",
            "now": stamp(now),
            "raw": json.dumps(raw, ensure_ascii=False),
        },
    ).fetchone()[0]
    db.execute(
        "INSERT OR REPLACE INTO entry_details VALUES (?, ?, ?, ?, ?, ?)",
        [entry_id, entry.story_key, entry.shares_page, item.enclosure_url or None, item.body_source, item.body_html],
    )
    db.execute("INSERT OR REPLACE INTO feed_entries VALUES (?, ?, ?)", [entry_id, feed.id, exact_stamp(now)])
    db.executemany(
        "INSERT OR IGNORE INTO entry_identities (entry_id, key_type, key_value, created_at) VALUES (?, ?, ?, ?)",
        [[entry_id, kind, value, stamp(now)] for kind, value in _identities(feed, entry).items()],
    )
    return entry_id


def _identities(feed: Feed, entry: NewEntry) -> dict[str, str]:
    """The old tool's lookup keys, less any that other entries carry too."""
    keys: dict[str, str] = {}
    if entry.has_own_guid:
        guid = entry.item.resolved_guid or entry.item.heading.guid
        keys |= {"guid": f"{feed.url}:{guid}", "legacy_guid": f"guid:{guid}"}
    if entry.canonical_url and not entry.shares_page:
        keys["canonical_url"] = entry.canonical_url
    return keys


def _dedupe_key(feed: Feed, entry: NewEntry) -> str:
    keys = _identities(feed, entry)
    if "guid" in keys:
        return f"guid:{keys['guid']}"
    return f"url:{keys['canonical_url']}" if keys else f"hash:{entry.story_key}"


def _key_hash(key: str) -> bytes:
    return hashlib.blake2b(key.encode(), digest_size=12).digest()
