"""HTML as a reader meets it: a row of paragraphs, headings, list items, table rows and code blocks.

It streams through libxml2 and builds no tree. An HTML5 tree builder re-opens unclosed inline tags in each new
paragraph, so a few kilobytes from a stranger can grow into millions of nodes.
"""

import re
from collections.abc import Callable, Container, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import pairwise

from lxml import etree

from feedmill.settings import MAX_HTML_DEPTH, MAX_HTML_ELEMENTS
from feedmill.text.plain import printable

HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
_BOXES = HEADINGS | {
    *("address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details", "dialog"),
    *("div", "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "header", "hgroup", "hr", "li"),
    *("main", "menu", "nav", "ol", "p", "pre", "section", "summary", "table", "td", "th", "tr", "ul"),
}
# These are boxes too, except in the middle of a sentence.
_CONTROLS = {"button", "label", "noscript"}
_SENTENCE_BOXES = HEADINGS | {"p", "dt", "summary", "td", "th"}
UNSEEN = {
    *("annotation", "audio", "canvas", "iframe", "noembed", "noframes", "rp", "rt"),
    *("script", "select", "style", "svg", "template", "textarea", "title", "video"),
}
_STYLES = {"b": "**", "strong": "**", "i": "*", "em": "*", "code": "`", "kbd": "`", "samp": "`", "tt": "`"}
_MAX_CELL_CHARS = 400
_MAX_INDENT = 24
_CODE_OR_COMMENT = re.compile(r"<(script|style)\b.*?(?:</\1>|\Z)|<!--.*?(?:-->|\Z)", re.IGNORECASE | re.DOTALL)
_BOX_TAGS = re.compile(rf"(?:</?(?:br|{'|'.join(sorted(_BOXES))})\b[^>]*+>?)++", re.IGNORECASE)
_ANY_TAG = re.compile("</?[a-zA-Z!][^>]*+>?")
# Stands for a `<br>`, since a line break in the source is only a space.
_BREAK = "\u2028"


class Kind(Enum):
    PARAGRAPH = auto()
    HEADING = auto()
    ROW = auto()
    CODE = auto()


@dataclass(slots=True)
class Run:
    """Characters that share one link and one style. The style is its markdown sign."""

    text: str
    link: str | None = None
    style: str = ""


@dataclass(slots=True, eq=False)
class Box:
    """A block-level element. It holds `blocks[start:end]`."""

    tag: str
    attributes: Mapping[str, str]
    parent: "Box | None"
    start: int
    end: int = 0
    indent: str = ""
    quotes: int = 0
    list_box: "Box | None" = None
    """The outermost list that it is in."""
    next_number: int = 1
    cells: list["Box"] = field(default_factory=list)


@dataclass(slots=True, eq=False)
class Block:
    kind: Kind
    text: str
    runs: list[Run]
    box: Box
    linked: int
    """How many of its characters are in links."""
    bullet: str = ""
    cells: Sequence[list[Run]] = ()


class TooDeep(Exception):
    """Elements nest further than we follow."""


class TooManyElements(Exception):
    """There are more elements than we keep in memory."""


class BlockReader:
    """A parser target that gathers `blocks`."""

    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self.box = Box("html", {}, None, 0)
        self.boxes = [self.box]
        self.overheard: list[str] | None = None
        """Set by `is_unseen` to be given that element's text."""
        self.unseen_until: Container[str] = ()
        """Set by `is_unseen` to the tags that show that the element was left open by mistake."""
        self._runs: list[Run] = []
        self._chars: list[str] = []
        self._link: str | None = None
        self._style = self._bullet = ""
        self._code: Box | None = None
        self._open: list[tuple[Box, str | None, str]] = []
        self._unseen_from = self._elements = 0

    def read(self, html: str) -> list[Block]:
        parser = etree.HTMLParser(target=self, encoding="utf-8", huge_tree=True)  # type: ignore[call-overload]
        etree.fromstring(html.encode(errors="replace"), parser)
        return self.blocks

    def is_unseen(self, tag: str, attributes: Mapping[str, str]) -> bool:
        return tag in UNSEEN

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if self._chars:
            self._end_run()
        self._open.append((self.box, self._link, self._style))
        if len(self._open) > MAX_HTML_DEPTH:
            raise TooDeep
        self._elements += 1
        if self._elements > MAX_HTML_ELEMENTS:
            raise TooManyElements
        if self._unseen_from:
            if tag not in self.unseen_until:
                return
            self._unseen_from, self.unseen_until = 0, ()
        attributes = attributes or {}  # lxml's own empty mapping is slow to ask.
        if self.is_unseen(tag, attributes):
            self._unseen_from = len(self._open)
        elif tag == "br":
            self._runs.append(Run(_BREAK))
        elif self._code:
            if tag in ("div", "p", "li", "tr") and self._runs and self._runs[-1].text[-1:] not in ("\n", _BREAK):
                self._runs.append(Run(_BREAK))
            elif tag == "code" and "class" in attributes:
                self._code.attributes = {**self._code.attributes, "code-class": attributes["class"]}
        elif tag in _BOXES or (tag in _CONTROLS and self.box.tag not in _SENTENCE_BOXES):
            self._open_box(tag, attributes)
        elif tag == "a":
            self._link = attributes.get("href")
        elif tag in _STYLES and self._style != "`":
            self._style = _STYLES[tag]

    def data(self, text: str) -> None:
        if self._unseen_from:
            if self.overheard is not None:
                self.overheard.append(text)
        elif self._chars or self._runs or self._code or not text.isspace():
            self._chars.append(text)

    def end(self, tag: str) -> None:
        if self._chars:
            self._end_run()
        if len(self._open) == self._unseen_from:
            self._unseen_from, self.overheard, self.unseen_until = 0, None, ()
        outer, self._link, self._style = self._open.pop()
        if outer is not self.box:
            self._close_box()
            self.box = outer

    def close(self) -> None:
        self._end_run()
        self._close_box()

    def _end_run(self) -> None:
        self._runs.append(Run("".join(self._chars), self._link, self._style))
        self._chars.clear()

    def _open_box(self, tag: str, attributes: Mapping[str, str]) -> None:
        if self._runs:
            self._end_block()
        outer = self.box
        box = self.box = Box(tag, attributes, outer, len(self.blocks), 0, outer.indent, outer.quotes, outer.list_box)
        self.boxes.append(box)
        if tag == "li":
            self._bullet = f"{outer.next_number}. " if outer.tag == "ol" else "- "
            outer.next_number += 1
            box.indent = (box.indent + " " * len(self._bullet))[:_MAX_INDENT]
            box.list_box = outer.list_box or outer
        elif tag == "ol" and re.fullmatch("[0-9]{1,9}", attributes.get("start", "")):
            box.next_number = int(attributes["start"])
        elif tag == "blockquote":
            box.quotes += 1
        elif tag == "pre":
            self._code = box
        elif tag in ("td", "th"):
            outer.cells.append(box)

    def _close_box(self) -> None:
        if self._runs:
            self._end_block()
        box, self._code = self.box, None
        if box.tag == "li":
            self._bullet = ""
        elif box.tag == "tr":
            self._join_cells(box)
        box.end = len(self.blocks)
        if box.start == box.end and box.parent:
            self.boxes.pop()

    def _end_block(self) -> None:
        runs, self._runs = self._runs, []
        if self._code:
            kind, text = Kind.CODE, re.sub(r"\A\s*\n", "", printable("".join(run.text for run in runs))).rstrip()
        else:
            kind, text = Kind.HEADING if self.box.tag in HEADINGS else Kind.PARAGRAPH, flow(runs)
        if text:
            linked = sum([len(run.text.strip()) for run in runs if run.link is not None])
            self.blocks.append(Block(kind, text, runs, self.box, min(linked, len(text)), self._bullet))
            self._bullet = ""

    def _join_cells(self, row: Box) -> None:
        """A row of data becomes one block. A table that only lays out the page stays a run of paragraphs."""
        blocks = self.blocks[row.start : row.start + 100]
        if len(row.cells) < 2 or not 0 < len(blocks) < 100 or any(b.kind in (Kind.ROW, Kind.CODE) for b in blocks):
            return
        parts = [self.blocks[cell.start : cell.end] for cell in row.cells]
        texts = [" ".join(block.text for block in part) for part in parts]
        is_layout = any(
            len(t) > _MAX_CELL_CHARS and (len(p) > 1 or "\n" in t) for p, t in zip(parts, texts, strict=True)
        )
        if not is_layout and sum(map(len, parts)) == len(blocks):
            cells = [[run for block in part for run in (*block.runs, Run(" "))] for part in parts]
            text = " | ".join(texts).replace("\n", " ").strip()
            runs, linked = [run for cell in cells for run in cell], sum(block.linked for block in blocks)
            self.blocks[row.start :] = [Block(Kind.ROW, text, runs, row, linked, cells=cells)]
            while self.boxes[-1] is not row:
                self.boxes.pop()


def flow(runs: Sequence[Run]) -> str:
    """The runs as one text, with white space collapsed as a browser does it."""
    text = "".join([run.text for run in runs])
    if _BREAK in text:
        text = re.sub("\n{3,}", "\n\n", "\n".join(" ".join(line.split()) for line in text.split(_BREAK)))
    else:
        text = " ".join(text.split())
    return (text if text.isprintable() else printable(text)).strip()


def read_blocks(html: str) -> list[Block]:
    with suppress(TooDeep, TooManyElements):
        return BlockReader().read(html)
    return BlockReader().read(flattened(html))


def flattened(html: str) -> str:
    """The same words and paragraph breaks, with no element left."""
    return _ANY_TAG.sub("", _BOX_TAGS.sub(_BREAK * 2, _CODE_OR_COMMENT.sub("", html))).replace("<", "&lt;")


def laid_out(block: Block, text: str) -> str:
    """The text under its list item's bullet."""
    indent = block.box.indent
    if not indent:
        return text
    return indent[: len(indent) - len(block.bullet)] + block.bullet + text.replace("\n", "\n" + indent)


def join_blocks(blocks: Sequence[Block], write: Callable[[Block], str]) -> str:
    """A blank line between blocks, but for the items of one list and the rows of one table."""
    parts = [write(block) for block in blocks[:1]]
    for before, block in pairwise(blocks):
        in_one_list = block.bullet and block.box.list_box is before.box.list_box
        in_one_table = block.kind is before.kind is Kind.ROW and block.box.parent is before.box.parent
        parts += ["\n" if in_one_list or in_one_table else "\n\n", write(block)]
    return "".join(parts)


def plain_text(blocks: Sequence[Block]) -> str:
    return join_blocks(blocks, lambda block: laid_out(block, block.text))


def html_to_text(html: str) -> str:
    return plain_text(read_blocks(html))
