"""Opening the SQLite file, and sharing it between threads."""

import contextlib
import functools
import os
import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from feedmill.errors import BadInput, FeedmillError
from feedmill.local.files import user_path
from feedmill.local.locks import STUCK, Locks
from feedmill.local.store import schema
from feedmill.local.store.old_tool_keys import give_keys
from feedmill.settings import DATABASE, OLD_DATABASE
from feedmill.urls import without_login

_BUSY_SECONDS = 60
# A backup may hold the log but not its index. SQLite builds one in memory only if it believes itself alone.
_LOG_WITHOUT_INDEX = "&vfs=win32-none" if os.name == "nt" else "&vfs=unix-none"
_TEXT_COLUMNS = {"id", "canonical_url", "url", "title"}

Parameters = Sequence[object] | Mapping[str, object]


def database_path(given: str | os.PathLike[str] | None) -> Path:
    named = given or os.environ.get("FEEDMILL_DB") or os.environ.get("AI_RSS_DB_PATH")
    path = user_path(named or os.curdir)
    if named and not (path.is_dir() or str(named).endswith(("/", os.sep))):
        return path
    present = [name for name in (OLD_DATABASE, DATABASE) if (path / name).exists()]
    return path / next(iter(present), OLD_DATABASE if named else DATABASE)


