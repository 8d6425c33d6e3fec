"""Where `--since last` resumes: a place in `text_log`, and the earlier places that are still owed."""

import json
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from enum import StrEnum

from feedmill import times
from feedmill.local.store.database import Database
from feedmill.reading.filters import Condition, Filters, conditions, got_since
from feedmill.reading.search.index import catch_up
from feedmill.settings import DIGEST_PERIOD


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


def take_batch(db: Database, reader: Reader, filters: Filters, note: Callable[[str], None]) -> Batch:
    # First, so that whatever a run stores from here on is left whole to the next batch.
    ((end,),) = db.rows("SELECT coalesce(max(seq), 0) FROM text_log")
    if filters.match or filters.exclude:
        catch_up(db, note)
    passing = conditions(db, replace(filters, since=None))

    def places(where: Condition) -> dict[int, int]:
        where &= passing
        rows = db.stream(
            f"""SELECT entry_id, seq FROM text_log
            WHERE +seq <= ? AND {where.sql} AND EXISTS (SELECT 1 FROM entries WHERE id = entry_id) ORDER BY seq""",
            [end, *where.parameters],
        )
        return {row[0]: row[1] for row in rows}

    if filters.since_last:
        taken = owed = places(unread(db, reader, filters))
    else:
        taken = places(got_since(filters.since) if filters.since else Condition())
        owed = places(unread(db, reader, filters)) if has_bookmark(db, reader, filters) else taken
    return Batch(list(taken), _name(reader, filters), end, owed)


def move_bookmark(db: Database, batch: Batch, delivered: Collection[int]) -> None:
    """Call once the output is wholly written."""
    owed = sorted(batch.unread[entry_id] for entry_id in batch.unread.keys() - delivered)
    db.rows("INSERT OR REPLACE INTO bookmarks VALUES (?, ?, ?)", [batch.reader, batch.end, json.dumps(owed)])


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
