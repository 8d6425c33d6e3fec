"""Reads a page's structure: its boxes, lists, quotes and tables, and the blocks in them."""

import re
from collections.abc import Mapping
from itertools import takewhile
from typing import ClassVar

from feedmill.text.blocks.layout import collapsed, flow
from feedmill.text.blocks.model import BOXES, HEADINGS, Attributes, Block, BlockKind, Box, Media, Run
from feedmill.text.blocks.stream import Closer, ElementStream, Opener, both
from feedmill.text.blocks.tables import HtmlTable, holds_line_numbers

_CODE, _HEADING, _PARAGRAPH = BlockKind.CODE, BlockKind.HEADING, BlockKind.PARAGRAPH  # An enum is slow to ask.
_MAX_INDENT = 24
_NUMBER = re.compile("[0-9]{1,9}")


class BoxReader(ElementStream):
    def __init__(self) -> None:
        super().__init__()
        self.blocks: list[Block] = []
        self.box = Box("html", {}, None, 0)
        self.boxes = [self.box]
        self.media: list[Media] = []
        self._bullet = ""
        self._tables = [HtmlTable()]

    def close(self) -> None:
        self._close_box()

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
        runs, tag = self._line.take(), self.box.tag
        if tag in HEADINGS:
            runs = [run for run in runs if not _is_anchor_sign(run)]
        if len(runs) == 1:
            text = collapsed(runs[0].text)
            linked = 0 if runs[0].link is None else len(text)
        else:
            text, linked = flow(runs), linked_chars(runs)
        attributes = self.box.attributes
        may_be_copy = attributes and (tag == "div" or attributes.get("class") == "theCode")  # WP-Syntax hides a `<p>`.
        if text and not (may_be_copy and self._repeats_code(text)):
            kind = _HEADING if tag in HEADINGS else _PARAGRAPH
            self.blocks.append(Block(kind, text, runs, self.box, linked and min(linked, len(text)), self._bullet))
            self._bullet = ""

    def _repeats_code(self, text: str) -> bool:
        """Whether the text is the listing before it again, as a button that copies it may need."""
        return bool(self.blocks) and self.blocks[-1].kind is _CODE and self.blocks[-1].text.split() == text.split()

    def _open_quote(self, tag: str, attributes: Attributes) -> Closer:
        closer = self.open_box(tag, attributes)
        self.box.quotes += 1
        return closer

    def _open_numbered_list(self, tag: str, attributes: Attributes) -> Closer:
        has_start = _NUMBER.fullmatch(attributes.get("start", ""))
        # A countdown's first number is not known before its end, and no number is better than a wrong one.
        closer = self.open_box("ul" if "reversed" in attributes and not has_start else tag, attributes)
        if has_start:
            self.box.next_number = int(attributes["start"])
        return closer

    def _open_item(self, tag: str, attributes: Attributes) -> Closer:
        outer = self.box
        self.open_box(tag, attributes)
        self._bullet = "- "
        if outer.tag == "ol":
            number = int(attributes["value"]) if _NUMBER.fullmatch(attributes.get("value", "")) else outer.next_number
            self._bullet, outer.next_number = f"{number}. ", number + (-1 if "reversed" in outer.attributes else 1)
        self.box.indent = (outer.indent + " " * len(self._bullet))[:_MAX_INDENT]
        self.box.list_box = outer.list_box or outer
        return self._close_item

    def _close_item(self) -> None:
        self._close_box()
        self._bullet = ""

    def open_table(self, tag: str, attributes: Attributes) -> Closer:
        self._tables.append(HtmlTable())
        return both(self.open_box(tag, attributes), self._tables.pop)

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
            for media in takewhile(lambda media: media.index >= row.start, reversed(self.media)):
                if media.index > row.start or media.parent.parent is row:
                    media.index, media.parent, media.is_in_block = row.start, row, True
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

    openers: ClassVar[Mapping[str, Opener]] = {
        **dict.fromkeys(BOXES, open_box),
        **dict.fromkeys(("thead", "tbody", "tfoot"), _open_row_group),
        "blockquote": _open_quote, "li": _open_item, "ol": _open_numbered_list,
        "table": open_table, "td": _open_cell, "th": _open_cell, "tr": _open_row,
    }  # fmt: skip


def _is_anchor_sign(run: Run) -> bool:
    """Whether it is the sign by which a heading links to itself."""
    return run.link is not None and "#" in run.link and run.text.strip() in ("#", "¶", "§", "🔗", "\u200b")


def linked_chars(runs: list[Run]) -> int:
    return sum([len(run.text.strip()) for run in runs if run.link is not None])
