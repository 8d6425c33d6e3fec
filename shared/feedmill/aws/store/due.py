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
# A shard with fewer items is read whole.
_MANY = 25
UNSENT: Row = {"sends": 0}
"""For work that is due again at once, whose due time alone may not tell it from work that was just sent."""


def due_from(kind: DueKind, its_id: str, time: datetime | None) -> Row:
    """Returns the attributes that put an item in the index, with no lease on it. None takes it out."""
    return {"due_shard": shard_of(kind, its_id) if time else None, "due_at": times.optional_stamp(time), "sends": None}


def entry_due_from(state: Row, time: datetime | None, faulty_release: str | None = None) -> Row:
    """Returns the attributes that make an entry due at that time, or else under any release but the faulty one."""
    if faulty_release and not time:  # In this shard, the release stands where a time would.
        return {"due_shard": shard_name(DueKind.FAULTY, 0), "due_at": faulty_release, "sends": None}
    return due_from(DueKind.BACKFILL if state.get("is_backfill") else DueKind.ENTRY, state["entry_id"], time)


def refetch(state: Row, time: datetime) -> Row:
    """Returns the attributes that ask for an entry to be fetched again."""
    due_at = min(time, times.read_stamp(state.get("next_retry_at")) or time)
    return {**entry_due_from(state, due_at), "refetch_at": times.exact_stamp(time)}


def has_come(due_at: str, now: datetime) -> bool:
    return times.has_come(datetime.fromisoformat(due_at), now, MAX_WAIT)


def leased(sends: int, now: datetime) -> Row:
    """Returns the attributes of a lease. Each is twice as long as the last, so a long backlog gains few copies."""
    return {"due_at": times.stamp(now + FIRST_LEASE * 2 ** min(sends, _MOST_DOUBLINGS)), "sends": sends + 1}


def find_due(table: Table, kind: DueKind, until: datetime | None) -> Iterator[Row]:
    """Lists what is due by then, or at any time, longest overdue first. Each has its keys, `site` and `sends`."""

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
    """Reads a whole shard if it is small. One call then finds both what is overdue and what a wrong clock set."""
    rows = list(islice(table.query(shard, DUE_INDEX, page_size=_MANY), _MANY))
    return rows if len(rows) < _MANY else None


def take_lease(table: Table, found: Row, now: datetime) -> Row | None:
    """Leases an item and returns it whole, unless the index was behind or someone else has taken it."""
    changes = leased(found.get("sends", 0), now)
    if found["due_shard"] == shard_name(DueKind.FAULTY, 0):
        changes["due_shard"] = shard_of(DueKind.ENTRY, found["pk"].partition("#")[2])
    return table.update(key_of(found), changes, Attr("due_at").eq(found["due_at"]))


def reschedule(table: Table, state: Row, time: datetime | None) -> None:
    """Makes an entry due at another time, or never, unless it has changed since its state was read."""
    is_unchanged = Attr("revision").eq(state["revision"])
    table.update(key_of(state), entry_due_from(state, time, state.get("faulty_release")), is_unchanged)


def give_back(table: Table, key: Key, now: datetime) -> None:
    """Ends the lease on work that we had no time to start, so that the next tick sends it again."""
    was_sent = Attr("sends").exists() | Attr("due_at").lte(times.stamp(now))
    table.update(key, {"due_at": times.stamp(now), **UNSENT}, was_sent & Attr("due_at").exists())
