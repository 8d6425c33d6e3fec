"""The indexes of `search` and `ask`, which follow the entries by way of `search_backlog`.

They hold no copy of the text, and so cannot take back a document. An entry that changes gets a new document, and
`search_documents` says which ones still count. Both are built anew when too many do not.
"""

import contextlib
import json
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass

from feedmill.errors import Note, ignore_note
from feedmill.local.store.database import Database
from feedmill.local.store.from_rows import Columns
from feedmill.local.store.records import Record, entry_rows, read_records, record_of, rows_with_feeds
from feedmill.reading.passages import passages_of
from feedmill.reading.search.stems import language_code, language_or_guess, terms_of, words_of
from feedmill.reading.stored_markdown import is_markdown
from feedmill.text.markdown_stripping import without_markup
from feedmill.times import stamp

MATCHING_IDS = """SELECT entry_id FROM search_texts CROSS JOIN search_documents ON document = search_texts.rowid
    WHERE search_texts MATCH ?"""
PASSAGES_PER_DOCUMENT = 2**16
"""A passage's rowid is its document's times this, plus its place in the text."""

# An index whose tables were defined otherwise is built anew. So raise its version when a text gives other tokens.
_TABLES = {
    # `language` is null until it has been told. The last two constraints are there for their indexes.
    "search_documents": """TABLE {} ( -- version 2
        document INTEGER PRIMARY KEY AUTOINCREMENT, entry_id INTEGER NOT NULL UNIQUE, language TEXT, dated TEXT,
        UNIQUE (language, entry_id), UNIQUE (dated, entry_id))""",
    "search_texts": "VIRTUAL TABLE {} USING fts5(title, facts, body, content='', tokenize='ascii')",
    # Apart as well, so that finding a common word in titles need not read where it stands in every text.
    "search_titles": "VIRTUAL TABLE {} USING fts5(title, facts, content='', tokenize='ascii')",
}
_PASSAGE_TABLES = {
    "search_passages": "VIRTUAL TABLE {} USING fts5(body, content='', tokenize='ascii')",
    # One row: the last document that was taken in, and whether the first build has ended.
    "search_passages_state": """TABLE {} ( -- version 1
        last_document INTEGER NOT NULL, passages INTEGER NOT NULL, is_built INTEGER NOT NULL)""",
}
_WITHOUT_PASSAGES = "FROM search_documents WHERE document > (SELECT last_document FROM search_passages_state)"
_INDEXING = "indexing"
# Each batch is a transaction: a run beside us waits little, and an interrupted catch-up keeps its work.
_BATCH_ENTRIES = 500
_BATCH_CHARS = 5_000_000
_WORTH_A_NOTE = 2000
_DOCUMENTS_PER_ENTRY = 1.5


@dataclass(frozen=True)
class _IndexChange:
    entry_id: int
    row: Columns | None
    """None if the entry is gone."""
    columns: tuple[str, ...] = ()
    language: str | None = None
    dated: str | None = None


def catch_up(db: Database, note: Note = ignore_note, *, with_languages: bool = False) -> None:
    """Indexes whatever any tool has added, changed or deleted. With nothing to do, it writes nothing."""
    if db.index_may_lag:
        return
    if not _has_layout(db, _TABLES) or db.row("SELECT 1 FROM search_backlog LIMIT 1"):
        with _indexing(db):
            _index_backlog(db, note)
    if with_languages and db.row("SELECT 1 FROM search_documents WHERE language IS NULL LIMIT 1"):
        with _indexing(db):
            _tell_languages(db, note)


def catch_up_passages(db: Database, note: Note = ignore_note) -> None:
    """Brings the index of `ask` up to date, and builds it if there is none."""
    catch_up(db, note, with_languages=True)
    if not db.index_may_lag and (not _has_passages(db) or db.row(f"SELECT 1 {_WITHOUT_PASSAGES} LIMIT 1")):
        with _indexing(db):
            _index_passages(db, note)


def unindexed(db: Database, *, with_passages: bool) -> tuple[int, bool]:
    """Counts the entries that a catch-up would take in, and says whether there is an index to query meanwhile."""
    if not _has_layout(db, _TABLES) or (with_passages and not _has_passages(db)):
        return db.rows("SELECT count(*) FROM entries")[0][0], False
    pending = ["FROM search_backlog", *([_WITHOUT_PASSAGES] if with_passages else [])]
    return sum(db.rows(f"SELECT count(*) {each}")[0][0] for each in pending), True


