"""The quick pass: lxml checks that a feed is well-formed, and finds its items' headings on the way."""

import io
import re
from functools import lru_cache
from itertools import chain

from lxml import etree

from feedmill.feeds.parsing.borders import Layout
from feedmill.feeds.parsing.channel import Channel
from feedmill.feeds.parsing.fields import HEADING_NAMES, Field, heading_of, standard_name
from feedmill.feeds.parsing.tags import MAX_ATTRIBUTES
from feedmill.model import Heading
from feedmill.settings import MAX_ITEM_TAGS

_START_TAG = re.compile(rb"<[^!?]")
_ITEM_TAGS = ("{*}item", "{*}entry")
_ATTRIBUTES = {
    "{http://www.w3.org/XML/1998/namespace}base": "xml:base",
    "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}about": "rdf:about",
}


class Unsure(Exception):
    """The feed needs the forgiving pass. `fault` says why, if it is malformed."""

    def __init__(self, fault: str | None = None) -> None:
        self.fault = fault


def quick_headings(layout: Layout, channel: Channel) -> tuple[Heading, ...]:
    if not _START_TAG.match(layout.data, layout.start):
        raise Unsure("it does not start with an XML element")
    if _is_crowded(layout):
        raise Unsure
    # Started at the root, lxml meets no DTD, and so knows no entity that it could expand or fetch.
    stream = io.BytesIO(layout.data)
    stream.seek(layout.start)
    headings = []
    try:
        for _, item in etree.iterparse(
            stream,
            tag=_ITEM_TAGS,
            encoding="utf-8",
            huge_tree=True,
            remove_comments=True,
            remove_pis=True,
            collect_ids=False,
        ):
            if _is_item(item) and not any(map(_is_item, item.iterancestors(*_ITEM_TAGS))):
                headings.append(heading_of(_attributes(item), _fields(item), channel.base, channel.is_atom))
                item.clear()
            if layout.has_more_items and len(headings) == len(layout.items):
                break
    except etree.XMLSyntaxError as error:
        # lxml counts lines from the root, where we started it.
        line = error.position[0] + layout.data.count(b"\n", 0, layout.start)
        raise Unsure(f"line {line}: {str(error.msg).rsplit(', line ', 1)[0]}") from error
    if len(headings) != len(layout.items):
        raise Unsure
    return tuple(headings)


def _is_item(element: etree._Element) -> bool:
    return _name(element.prefix, str(element.tag)) in ("item", "entry")


def _is_crowded(layout: Layout) -> bool:
    """lxml holds the frame and one item at a time, at over a hundred bytes for each tag and attribute."""
    large_items = (layout.data[item] for item in layout.items if item.stop - item.start > MAX_ITEM_TAGS)
    return any(sum(map(piece.count, b"<=")) > 2 * MAX_ITEM_TAGS for piece in chain([layout.frame()], large_items))


def _fields(item: etree._Element) -> list[Field]:
    return [
        Field(name, _attributes(child), "" if name == "content" else _text(child))
        for child in item
        if (name := _name(child.prefix, str(child.tag))) in HEADING_NAMES
    ]


def _text(element: etree._Element) -> str:
    return "".join(element.itertext()) if len(element) else element.text or ""


def _attributes(element: etree._Element) -> dict[str, str]:
    if len(element.attrib) > MAX_ATTRIBUTES:
        raise Unsure  # lxml's time to list them grows with the square of their number.
    return {_ATTRIBUTES.get(name) or name.lower(): value for name, value in element.items()}


@lru_cache(maxsize=1024)
def _name(prefix: str | None, tag: str) -> str:
    namespace, _, local_name = tag.rpartition("}")
    return standard_name(prefix, local_name, namespace[1:])
