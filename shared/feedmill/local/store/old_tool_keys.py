"""Gives each entry that another tool has stored the story key that a poll would have given it."""

import sqlite3
from collections import Counter

from feedmill.feeds.identity import page_story_key
from feedmill.feeds.item_keys import normal_guid, normal_page
from feedmill.local.store.from_rows import text_of
from feedmill.model import KEY_DIGITS
from feedmill.text.plain import sha256
from feedmill.urls import without_login

_UNKEYED = """SELECT e.id, dedupe_key, guid, coalesce(nullif(url, ''), canonical_url) AS link, feed_url, site_url
    FROM adopted_keys CROSS JOIN whole_entries e ON e.id = entry_id LEFT JOIN feeds ON feeds.id = first_feed_id
    WHERE adopted_key IS NULL ORDER BY entry_id"""
WITH_KEY = """SELECT entry_id FROM entry_details JOIN entries ON id = entry_id
        WHERE story_key >= :key_start AND story_key < :key_start || 'g'
    UNION ALL SELECT entry_id FROM adopted_keys JOIN entries ON id = entry_id
        WHERE adopted_key >= :key_start AND adopted_key < :key_start || 'g'"""


def give_keys(db: sqlite3.Connection) -> None:
    """Stores the keys, since which entry has a page's key must not change when others come or go."""
    rows = [(row, normal_page(text_of(row["link"]))) for row in db.execute(_UNKEYED)]
    on_page = Counter((row["feed_url"], page) for row, page in rows)
    db.execute("DELETE FROM adopted_keys WHERE adopted_key IS NULL")
    for row, page in rows:
        guid, feed_url = normal_guid(text_of(row["guid"])), without_login(text_of(row["feed_url"]))
        is_shared = on_page[row["feed_url"], page] > 1 or page == normal_page(text_of(row["site_url"]))
        choices = [
            page and not (guid and is_shared) and page_story_key(text_of(row["link"])),
            guid and sha256(f"{feed_url}\nguid\n{guid}"),
            sha256(f"adopted\n{text_of(row['dedupe_key']) or row['id']}\n{page}"),
        ]
        free = (key for key in choices if key and not db.execute(WITH_KEY, {"key_start": key[:KEY_DIGITS]}).fetchone())
        key = next(free, sha256(f"{choices[-1]}\n{row['id']}"))
        db.execute("INSERT OR REPLACE INTO adopted_keys VALUES (?, ?)", [row["id"], key])
