"""Entries and memory for sources that give little more than links: sitemaps and listing pages.

The memory is a sorted run of short hashes, and a few notes. It never forgets.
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
from hashlib import blake2b
from urllib.parse import urlsplit

from feedmill.feeds.identity import page_story_key
from feedmill.feeds.memory import LaterFormat
from feedmill.model import Heading, Item, Json, NewEntry
from feedmill.urls import canonical, is_web_url

Spelling = tuple[str, bool]
"""A link's host, and whether its path ends in a slash."""

_MARK_BYTES = 6
_STRIDE = 8
_FIRST_BYTE = 0xFF
# `_FIRST_BYTE`, which no feed's memory starts with; the format; and the length of the notes.
_HEADER = struct.Struct(">BBI")
_ADDRESS = re.compile(r"(?:[^/]*//)?(?:www\.)?([^/?#]*)([^?#]*)([^#]*)", re.IGNORECASE)


def bare_item(heading: Heading) -> Item:
    return Item(heading, resolved_guid=heading.guid, is_bare_link=True)


def bare_entry(item: Item) -> NewEntry:
    link = item.heading.link
    return NewEntry(page_story_key(link), item, canonical(link), has_own_guid=True, shares_page=False)


def spelling_of(link: str) -> Spelling | None:
    """None for a home page, which has only one."""
    parts = urlsplit(link if is_web_url(link) else "")
    return (parts.netloc.lower(), parts.path.endswith("/")) if parts.path.strip("/") else None


def respelled(entry: NewEntry, spellings: Collection[Spelling]) -> NewEntry:
    """Under the key that it has in a source which spells all its links to that site one way."""
    parts = urlsplit(entry.item.heading.link)
    bare_host, path = parts.netloc.lower().removeprefix("www."), parts.path.rstrip("/")
    ways = [(host, slash) for host in (bare_host, f"www.{bare_host}") for slash in (False, True)]
    used = [way for way in ways if way in spellings]
    if len(used) != 1:
        return entry
    host, has_slash = used[0]
    path = parts.path if "." in path.rpartition("/")[2] else path + "/" * has_slash
    return replace(entry, story_key=page_story_key(parts._replace(netloc=host, path=path).geturl()))


class Format(IntEnum):
    """A changed format takes a new number."""

    CUT_OFF_FEED = 1
    SITEMAP = 2
    LISTING = 3


@dataclass(frozen=True)
class Seen:
    hashes: bytes = b""

    def __contains__(self, name: str) -> bool:
        return self._find(_mark(name))[1]

    def plus(self, names: Iterable[str]) -> "Seen":
        pieces, start = [], 0
        for mark in sorted(set(map(_mark, names))):
            offset, is_there = self._find(mark)
            if not is_there:
                pieces += [self.hashes[start:offset], mark]
                start = offset
        return Seen(b"".join([*pieces, self.hashes[start:]]))

    def _find(self, mark: bytes) -> tuple[int, bool]:
        hashes, stride = self.hashes, _STRIDE * _MARK_BYTES
        offset = max(bisect_left(self._milestones, mark) - 1, 0) * stride
        while offset < len(hashes) and hashes[offset : offset + _MARK_BYTES] < mark:
            offset += _MARK_BYTES
        return offset, hashes.startswith(mark, offset)

    @cached_property
    def _milestones(self) -> list[bytes]:
        """A list of all the marks would take ten times their size."""
        return [self.hashes[start : start + _MARK_BYTES] for start in range(0, len(self.hashes), _STRIDE * _MARK_BYTES)]


def page_name(url: str) -> str:
    """What a site's spellings of one address have in common."""
    found = _ADDRESS.match(canonical(url) if "?" in url else url)
    assert found
    return found[1].lower() + found[2].rstrip("/") + found[3]


def pack(form: Format, notes: Json, hashes: bytes) -> bytes:
    packed_notes = zlib.compress(json.dumps(notes).encode())
    return _HEADER.pack(_FIRST_BYTE, form, len(packed_notes)) + packed_notes + hashes


def is_packed(memory: bytes) -> bool:
    return memory.startswith(bytes([_FIRST_BYTE]))


def unpack(form: Format, memory: bytes) -> tuple[Json, bytes]:
    """Empty if the memory is of another kind of source, so that a source which changes its kind starts anew."""
    if not is_packed(memory):
        return {}, b""
    _, found, length = _HEADER.unpack_from(memory)
    if found > max(Format):
        raise LaterFormat
    end = _HEADER.size + length
    return (json.loads(zlib.decompress(memory[_HEADER.size : end])), memory[end:]) if found == form else ({}, b"")


def _mark(name: str) -> bytes:
    return blake2b(name.encode(errors="replace"), digest_size=_MARK_BYTES).digest()
