"""Parses a page, in one pass, into its blocks and what its head declares."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice, takewhile
from typing import Any, ClassVar

from feedmill.text.blocks.fragments import flattened
from feedmill.text.blocks.model import HEADINGS, Attributes, Block, Box, Media
from feedmill.text.blocks.reader import BlockReader
from feedmill.text.blocks.stream import Closer, Opener, TooDeep

AUTHOR_TAGS = ("citation_author", "author", "article:author", "dc.creator", "dcterms.creator", "parsely-author", "byl")
_SIDES = {
    *("aside", "dialog", "dropdown", "footer", "header", "menu", "modal", "nav", "popup", "sidebar", "widget"),
    *("comment", "commentform", "comments", "respond"),
}
_MENU_ENDS = ("article", "h1", "main", "p")
_ACCORDIONS = {"accordion", "faq"}
_BUTTONS = {"btn", "button"}
_SELF_NAMED = HEADINGS | {"dt", "section"}
_NO_NAMES: frozenset[str] = frozenset()
_MENU_DEPTH = 6
_MAX_SCHEMAS = 10
_MAX_SCHEMA_CHARS = 200_000
_MAX_NAME_CHARS = 500
# Class names that tell of an element's subject, state or neighbours, and not of what it is.
_ASIDE_STARTS = ("tag-", "category-", "has-", "is-", "no-", "caption-top")
_ASIDE_END = re.compile(r"[-_](?:with|has|no|and)[-_]|(?:With|And)[A-Z]")
_NAME = re.compile("[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


@dataclass(frozen=True)
class Page:
    blocks: list[Block]
    boxes: list[Box]
    """Each comes before those inside it."""
    names: Mapping[Box, frozenset[str]]
    """The words of each box's class and id: `postFooter share-bar` gives post, footer, share and bar."""
    declared: Mapping[str, str]
    """The first value of each `<meta>` and `<link>` by name, with `title`, `lang` and `base`."""
    schemas: list[dict[str, Any]]
    """The top-level JSON-LD objects."""
    asks_for_password: bool
    """In the page's middle: many a site has a login form in its header or sidebar."""
    has_captcha: bool
    """Likewise, and not in a comment form."""
    email_boxes: list[Box]
    """Those with a field for an email address."""
    media: list[Media]
    scripts: list[str]
    """The text of its other scripts, in which a framework may have left data."""
    times: list[tuple[int, str]]
    """Each `<time>`'s `datetime`, after the index of the block that it is in or before."""
    authors: Mapping[str, list[str]]
    """Every value of the `<meta>` tags that are repeated for each author."""

    def has_schema(self, *types: str) -> bool:
        """Whether JSON-LD or microdata gives one of these schema.org types, or a type named after one."""
        return any(wanted in self._types for wanted in types)

    @cached_property
    def _types(self) -> str:
        declared = [str(schema.get("@type")) for schema in self.schemas]
        return " ".join(declared + [box.attributes["itemtype"] for box in self.boxes if "itemtype" in box.attributes])


def parse(html: str) -> Page:
    """Reads a page. Raises `TooManyElements`."""
    try:
        (reader := PageReader()).read(html)
    except TooDeep:
        (reader := PageReader()).read(flattened(html))
    page = reader.page()
    vars(reader).clear()  # lxml's parser holds the reader in a cycle, and the page would outlive its use.
    return page


