"""A feed's memory: short hashes, or marks, of the names that its items have gone by, latest first.

It is packed as a header, the traces of its recent entries, and the marks. Version 1 had no traces.
"""

import struct
from collections import Counter
from collections.abc import Iterable, Sequence
from hashlib import blake2b
from itertools import chain, islice
from typing import NamedTuple

MEMORY_VERSION = 2
HASH_BYTES = 6
# Room for some 250 entries that have left the feed. Stores know the older ones by their story keys.
SPARE_HASHES = 1200
MAX_TRACES = 100

# The version, how many marks there is room for, and since version 2 how many traces follow.
_HEADERS = {1: struct.Struct(">HI"), 2: struct.Struct(">HIH")}
_SHORT_MARK_BYTES = 4
_KEY_BYTES = 12
_TRACE = struct.Struct(f"{_SHORT_MARK_BYTES}s" * 3 + f"{_KEY_BYTES}s")


class LaterFormat(Exception):
    """A later release wrote this memory. Misread, it would make the whole feed new."""


class Trace(NamedTuple):
    """Leads from the two names that outlast a change of link to the key that an entry was stored under."""

    guid: bytes
    story: bytes
    link: bytes
    key: bytes

    @classmethod
    def of(cls, guid: str, story: str, link: str, story_key: str) -> "Trace":
        marks = (_mark(name)[:_SHORT_MARK_BYTES] if name else _NO_NAME for name in (guid, story, link))
        return cls._make([*marks, bytes.fromhex(story_key)[:_KEY_BYTES]])

    @property
    def names(self) -> list[bytes]:
        return [mark for mark in (self.guid, self.story) if mark != _NO_NAME]


_NO_NAME = bytes(_SHORT_MARK_BYTES)


class FeedMemory:
    """What was remembered before a reply."""

    def __init__(self, packed: bytes) -> None:
        self._packed = packed
        self.version = int.from_bytes(packed[:2]) or MEMORY_VERSION
        if self.version > MEMORY_VERSION:
            raise LaterFormat
        header = _HEADERS[self.version]
        _, self._room, *traces = header.unpack_from(packed or bytes(header.size))
        first_mark = header.size + sum(traces) * _TRACE.size
        self.traces = list(map(Trace._make, _TRACE.iter_unpack(packed[header.size : first_mark])))
        starts = range(first_mark, len(packed), HASH_BYTES)
        self._marks = dict.fromkeys(packed[start : start + HASH_BYTES] for start in starts)
        self._shared: list[str] = []

    def __contains__(self, name: str) -> bool:
        return bool(self._marks) and _mark(name) in self._marks

    def shared(self, kind: str, values: Iterable[str]) -> set[str]:
        """The values that tell no item apart: the empty one, and any that two items carry or once carried."""
        found, seen = set(), set()
        for value in filter(None, values):
            # A large feed's names would take more room than the feed.
            if hash(value) in seen or f"shared {kind}\n{value}" in self:
                found.add(value)
            seen.add(hash(value))
        self._shared += (f"shared {kind}\n{value}" for value in sorted(found))
        return found | {""}

    def packed_with(self, names: Iterable[str], traces: Sequence[Trace]) -> bytes:
        """Its room never shrinks, so an empty or cut-off reply cannot make the archive new again."""
        noted = dict.fromkeys(_mark(name) for group in (self._shared, names) for name in group)
        keys = {trace.key for trace in traces}
        others = (trace for trace in self.traces if trace.key not in keys)
        kept = [*traces, *others][: min(max(len(traces), len(self.traces)), MAX_TRACES)]
        if noted.keys() <= self._marks.keys() and set(kept) == set(self.traces) and self.version == MEMORY_VERSION:
            return self._packed
        room = max(self._room, len(noted) + SPARE_HASHES)
        header = _HEADERS[MEMORY_VERSION].pack(MEMORY_VERSION, room, len(kept))
        marks = islice(chain(noted, (mark for mark in self._marks if mark not in noted)), room)
        # `join` would take 80 bytes for each mark.
        return bytes(chain(header, *(_TRACE.pack(*trace) for trace in kept), chain.from_iterable(marks)))


def repeated(values: Iterable[str]) -> set[str]:
    return {value for value, count in Counter(values).items() if value and count > 1}


def _mark(name: str) -> bytes:
    return blake2b(name.encode(errors="replace"), digest_size=HASH_BYTES).digest()
