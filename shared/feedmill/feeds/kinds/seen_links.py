"""Remembers which links a sitemap or a listing page has shown, and makes entries of links.

The memory is a sorted run of short hashes, after a little JSON of the source's own state. It never forgets.
"""

import json
import re
import struct
import zlib
from bisect import bisect_left
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from urllib.parse import urlsplit

from feedmill.feeds.identity import page_story_key
from feedmill.feeds.memory import HASH_BYTES, LaterFormat, short_hash
from feedmill.model import Heading, Item, Json, NewEntry
from feedmill.urls import canonical, is_web_url

Spelling = tuple[str, bool]
"""A link's host, and whether its path ends in a slash."""

_STRIDE = 8
_FIRST_BYTE = 0xFF
# `_FIRST_BYTE`, which no feed's memory starts with; the format; and the length of the state.
_HEADER = struct.Struct(">BBI")
_ADDRESS = re.compile(r"(?:[^/]*//)?(?:www\.)?([^/?#]*)([^?#]*)([^#]*)", re.IGNORECASE)


def link_item(heading: Heading) -> Item:
    return Item(heading, resolved_guid=heading.guid, is_bare_link=True)


def link_entry(item: Item) -> NewEntry:
    link = item.heading.link
    return NewEntry(page_story_key(link), item, canonical(link), has_own_guid=True, shares_page=False)


def spelling_of(link: str) -> Spelling | None:
    """Returns how a link writes its host and its last slash, or None for a home page."""
    parts = urlsplit(link if is_web_url(link) else "")
    return (parts.netloc.lower(), parts.path.endswith("/")) if parts.path.strip("/") else None


def respelled(entry: NewEntry, spellings: Collection[Spelling]) -> NewEntry:
    """Gives the entry the key that it has in a source which spells all its links to that site one way."""
    parts = urlsplit(entry.item.heading.link)
    domain, path = parts.netloc.lower().removeprefix("www."), parts.path.rstrip("/")
    ways = [(host, slash) for host in (domain, f"www.{domain}") for slash in (False, True)]
    used = [way for way in ways if way in spellings]
    if len(used) != 1:
        return entry
    host, has_slash = used[0]
    path = parts.path if "." in path.rpartition("/")[2] else path + "/" * has_slash
    return replace(entry, story_key=page_story_key(parts._replace(netloc=host, path=path).geturl()))


class Format(IntEnum):
    """The kinds of stored memory. A changed format takes a new number."""

    CUT_OFF_FEED = 1
    SITEMAP = 2
    LISTING = 3


@dataclass(frozen=True)
class Seen:
    """A set of strings, kept as sorted hashes in one run of bytes."""

    hashes: bytes = b""

    def __contains__(self, name: str) -> bool:
        return self._find(short_hash(name))[1]

    def plus(self, names: Iterable[str]) -> "Seen":
        pieces, start = [], 0
        for digest in sorted(set(map(short_hash, names))):
            offset, is_there = self._find(digest)
            if not is_there:
                pieces += [self.hashes[start:offset], digest]
                start = offset
        return Seen(b"".join([*pieces, self.hashes[start:]]))

    def _find(self, digest: bytes) -> tuple[int, bool]:
        hashes, stride = self.hashes, _STRIDE * HASH_BYTES
        offset = max(bisect_left(self._samples, digest) - 1, 0) * stride
        while offset < len(hashes) and hashes[offset : offset + HASH_BYTES] < digest:
            offset += HASH_BYTES
        return offset, hashes.startswith(digest, offset)

    @cached_property
    def _samples(self) -> list[bytes]:
        """Samples the hashes for a binary search. A list of all of them would take ten times their size."""
        return [self.hashes[start : start + HASH_BYTES] for start in range(0, len(self.hashes), _STRIDE * HASH_BYTES)]


def page_name(url: str) -> str:
    """Returns what all spellings of one URL share: no scheme, `www.`, last slash, fragment or tracking parameter."""
    found = _ADDRESS.match(canonical(url) if "?" in url else url)
    assert found
    return found[1].lower() + found[2].rstrip("/") + found[3]


def pack(form: Format, state: Json, hashes: bytes) -> bytes:
    packed_state = zlib.compress(json.dumps(state).encode())
    return _HEADER.pack(_FIRST_BYTE, form, len(packed_state)) + packed_state + hashes


def is_packed(memory: bytes) -> bool:
    return memory.startswith(bytes([_FIRST_BYTE]))


def unpack(form: Format, memory: bytes) -> tuple[Json, bytes]:
    """Returns the state and the hashes. Both are empty if the source has changed its kind, so that it starts anew."""
    if not is_packed(memory):
        return {}, b""
    _, found, length = _HEADER.unpack_from(memory)
    if found > max(Format):
        raise LaterFormat
    end = _HEADER.size + length
    return (json.loads(zlib.decompress(memory[_HEADER.size : end])), memory[end:]) if found == form else ({}, b"")
