"""The SQLite format.

Its first four tables are those of `ai_rss.db`, which other tools go on reading and writing. So we only add to them:
nullable columns, indexes, and triggers that need nothing but plain SQLite.
"""

import re
import sqlite3
from functools import partial

from feedmill.errors import FeedmillError

FORMAT_VERSION = 3

ENTRY_COLUMNS = (
    *("id", "dedupe_key", "first_feed_id", "last_feed_id", "guid", "url", "canonical_url", "title", "author"),
    *("published_at", "updated_at", "summary", "categories", "content_hash", "match_confidence"),
    *("first_seen_at", "last_seen_at", "raw_entry_json"),
)

# The order of the Latest page. A query must spell them alike to use their index.
ARRIVAL_DAY = "substr(first_seen_at, 1, 10)"
ENTRY_DATE = "min(coalesce(published_at, first_seen_at), first_seen_at)"

_FEED = "INTEGER NOT NULL REFERENCES feeds(id) ON DELETE CASCADE"
_ENTRY = "INTEGER NOT NULL REFERENCES entries(id) ON DELETE CASCADE"

_TABLES = [
    """TABLE feeds (
        id INTEGER PRIMARY KEY AUTOINCREMENT, feed_url TEXT NOT NULL UNIQUE, feed_title TEXT, site_url TEXT,
        etag TEXT, last_modified TEXT, last_checked_at TEXT, last_success_at TEXT, last_status INTEGER,
        last_error TEXT, is_active INTEGER NOT NULL DEFAULT 1, created_at TEXT NOT NULL, updated_at TEXT NOT NULL)""",
    f"""TABLE entries (
        id INTEGER PRIMARY KEY AUTOINCREMENT, dedupe_key TEXT NOT NULL UNIQUE,
        first_feed_id {_FEED}, last_feed_id {_FEED},
        guid TEXT, url TEXT, canonical_url TEXT, title TEXT, author TEXT, published_at TEXT, updated_at TEXT,
        summary TEXT, categories TEXT, content_hash TEXT NOT NULL, match_confidence TEXT NOT NULL DEFAULT 'high',
        first_seen_at TEXT NOT NULL, last_seen_at TEXT NOT NULL, raw_entry_json TEXT)""",
    f"""TABLE entry_identities (
        entry_id {_ENTRY}, key_type TEXT NOT NULL, key_value TEXT NOT NULL, created_at TEXT NOT NULL,
        UNIQUE (key_type, key_value))""",
    f"""TABLE entry_content (
        id INTEGER PRIMARY KEY AUTOINCREMENT, entry_id {_ENTRY} UNIQUE,
        source_url TEXT NOT NULL, final_url TEXT, http_status INTEGER, extractor TEXT NOT NULL,
        content_text TEXT, content_hash TEXT, content_length INTEGER NOT NULL DEFAULT 0, fetched_at TEXT NOT NULL,
        last_error TEXT, retry_count INTEGER NOT NULL DEFAULT 0, next_retry_at TEXT, status TEXT NOT NULL,
        created_at TEXT NOT NULL, updated_at TEXT NOT NULL)""",
    "TABLE feedmill_format (version INTEGER NOT NULL)",
    f"""TABLE feed_state (
        feed_id {_FEED} PRIMARY KEY, shown_url TEXT NOT NULL,
        name TEXT NOT NULL DEFAULT '', domain TEXT NOT NULL DEFAULT '', moved_to TEXT, body_hash TEXT,
        ttl_seconds INTEGER NOT NULL DEFAULT 0, entry_gap_seconds INTEGER NOT NULL DEFAULT 0,
        success_at TEXT, new_entry_at TEXT, due_at TEXT, failures INTEGER NOT NULL DEFAULT 0)""",
    f"TABLE feed_memory (feed_id {_FEED} PRIMARY KEY, marks BLOB NOT NULL)",
    f"""TABLE feed_entries (
        entry_id {_ENTRY}, feed_id {_FEED}, listed_at TEXT NOT NULL, PRIMARY KEY (entry_id, feed_id)) WITHOUT ROWID""",
    f"""TABLE entry_details (
        entry_id {_ENTRY} PRIMARY KEY, story_key TEXT NOT NULL UNIQUE, shares_page INTEGER NOT NULL,
        enclosure_url TEXT, body_source TEXT NOT NULL, body_html TEXT)""",
    # The story keys of other tools' entries. A trigger adds the row, and `adopted.py` its key.
    "TABLE adopted_keys (entry_id INTEGER PRIMARY KEY, adopted_key TEXT UNIQUE)",
    "TABLE pruned_keys (key_hash BLOB PRIMARY KEY) WITHOUT ROWID",
    f"TABLE text_claims (fingerprint TEXT NOT NULL, entry_id {_ENTRY}, UNIQUE (fingerprint, entry_id))",
    # One row per tried entry, moved to the end when its text changes, by any tool. Readers resume from a `seq`.
    """TABLE text_log (
        seq INTEGER PRIMARY KEY AUTOINCREMENT, entry_id INTEGER NOT NULL UNIQUE, got_at TEXT NOT NULL,
        text_hash TEXT)""",
    "TABLE pulls (table_name TEXT PRIMARY KEY, pulled_until TEXT NOT NULL) WITHOUT ROWID",
    # What each entry of a stack was like when it was last pulled, so that it is not read again.
    "TABLE pulled_marks (key TEXT PRIMARY KEY, mark TEXT NOT NULL) WITHOUT ROWID",
    # Where `--since last` resumes: after `seq`, and at the earlier ones in `owed`, a JSON array.
    "TABLE bookmarks (reader TEXT PRIMARY KEY, seq INTEGER NOT NULL, owed TEXT NOT NULL)",
    # What a digest's bookmark has told lately, as hashes. It outlives the entry, whose copies may come later.
    """TABLE told (
        reader TEXT NOT NULL, key TEXT NOT NULL, told_at TEXT NOT NULL, fingerprint TEXT NOT NULL,
        PRIMARY KEY (reader, key))""",
    # Other tools' SQLite may lack FTS5, so triggers only note what the search index has yet to take in.
    "TABLE search_backlog (entry_id INTEGER PRIMARY KEY)",
    # So that a run with nothing to do need not compare two tables of any size.
    "TABLE untried (entry_id INTEGER PRIMARY KEY)",
    "TABLE site_pauses (site TEXT PRIMARY KEY, paused_until TEXT NOT NULL) WITHOUT ROWID",
    "TABLE origins (origin TEXT PRIMARY KEY, next_page_at TEXT, robots_expire_at TEXT, robots TEXT)",
    # The folders that runs have put their crawls in, so that erasing finds them.
    "TABLE crawl_dirs (path TEXT PRIMARY KEY) WITHOUT ROWID",
    "TABLE open_crawls (folder TEXT PRIMARY KEY, started_at TEXT NOT NULL, settings TEXT NOT NULL)",
    """TABLE open_crawl_reports (
        folder TEXT NOT NULL REFERENCES open_crawls(folder) ON DELETE CASCADE, place INTEGER NOT NULL,
        report TEXT NOT NULL, PRIMARY KEY (folder, place))""",
    f"""TABLE deliveries (
        id TEXT PRIMARY KEY, destination TEXT NOT NULL, entry_id {_ENTRY}, type TEXT NOT NULL,
        created_at TEXT NOT NULL, due_at TEXT NOT NULL, tries INTEGER NOT NULL DEFAULT 0, last_error TEXT)""",
    # Entries that are to be fetched again, whatever their rows say.
    f"TABLE refetches (entry_id {_ENTRY} PRIMARY KEY, due_at TEXT NOT NULL)",
    # Those before the one in `entry_content`.
    f"""TABLE revisions (
        entry_id {_ENTRY}, revision INTEGER NOT NULL, title TEXT NOT NULL, text TEXT NOT NULL, got_at TEXT NOT NULL,
        PRIMARY KEY (entry_id, revision))""",
    # How far the requests of an entry that waits for its site have come.
    f"TABLE checkpoints (entry_id {_ENTRY} PRIMARY KEY, data BLOB NOT NULL)",
    f"TABLE stored_pages (entry_id {_ENTRY} PRIMARY KEY, data BLOB NOT NULL)",
    # One row, kept by `clock.py`.
    "TABLE clock (latest TEXT NOT NULL, leapt_from TEXT, leapt_to TEXT, behind_after_entry INTEGER)",
]