def catch_up_if_built(db: Database, note: Note = ignore_note) -> None:
    """Updates the indexes that there are. A run never builds one, nor joins a command that does."""
    if db.row("SELECT 1 FROM sqlite_master WHERE name = 'search_texts'"):
        with db.locks.if_free(_INDEXING) as is_ours:
            if is_ours:
                (catch_up_passages if _has_passages(db) else catch_up)(db, note)


def purge_indexes(db: Database) -> None:
    """Empties both indexes, so that no word of a deleted or replaced text stays in them. The next catch-up fills them.

    The file's free pages and its log hold the old bytes until a `VACUUM` and a checkpoint.
    """
    if db.row("SELECT 1 FROM sqlite_master WHERE name = 'search_texts'"):
        _start_anew(db)


@contextlib.contextmanager
def _indexing(db: Database) -> Iterator[None]:
    """Makes ready to write. The lock only keeps runs away, since several may safely index at once."""
    if db.is_read_only:
        db.work_on_a_copy()
    with contextlib.nullcontext() if db.is_read_only else db.locks.if_free(_INDEXING):
        yield


def _index_backlog(db: Database, note: Note) -> None:
    with db.transaction():
        if not _has_layout(db, _TABLES):
            _start_anew(db)
    for _ in _batches(db, "FROM search_backlog", "Indexing {:,} entries for search", note):
        changes = list(_next_changes(db))
        _store(db, changes)
    if _is_wasteful(db):
        _start_anew(db)
        _index_backlog(db, note)


def _tell_languages(db: Database, note: Note) -> None:
    """Tells the language of the entries that state none. It is slow, so it waits until someone needs it."""
    untold = "FROM search_documents WHERE language IS NULL"
    for _ in _batches(db, untold, "Telling the language of {:,} entries", note):
        told = []
        for (entry_id,) in db.rows(f"SELECT entry_id {untold} LIMIT ?", [_BATCH_ENTRIES]):
            record = _record(db, entry_id)
            told.append((language_or_guess(record.body or record.title if record else ""), entry_id))
        with db.transaction() as connection:
            connection.executemany("UPDATE search_documents SET language = ? WHERE entry_id = ?", told)


def _index_passages(db: Database, note: Note) -> None:
    with db.transaction():
        if not _has_layout(db, _PASSAGE_TABLES):
            _start_passages_anew(db)
    pending = f"SELECT document, entry_id, language {_WITHOUT_PASSAGES} ORDER BY 1 LIMIT ?"
    for _ in _batches(db, _WITHOUT_PASSAGES, "Indexing {:,} entries for ask", note):
        _tell_languages(db, note)  # Another process may have added some.
        rows: list[tuple[int, str]] = []
        taken, chars = [], 0
        for document in db.rows(pending, [_BATCH_ENTRIES]):
            taken.append(document)
            if record := _record(db, document["entry_id"]):
                rows += _passage_rows(record, document["document"], document["language"] or "")
                if (chars := chars + len(record.body)) > _BATCH_CHARS:
                    break
        with db.transaction() as connection:
            if taken and db.rows(pending, [len(taken)]) == taken:  # Or another process was first.
                connection.executemany("INSERT INTO search_passages (rowid, body) VALUES (?, ?)", rows)
                done = "UPDATE search_passages_state SET last_document = ?, passages = passages + ?"
                connection.execute(done, [taken[-1]["document"], len(rows)])
    db.rows("UPDATE search_passages_state SET is_built = true")


def _passage_rows(record: Record, document: int, language: str) -> Iterator[tuple[int, str]]:
    """Yields each passage's rowid and terms. Its title and heading count as its words, as it may not repeat them."""
    readable = without_markup if is_markdown(record) else str
    rowids = range(document * PASSAGES_PER_DOCUMENT, (document + 1) * PASSAGES_PER_DOCUMENT)
    for rowid, passage in zip(rowids, passages_of(record), strict=False):
        words = words_of(f"{passage.context}\n{readable(passage.text)}")
        yield rowid, " ".join([terms_of(word, language) for word in words])


