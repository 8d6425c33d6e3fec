"""Packs and reads a feed's memory: short hashes of the ids of the items that it has shown, latest first.

The packed form is a header, the recent entries whose links are tracked, a fingerprint of each item in the last reply,
and the hashes. Version 1 tracked no entries, and versions 1 and 2 had no fingerprints.
"""

import struct
from collections import Counter
from collections.abc import Iterable, Sequence
from hashlib import blake2b
from itertools import chain, islice
from typing import NamedTuple

MEMORY_VERSION = 3
HASH_BYTES = 6
# Enough for some 250 entries that have left the feed. Stores know the older ones by their story keys.
SPARE_HASHES = 1200
# A changed link is followed only for so many of the newest entries, since each enlarges the memory.
MAX_TRACKED = 100

# The version, the capacity in hashes, and how many tracked entries and fingerprints follow.
_HEADERS = {1: struct.Struct(">HI"), 2: struct.Struct(">HIH"), 3: struct.Struct(">HIHI")}
_FINGERPRINT = struct.Struct("4s3s")
_TRACKED_HASH_BYTES = 4
_KEY_BYTES = 12
_TRACKED = struct.Struct(f"{_TRACKED_HASH_BYTES}s" * 3 + f"{_KEY_BYTES}s")


class LaterFormat(Exception):
    """A later release wrote this memory. Misread, it would make the whole feed new."""


class TrackedEntry(NamedTuple):
    """Maps the two ids that survive a change of link to the entry's last link and its story key."""

    guid: bytes
    story: bytes
    link: bytes
    key: bytes

    @classmethod
    def of(cls, guid: str, story: str, link: str, story_key: str) -> "TrackedEntry":
        hashes = (short_hash(id_)[:_TRACKED_HASH_BYTES] if id_ else _NO_ID for id_ in (guid, story, link))
        return cls._make([*hashes, bytes.fromhex(story_key)[:_KEY_BYTES]])

    @property
    def ids(self) -> list[bytes]:
        return [digest for digest in (self.guid, self.story) if digest != _NO_ID]


_NO_ID = bytes(_TRACKED_HASH_BYTES)


class Fingerprint(NamedTuple):
    """Short hashes that change when an item is edited."""

    words: bytes
    """Of its title and body."""
    updated: bytes

    @classmethod
    def of(cls, words: str, updated: str) -> "Fingerprint":
        return cls(short_hash(words)[:4], short_hash(updated)[:3])


class FeedMemory:
    """Answers whether an id was seen before this reply, and packs the memory for the next one."""

    def __init__(self, packed: bytes) -> None:
        self._packed = packed
        self.version = int.from_bytes(packed[:2]) or MEMORY_VERSION
        if self.version > MEMORY_VERSION:
            raise LaterFormat
        header = _HEADERS[self.version]
        _, self._capacity, tracked, fingerprints = (*header.unpack_from(packed or bytes(header.size)), 0, 0)[:4]
        first_fingerprint = header.size + tracked * _TRACKED.size
        first_hash = first_fingerprint + fingerprints * _FINGERPRINT.size
        self.tracked = list(map(TrackedEntry._make, _TRACKED.iter_unpack(packed[header.size : first_fingerprint])))
        self.fingerprints = set(map(Fingerprint._make, _FINGERPRINT.iter_unpack(packed[first_fingerprint:first_hash])))
        starts = range(first_hash, len(packed), HASH_BYTES)
        self._hashes = dict.fromkeys(packed[start : start + HASH_BYTES] for start in starts)
        self._shared: list[str] = []

    def __contains__(self, id_: str) -> bool:
        return bool(self._hashes) and short_hash(id_) in self._hashes

    def shared(self, kind: str, values: Iterable[str]) -> set[str]:
        """Returns and remembers the values that tell no item apart: the empty one, and any that two items ever had."""
        found, seen = set(), set()
        for value in filter(None, values):
            # Keeping a large feed's ids whole would take more memory than the feed.
            if hash(value) in seen or f"shared {kind}\n{value}" in self:
                found.add(value)
            seen.add(hash(value))
        self._shared += (f"shared {kind}\n{value}" for value in sorted(found))
        return found | {""}

    def packed_with(self, ids: Iterable[str], tracked: Sequence[TrackedEntry], fingerprints: set[Fingerprint]) -> bytes:
        """Packs the memory with these added. It never shrinks, so a cut-off reply cannot make old items new again."""
        added = dict.fromkeys(short_hash(id_) for group in (self._shared, ids) for id_ in group)
        keys = {entry.key for entry in tracked}
        others = (entry for entry in self.tracked if entry.key not in keys)
        kept = [*tracked, *others][: min(max(len(tracked), len(self.tracked)), MAX_TRACKED)]
        is_same = (set(kept), fingerprints, MEMORY_VERSION) == (set(self.tracked), self.fingerprints, self.version)
        if is_same and added.keys() <= self._hashes.keys():
            return self._packed
        capacity = max(self._capacity, len(added) + SPARE_HASHES)
        header = _HEADERS[MEMORY_VERSION].pack(MEMORY_VERSION, capacity, len(kept), len(fingerprints))
        hashes = islice(chain(added, (digest for digest in self._hashes if digest not in added)), capacity)
        # `join` would take 80 bytes for each hash.
        return bytes(chain(header, chain.from_iterable(chain(*kept, *sorted(fingerprints), hashes))))


def repeated(values: Iterable[str]) -> set[str]:
    return {value for value, count in Counter(values).items() if value and count > 1}


def short_hash(id_: str) -> bytes:
    return blake2b(id_.encode(errors="replace"), digest_size=HASH_BYTES).digest()