_ADDED_COLUMNS = {
    "entry_content": {
        "next_retry_at": "TEXT",
        "is_final": "INTEGER",
        "page_count": "INTEGER",
        **dict.fromkeys(["page_title", "page_author", "page_published_at", "page_language"], "TEXT"),
        **dict.fromkeys(["page_canonical_url", "text_format", "partial_cause", "notice"], "TEXT"),
        **dict.fromkeys(["commentary", "commentary_author", "faulty_release"], "TEXT"),
        **dict.fromkeys(["revision_at", "reading", "told_to"], "TEXT"),
        **dict.fromkeys(["revision", "refetch_wait_seconds"], "INTEGER"),
    },
    "entry_details": {
        "transcript_url": "TEXT",
        "feed_language": "TEXT",
        "item_feed_url": "TEXT",
        "edits": "INTEGER",
        **dict.fromkeys(["is_media", "is_bare_link", "is_backfill"], "INTEGER NOT NULL DEFAULT 0"),
    },
    "refetches": {"edit_sign": "TEXT"},
    # The latest gap between runs, which may be shorter than the leap.
    "clock": {"gap_from": "TEXT", "gap_to": "TEXT"},
    "deliveries": {"entry_json": "TEXT"},
    "feed_state": {"folders": "TEXT NOT NULL DEFAULT '[]'", "notice": "TEXT", "echoed": "TEXT", "listed_by": "TEXT"},
    "feed_entries": {"by_backfill": "INTEGER NOT NULL DEFAULT 0"},
}

