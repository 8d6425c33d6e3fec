"""Databases as the tools that came before feedmill leave them, and those tools' own ways of writing."""

import contextlib
import sqlite3

from feedmill.text.plain import sha256
from support.command import sql

LONG_AGO = "2020-01-01T00:00:00Z"

_SCHEMA = """
CREATE TABLE feeds (
    id INTEGER PRIMARY KEY AUTOINCREMENT, feed_url TEXT NOT NULL UNIQUE, feed_title TEXT, site_url TEXT, etag TEXT,
    last_modified TEXT, last_checked_at TEXT, last_success_at TEXT, last_status INTEGER, last_error TEXT,
    is_active INTEGER NOT NULL DEFAULT 1, created_at TEXT NOT NULL, updated_at TEXT NOT NULL);
CREATE TABLE entries (
    id INTEGER PRIMARY KEY AUTOINCREMENT, dedupe_key TEXT NOT NULL UNIQUE,
    first_feed_id INTEGER NOT NULL REFERENCES feeds ON DELETE CASCADE,
    last_feed_id INTEGER NOT NULL REFERENCES feeds ON DELETE CASCADE,
    guid TEXT, url TEXT, canonical_url TEXT, title TEXT, author TEXT, published_at TEXT, updated_at TEXT, summary TEXT,
    categories TEXT, content_hash TEXT NOT NULL, match_confidence TEXT NOT NULL DEFAULT 'high',
    first_seen_at TEXT NOT NULL, last_seen_at TEXT NOT NULL, raw_entry_json TEXT);
CREATE TABLE entry_identities (
    entry_id INTEGER NOT NULL REFERENCES entries ON DELETE CASCADE, key_type TEXT NOT NULL, key_value TEXT NOT NULL,
    created_at TEXT NOT NULL, UNIQUE (key_type, key_value));
CREATE TABLE entry_content (
    id INTEGER PRIMARY KEY AUTOINCREMENT, entry_id INTEGER NOT NULL UNIQUE REFERENCES entries ON DELETE CASCADE,
    source_url TEXT NOT NULL, final_url TEXT, http_status INTEGER, extractor TEXT NOT NULL, content_text TEXT,
    content_hash TEXT, content_length INTEGER NOT NULL DEFAULT 0, fetched_at TEXT NOT NULL, last_error TEXT,
    retry_count INTEGER NOT NULL DEFAULT 0, next_retry_at TEXT, status TEXT NOT NULL, created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL);
"""


def old_database(feed_url, db="feedmill.db"):
    """With one feed, whose id is 1."""
    with contextlib.closing(sqlite3.connect(db)) as connection:
        connection.executescript(_SCHEMA)
    sql("INSERT INTO feeds (feed_url, created_at, updated_at) VALUES (?1, ?2, ?2)", feed_url, LONG_AGO, db=db)


def old_entry(title, url, *, guid=None, published_at=None, summary=None, db="feedmill.db"):
    """Add an entry to feed 1, and return its id."""
    (feed,) = sql("SELECT feed_url FROM feeds WHERE id = 1", db=db)
    key = f"guid:{feed['feed_url']}:{guid}" if guid else f"url:{url}" if url else f"hash:{sha256(title)}"
    (entry,) = sql(
        """INSERT INTO entries (dedupe_key, first_feed_id, last_feed_id, guid, url, canonical_url, title, published_at,
            summary, content_hash, first_seen_at, last_seen_at)
        VALUES (?1, 1, 1, ?2, ?3, ?3, ?4, ?5, ?6, '', ?7, ?7)""",
        *(key, guid, url, title, published_at, summary, LONG_AGO),
        db=db,
    )
    return entry["id"]


def old_content(entry_id, text=None, *, retry_count=0, at=LONG_AGO, db="feedmill.db"):
    """Store a ready row, or with no text a failed one."""
    sql(
        """INSERT INTO entry_content (entry_id, source_url, extractor, content_text, content_hash, content_length,
            fetched_at, last_error, retry_count, status, created_at, updated_at)
        SELECT id, coalesce(url, ''), ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?6, ?6 FROM entries WHERE id = ?1
        ON CONFLICT (entry_id) DO UPDATE SET content_text = ?3, content_hash = ?4, content_length = ?5,
            fetched_at = ?6, last_error = ?7, status = ?9, updated_at = ?6""",
        *(entry_id, "trafilatura" if text else "none", text, text and sha256(text), len(text or ""), at),
        *(None if text else "timeout", retry_count, "ready" if text else "failed"),
        db=db,
    )


def four_column_database(*entries, db="feedmill.db"):
    """Each entry is a title and a URL."""
    sql("CREATE TABLE entries (id INTEGER PRIMARY KEY, canonical_url TEXT, url TEXT, title TEXT)", db=db)
    for title, url in entries:
        sql("INSERT INTO entries (canonical_url, url, title) VALUES (?1, ?1, ?2)", url, title, db=db)
