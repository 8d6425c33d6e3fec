"""One pass over a page: its blocks, and what its head declares."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any

from feedmill.text.blocks import HEADINGS, UNSEEN, Block, BlockReader, Box, TooDeep, flattened

_FOR_SCREEN_READERS = re.compile(r"(?<![\w:-])(sr-only|visually-?hidden|screen-reader-text|headerlink)\b")
_SIDES = {"aside", "dialog", "dropdown", "footer", "header", "menu", "modal", "nav", "popup", "sidebar", "widget"}
_MEDIA = {"img": "img", "amp-img": "img", "video": "video", "audio": "audio", "iframe": "iframe"}
_MENU_DEPTH = 6
_MAX_SCHEMAS = 10
_MAX_SCHEMA_CHARS = 200_000
_MAX_NAME_CHARS = 500
# Class names that tell of an element's subject, state or neighbours, and not of what it is.
_ASIDES = re.compile(
    r"(?<!\S)(?:(?:tag|category|has|is|no)-\S*|[^\s:\[]*[:\[]\S*)|[-_](?:with|has|no|and)[-_]\S*|(?:With|And)[A-Z]\S*"
)
_NAME = re.compile("[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


@dataclass(frozen=True, slots=True)
class Media:
    """An image, a player or a frame."""

    tag: str
    """`img`, `video`, `audio` or `iframe`."""
    attributes: Mapping[str, str]
    place: int
    """How many blocks end before it."""
    box: Box
    """The smallest box around it that holds text."""


@dataclass(frozen=True)
class Page:
    blocks: list[Block]
    boxes: list[Box]
    """Each comes before those inside it."""
    names: Mapping[Box, frozenset[str]]
    """The words of each box's class and id: `postFooter share-bar` gives post, footer, share and bar."""
    declared: Mapping[str, str]
    """The first value of each `<meta>` and `<link>` by name, with `title`, `lang`, `base` and `time`."""
    schemas: list[dict[str, Any]]
    """The top-level JSON-LD objects."""
    asks_for_password: bool
    """In the page's middle: many a site has a login form in its header or sidebar."""
    has_captcha: bool
    email_boxes: list[Box]
    """Those with a field for an email address."""
    media: list[Media]

    def has_schema(self, *types: str) -> bool:
        """Whether JSON-LD or microdata gives one of these schema.org types, or a type named after one."""
        declared = [str(schema.get("@type")) for schema in self.schemas]
        declared += [box.attributes["itemtype"] for box in self.boxes if "itemtype" in box.attributes]
        return any(wanted in found for found in declared for wanted in types)


def parse(html: str) -> Page:
    """Raises `TooManyElements`."""
    try:
        (reader := _PageReader()).read(html)
    except TooDeep:
        (reader := _PageReader()).read(flattened(html))
    return Page(
        blocks=reader.blocks,
        boxes=reader.boxes,
        names={box: _names(box) for box in reader.boxes},
        declared={**reader.declared, "title": "".join(reader.title)},
        schemas=[schema for script in reader.scripts[:_MAX_SCHEMAS] for schema in _schemas(script)],
        asks_for_password=not all(map(_is_at_the_side, reader.password_boxes[:5])),
        has_captcha=reader.has_captcha,
        email_boxes=reader.email_boxes,
        media=[Media(tag, attributes, place, _with_text(box)) for tag, attributes, place, box in reader.media],
    )


class _PageReader(BlockReader):
    def __init__(self) -> None:
        super().__init__()
        self.declared: dict[str, str] = {}
        self.scripts: list[list[str]] = []
        self.title: list[str] = []
        self.password_boxes: list[Box] = []
        self.email_boxes: list[Box] = []
        self.has_captcha = False
        self.media: list[tuple[str, Mapping[str, str], int, Box]] = []

    def is_unseen(self, tag: str, attributes: Mapping[str, str]) -> bool:
        if tag in ("span", "a"):
            return "class" in attributes and bool(_FOR_SCREEN_READERS.search(attributes["class"]))
        if tag == "div":
            self.has_captcha |= "data-sitekey" in attributes
        elif tag in _MEDIA:
            self.media.append((_MEDIA[tag], attributes, len(self.blocks), self.box))
        elif tag == "ul" and _is_in_menu(self.box):
            self.unseen_until = ("article", "h1", "main", "p")
            return True
        elif tag == "input" and attributes.get("type", "").lower() == "password":
            self.password_boxes.append(self.box)
        elif tag == "input" and "email" in (attributes.get("type"), attributes.get("name", "").lower()):
            self.email_boxes.append(self.box)
        elif tag == "meta":
            name = attributes.get("property") or attributes.get("name") or attributes.get("itemprop")
            self._declare(name, attributes.get("content"))
        elif tag == "link":
            self._declare(attributes.get("rel"), attributes.get("href"))
        elif tag == "base":
            self._declare(tag, attributes.get("href"))
        elif tag == "html":
            self._declare("lang", attributes.get("lang") or attributes.get("xml:lang"))
        elif tag == "time":
            self._declare(tag, attributes.get("datetime"))
        elif tag == "title" and not self.title:
            self.overheard = self.title
        elif tag == "script" and "ld+json" in attributes.get("type", ""):
            self.overheard = []
            self.scripts.append(self.overheard)
        return tag in UNSEEN

    def _declare(self, name: str | None, value: str | None) -> None:
        if name and value:
            self.declared.setdefault(name.lower(), value)


def _names(box: Box) -> frozenset[str]:
    found = _split(box.attributes.get("class", "")[:_MAX_NAME_CHARS])
    anchor = box.attributes.get("id")
    # The id of a heading or a section is often made from its words.
    if not anchor or box.tag in HEADINGS or box.tag == "section" or anchor.count("-") > 2:
        return found
    return found | _split(anchor[:_MAX_NAME_CHARS])


@lru_cache(maxsize=4096)
def _split(attribute: str) -> frozenset[str]:
    return frozenset(map(str.lower, _NAME.findall(_ASIDES.sub("", attribute))))


def _with_text(box: Box) -> Box:
    while box.parent and box.start == box.end:
        box = box.parent
    return box


def _is_in_menu(box: Box) -> bool:
    """Many of a page's elements are in the lists of its menus, and reading them would be wasted."""
    return any(outer.tag in ("nav", "footer") for outer in islice(_outwards(box), _MENU_DEPTH))


def _is_at_the_side(box: Box) -> bool:
    return any(outer.tag in _SIDES or _SIDES & _names(outer) for outer in _outwards(box))


def _outwards(box: Box | None) -> Iterator[Box]:
    while box and box.tag != "body":
        yield box
        box = box.parent


def _schemas(script: list[str]) -> Iterator[dict[str, Any]]:
    text = "".join(script)
    try:
        found = json.loads(text, strict=False) if len(text) < _MAX_SCHEMA_CHARS else None
    except (ValueError, RecursionError):
        return
    for top in found if isinstance(found, list) else [found]:
        if isinstance(top, dict):
            graph = top.get("@graph")
            yield from (node for node in graph if isinstance(node, dict)) if isinstance(graph, list) else [top]
