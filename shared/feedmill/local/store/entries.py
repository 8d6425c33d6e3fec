"""Writes entries to SQLite so that the old tools find them, and finds those that the old tools wrote."""

import json
import sqlite3
from collections.abc import Iterable
from datetime import datetime

from feedmill.feeds.identity import page_story_key
from feedmill.local.store.from_rows import as_feed_said
from feedmill.local.store.old_tool_keys import WITH_KEY
from feedmill.model import AddResult, Correction, Entry, Feed, Heading, NewEntry
from feedmill.old_keys import dedupe_key_of, identities, key_hash, own_page_key
from feedmill.text.plain import sha256
from feedmill.times import exact_stamp, optional_stamp, read_stamp, stamp
from feedmill.urls import host_of, without_scheme


def add_entry(db: sqlite3.Connection, feed: Feed, entry: NewEntry, now: datetime) -> AddResult:
    entry_id = find_entry(db, feed, entry)
    if entry_id is not None:
        listed_at = _list_again(db, feed, entry_id, entry.is_backfill, now)
        row = db.execute(
            """SELECT status IS NULL, status IS NOT 'ready' OR partial_cause IS NOT NULL, first_feed_id = ?2,
                (SELECT is_backfill FROM entry_details WHERE entry_id = ?1)
                OR (SELECT by_backfill FROM feed_entries WHERE entry_id = ?1 AND feed_id = ?2)
            FROM entries e LEFT JOIN entry_content ON entry_id = e.id WHERE e.id = ?1""",
            [entry_id, int(feed.id)],
        ).fetchone()
        is_untried, lacks_text, is_first, is_backfill = map(bool, row)
        earlier = _earlier(db, feed, entry_id, is_backfill)
        is_replaceable = lacks_text and (is_backfill or not is_first)
        return AddResult(str(entry_id), listed_at, is_untried, earlier, is_replaceable, is_backfill=is_backfill)
    if _was_pruned(db, dedupe_key_of(feed, entry)):
        return AddResult.pruned()
    if _was_pruned(db, entry.story_key) or _was_pruned(db, entry.key):
        return AddResult.pruned(was_its_item=_was_pruned(db, own_page_key(feed.id, entry.story_key)))
    return AddResult(str(_insert(db, feed, entry, now)), now, is_untried=True, is_backfill=entry.is_backfill)


def make_news(db: sqlite3.Connection, feed: Feed, entry_id: int, now: datetime) -> None:
    _list(db, feed, entry_id, False, now)
    if db.execute("UPDATE entry_details SET is_backfill = 0 WHERE entry_id = ? AND is_backfill", [entry_id]).rowcount:
        # Its place in the log stays, since exports have had it. Digests that have passed that place come back to it.
        db.execute("UPDATE text_log SET got_at = max(got_at, ?) WHERE entry_id = ?", [stamp(now), entry_id])
        for (seq,) in db.execute("SELECT seq FROM text_log WHERE entry_id = ?", [entry_id]).fetchall():
            db.execute(
                "UPDATE bookmarks SET owed = json_insert(owed, '$[#]', ?1) WHERE reader GLOB 'digest *' AND seq >= ?1",
                [seq],
            )


def correct_link(db: sqlite3.Connection, feed: Feed, correction: Correction) -> AddResult | None:
    row = db.execute(
        """SELECT d.entry_id, listed_at FROM entry_details d JOIN entries ON id = d.entry_id
            JOIN feed_entries f ON f.entry_id = d.entry_id AND feed_id = first_feed_id
        WHERE story_key >= ?1 AND story_key < ?1 || 'g' AND feed_id = ?2
            AND NOT EXISTS (SELECT 1 FROM entry_content WHERE entry_id = d.entry_id AND status = 'ready')""",
        [correction.story_key, feed.id],
    ).fetchone()
    if row is None:
        return None
    link = [row["entry_id"], correction.link, correction.canonical_url]
    if not db.execute(
        "UPDATE entries SET url = ?2, canonical_url = ?3 WHERE id = ?1 AND coalesce(url, '') != ?2", link
    ).rowcount:
        return None
    db.execute("DELETE FROM entry_content WHERE entry_id = ?", link[:1])
    return AddResult(str(row["entry_id"]), read_stamp(row["listed_at"]), is_untried=True)


