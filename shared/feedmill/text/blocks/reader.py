"""Reads HTML into blocks and boxes.

It streams through libxml2 and builds no tree. An HTML5 tree builder re-opens unclosed inline tags in each new
paragraph, so a few kilobytes from a stranger can grow into millions of nodes; libxml2's own takes quadratic time over
an element's attributes.

Each tag has an opener, which returns what is to be done at the element's end. Most of a page's reading time is spent
in these calls, so an element that changes nothing costs one of them, and text costs none.
"""

import re
from collections.abc import Callable, Container, Mapping
from functools import partial
from itertools import takewhile
from typing import Any, ClassVar

from lxml import etree

from feedmill.settings import MAX_HTML_DEPTH, MAX_HTML_ELEMENTS
from feedmill.text.blocks.code import code_runs, code_text, is_token, language_of
from feedmill.text.blocks.formulas import is_formula_image, is_second_copy, read_formula, written_formula
from feedmill.text.blocks.layout import collapsed
from feedmill.text.blocks.line import Line
from feedmill.text.blocks.nodes import Node
from feedmill.text.blocks.parts import BOXES, BREAK, HEADINGS, UNSEEN, Attributes, Block, Box, Kind, Media, Run
from feedmill.text.blocks.signs import Sign, box_sign, inline_sign, opens_a_section
from feedmill.text.blocks.tables import Table, holds_line_numbers

Closer = Callable[[], None] | None
Opener = Callable[[Any, str, Attributes], Closer]

_SENTENCE_BOXES = HEADINGS | {"p", "dt", "summary", "td", "th"}
_STYLES = {"b": "**", "strong": "**", "i": "*", "em": "*", "code": "`", "kbd": "`", "samp": "`", "tt": "`"}
_SIGNS = {
    "sup": Sign.RAISED,
    "sub": Sign.LOWERED,
    "math-renderer": Sign.TEX,
    **dict.fromkeys(("del", "s", "strike"), Sign.STRUCK),
    **dict.fromkeys(("math", "m:math", "mml:math", "mjx-container"), Sign.FORMULA),
}
_NO_ATTRIBUTES: Attributes = {}  # lxml's own empty mapping is slow to ask.
_HEADING, _PARAGRAPH = Kind.HEADING, Kind.PARAGRAPH  # So is an enum.
_MAX_INDENT = 24
_MAX_NODE_DEPTH = 100


class TooDeep(Exception):
    """Elements nest further than we follow."""


class TooManyElements(Exception):
    """There are more elements than we keep in memory."""


