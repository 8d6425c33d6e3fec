"""Where `--since last` resumes: a place in `text_log`, and the earlier places that are still owed."""

import contextlib
import json
import threading
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

from feedmill import times
from feedmill.local.store.database import Database
from feedmill.reading.filters import Condition, Filters, conditions, got_since
from feedmill.reading.opening import Note, unheard
from feedmill.reading.search.index import catch_up
from feedmill.settings import DIGEST_PERIOD

_IS_NEWS = Condition(
    "NOT EXISTS (SELECT 1 FROM entry_details d WHERE d.entry_id = text_log.entry_id AND d.is_backfill)"
)
# A thread that has left a reading half done must not wait for it.
_turns: set[tuple[int, Path, str]] = set()


class Reader(StrEnum):
    DIGEST = "digest"
    EXPORT = "export"


@dataclass(frozen=True)
class Batch:
    """The tried entries that pass some filters."""

    entry_ids: list[int]
    """In the order in which we got them."""
    reader: str
    end: int
    unread: dict[int, int]
    """The place of each entry that this reader has yet to get, whether it is in the batch or not."""


@contextlib.contextmanager
def sole_reader(db: Database, reader: Reader, filters: Filters, note: Note = unheard) -> Iterator[None]:
    """Calls that resume from one bookmark take turns, each from taking its batch until it has moved the bookmark."""
    if filters.since_last and db.is_read_only:
        note(f"{db.path} is read-only, so the bookmark cannot move: the next --since last will give these again.")
    turn = threading.get_ident(), db.path.resolve(), _name(reader, filters)
    with contextlib.ExitStack() as held:
        if filters.since_last and not db.is_read_only and turn not in _turns:
            held.enter_context(
                db.locks.hold(_name(reader, filters), lambda: note(f"Waiting for another {reader} to end"))
            )
            _turns.add(turn)
            held.callback(_turns.remove, turn)
        yield


def take_batch(db: Database, reader: Reader, filters: Filters, note: Note = unheard) -> Batch:
    # First, so that whatever a run stores from here on is left whole to the next batch.
    ((end,),) = db.rows("SELECT coalesce(max(seq), 0) FROM text_log")
    if filters.match or filters.exclude:
        catch_up(db, note)
    passing = conditions(db, replace(filters, since=None))
    if reader is Reader.DIGEST:
        passing &= _IS_NEWS

    def indexes(where: Condition) -> dict[int, int]:
        where &= passing
        rows = db.stream(
            f"""SELECT entry_id, seq FROM text_log
            WHERE +seq <= ? AND {where.sql} AND EXISTS (SELECT 1 FROM entries WHERE id = entry_id) ORDER BY seq""",
            [end, *where.parameters],
        )
        return {row[0]: row[1] for row in rows}

    if filters.since_last:
        taken = owed = indexes(unread(db, reader, filters))
    else:
        recent = got_since(filters.since) if filters.since else Condition()
        if reader is Reader.DIGEST:  # What a wrong clock dated a year ahead would be news every day of that year.
            recent &= Condition("got_at < ?", (times.stamp(times.now() + DIGEST_PERIOD),))
        taken = indexes(recent)
        owed = indexes(unread(db, reader, filters)) if has_bookmark(db, reader, filters) else taken
    return Batch(list(taken), _name(reader, filters), end, owed)


def move_bookmark(db: Database, batch: Batch) -> None:
    """Call once the batch's entries are wholly written. What another call has given meanwhile stays given."""
    if db.is_read_only:
        return
    ungiven = {batch.unread[entry_id] for entry_id in batch.unread.keys() - batch.entry_ids}
    with db.transaction():
        end, stored = db.row("SELECT seq, owed FROM bookmarks WHERE reader = ?", [batch.reader]) or (0, "[]")
        owed = [seq for seq in json.loads(stored) if seq in ungiven or seq > batch.end]
        owed += [seq for seq in ungiven if seq > end]
        values = [batch.reader, max(end, batch.end), json.dumps(sorted(owed))]
        db.rows("INSERT OR REPLACE INTO bookmarks VALUES (?, ?, ?)", values)


def has_bookmark(db: Database, reader: Reader, filters: Filters) -> bool:
    return db.row("SELECT 1 FROM bookmarks WHERE reader = ?", [_name(reader, filters)]) is not None


def unread(db: Database, reader: Reader, filters: Filters) -> Condition:
    """A reader without a bookmark begins where it would without `--since`."""
    bookmark = db.row("SELECT seq, owed FROM bookmarks WHERE reader = ?", [_name(reader, filters)])
    if bookmark is None:
        return got_since(times.now() - DIGEST_PERIOD) if reader is Reader.DIGEST else Condition()
    sql = "entry_id IN (SELECT entry_id FROM text_log WHERE seq > ? OR seq IN (SELECT value FROM json_each(?)))"
    return Condition(sql, tuple(bookmark))


def _name(reader: Reader, filters: Filters) -> str:
    return f"{reader} {filters.key}"
