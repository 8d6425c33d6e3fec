"""The feeds that the last tick sent, noted in one item.

Nearly every feed is polled before the next tick, and a lease would double what its poll writes. So a feed is sent
with no lease the first time, and gets one only if the next tick finds it still due.
"""

import hashlib
from collections.abc import Iterable
from datetime import datetime

from feedmill import times
from feedmill.aws.store import due
from feedmill.aws.store.keys import ITEM_VERSION, MAX_INLINE_BYTES, SENT_KEY
from feedmill.aws.store.table import Row, Table

_MARK_BYTES = 8


class SentFeeds:
    def __init__(self, table: Table, now: datetime) -> None:
        row = table.get(SENT_KEY) or {}
        marks = row.get("marks", b"")
        self._table = table
        self._now = now
        self._last_tick = min(now, times.read_stamp(row.get("sent_at")) or now)
        self._before = {marks[start : start + _MARK_BYTES] for start in range(0, len(marks), _MARK_BYTES)}
        self._marks: list[bytes] = []

    def is_first_send(self, found: Row) -> bool:
        return "sends" not in found and _mark(found) not in self._before

    def has_room(self, count: int) -> bool:
        return (len(self._marks) + count) * _MARK_BYTES <= MAX_INLINE_BYTES

    def lease(self, found: Row) -> Row | None:
        """Leases a feed, and returns its item if it is to be sent now."""
        if "sends" in found or self.is_first_send(found):
            return due.take_lease(self._table, found, self._now)
        if self._last_tick + due.FIRST_LEASE <= self._now:
            return due.take_lease(self._table, {**found, "sends": 1}, self._now)
        due.take_lease(self._table, found, self._last_tick)
        return None

    def note(self, feeds: Iterable[Row]) -> None:
        self._marks += map(_mark, feeds)

    def save(self) -> None:
        """Stores what was sent. If that is lost, the feeds are sent once more, and crawl skips those it has polled."""
        row = {"version": ITEM_VERSION, "sent_at": times.stamp(self._now), "marks": b"".join(self._marks)}
        self._table.put(SENT_KEY, row)


def _mark(feed: Row) -> bytes:
    return hashlib.blake2b(f"{feed['sk']} {feed['due_at']}".encode(), digest_size=_MARK_BYTES).digest()