def replace_item(db: sqlite3.Connection, entry: Entry) -> None:
    shown = {"title": entry.title, "author": entry.author, "published_at": optional_stamp(entry.published_at)}
    columns = _item_columns(entry) | {name: value or None for name, value in shown.items()}
    changes = ", ".join(f"{name} = :{name}" for name in columns)
    if db.execute(f"UPDATE entries SET {changes} WHERE id = :id", {**columns, "id": entry.id}).rowcount:
        _save_details(db, int(entry.id), entry, item_feed_url=entry.item_feed_url or None, edits=entry.edits)
        if entry.refetch_at:
            request = [entry.id, exact_stamp(entry.refetch_at), entry.edit_sign]
            db.execute("INSERT OR REPLACE INTO refetches VALUES (?, ?, ?)", request)


def forget_entries(db: sqlite3.Connection, entry_ids: Iterable[int]) -> None:
    """Deletes entries with their text, and keeps just enough to know them if a feed shows them again."""
    for entry_id in entry_ids:
        for dedupe_key, url, story_key, feed_id in db.execute(
            """SELECT dedupe_key, canonical_url, story_key, first_feed_id
            FROM whole_entries LEFT JOIN entry_details ON entry_id = id WHERE id = ?""",
            [entry_id],
        ).fetchall():
            keys = [dedupe_key, story_key or (url and page_story_key(url))]
            keys += [own_page_key(feed_id, story_key)] if story_key and str(dedupe_key).startswith("guid:") else []
            db.executemany("INSERT OR IGNORE INTO pruned_keys VALUES (?)", [[key_hash(key)] for key in keys if key])
        db.execute("DELETE FROM entry_content WHERE entry_id = ?", [entry_id])
        db.execute("DELETE FROM entries WHERE id = ?", [entry_id])


def allow_again(db: sqlite3.Connection, feed: Feed, entries: Iterable[NewEntry]) -> None:
    """Forgets that these entries were pruned, so that they can be stored anew."""
    keys = (key for entry in entries for key in (entry.story_key, entry.key, dedupe_key_of(feed, entry)))
    db.executemany("DELETE FROM pruned_keys WHERE key_hash = ?", [[key_hash(key)] for key in keys])


def _was_pruned(db: sqlite3.Connection, key: str) -> bool:
    return db.execute("SELECT 1 FROM pruned_keys WHERE key_hash = ?", [key_hash(key)]).fetchone() is not None


def _earlier(db: sqlite3.Connection, feed: Feed, entry_id: int, is_backfill: bool) -> Heading | None:
    """Returns the entry's heading if this feed gave it earlier as a whole item, without the page's corrections."""
    row = db.execute(
        """SELECT guid, raw_entry_json FROM entries JOIN feed_entries ON entry_id = id AND feed_id = first_feed_id
        WHERE id = ? AND feed_id = ? AND (listed_at <= ? OR ?) AND NOT EXISTS
            (SELECT 1 FROM entry_details d WHERE d.entry_id = id AND (item_feed_url IS NOT NULL OR is_bare_link))""",
        [entry_id, feed.id, feed.success_at and exact_stamp(feed.success_at), is_backfill],
    ).fetchone()
    if row is None:
        return None
    said = as_feed_said(row["raw_entry_json"])
    guid = said.get("written_id", row["guid"] or "")
    return Heading(guid, title=said.get("title", ""), date=read_stamp(said.get("published")))


def find_entry(db: sqlite3.Connection, feed: Feed, entry: NewEntry) -> int | None:
    page = without_scheme(entry.canonical_url) if entry.canonical_url and not entry.shares_page else None
    row = db.execute(
        f"""SELECT entry_id AS id FROM ({WITH_KEY})
        UNION ALL SELECT id FROM entries WHERE dedupe_key = :dedupe_key
        UNION ALL SELECT id FROM entries JOIN entry_identities ON entry_id = id
            WHERE key_type = 'guid' AND key_value = :guid
        UNION ALL SELECT id FROM entries WHERE canonical_url IN ('http://' || :page, 'https://' || :page)
            AND NOT EXISTS (SELECT 1 FROM entry_details WHERE entry_id = id)
        LIMIT 1""",
        {
            "key_start": entry.key,
            "dedupe_key": dedupe_key_of(feed, entry),
            "guid": identities(feed, entry).get("guid"),
            "page": page,
        },
    ).fetchone()
    return row["id"] if row else None