_LOG_TEXT = """DELETE FROM text_log WHERE entry_id = NEW.entry_id;
    INSERT INTO text_log (entry_id, got_at, text_hash) VALUES (NEW.entry_id, NEW.fetched_at, NEW.content_hash);"""

# Not `OR IGNORE`: the statement that fires a trigger can overrule that.
_ADD_TO = "BEGIN INSERT INTO {0} SELECT {1} WHERE NOT EXISTS (SELECT 1 FROM {0} WHERE entry_id = {1}); END".format
_REINDEX = partial(_ADD_TO, "search_backlog")

# Those named `idx_` are also the old tools', so an adopted file does not get them twice.
_INDEXES_AND_TRIGGERS = [
    "INDEX idx_entry_identities_entry_id ON entry_identities (entry_id)",
    "INDEX idx_entry_content_updated_at ON entry_content (updated_at)",
    "INDEX idx_entry_content_status_updated_entry ON entry_content (status, updated_at DESC, entry_id DESC)",
    "INDEX idx_entry_content_failed_retry ON entry_content (status, next_retry_at, retry_count)",
    "INDEX feed_state_by_url ON feed_state (shown_url)",
    "INDEX feed_state_by_move ON feed_state (moved_to)",
    "INDEX feed_entries_by_feed ON feed_entries (feed_id)",
    "INDEX text_claims_by_entry ON text_claims (entry_id)",
    "INDEX deliveries_by_destination ON deliveries (destination, id)",
    "INDEX deliveries_by_entry ON deliveries (entry_id)",
    "INDEX entry_content_noted ON entry_content (entry_id) WHERE partial_cause IS NOT NULL OR notice IS NOT NULL",
    "INDEX entries_by_url ON entries (url)",
    "INDEX entry_content_by_final_url ON entry_content (final_url)",
    "INDEX text_log_by_time ON text_log (got_at)",
    # `INSERT OR REPLACE` can bring the same text again.
    f"""TRIGGER log_new_text AFTER INSERT ON entry_content
        WHEN NOT EXISTS (SELECT 1 FROM text_log WHERE entry_id = NEW.entry_id AND text_hash = NEW.content_hash)
        BEGIN {_LOG_TEXT} END""",
    f"""TRIGGER log_changed_text AFTER UPDATE ON entry_content
        WHEN NEW.content_text IS NOT OLD.content_text OR NEW.status IS NOT OLD.status BEGIN {_LOG_TEXT} END""",
    # A revision may differ only in its title.
    f"""TRIGGER log_revision AFTER UPDATE OF revision ON entry_content
        WHEN NEW.revision > coalesce(OLD.revision, 1) BEGIN {_LOG_TEXT} END""",
    # We cannot have got a text after its last fetch, if another tool sets that back.
    """TRIGGER log_earlier_fetch AFTER UPDATE OF fetched_at ON entry_content WHEN NEW.fetched_at < OLD.fetched_at
        BEGIN UPDATE text_log SET got_at = min(got_at, NEW.fetched_at) WHERE entry_id = NEW.entry_id; END""",
    """TRIGGER log_deleted_text AFTER DELETE ON entry_content
        BEGIN DELETE FROM text_log WHERE entry_id = OLD.entry_id; END""",
    f"TRIGGER untried_entry AFTER INSERT ON entries {_ADD_TO('untried', 'NEW.id')}",
    f"TRIGGER untried_again AFTER DELETE ON entry_content {_ADD_TO('untried', 'OLD.entry_id')}",
    """TRIGGER untried_no_more AFTER INSERT ON entry_content
        BEGIN DELETE FROM untried WHERE entry_id = NEW.entry_id; END""",
    "TRIGGER untried_deleted AFTER DELETE ON entries BEGIN DELETE FROM untried WHERE entry_id = OLD.id; END",
    """TRIGGER unkeyed_entry AFTER INSERT ON entries
        BEGIN DELETE FROM adopted_keys WHERE entry_id = NEW.id; INSERT INTO adopted_keys VALUES (NEW.id, NULL); END""",
    """TRIGGER keyed_entry AFTER INSERT ON entry_details
        BEGIN DELETE FROM adopted_keys WHERE entry_id = NEW.entry_id; END""",
    "TRIGGER keyed_deleted AFTER DELETE ON entries BEGIN DELETE FROM adopted_keys WHERE entry_id = OLD.id; END",
    f"TRIGGER reindex_new_text AFTER INSERT ON text_log {_REINDEX('NEW.entry_id')}",
    f"TRIGGER reindex_deleted_text AFTER DELETE ON text_log {_REINDEX('OLD.entry_id')}",
    f"TRIGGER reindex_new_entry AFTER INSERT ON entries {_REINDEX('NEW.id')}",
    f"TRIGGER reindex_deleted_entry AFTER DELETE ON entries {_REINDEX('OLD.id')}",
    f"""TRIGGER reindex_commentary AFTER UPDATE OF commentary ON entry_content
        WHEN NEW.commentary IS NOT OLD.commentary {_REINDEX("NEW.entry_id")}""",
    f"TRIGGER reindex_title AFTER UPDATE OF title ON entries WHEN NEW.title IS NOT OLD.title {_REINDEX('NEW.id')}",
]

