"""The search index, which follows the entries by way of `search_backlog`.

It holds no copy of the text, and so cannot take back a document. An entry that changes gets a new document, and
`search_documents` says which ones still count. The index is built anew when too many do not.
"""

import sqlite3
from collections.abc import Callable

from feedmill.local.store.database import Database
from feedmill.local.store.records import BODY_COLUMNS, ENTRY_TABLES, body_of, text_of
from feedmill.text.folding import indexed

_TABLES = {
    "search_documents": "TABLE {} (document INTEGER PRIMARY KEY AUTOINCREMENT, entry_id INTEGER NOT NULL UNIQUE)",
    "search_texts": "VIRTUAL TABLE {} USING fts5(title, body, content='', tokenize='ascii')",
    # Apart as well, so that finding a common word in titles need not read where it stands in every text.
    "search_titles": "VIRTUAL TABLE {} USING fts5(title, content='', tokenize='ascii')",
}
# Each batch is a transaction: a run beside us waits little, and an interrupted catch-up keeps its work.
_BATCH = 500
_WORTH_A_NOTE = 2000
_DOCUMENTS_PER_ENTRY = 1.5


def catch_up(db: Database, note: Callable[[str], None] = lambda _: None) -> None:
    """Take in whatever any tool has added, changed or deleted. With nothing to do, it writes nothing."""
    if not _exists(db):
        _start_anew(db)
    ((backlog,),) = db.rows("SELECT count(*) FROM search_backlog")
    if not backlog:
        return
    if backlog >= _WORTH_A_NOTE:
        note(f"Indexing {backlog:,} entries for search")
    while _index_batch(db):
        pass
    if _is_wasteful(db):
        _start_anew(db)
        catch_up(db, note)


def catch_up_if_built(db: Database, note: Callable[[str], None]) -> None:
    """Those who never search are spared the index's time and space."""
    if _exists(db):
        catch_up(db, note)


def matching_ids(expression_parameter: str) -> str:
    """A subquery for the ids of the entries that match."""
    return f"""SELECT entry_id FROM search_texts CROSS JOIN search_documents ON document = search_texts.rowid
        WHERE search_texts MATCH {expression_parameter}"""


def _exists(db: Database) -> bool:
    return _TABLES.keys() <= {name for (name,) in db.rows("SELECT name FROM sqlite_master")}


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


def _index_batch(db: Database) -> bool:
    with db.transaction() as connection:
        ids = connection.execute("SELECT entry_id FROM search_backlog ORDER BY 1 LIMIT ?", [_BATCH]).fetchall()
        for (entry_id,) in ids:
            _index(connection, entry_id)
        connection.executemany("DELETE FROM search_backlog WHERE entry_id = ?", ids)
    return len(ids) == _BATCH


def _index(connection: sqlite3.Connection, entry_id: int) -> None:
    connection.execute("DELETE FROM search_documents WHERE entry_id = ?", [entry_id])
    row = connection.execute(f"SELECT title, {BODY_COLUMNS} FROM {ENTRY_TABLES} WHERE e.id = ?", [entry_id]).fetchone()
    if row:
        document = connection.execute("INSERT INTO search_documents (entry_id) VALUES (?)", [entry_id]).lastrowid
        title, body = indexed(text_of(row["title"])), indexed(body_of(row))
        connection.execute("INSERT INTO search_texts (rowid, title, body) VALUES (?, ?, ?)", [document, title, body])
        connection.execute("INSERT INTO search_titles (rowid, title) VALUES (?, ?)", [document, title])
