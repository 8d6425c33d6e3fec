"""Remembers where `--since last` resumes: a position in `text_log`, and the earlier positions not yet read."""

import contextlib
import json
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import StrEnum
from pathlib import Path

from feedmill import times
from feedmill.errors import Note, ignore_note
from feedmill.local.store.database import Database
from feedmill.reading.filters import Condition, Filters, conditions, got_before, got_since
from feedmill.reading.search.index import catch_up
from feedmill.settings import DIGEST_PERIOD

_IS_NEWS = Condition(
    "NOT EXISTS (SELECT 1 FROM entry_details d WHERE d.entry_id = text_log.entry_id AND d.is_backfill)"
)
# Each digest compares its entries with all that are remembered, so these bound its work.
_TOLD_PERIOD = timedelta(days=30)
_MOST_TOLD = 10_000
# A thread that has stopped iterating half way must not wait for its own lock.
_held_locks: set[tuple[int, Path, str]] = set()


class Reader(StrEnum):
    DIGEST = "digest"
    EXPORT = "export"


@dataclass(frozen=True)
class Batch:
    """The tried entries that pass some filters."""

    entry_ids: list[int]
    """In the order in which we got them."""
    reader: str | None
    """The bookmark that it moves. Only `--since last` has one."""
    end: int
    unread: Callable[[], dict[int, int]]
    """Reads the position of each entry that this reader has yet to get, whether it is in the batch or not."""
    told: tuple[tuple[str, str], ...] = ()
    """The key and fingerprint of each entry that a digest is to remember."""


@contextlib.contextmanager
def bookmark_lock(db: Database, reader: Reader, filters: Filters, note: Note = ignore_note) -> Iterator[None]:
    """Locks the bookmark for a `--since last` call, so that overlapping calls do not get the same entries."""
    if filters.since_last and db.is_read_only:
        note(f"{db.path} is read-only, so the bookmark cannot move: the next --since last will give these again.")
    lock_key = threading.get_ident(), db.path.resolve(), _name(reader, filters)
    with contextlib.ExitStack() as held:
        if filters.since_last and not db.is_read_only and lock_key not in _held_locks:
            held.enter_context(
                db.locks.hold(_name(reader, filters), lambda: note(f"Waiting for another {reader} to end"))
            )
            _held_locks.add(lock_key)
            held.callback(_held_locks.remove, lock_key)
        yield


def take_batch(db: Database, reader: Reader, filters: Filters, note: Note = ignore_note) -> Batch:
    # First, so that whatever a run stores from here on is left whole to the next batch.
    ((end,),) = db.rows("SELECT coalesce(max(seq), 0) FROM text_log")
    if filters.match or filters.exclude or filters.languages:
        catch_up(db, note, with_languages=bool(filters.languages))
    passing = conditions(db, replace(filters, since=None, until=None))
    period = got_before(filters.until) if filters.until else Condition()
    if reader is Reader.DIGEST:
        passing &= _IS_NEWS

    def positions(where: Condition) -> dict[int, int]:
        where &= passing
        rows = db.stream(
            f"""SELECT entry_id, seq FROM text_log
            WHERE +seq <= ? AND {where.sql} AND EXISTS (SELECT 1 FROM entries WHERE id = entry_id) ORDER BY seq""",
            [end, *where.parameters],
        )
        return {row[0]: row[1] for row in rows}

    if filters.since_last:
        now = times.now()
        entry_ids = list(positions(unread(db, reader, filters, now) & period))  # What came after `until` stays unread.
        return Batch(entry_ids, _name(reader, filters), end, lambda: positions(unread(db, reader, filters, now)))
    if filters.since:
        period &= got_since(filters.since)
    return Batch(list(positions(period & _not_misdated() if reader is Reader.DIGEST else period)), None, end, dict)


def move_bookmark(db: Database, batch: Batch) -> None:
    """Marks the entries of a `--since last` batch as read. Call it once they are wholly written."""
    if db.is_read_only or batch.reader is None:
        return
    with db.transaction():
        positions = batch.unread()  # Only now, since a poll may have made news of a backfilled entry meanwhile.
        still_unread = {positions[entry_id] for entry_id in positions.keys() - batch.entry_ids}
        end, stored = db.row("SELECT seq, owed FROM bookmarks WHERE reader = ?", [batch.reader]) or (0, "[]")
        pending = [seq for seq in json.loads(stored) if seq in still_unread or seq > batch.end]
        pending += [seq for seq in still_unread if seq > end]
        values = [batch.reader, max(end, batch.end), json.dumps(sorted(pending))]
        db.rows("INSERT OR REPLACE INTO bookmarks VALUES (?, ?, ?)", values)
        _remember(db, batch)


def told_before(db: Database, reader: str) -> dict[str, str]:
    """Returns the fingerprints of what a bookmark has told lately, by the entries' keys, the oldest first."""
    recent = "SELECT key, fingerprint FROM told WHERE reader = ? AND told_at >= ? ORDER BY rowid"
    return {row[0]: row[1] for row in db.stream(recent, [reader, times.stamp(times.now() - _TOLD_PERIOD)])}


def _remember(db: Database, batch: Batch) -> None:
    if not batch.told:
        return
    now = times.now()
    for key, fingerprint in batch.told:
        db.rows("INSERT OR REPLACE INTO told VALUES (?, ?, ?, ?)", [batch.reader, key, times.stamp(now), fingerprint])
    db.rows(
        """DELETE FROM told WHERE told_at < ?
        OR rowid IN (SELECT rowid FROM told WHERE reader = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?)""",
        [times.stamp(now - _TOLD_PERIOD), batch.reader, _MOST_TOLD],
    )


def passing_unmoved(db: Database, filters: Filters) -> Condition:
    """Returns the condition for all the filters, for `search` and `ask`, which only look at the digest's bookmark."""
    where = conditions(db, filters)
    return where & unread(db, Reader.DIGEST, filters) if filters.since_last else where


def has_bookmark(db: Database, reader: Reader, filters: Filters) -> bool:
    return db.row("SELECT 1 FROM bookmarks WHERE reader = ?", [_name(reader, filters)]) is not None


def unread(db: Database, reader: Reader, filters: Filters, now: datetime | None = None) -> Condition:
    """Returns the condition for entries after the bookmark. Without one, it starts as if `--since` were not given."""
    bookmark = db.row("SELECT seq, owed FROM bookmarks WHERE reader = ?", [_name(reader, filters)])
    if bookmark is None:
        start = (filters.until or now or times.now()) - DIGEST_PERIOD
        return got_since(start) & _not_misdated() if reader is Reader.DIGEST else Condition()
    sql = "entry_id IN (SELECT entry_id FROM text_log WHERE seq > ? OR seq IN (SELECT value FROM json_each(?)))"
    return Condition(sql, tuple(bookmark))


def _not_misdated() -> Condition:
    """Leaves out what a wrong clock dated a year ahead, which would be news every day of that year."""
    ahead = times.stamp(times.now() + DIGEST_PERIOD)
    return Condition("entry_id NOT IN (SELECT entry_id FROM text_log WHERE got_at >= ?)", (ahead,))


def _name(reader: Reader, filters: Filters) -> str:
    return f"{reader} {filters.key}"