class PageReader(BlockReader):
    def __init__(self, *, skips_menus: bool = True) -> None:
        super().__init__()
        self._skips_menus = skips_menus
        self._declared: dict[str, str] = {}
        self._json_ld: list[str] = []
        self._scripts: list[str] = []
        self._title = ""
        self._times: list[tuple[int, str]] = []
        self._authors: dict[str, list[str]] = {}
        self._password_boxes: list[Box] = []
        self._email_boxes: list[Box] = []

    def page(self) -> Page:
        return Page(
            blocks=self.blocks,
            boxes=self.boxes,
            names={box: names_of(box) for box in self.boxes},
            declared={**self._declared, "title": self._title},
            schemas=[schema for script in self._json_ld[:_MAX_SCHEMAS] for schema in _schemas(script)],
            asks_for_password=not all(map(_is_at_the_side, self._password_boxes[:5])),
            has_captcha=not all(map(_is_at_the_side, self.captcha_boxes[:5])),
            email_boxes=self._email_boxes,
            media=self.media,
            scripts=self._scripts,
            times=self._times,
            authors=self._authors,
        )

    def _open_list(self, tag: str, attributes: Attributes) -> Closer:
        is_menu = self._skips_menus and _is_in_menu(self.box)
        return self.skip(until=_MENU_ENDS) if is_menu else self.open_box(tag, attributes)

    def _open_input(self, tag: str, attributes: Attributes) -> None:
        if attributes.get("type", "").lower() == "password":
            self._password_boxes.append(self.box)
        elif "email" in (attributes.get("type"), attributes.get("name", "").lower()):
            self._email_boxes.append(self.box)

    def _open_meta(self, tag: str, attributes: Attributes) -> None:
        name = attributes.get("property") or attributes.get("name") or attributes.get("itemprop")
        self._declare(name, attributes.get("content"))
        if name and name.lower() in AUTHOR_TAGS:
            self._authors.setdefault(name.lower(), []).append(attributes.get("content", ""))

    def _open_head_link(self, tag: str, attributes: Attributes) -> None:
        self._declare(attributes.get("rel") if tag == "link" else tag, attributes.get("href"))

    def _open_root(self, tag: str, attributes: Attributes) -> None:
        self._declare("lang", attributes.get("lang") or attributes.get("xml:lang"))

    def _open_time(self, tag: str, attributes: Attributes) -> Closer:
        if "datetime" in attributes:
            self._times.append((len(self.blocks), attributes["datetime"]))
        if attributes.get("itemprop") == "datePublished":
            self._declare("datePublished", attributes.get("datetime"))
        return None

    def _open_title(self, tag: str, attributes: Attributes) -> Closer:
        self.skip()
        return self._close_title

    def _close_title(self) -> None:
        text = self.take_unseen()
        self._title = self._title or text

    def open_script(self, tag: str, attributes: Attributes) -> Closer:
        kind = attributes.get("type", "")
        if "src" in attributes or kind.startswith("math/"):
            return super().open_script(tag, attributes)
        self.skip()
        return lambda: (self._json_ld if "ld+json" in kind else self._scripts).append(self.take_unseen())

    def _declare(self, name: str | None, value: str | None) -> None:
        if name and value:
            self._declared.setdefault(name.lower(), value)

    openers: ClassVar[Mapping[str, Opener]] = {
        **BlockReader.openers,
        "input": _open_input, "script": open_script, "time": _open_time, "title": _open_title, "ul": _open_list,
        "base": _open_head_link, "html": _open_root, "link": _open_head_link, "meta": _open_meta,
    }  # fmt: skip


def names_of(box: Box) -> frozenset[str]:
    attributes = box.attributes
    found = _split(attributes["class"][:_MAX_NAME_CHARS]) if "class" in attributes else _NO_NAMES
    if box.tag == "summary":
        return found - _BUTTONS
    # The id of a heading, a term or a section is often made from its words.
    if (
        "id" not in attributes
        or box.tag in _SELF_NAMED
        or "section" in attributes.get("class", "").split()[:1]
        or attributes["id"].count("-") > 2
    ):
        return found
    return found | _split(attributes["id"][:_MAX_NAME_CHARS])


@lru_cache(maxsize=4096)
def _split(attribute: str) -> frozenset[str]:
    found = _NO_NAMES.union(*map(_words_of, attribute.split()))
    return found if found.isdisjoint(_ACCORDIONS) else found - _BUTTONS  # Such a button holds a question.


@lru_cache(maxsize=16384)
def _words_of(name: str) -> tuple[str, ...]:
    if ":" in name or "[" in name or name.startswith(_ASIDE_STARTS):
        return ()
    aside = _ASIDE_END.search(name)
    return tuple(map(str.lower, _NAME.findall(name, 0, aside.start() if aside else len(name))))


def _is_in_menu(box: Box) -> bool:
    """Whether the box is in a `<nav>` or a `<footer>`, whose many lists are not worth reading."""
    return any(outer.tag in ("nav", "footer") for outer in islice(box.outwards(), _MENU_DEPTH))


def _is_at_the_side(box: Box) -> bool:
    in_body = takewhile(lambda outer: outer.tag != "body", box.outwards())
    return any(outer.tag in _SIDES or _SIDES & names_of(outer) for outer in in_body)


def _schemas(text: str) -> Iterator[dict[str, Any]]:
    try:
        found = json.loads(text, strict=False) if len(text) < _MAX_SCHEMA_CHARS else None
    except (ValueError, RecursionError):
        return
    for top in found if isinstance(found, list) else [found]:
        if isinstance(top, dict):
            graph = top.get("@graph")
            yield from (node for node in graph if isinstance(node, dict)) if isinstance(graph, list) else [top]