_INDEXES_OF_WHOLE_ENTRIES = [
    "INDEX entries_by_canonical_url ON entries (canonical_url)",
    "INDEX entries_by_first_feed ON entries (first_feed_id)",
    "INDEX entries_by_last_feed ON entries (last_feed_id)",
    "INDEX entries_by_first_sight ON entries (first_seen_at)",
    f"INDEX entries_by_arrival ON entries ({ARRIVAL_DAY}, {ENTRY_DATE})",
    f"""TRIGGER reindex_fields AFTER UPDATE OF author, categories, url, canonical_url ON entries
        WHEN (NEW.author, NEW.categories, NEW.url, NEW.canonical_url)
            IS NOT (OLD.author, OLD.categories, OLD.url, OLD.canonical_url) {_REINDEX("NEW.id")}""",
    f"""TRIGGER reindex_summary AFTER UPDATE OF summary ON entries
        WHEN NEW.summary IS NOT OLD.summary {_REINDEX("NEW.id")}""",
]


def columns(db: sqlite3.Connection, table: str) -> set[str]:
    return {name for (name,) in db.execute("SELECT name FROM pragma_table_info(?)", [table])}


def has_whole_entries(db: sqlite3.Connection) -> bool:
    """Whether `entries` has all its columns, and not only the few that fetching text needs."""
    return columns(db, "entries") >= set(ENTRY_COLUMNS)


