"""The index of what is due, and the leases that keep queued work from being queued again.

A lease moves an item's due time ahead, and counts the send in `sends`. A result clears the count. If none comes,
the item falls due again: that is how a lost message is made good.
"""

import heapq
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import chain, islice
from operator import itemgetter

from boto3.dynamodb.conditions import Attr, ConditionBase
from boto3.dynamodb.conditions import Key as KeyName

from feedmill import times
from feedmill.aws.store.keys import DUE_INDEX, DueKind, shard_name, shard_of
from feedmill.aws.store.table import Key, Row, Table, key_of
from feedmill.settings import MAX_WAIT
from feedmill.version import VERSION

FIRST_LEASE = timedelta(hours=1)
_MOST_DOUBLINGS = 4
_MANY = 25
UNSENT: Row = {"sends": 0}
"""For work that is due again at once, whose due time alone may not tell it from work that was just sent."""


def due_from(kind: DueKind, its_id: str, time: datetime | None) -> Row:
    """The attributes that put an item in the index, with no lease on it. None takes it out."""
    return {"due_shard": shard_of(kind, its_id) if time else None, "due_at": times.optional_stamp(time), "sends": None}


def entry_due_from(state: Row, time: datetime | None) -> Row:
    return due_from(DueKind.BACKFILL if state.get("is_backfill") else DueKind.ENTRY, state["entry_id"], time)


def due_after_upgrade(release: str) -> Row:
    """In this shard, the release stands where a time would."""
    return {"due_shard": shard_name(DueKind.FAULTY, 0), "due_at": release, "sends": None}


def has_come(due_at: str, now: datetime) -> bool:
    """A time further off than we would ever set is from a wrong clock."""
    return not times.stamp(now) < due_at <= times.stamp(now + MAX_WAIT)


def leased(sends: int, now: datetime) -> Row:
    """Each lease is twice as long as the last, so a long backlog gains few copies."""
    return {"due_at": times.stamp(now + FIRST_LEASE * 2 ** min(sends, _MOST_DOUBLINGS)), "sends": sends + 1}


def find_due(table: Table, kind: DueKind, until: datetime | None) -> Iterator[Row]:
    """Longest overdue first, with only their keys, `site` and `sends`. None means whenever they are due."""

    def in_shard(shard: int) -> Iterator[Row]:
        its, due_at = KeyName("due_shard").eq(shard_name(kind, shard)), KeyName("due_at")
        if until is None:
            return table.query(its, DUE_INDEX)
        if kind is DueKind.FAULTY:
            spans = [due_at.lt(VERSION), due_at.gt(VERSION)]
        elif (rows := _all_if_few(table, its)) is not None:
            return (row for row in rows if has_come(row["due_at"], until))
        else:
            spans = [due_at.lte(times.stamp(until)), due_at.gt(times.stamp(until + MAX_WAIT))]
        return chain.from_iterable(table.query(its & span, DUE_INDEX) for span in spans)

    return heapq.merge(*map(in_shard, kind.shards), key=itemgetter("due_at"))


def _all_if_few(table: Table, shard: ConditionBase) -> list[Row] | None:
    """Most shards are small, and one call then finds both what is overdue and what a wrong clock put far off."""
    rows = list(islice(table.query(shard, DUE_INDEX, page_size=_MANY), _MANY))
    return rows if len(rows) < _MANY else None


def take_lease(table: Table, found: Row, now: datetime) -> Row | None:
    """The whole item, or None if the index was behind or someone else has taken it."""
    changes = leased(found.get("sends", 0), now)
    if found["due_shard"] == shard_name(DueKind.FAULTY, 0):
        changes["due_shard"] = shard_of(DueKind.ENTRY, found["pk"].partition("#")[2])
    return table.update(key_of(found), changes, Attr("due_at").eq(found["due_at"]))


def give_back(table: Table, key: Key, now: datetime) -> None:
    """For work that we had no time to start: the next tick sends it again."""
    was_sent = Attr("sends").exists() | Attr("due_at").lte(times.stamp(now))
    table.update(key, {"due_at": times.stamp(now), **UNSENT}, was_sent & Attr("due_at").exists())