def _batches(db: Database, pending: str, doing: str, note: Note) -> Iterator[None]:
    """Yields until no row is pending, and says how far a long job has come."""
    total = tenths = 0
    while left := db.rows(f"SELECT count(*) {pending}")[0][0]:
        if not total and left >= _WORTH_A_NOTE:
            note(doing.format(total := left))
        elif total and (done := 10 * (total - left) // total) > tenths:
            note(f"{doing.format(total)}: {(tenths := done)}0%")
        yield


def _record(db: Database, entry_id: int) -> Record | None:
    return next(read_records(db, [entry_id]), None)


def _has_layout(db: Database, tables: dict[str, str]) -> bool:
    present = {sql for (sql,) in db.rows("SELECT sql FROM sqlite_master")}
    return all(f"CREATE {definition.format(name)}" in present for name, definition in tables.items())


def _has_passages(db: Database) -> bool:
    return _has_layout(db, _PASSAGE_TABLES) and bool(db.row("SELECT 1 FROM search_passages_state WHERE is_built"))


def _is_wasteful(db: Database) -> bool:
    ((made, live),) = db.rows(
        """SELECT (SELECT total(seq) FROM sqlite_sequence WHERE name = 'search_documents'),
            (SELECT count(*) FROM search_documents)"""
    )
    return bool(made > live * _DOCUMENTS_PER_ENTRY)


def _start_anew(db: Database) -> None:
    with db.transaction() as connection:
        _create(connection, _TABLES)
        connection.execute("INSERT OR IGNORE INTO search_backlog SELECT id FROM entries")
        if db.row("SELECT 1 FROM sqlite_master WHERE name = 'search_passages'"):
            _start_passages_anew(db)


def _start_passages_anew(db: Database) -> None:
    with db.transaction() as connection:
        is_built = _has_passages(db)
        _create(connection, _PASSAGE_TABLES)
        connection.execute("INSERT INTO search_passages_state VALUES (0, 0, ?)", [is_built])


def _create(connection: sqlite3.Connection, tables: dict[str, str]) -> None:
    for name, definition in tables.items():
        connection.execute(f"DROP TABLE IF EXISTS {name}")
        connection.execute(f"CREATE {definition.format(name)}")


def _next_changes(db: Database) -> Iterator[_IndexChange]:
    """Prepares the next batch of the backlog. This is slow, so it runs outside a transaction."""
    chars, first = 0, db.rows("SELECT entry_id FROM search_backlog ORDER BY 1 LIMIT ?", [_BATCH_ENTRIES])
    unseen = dict.fromkeys(entry_id for (entry_id,) in first)
    for row, feeds in rows_with_feeds(db, list(unseen)):
        del unseen[row["id"]]
        record = record_of(row, feeds)
        columns = record.document().without_markup(record.text_format).columns
        # A date in the future must not keep an entry the newest.
        dated = min(map(stamp, filter(None, [record.published_at, record.got_at])), default=None)
        yield _IndexChange(row["id"], row, columns, language_code(record.language or ""), dated)
        if (chars := chars + sum(map(len, columns))) > _BATCH_CHARS:
            return
    yield from (_IndexChange(entry_id, None) for entry_id in unseen)


def _store(db: Database, changes: list[_IndexChange]) -> None:
    """Indexes each change, unless the entry has changed again or another process has indexed it.

    It fills one table after the other, since FTS5 writes out what it has gathered when another table is changed.
    """
    ids, listed = [each.entry_id for each in changes], "WHERE entry_id IN (SELECT value FROM json_each(?))"
    with db.transaction() as connection:
        pending = {row[0] for row in db.rows(f"SELECT entry_id FROM search_backlog {listed}", [json.dumps(ids)])}
        rows = {row["id"]: row for row in entry_rows(db, ids)}
        changes = [each for each in changes if each.entry_id in pending and rows.get(each.entry_id) == each.row]
        for table in ("search_backlog", "search_documents"):
            db.rows(f"DELETE FROM {table} {listed}", [json.dumps([each.entry_id for each in changes])])
        new = "INSERT INTO search_documents VALUES (NULL, ?, ?, ?)"
        texts = [
            (connection.execute(new, [each.entry_id, each.language, each.dated]).lastrowid, *each.columns)
            for each in changes
            if each.row
        ]
        connection.executemany("INSERT INTO search_texts (rowid, title, facts, body) VALUES (?, ?, ?, ?)", texts)
        titles = [text[:-1] for text in texts]
        connection.executemany("INSERT INTO search_titles (rowid, title, facts) VALUES (?, ?, ?)", titles)