def refuse_later_format(db: sqlite3.Connection) -> None:
    if (version := _version(db)) > FORMAT_VERSION:
        message = f"the database has format {version}, and this feedmill reads {FORMAT_VERSION}; upgrade feedmill"
        raise FeedmillError(message, "sqlite_error")


def _version(db: sqlite3.Connection) -> int:
    is_ours = columns(db, "feedmill_format")
    return int(db.execute("SELECT coalesce(max(version), 0) FROM feedmill_format").fetchone()[0]) if is_ours else 0


def missing_parts(db: sqlite3.Connection) -> list[str]:
    """Lists the statements that would bring the file up to this format. Other tools may have dropped a part."""
    present = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}

    def creations(definitions: list[str]) -> list[str]:
        return [f"CREATE {each}" for each in definitions if re.split(r"\s", each)[1] not in present]

    statements = creations(_TABLES)
    for table, added in _ADDED_COLUMNS.items():
        held = columns(db, table) or {"next_retry_at"}
        statements += [
            f"ALTER TABLE {table} ADD COLUMN {name} {kind}" for name, kind in added.items() if name not in held
        ]
    statements += creations(_INDEXES_AND_TRIGGERS)
    if "entries" not in present or has_whole_entries(db):
        statements += creations(_INDEXES_OF_WHOLE_ENTRIES)
    if _version(db) != FORMAT_VERSION:
        statements += ["DELETE FROM feedmill_format", f"INSERT INTO feedmill_format VALUES ({FORMAT_VERSION})"]
    if not {"log_new_text", "text_log"} <= present:
        statements += [
            "DELETE FROM text_log",
            """INSERT INTO text_log (entry_id, got_at, text_hash)
            SELECT entry_id, fetched_at, content_hash FROM entry_content ORDER BY 2, 1""",
        ]
    if not {"reindex_new_entry", "reindex_new_text", "search_backlog"} <= present:
        statements.append("INSERT OR IGNORE INTO search_backlog SELECT id FROM entries")
    if not {"untried_entry", "untried_again", "untried"} <= present:
        statements.append(
            "INSERT OR IGNORE INTO untried SELECT id FROM entries EXCEPT SELECT entry_id FROM entry_content"
        )
    if not {"unkeyed_entry", "adopted_keys"} <= present:
        statements.append(
            """INSERT OR IGNORE INTO adopted_keys (entry_id)
            SELECT id FROM entries EXCEPT SELECT entry_id FROM entry_details"""
        )
    return statements


def create_views(db: sqlite3.Connection) -> None:
    """Makes temporary views, so that queries need not care which tool made the file."""
    held = columns(db, "entries")
    every_column = ", ".join(name if name in held else f"NULL AS {name}" for name in ENTRY_COLUMNS)
    db.execute(f"CREATE TEMP VIEW IF NOT EXISTS whole_entries AS SELECT {every_column} FROM entries")
    # A pair may appear more than once.
    db.execute(
        """CREATE TEMP VIEW IF NOT EXISTS listings AS
        SELECT id AS entry_id, first_feed_id AS feed_id FROM whole_entries
        UNION ALL SELECT id, last_feed_id FROM whole_entries
        UNION ALL SELECT entry_id, feed_id FROM feed_entries"""
    )
