"""The search index, which follows the entries by way of `search_backlog`.

It holds no copy of the text, and so cannot take back a document. An entry that changes gets a new document, and
`search_documents` says which ones still count. The index is built anew when too many do not.
"""

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass

from feedmill.errors import Note, ignore_note
from feedmill.local.store.database import Database
from feedmill.local.store.records import entry_row, record_of

MATCHING_IDS = """SELECT entry_id FROM search_texts CROSS JOIN search_documents ON document = search_texts.rowid
    WHERE search_texts MATCH ?"""

_TABLES = {
    "search_documents": "TABLE {} (document INTEGER PRIMARY KEY AUTOINCREMENT, entry_id INTEGER NOT NULL UNIQUE)",
    "search_texts": "VIRTUAL TABLE {} USING fts5(title, facts, body, content='', tokenize='ascii')",
    # Apart as well, so that finding a common word in titles need not read where it stands in every text.
    "search_titles": "VIRTUAL TABLE {} USING fts5(title, facts, content='', tokenize='ascii')",
}
# Each batch is a transaction: a run beside us waits little, and an interrupted catch-up keeps its work.
_BATCH_ENTRIES = 500
_BATCH_CHARS = 5_000_000
_WORTH_A_NOTE = 2000
_DOCUMENTS_PER_ENTRY = 1.5


@dataclass(frozen=True)
class _Change:
    entry_id: int
    row: sqlite3.Row | None
    """None if the entry is gone."""
    columns: tuple[str, ...] = ()


def catch_up(db: Database, note: Note = ignore_note) -> None:
    """Indexes whatever any tool has added, changed or deleted. With nothing to do, it writes nothing."""
    has_our_layout = _has_our_layout(db)
    if has_our_layout and not db.row("SELECT 1 FROM search_backlog LIMIT 1"):
        return
    if db.is_read_only:
        db.work_on_a_copy()
    if not has_our_layout:
        _start_anew(db)
    ((backlog,),) = db.rows("SELECT count(*) FROM search_backlog")
    if backlog >= _WORTH_A_NOTE:
        note(f"Indexing {backlog:,} entries for search")
    while changes := list(_next_changes(db)):
        with db.transaction():
            for change in changes:
                _store(db, change)
    if _is_wasteful(db):
        _start_anew(db)
        catch_up(db, note)


def catch_up_if_built(db: Database, note: Note = ignore_note) -> None:
    """Updates the index if there is one. Users who never search are spared its time and space."""
    if db.row("SELECT 1 FROM sqlite_master WHERE name = 'search_texts'"):
        catch_up(db, note)


def _has_our_layout(db: Database) -> bool:
    present = {sql for (sql,) in db.rows("SELECT sql FROM sqlite_master")}
    return all(f"CREATE {definition.format(name)}" in present for name, definition in _TABLES.items())


def _is_wasteful(db: Database) -> bool:
    ((made, live),) = db.rows(
        """SELECT (SELECT total(seq) FROM sqlite_sequence WHERE name = 'search_documents'),
            (SELECT count(*) FROM search_documents)"""
    )
    return bool(made > live * _DOCUMENTS_PER_ENTRY)


def _start_anew(db: Database) -> None:
    with db.transaction() as connection:
        for name, definition in _TABLES.items():
            connection.execute(f"DROP TABLE IF EXISTS {name}")
            connection.execute(f"CREATE {definition.format(name)}")
        connection.execute("INSERT OR IGNORE INTO search_backlog SELECT id FROM entries")


def _next_changes(db: Database) -> Iterator[_Change]:
    """Prepares the next batch of the backlog. This is slow, so it runs outside a transaction."""
    chars = 0
    for (entry_id,) in db.rows("SELECT entry_id FROM search_backlog ORDER BY 1 LIMIT ?", [_BATCH_ENTRIES]):
        if row := entry_row(db, entry_id):
            columns = record_of(row).document().columns
            yield _Change(entry_id, row, columns)
            if (chars := chars + sum(map(len, columns))) > _BATCH_CHARS:
                return
        else:
            yield _Change(entry_id, None)


def _store(db: Database, change: _Change) -> None:
    """Indexes one change, unless the entry has changed again or another process has indexed it."""
    is_pending = db.row("SELECT 1 FROM search_backlog WHERE entry_id = ?", [change.entry_id])
    if not is_pending or entry_row(db, change.entry_id) != change.row:
        return
    db.rows("DELETE FROM search_backlog WHERE entry_id = ?", [change.entry_id])
    db.rows("DELETE FROM search_documents WHERE entry_id = ?", [change.entry_id])
    if change.row:
        db.rows("INSERT INTO search_documents (entry_id) VALUES (?)", [change.entry_id])
        values = [db.rows("SELECT last_insert_rowid()")[0][0], *change.columns]
        db.rows("INSERT INTO search_texts (rowid, title, facts, body) VALUES (?, ?, ?, ?)", values)
        db.rows("INSERT INTO search_titles (rowid, title, facts) VALUES (?, ?, ?)", values[:-1])
