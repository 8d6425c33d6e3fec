"""Parses JSON Feed 1 and 1.1 an item at a time, so that it takes little memory and a cut-off feed still reads."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from feedmill.feeds.parsing.model import (
    MAX_INHERITED_AUTHOR_CHARS,
    TOO_MANY_ITEMS,
    MediaFile,
    ParsedFeed,
    bounded_url,
    byline,
    digest_of,
    enclosure_of,
)
from feedmill.feeds.parsing.text import (
    absolute_url,
    distinct_lines,
    from_html,
    from_plain,
    longest,
    plain_title,
    with_text,
    written_url,
)
from feedmill.model import Heading, Item
from feedmill.settings import MAX_FEED_ITEMS, MAX_JSON_VALUES
from feedmill.text.dates import read_date
from feedmill.text.plain import one_line
from feedmill.urls import is_web_url

Object = dict[str, Any]

# Numbers stay as written, since some feeds use them as ids. Raw line breaks in strings are let through.
_JSON = json.JSONDecoder(strict=False, parse_int=str, parse_float=str)
_SEPARATORS = re.compile(rb"[\s,:]*")
_FIRST_PIECE_BYTES = 4096
_ITEM_KEYS = {"content_html", "content_text", "date_published"}


@dataclass
class _Members:
    """The top-level object, as far as it could be read."""

    about: Object = field(default_factory=dict)
    items: list[slice] = field(default_factory=list)
    fault: str | None = None


def parse_json(data: bytes, url: str) -> ParsedFeed:
    if sum(map(data.count, b",[{")) > MAX_JSON_VALUES:
        return ParsedFeed(malformed=f"JSON with over {MAX_JSON_VALUES:,} values")
    members = _members(data)

    def entry(span: slice) -> Object:
        try:
            return dict(_JSON.decode(data[span].decode()))
        except RecursionError:  # It nests to the very limit, and we are now a few calls deeper.
            return {}

    version = _text(members.about, "version")
    if "jsonfeed.org" not in version and not any(_ITEM_KEYS & entry(span).keys() for span in members.items):
        return ParsedFeed(malformed=members.fault or "JSON, but not a JSON Feed")
    author = byline(_authors(members.about), MAX_INHERITED_AUTHOR_CHARS)
    language = _text(members.about, "language")
    return ParsedFeed(
        feed_type="json11" if "1.1" in version else "json1",
        malformed=members.fault,
        is_cut_off=members.fault not in (None, TOO_MANY_ITEMS),
        title=plain_title(_text(members.about, "title")),
        site_url=_url(members.about, "home_page_url", url),
        older_url=_url(members.about, "next_url", url),
        headings=tuple(_heading(entry(span), url) for span in members.items),
        read_item=lambda index, heading: _item(entry(members.items[index]), heading, author, language, url),
        body_digest=lambda index: _body_digest(entry(members.items[index])),
        edit_signs=lambda index: ("", _text(entry(members.items[index]), "date_modified")),
    )


def _members(data: bytes) -> _Members:
    members = _Members()

    def next_value(index: int) -> int:
        return gap.end() if (gap := _SEPARATORS.match(data, index)) else index

    index = next_value(0)
    if not data.startswith(b"{", index):
        return members
    index += 1
    try:
        while not data.startswith(b"}", index := next_value(index)):
            key, index = _value_at(data, index)
            index = next_value(index)
            if key != "items" or not data.startswith(b"[", index):
                start, (_, index) = index, _value_at(data, index)
                members.about[str(key)] = _JSON.decode(data[start:index].decode())
                continue
            index += 1
            while not data.startswith(b"]", start := next_value(index)):
                value, index = _value_at(data, start)
                if len(members.items) == MAX_FEED_ITEMS:
                    members.fault = TOO_MANY_ITEMS
                elif isinstance(value, dict):
                    members.items.append(slice(start, index))
            index = start + 1
    except (ValueError, RecursionError) as error:
        members.fault = f"invalid JSON: {error}"
    return members


def _value_at(data: bytes, start: int) -> tuple[object, int]:
    """Decodes one value and finds its end. It tries ever larger pieces, so as never to copy the whole feed."""
    size = _FIRST_PIECE_BYTES
    while True:
        is_last = start + size >= len(data)
        try:
            # In Latin-1 each byte is one character, so places in the text are places in the data.
            value, length = _JSON.raw_decode(str(memoryview(data)[start : start + size], "latin-1"))
            if length < size or is_last:
                return value, start + length
        except json.JSONDecodeError as error:
            if is_last:
                raise ValueError(f"{error.msg} (byte {start + error.pos:,})") from None
        size *= 4


def _heading(entry: Object, url: str) -> Heading:
    guid = one_line(_text(entry, "id"))
    link = written_url(_text(entry, "url") or _text(entry, "external_url")) or (guid if is_web_url(guid) else "")
    date = read_date(_text(entry, "date_published")) or read_date(_text(entry, "date_modified"))
    return Heading(guid, absolute_url(url, link), link, plain_title(_text(entry, "title")), date)


def _item(entry: Object, heading: Heading, feed_author: str, feed_language: str, url: str) -> Item:
    enclosure = enclosure_of(
        [MediaFile(_url(file, "url", url), _text(file, "mime_type")) for file in _values(entry, "attachments")]
    )
    item = Item(
        heading,
        resolved_guid=heading.guid,
        author=byline(_authors(entry)) or feed_author,
        updated_at=read_date(_text(entry, "date_modified")),
        categories=distinct_lines(tag for tag in _values(entry, "tags") if isinstance(tag, str)),
        enclosure_url=enclosure.url,
        is_media=enclosure.is_playable,
        language=_text(entry, "language") or feed_language,
    )
    contents = [from_html(_text(entry, "content_html")), from_plain(_text(entry, "content_text"))]
    return with_text(item, from_plain(_text(entry, "summary")), longest(contents))


def _body_digest(entry: Object) -> str:
    return digest_of(
        *(_text(entry, key).encode(errors="replace") for key in ("summary", "content_html", "content_text"))
    )


def _authors(owner: Object) -> tuple[str, ...]:
    authors = _values(owner, "authors") or _values(owner, "author")
    return distinct_lines(author if isinstance(author, str) else _text(author, "name") for author in authors)


def _url(owner: object, key: str, base: str) -> str:
    return bounded_url(absolute_url(base, written_url(_text(owner, key))))


def _text(owner: object, key: str) -> str:
    value = owner.get(key) if isinstance(owner, dict) else None
    return value if isinstance(value, str) else ""


def _values(owner: Object, key: str) -> list[Any]:
    """Returns a list, even where the feed gives a single value in its place."""
    value = owner.get(key) or []
    return value if isinstance(value, list) else [value]