def _list(db: sqlite3.Connection, feed: Feed, entry_id: int, by_backfill: bool, now: datetime) -> None:
    db.execute(
        "INSERT OR REPLACE INTO feed_entries VALUES (?, ?, ?, ?)", [entry_id, feed.id, exact_stamp(now), by_backfill]
    )


def _list_again(db: sqlite3.Connection, feed: Feed, entry_id: int, by_backfill: bool, now: datetime) -> datetime | None:
    """Lists a stored entry for this feed, and says when that was first done."""
    pair = [entry_id, int(feed.id)]
    if listing := db.execute("SELECT listed_at FROM feed_entries WHERE entry_id = ? AND feed_id = ?", pair).fetchone():
        return read_stamp(listing["listed_at"])
    if db.execute("SELECT 1 FROM entries WHERE id = ? AND ? IN (first_feed_id, last_feed_id)", pair).fetchone():
        return None
    _list(db, feed, entry_id, by_backfill, now)
    db.execute("UPDATE entries SET last_feed_id = ?2, last_seen_at = ?3 WHERE id = ?1", [*pair, stamp(now)])
    # A page that the guard refused when a stranger linked to it is trusted now that its own host's feed does.
    db.execute(
        "UPDATE entry_content SET is_final = 0, retry_count = 0 WHERE entry_id = ? AND is_final AND last_error = ?",
        [entry_id, f"private_address:{host_of(feed.url)}"],
    )
    return now


def _insert(db: sqlite3.Connection, feed: Feed, entry: NewEntry, now: datetime) -> int:
    dedupe_key = dedupe_key_of(feed, entry)
    columns = {
        **_item_columns(entry),
        "dedupe_key": dedupe_key,
        "first_feed_id": feed.id,
        "last_feed_id": feed.id,
        "match_confidence": "low" if dedupe_key.startswith("hash:") else "high",
        "first_seen_at": stamp(now),
        "last_seen_at": stamp(now),
    }
    entry_id = db.execute(f"INSERT INTO entries {_values(columns)}", columns).lastrowid
    assert entry_id is not None
    _save_details(db, entry_id, entry)
    _list(db, feed, entry_id, entry.is_backfill, now)
    db.executemany(
        "INSERT OR IGNORE INTO entry_identities (entry_id, key_type, key_value, created_at) VALUES (?, ?, ?, ?)",
        [[entry_id, kind, value, stamp(now)] for kind, value in identities(feed, entry).items()],
    )
    return entry_id


def _item_columns(entry: NewEntry) -> dict[str, object]:
    """Returns the columns of `entries` that the feed's item fills."""
    item, heading = entry.item, entry.item.heading
    published_at, updated_at = optional_stamp(heading.date), optional_stamp(item.updated_at or heading.date)
    raw = {
        "author": item.author or None,
        "id": item.resolved_guid or None,
        "link": heading.link or None,
        "published": published_at,
        "title": heading.title or None,
        "updated": updated_at,
        **({"written_id": heading.guid} if heading.guid != item.resolved_guid else {}),
        **({"enclosure": item.enclosure_url} if item.enclosure_url else {}),
    }
    return {
        "guid": raw["id"],
        "url": raw["link"],
        "canonical_url": entry.canonical_url or None,
        "title": raw["title"],
        "author": raw["author"],
        "published_at": published_at,
        "updated_at": updated_at,
        "summary": item.summary or None,
        "categories": json.dumps(item.categories, ensure_ascii=False),
        "content_hash": sha256(f"{heading.title}\n{item.summary}\n{entry.canonical_url}\n{published_at}"),
        "raw_entry_json": json.dumps(raw, ensure_ascii=False),
    }


def _save_details(db: sqlite3.Connection, entry_id: int, entry: NewEntry, **more: object) -> None:
    item = entry.item
    details = {
        "entry_id": entry_id,
        "story_key": entry.story_key,
        "shares_page": entry.shares_page,
        "is_backfill": entry.is_backfill,
        "enclosure_url": item.enclosure_url or None,
        "transcript_url": item.transcript_url or None,
        "body_source": item.body_source,
        "body_html": item.body_html,
        "is_media": item.is_media,
        "is_bare_link": item.is_bare_link,
        "feed_language": item.language or None,
        **more,
    }
    db.execute(f"INSERT OR REPLACE INTO entry_details {_values(details)}", details)


def _values(columns: Iterable[str]) -> str:
    return f"({', '.join(columns)}) VALUES (:{', :'.join(columns)})"
