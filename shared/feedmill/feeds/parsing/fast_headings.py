"""Reads the headings of a well-formed feed with lxml, which is faster than our forgiving tokenizer."""

import io
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, islice
from typing import Any

from lxml import etree

from feedmill.feeds.parsing.channel import Channel
from feedmill.feeds.parsing.fields import HEADING_NAMES, Fields, XmlField, heading_of, standard_name
from feedmill.feeds.parsing.item_spans import FeedSpans
from feedmill.feeds.parsing.tokenizer import MAX_ATTRIBUTES
from feedmill.model import Heading
from feedmill.settings import MAX_ITEM_TAGS

_START_TAG = re.compile(rb"<[^!?]")
_ITEM_TAGS = ("{*}item", "{*}entry")
_SMALL_FEED_BYTES = 1_000_000
# Started at the root, lxml meets no DTD, and so knows no entity that it could expand or fetch.
_OPTIONS: dict[str, Any] = {
    "encoding": "utf-8",
    "huge_tree": True,
    "remove_comments": True,
    "remove_pis": True,
    "collect_ids": False,
}
_ATTRIBUTES = {
    "{http://www.w3.org/XML/1998/namespace}base": "xml:base",
    "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}about": "rdf:about",
}


class Unsure(Exception):
    """The feed needs the forgiving tokenizer. `fault` says why, if it is malformed."""

    def __init__(self, fault: str | None = None) -> None:
        self.fault = fault


def fast_headings(spans: FeedSpans, channel: Channel) -> tuple[Heading, ...]:
    if not _START_TAG.match(spans.data, spans.start):
        raise Unsure("it does not start with an XML element")
    items = _items_at_once(spans) if len(spans.data) <= _SMALL_FEED_BYTES else _items_streamed(spans)
    try:
        headings = tuple(
            heading_of(_attributes(item), _fields(item), channel.base, channel.is_atom)
            for item in islice(items, len(spans.items) if spans.has_more_items else None)
        )
    except etree.XMLSyntaxError as error:
        # lxml counts lines from the root, where we started it.
        line = error.position[0] + spans.data.count(b"\n", 0, spans.start)
        raise Unsure(f"line {line}: {str(error.msg).rsplit(', line ', 1)[0]}") from error
    if len(headings) != len(spans.items):
        raise Unsure
    return headings


def _items_at_once(spans: FeedSpans) -> Iterator[etree._Element]:
    """Parses the whole tree, which is twice as quick as streaming but takes more memory."""
    root = etree.fromstring(spans.data[spans.start :], etree.XMLParser(**_OPTIONS))
    yield from filter(_is_outermost_item, root.iter(*_ITEM_TAGS))


def _items_streamed(spans: FeedSpans) -> Iterator[etree._Element]:
    if _has_too_many_tags(spans):
        raise Unsure
    stream = io.BytesIO(spans.data)
    stream.seek(spans.start)
    for _, item in etree.iterparse(stream, tag=_ITEM_TAGS, **_OPTIONS):
        if _is_outermost_item(item):
            yield item
            item.clear()
            if (previous := item.getprevious()) is not None and (parent := item.getparent()) is not None:
                parent.remove(previous)


def _is_outermost_item(element: etree._Element) -> bool:
    return _is_item(element) and not any(map(_is_item, element.iterancestors()))


def _is_item(element: etree._Element) -> bool:
    return _name(element.prefix, str(element.tag)) in ("item", "entry")


def _has_too_many_tags(spans: FeedSpans) -> bool:
    """Whether an item, or what surrounds the items, has too many tags for lxml, which takes over 100 bytes for each."""
    large_items = (spans.data[item] for item in spans.items if item.stop - item.start > MAX_ITEM_TAGS)
    return any(sum(map(piece.count, b"<=")) > 2 * MAX_ITEM_TAGS for piece in chain([spans.frame()], large_items))


def _fields(item: etree._Element) -> Fields:
    fields: Fields = {}
    for child in item:
        if (name := _name(child.prefix, str(child.tag))) in HEADING_NAMES:
            fields.setdefault(name, []).append(XmlField(_attributes(child), "" if name == "content" else _text(child)))
    return fields


def _text(element: etree._Element) -> str:
    return "".join(element.itertext()) if len(element) else element.text or ""


def _attributes(element: etree._Element) -> dict[str, str]:
    if not (count := len(element.keys())):
        return {}
    if count > MAX_ATTRIBUTES:
        raise Unsure  # lxml's time to list them grows with the square of their number.
    return {_ATTRIBUTES.get(name) or name.lower(): value for name, value in element.items()}


@lru_cache(maxsize=1024)
def _name(prefix: str | None, tag: str) -> str:
    namespace, _, local_name = tag.rpartition("}")
    return standard_name(prefix, local_name, namespace[1:])