class Database:
    """One connection, safe to use from many threads."""

    def __init__(self, path: Path, connection: sqlite3.Connection, *, is_read_only: bool = False) -> None:
        self.path = path
        self.is_read_only = is_read_only
        """Nothing that is written reaches the file."""
        self.index_may_lag = False
        """Queries take the search indexes as they are, since something else is bringing them up to date."""
        self.locks = Locks(path)
        self._connection = connection
        self._lock = threading.RLock()

    @functools.cached_property
    def entry_columns(self) -> set[str]:
        with self._lock:
            return schema.columns(self._connection, "entries")

    def rows(self, sql: str, parameters: Parameters = ()) -> list[sqlite3.Row]:
        with self._using():
            return self._connection.execute(sql, parameters).fetchall()

    def row(self, sql: str, parameters: Parameters = ()) -> sqlite3.Row | None:
        return next(iter(self.rows(sql, parameters)), None)

    def stream(self, sql: str, parameters: Parameters = ()) -> Iterator[sqlite3.Row]:
        """Yields a large result. Until it ends, any write of ours fails once another process has written."""
        with self._lock:
            cursor = self._connection.execute(sql, parameters)
        while True:
            with self._lock:
                batch = cursor.fetchmany(200)
            if not batch:
                return
            yield from batch

    @contextlib.contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Opens a transaction. One that is opened within another is a part of it."""
        with self._using():
            if self._connection.in_transaction:
                yield self._connection
                return
            self._connection.execute("BEGIN IMMEDIATE")
            with self._connection:
                yield self._connection

    @contextlib.contextmanager
    def _using(self) -> Iterator[None]:
        """Holds the connection. Once a wait for another writer has failed, our other threads do not each repeat it."""
        with self._lock:
            try:
                yield
            except sqlite3.OperationalError as error:
                if _is_busy(error):
                    self._connection.execute("PRAGMA busy_timeout = 0")
                raise

    def work_on_a_copy(self) -> None:
        """Switches to a temporary copy, for a read-only file whose tables or index must be brought up to date."""
        with self._lock:
            if self._connection.execute("SELECT file FROM pragma_database_list").fetchone()[0]:
                with contextlib.closing(self._connection) as original:
                    self._connection = _connect("")
                    original.backup(self._connection)
                schema.create_views(self._connection)

    def close(self) -> None:
        with self._lock:
            self._connection.close()


@contextlib.contextmanager
def open_database(
    path: Path, *, for_crawling: bool = False, for_writing: bool = False, as_copy: bool = False
) -> Iterator[Database]:
    """Opens and upgrades the file. Only crawling makes a new one, and needs all the columns of `entries`.

    `as_copy` leaves the file as it is, and reads a temporary copy, which no run changes meanwhile.
    """
    if for_crawling:
        path.parent.mkdir(parents=True, exist_ok=True)
        # It holds credentials. SQLite gives its log and index the same mode.
        with contextlib.suppress(FileExistsError):
            path.resolve().touch(0o600, exist_ok=False)
    elif not path.exists():
        raise _no_entries(path)
    is_read_only = as_copy or (
        path.exists() and not all(os.access(it, os.W_OK) for it in (path, path.resolve().parent))
    )
    if is_read_only and (for_crawling or for_writing):  # A try would leave a read-only log, which blocks later writes.
        raise FeedmillError(f"{path} or its folder is read-only, and this command writes to it", "sqlite_error")
    try:
        connection = _connect(_read_only(path) if is_read_only else path.absolute().as_uri())
        with contextlib.closing(Database(path, connection, is_read_only=is_read_only)) as database:
            _check(connection, path, for_crawling)
            _prepare(database, connection)
            if as_copy:
                database.work_on_a_copy()
            yield database
    except sqlite3.Error as error:
        raise FeedmillError(f"{path}: {error}{f'; {STUCK}' if _is_busy(error) else ''}", "sqlite_error") from error


def has_stored_pages(path: Path) -> bool:
    """Looks into a file, if there is one, without upgrading it."""
    with contextlib.suppress(sqlite3.Error), contextlib.closing(_connect(_read_only(path))) as connection:
        return connection.execute("SELECT 1 FROM stored_pages").fetchone() is not None
    return False


def _is_busy(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY


def _connect(uri: str) -> sqlite3.Connection:
    connection = sqlite3.connect(uri, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=True)
    if uri.endswith(_LOG_WITHOUT_INDEX):
        connection.execute("PRAGMA locking_mode = EXCLUSIVE")
    connection.row_factory = sqlite3.Row
    connection.create_function("without_login", 1, without_login, deterministic=True)
    connection.execute("PRAGMA foreign_keys = ON")
    return connection


def _read_only(path: Path) -> str:
    """Returns the URI for a read-only file. If it has no log, no one is writing, and SQLite can do without one."""
    path = path.resolve()
    if not Path(f"{path}-wal").exists():
        return f"{path.as_uri()}?immutable=1"
    return f"{path.as_uri()}?mode=ro{'' if Path(f'{path}-shm').exists() else _LOG_WITHOUT_INDEX}"


def _check(connection: sqlite3.Connection, path: Path, for_crawling: bool) -> None:
    schema.refuse_later_format(connection)
    held = schema.columns(connection, "entries")
    if not held and not for_crawling:
        raise _no_entries(path)
    missing = (set(schema.ENTRY_COLUMNS) if for_crawling else _TEXT_COLUMNS) - held
    if held and missing:
        message = f"{path}: its entries table lacks {', '.join(sorted(missing))}; name another file with --db"
        raise FeedmillError(message, "sqlite_error")


def _prepare(database: Database, connection: sqlite3.Connection) -> None:
    # The log lets readers work during a run, and commits need no flush. It cannot be turned on while another tool has
    # the file locked; then we go on without.
    with contextlib.suppress(sqlite3.OperationalError):
        if not database.is_read_only and connection.execute("PRAGMA journal_mode = WAL").fetchone()[0] == "wal":
            connection.execute("PRAGMA synchronous = NORMAL")
    unadopted = "FROM feeds WHERE id NOT IN (SELECT feed_id FROM feed_state)"
    anything_unadopted = f"SELECT 1 {unadopted} UNION ALL SELECT 1 FROM adopted_keys WHERE adopted_key IS NULL LIMIT 1"
    if not schema.missing_parts(connection) and not database.row(anything_unadopted):
        schema.create_views(connection)
        return
    if database.is_read_only:
        database.work_on_a_copy()
    with database.transaction() as connection:
        for statement in schema.missing_parts(connection):  # Again: another run may have been first.
            connection.execute(statement)
        connection.execute(
            f"INSERT INTO feed_state (feed_id, shown_url) SELECT id, without_login(feed_url) {unadopted}"
        )
        schema.create_views(connection)
        give_keys(connection)


def _no_entries(path: Path) -> BadInput:
    lack = "has no entries table" if path.exists() else "does not exist yet"
    message = f"{path} {lack}; fill it with `feedmill run FEED_URL --db {path}`, or name another with --db"
    return BadInput(message, "entries_table_missing")