class BlockReader:
    """A parser target that gathers `blocks`, `boxes` and `media`."""

    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self.box = Box("html", _NO_ATTRIBUTES, None, 0)
        self.boxes = [self.box]
        self.media: list[Media] = []
        self.has_captcha = False
        self._line = Line()
        self._chars = self._line.chars
        self.data = self._chars.append
        self._openers = self.openers  # A class's attribute takes longer to find.
        self._closers: list[Closer] = []
        self._elements = 0
        self._bullet = ""
        self._tables = [Table()]
        self._nodes: list[Node] = []
        self._unseen_until: Container[str] | None = None
        self._unseen_from = 0
        self._picture = ""

    def read(self, html: str) -> None:
        parser = etree.HTMLParser(target=self, encoding="utf-8", huge_tree=True)  # type: ignore[call-overload]
        etree.fromstring(html.encode(errors="replace"), parser)

    def start(self, tag: str, attributes: Attributes) -> None:
        closers = self._closers
        self._elements = elements = self._elements + 1
        if elements > MAX_HTML_ELEMENTS or len(closers) >= MAX_HTML_DEPTH:
            raise TooManyElements if elements > MAX_HTML_ELEMENTS else TooDeep
        if self._unseen_until is not None:
            if tag not in self._unseen_until:
                closers.append(None)
                return
            self._end_unseen()
        if type(attributes) is not dict:
            attributes = _NO_ATTRIBUTES
        if self._nodes:
            closers.append(self._open_node(tag, attributes))
        elif opener := self._openers.get(tag):
            closers.append(opener(self, tag, attributes))
        elif attributes and (sign := inline_sign(attributes)):
            closers.append(self._open_meaning(tag, attributes, sign))
        else:
            closers.append(None)

    def end(self, tag: str) -> None:
        if closer := self._closers.pop():
            closer()

    def close(self) -> None:
        self._close_box()

    def skip(self, until: Container[str] = ()) -> Closer:
        """Leaves out the element, up to a tag that shows that it was left open by mistake."""
        self._unseen_until, self._unseen_from = until, len(self._chars)
        return self._end_unseen

    def take_unseen(self) -> str:
        """Ends a `skip`, and gives the text that it left out."""
        text = "".join(self._chars[self._unseen_from :])
        self._end_unseen()
        return text

    def _end_unseen(self) -> None:
        if self._unseen_until is not None:
            self._unseen_until = None
            del self._chars[self._unseen_from :]

    def open_box(self, tag: str, attributes: Attributes) -> Closer:
        if self._line.runs or "".join(self._chars).strip():
            self._end_block()
        self._chars.clear()
        outer = self.box
        self.box = box = Box(tag, attributes, outer, len(self.blocks), 0, outer.indent, outer.quotes, outer.list_box)
        self.boxes.append(box)
        return self._close_box

    def _close_box(self) -> None:
        if self._line.runs or "".join(self._chars).strip():
            self._end_block()
        self._chars.clear()
        box = self.box
        box.end = end = len(self.blocks)
        if box.parent:
            self.box = box.parent
            if box.start == end:
                self.boxes.pop()

    def _end_block(self) -> None:
        runs = self._line.take()
        if len(runs) == 1:
            text = collapsed(runs[0].text)
            linked = 0 if runs[0].link is None else len(text)
        else:
            text, linked = collapsed("".join([run.text for run in runs])), _linked(runs)
        if text:
            kind = _HEADING if self.box.tag in HEADINGS else _PARAGRAPH
            self.blocks.append(Block(kind, text, runs, self.box, linked and min(linked, len(text)), self._bullet))
            self._bullet = ""

    def _open_division(self, tag: str, attributes: Attributes) -> Closer:
        if "data-sitekey" in attributes:
            self.has_captcha = True
        if attributes and (sign := box_sign(attributes)):
            if sign is not Sign.TEX:
                return self._open_meaning(tag, attributes, sign)
            return _both(self.open_box(tag, attributes), self._line.rewrite(sign))
        # Only an inline element can bring a `<div>` into a paragraph.
        if self.box.tag == "p" and inline_sign(attributes) is Sign.HIDDEN and self._line.has_words:
            return self.skip()
        return self.open_box(tag, attributes)

    def _open_quote(self, tag: str, attributes: Attributes) -> Closer:
        closer = self.open_box(tag, attributes)
        self.box.quotes += 1
        return closer

    def _open_numbered_list(self, tag: str, attributes: Attributes) -> Closer:
        closer = self.open_box(tag, attributes)
        if re.fullmatch("[0-9]{1,9}", attributes.get("start", "")):
            self.box.next_number = int(attributes["start"])
        return closer

    def _open_item(self, tag: str, attributes: Attributes) -> Closer:
        outer = self.box
        self.open_box(tag, attributes)
        self._bullet = f"{outer.next_number}. " if outer.tag == "ol" else "- "
        outer.next_number += 1
        self.box.indent = (outer.indent + " " * len(self._bullet))[:_MAX_INDENT]
        self.box.list_box = outer.list_box or outer
        return self._close_item

    def _close_item(self) -> None:
        self._close_box()
        self._bullet = ""

    def _open_control(self, tag: str, attributes: Attributes) -> Closer:
        """A box, except in the middle of a sentence."""
        if self.box.tag in _SENTENCE_BOXES:
            return (sign := inline_sign(attributes)) and self._open_meaning(tag, attributes, sign)
        self.open_box(tag, attributes)
        return self._close_control

    def _close_control(self) -> None:
        box = self.box
        self._close_box()
        if box.start < box.end and opens_a_section(box.attributes, self.blocks[box.start].text):
            box.tag = "summary"

    def _open_table(self, tag: str, attributes: Attributes) -> Closer:
        if box_sign(attributes) is Sign.CODE:
            return self._open_code(tag, attributes)
        self._tables.append(Table())
        return _both(self.open_box(tag, attributes), self._tables.pop)

    def _open_row_group(self, tag: str, attributes: Attributes) -> Closer:
        self._tables[-1].spans.clear()
        return None

    def _open_row(self, tag: str, attributes: Attributes) -> Closer:
        self.open_box(tag, attributes)
        return self._close_row

    def _close_row(self) -> None:
        self._end_block()
        row = self.box
        if block := self._tables[-1].end_row(row, self.blocks):
            self.blocks[row.start :] = [block]
            while self.boxes[-1] is not row:
                self.boxes.pop()
            for media in takewhile(lambda media: media.place >= row.start, reversed(self.media)):
                if media.place > row.start or media.parent.parent is row:
                    media.place, media.parent, media.is_in_block = row.start, row, True
                else:
                    break
        self._close_box()

    def _open_cell(self, tag: str, attributes: Attributes) -> Closer:
        closer, cells = self.open_box(tag, attributes), self._tables[-1].cells
        cells.append(self.box)
        return self._close_first_cell if tag == "td" and len(cells) == 1 else closer

    def _close_first_cell(self) -> None:
        self._end_block()
        if holds_line_numbers(self.box, self.blocks):
            self.blocks.pop()
            self._tables[-1].cells.clear()
            while self.boxes[-1] is not self.box:
                self.boxes.pop()
        self._close_box()

    def _open_link(self, tag: str, attributes: Attributes) -> Closer:
        closer = self._line.enter(attributes.get("href"), self._line.style)
        return _both(closer, self._open_meaning(tag, attributes, sign)) if (sign := inline_sign(attributes)) else closer

    def _open_style(self, tag: str, attributes: Attributes) -> Closer:
        line = self._line
        closer = line.enter(line.link, "`" if line.style == "`" else _STYLES[tag])
        sign = attributes and inline_sign(attributes)
        return _both(closer, self._open_meaning(tag, attributes, sign)) if sign else closer

    def _open_break(self, tag: str, attributes: Attributes) -> Closer:
        self._line.add(Run(BREAK))
        return None

    def _open_unseen(self, tag: str, attributes: Attributes) -> Closer:
        return self.skip()

    def open_script(self, tag: str, attributes: Attributes) -> Closer:
        is_formula = attributes.get("type", "").startswith(("math/tex", "math/asciimath"))
        return self._gather(tag, attributes, self._add_formula) if is_formula else self.skip()

    def _open_image(self, tag: str, attributes: Attributes) -> Closer:
        is_displayed = self.box.parent is not None and self.box.parent.attributes.get("class") == "math"
        if "alt" in attributes and (is_displayed or is_formula_image(attributes)):
            self._line.add_formula(written_formula(attributes["alt"], is_displayed))
        else:
            self._add_media("img", {**attributes, "source": self._picture} if self._picture else attributes)
        self._picture = ""
        return None

    def _open_source(self, tag: str, attributes: Attributes) -> Closer:
        self._picture = self._picture or attributes.get("data-srcset") or attributes.get("srcset", "")
        return None

    def _open_player(self, tag: str, attributes: Attributes) -> Closer:
        self._add_media(tag, attributes)
        return self.skip()

    def _add_media(self, tag: str, attributes: Attributes) -> None:
        is_in_block = bool(self._bullet) or self._line.has_words
        self.media.append(Media(tag, attributes, len(self.blocks), self.box, is_in_block))

    def _open_by_tag(self, tag: str, attributes: Attributes) -> Closer:
        sign = _SIGNS[tag]
        return self._open_meaning(tag, attributes, sign if sign is Sign.FORMULA else inline_sign(attributes) or sign)

    def _open_meaning(self, tag: str, attributes: Attributes, sign: Sign) -> Closer:
        match sign:
            case Sign.HIDDEN:
                # Outside a sentence, what holds paragraphs is a tab or a folded section.
                return self.skip(() if self.box.tag in _SENTENCE_BOXES and self._line.has_words else BOXES)
            case Sign.TOOLTIP:
                return self.skip()
            case Sign.UNREAD:
                self.skip()
                return self._close_unread
            case Sign.STRUCK:
                return self._line.strike()
            case Sign.FORMULA:
                return self._gather(tag, attributes, self._add_formula)
            case Sign.CODE:
                return self._open_code(tag, attributes)
        return self._line.rewrite(sign)

    def _close_unread(self) -> None:
        """Wikipedia draws the bar of a fraction, and has the slash only for screen readers."""
        if (text := self.take_unseen()) in ("/", "+"):
            self._chars.append(text)

    def _add_formula(self, node: Node) -> None:
        if any(inner.tag == "p" for inner in node.elements):  # It was only a word in angle brackets.
            self._chars.append(node.text)
        else:
            self._line.add_formula(read_formula(node))

    def _open_code(self, tag: str, attributes: Attributes) -> Closer:
        return _both(self.open_box("pre", attributes), self._gather(tag, attributes, self._add_code))

    def _add_code(self, node: Node) -> None:
        runs = code_runs(node)
        if text := code_text(runs):
            linked, language = min(_linked(runs), len(text)), language_of(node, self.box)
            self.blocks.append(Block(Kind.CODE, text, runs, self.box, linked, self._bullet, language=language))
            self._bullet = ""

    def _gather(self, tag: str, attributes: Attributes, use: Callable[[Node], None]) -> Closer:
        """Builds the element's tree, for use at its end."""
        self._line.end_run()
        self._nodes.append(node := Node(tag, attributes, []))
        return _both(partial(use, node), self._close_node)

    def _open_node(self, tag: str, attributes: Attributes) -> Closer:
        nodes = self._nodes
        if len(nodes) >= _MAX_NODE_DEPTH or (tag == "span" and nodes[0].tag == "pre" and is_token(attributes)):
            return None
        if is_second_copy(attributes, nodes[-1]):
            return self.skip()
        children = self._nodes[-1].children
        children += self._chars
        self._chars.clear()
        children.append(node := Node(tag, attributes, []))
        self._nodes.append(node)
        return self._close_node

    def _close_node(self) -> None:
        self._nodes.pop().children += self._chars
        self._chars.clear()

    openers: ClassVar[Mapping[str, Opener]] = {
        **dict.fromkeys(BOXES, open_box),
        **dict.fromkeys(UNSEEN, _open_unseen),
        **dict.fromkeys(_STYLES, _open_style),
        **dict.fromkeys(_SIGNS, _open_by_tag),
        **dict.fromkeys(("button", "label", "noscript"), _open_control),
        **dict.fromkeys(("audio", "iframe", "video"), _open_player),
        **dict.fromkeys(("thead", "tbody", "tfoot"), _open_row_group),
        "a": _open_link,
        "br": _open_break,
        "div": _open_division,
        "pre": _open_code,
        "script": open_script,
        "blockquote": _open_quote,
        "li": _open_item,
        "ol": _open_numbered_list,
        "table": _open_table,
        "td": _open_cell,
        "th": _open_cell,
        "tr": _open_row,
        "amp-img": _open_image,
        "img": _open_image,
        "source": _open_source,
    }


def _linked(runs: list[Run]) -> int:
    return sum([len(run.text.strip()) for run in runs if run.link is not None])


def _both(outer: Closer, inner: Callable[[], object] | None) -> Closer:
    def close() -> None:
        for closer in (inner, outer):
            if closer:
                closer()

    return close
