"""The index of what is due, and the leases that keep queued work from being queued again.

A lease moves an item's due time ahead, and counts the send in `sends`. A result clears the count. If none comes,
the item falls due again: that is how a lost message is made good.
"""

import heapq
from collections.abc import Iterator
from datetime import datetime, timedelta
from operator import itemgetter

from boto3.dynamodb.conditions import Attr
from boto3.dynamodb.conditions import Key as KeyName

from feedmill import times
from feedmill.aws.store import keys
from feedmill.aws.store.keys import DUE_INDEX, Kind, shard_name, shard_of
from feedmill.aws.store.table import Key, Row, Table, key_of

FIRST_LEASE = timedelta(hours=1)
_MOST_DOUBLINGS = 4


def due_from(kind: Kind, its_id: str, time: datetime | None) -> Row:
    """The attributes that put an item in the index, with no lease on it. None takes it out."""
    return {"due_shard": shard_of(kind, its_id) if time else None, "due_at": times.optional_stamp(time), "sends": None}


def leased(sends: int, now: datetime) -> Row:
    """Each lease is twice as long as the last, so a long backlog gains few copies."""
    return {"due_at": times.stamp(now + FIRST_LEASE * 2 ** min(sends, _MOST_DOUBLINGS)), "sends": sends + 1}


def find_due(table: Table, kind: Kind, until: datetime | None) -> Iterator[Row]:
    """Longest overdue first, with only their keys, `site` and `sends`. None means whenever they are due."""

    def in_shard(shard: int) -> Iterator[Row]:
        wanted = KeyName("due_shard").eq(shard_name(kind, shard))
        return table.query(wanted & KeyName("due_at").lte(times.stamp(until)) if until else wanted, DUE_INDEX)

    return heapq.merge(*map(in_shard, keys.SHARDS), key=itemgetter("due_at"))


def take_lease(table: Table, found: Row, now: datetime) -> Row | None:
    """The whole item, or None if the index was behind or someone else has taken it."""
    return table.update(key_of(found), leased(found.get("sends", 0), now), Attr("due_at").eq(found["due_at"]))


def give_back(table: Table, key: Key, now: datetime) -> None:
    """For work that we had no time to start: the next tick sends it again."""
    table.update(key, {"due_at": times.stamp(now), "sends": None}, Attr("sends").exists() & Attr("due_at").exists())
