"""Reads what a page's elements mean: links, styles, marks, formulas, code and images, and what is not to be seen."""

import re
from collections.abc import Mapping
from typing import ClassVar

from feedmill.text.blocks.code import code_language, code_runs, code_text
from feedmill.text.blocks.element_roles import Sign, box_sign, inline_sign, opens_a_section
from feedmill.text.blocks.formulas import is_formula_image, read_formula, written_formula
from feedmill.text.blocks.model import (
    BOXES,
    BREAK,
    HEADINGS,
    UNSEEN,
    Attributes,
    Block,
    BlockKind,
    Box,
    Media,
    Node,
    Run,
)
from feedmill.text.blocks.stream import Closer, Opener, both
from feedmill.text.blocks.structure import BoxReader, linked_chars

# In a script that has spaces.
_END_OF_A_WORD = re.compile("(?=\\w)[\0-\u0dff]")
_SENTENCE_BOXES = HEADINGS | {"p", "dt", "summary", "td", "th"}
_OVERRULING = (Sign.HIDDEN, Sign.TOOLTIP, Sign.SCREEN_READER_ONLY, Sign.FOOTNOTE_MARK)
_STYLES = {"b": "**", "strong": "**", "i": "*", "em": "*", "code": "`", "kbd": "`", "samp": "`", "tt": "`"}
_SIGNS = {
    "sup": Sign.RAISED,
    "sub": Sign.LOWERED,
    "math-renderer": Sign.TEX,
    **dict.fromkeys(("del", "s", "strike"), Sign.STRUCK),
    **dict.fromkeys(("math", "m:math", "mml:math", "mjx-container"), Sign.FORMULA),
}


class BlockReader(BoxReader):
    def __init__(self) -> None:
        super().__init__()
        self.captcha_boxes: list[Box] = []
        self._picture = ""
        """The `srcset` of the `<source>` before an image."""
        self._after_screen_reader_text = 0
        """The number of the element that follows the last one for screen readers."""
        self._aria_hidden = 0, ""
        """The same for the last phrase that was kept from them, with the phrase."""

    def _open_division(self, tag: str, attributes: Attributes) -> Closer:
        if "data-sitekey" in attributes:
            self.captcha_boxes.append(self.box)
        if attributes and (sign := box_sign(attributes)):
            if sign is not Sign.TEX:
                return self.open_meaning(tag, attributes, sign)
            return both(self.open_box(tag, attributes), self._line.rewrite(sign))
        # Only an inline element can bring a `<div>` into a paragraph.
        if self.box.tag == "p" and inline_sign(attributes) is Sign.HIDDEN and self._line.has_words:
            return self.skip()
        return self.open_box(tag, attributes)

    def _open_control(self, tag: str, attributes: Attributes) -> Closer:
        """Opens a box for a control, except in the middle of a sentence."""
        if self.box.tag in _SENTENCE_BOXES:
            return (sign := inline_sign(attributes)) and self.open_meaning(tag, attributes, sign)
        self.open_box(tag, attributes)
        return self._close_control

    def _close_control(self) -> None:
        box = self.box
        self._close_box()
        if box.start < box.end and opens_a_section(box.attributes, self.blocks[box.start].text):
            box.tag = "summary"

    def open_table(self, tag: str, attributes: Attributes) -> Closer:
        is_in_highlighter = self.box.tag == "figure" and "highlight" in self.box.attributes.get("class", "").split()
        is_listing = is_in_highlighter or box_sign(attributes) is Sign.CODE
        return self._open_code(tag, attributes) if is_listing else super().open_table(tag, attributes)

    def _open_link(self, tag: str, attributes: Attributes) -> Closer:
        closer = self._line.enter(attributes.get("href"), self._line.style)
        return both(closer, self.open_meaning(tag, attributes, sign)) if (sign := inline_sign(attributes)) else closer

    def _open_style(self, tag: str, attributes: Attributes) -> Closer:
        line = self._line
        closer = line.enter(line.link, "`" if line.style == "`" else _STYLES[tag])
        sign = attributes and inline_sign(attributes)
        return both(closer, self.open_meaning(tag, attributes, sign)) if sign else closer

    def _open_break(self, tag: str, attributes: Attributes) -> Closer:
        self._line.add(Run(BREAK))
        return None

    def _open_unseen(self, tag: str, attributes: Attributes) -> Closer:
        return self.skip()

    def open_script(self, tag: str, attributes: Attributes) -> Closer:
        is_formula = attributes.get("type", "").startswith(("math/tex", "math/asciimath"))
        return self.gather(tag, attributes, self._add_formula) if is_formula else self.skip()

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
        sign, own = _SIGNS[tag], inline_sign(attributes)
        return self.open_meaning(
            tag, attributes, own if own and own in _OVERRULING and sign is not Sign.FORMULA else sign
        )

    def open_meaning(self, tag: str, attributes: Attributes, sign: Sign) -> Closer:
        match sign:
            case Sign.HIDDEN:
                # Outside a sentence, what holds paragraphs is a tab or a folded section.
                return self.skip(() if self.box.tag in _SENTENCE_BOXES and self._line.has_words else BOXES)
            case Sign.TOOLTIP:
                return self.skip()
            case Sign.TERM_OR_TOOLTIP:
                return self.skip() if self._chars and _END_OF_A_WORD.match(self._chars[-1][-1:]) else None
            case Sign.ARIA_HIDDEN:
                if self.box.tag != "p" or not self._line.has_words or self._after_screen_reader_text == self._elements:
                    return None
                self.skip()
                return self._close_aria_hidden
            case Sign.SCREEN_READER_ONLY:
                if self._aria_hidden[0] == self._elements:  # The pair says one thing, to the eye and to the ear.
                    self._chars.append(self._aria_hidden[1])
                self.skip()
                return self._close_screen_reader_text
            case Sign.STRUCK:
                return self._line.strike()
            case Sign.FORMULA:
                return self.gather(tag, attributes, self._add_formula)
            case Sign.CODE:
                return self._open_code(tag, attributes)
        return self._line.rewrite(sign)

    def _close_aria_hidden(self) -> None:
        """Drops a phrase that is hidden from screen readers. A single word or sign is likely in view, and stays."""
        if " " in (text := self.take_unseen()).strip():
            self._aria_hidden = self._elements + 1, text
        else:
            self._chars.append(text)

    def _close_screen_reader_text(self) -> None:
        """Drops text for screen readers, but for a slash or a plus, which Wikipedia's fractions have only there."""
        self._after_screen_reader_text = self._elements + 1
        if (text := self.take_unseen()) in ("/", "+"):
            self._chars.append(text)

    def _add_formula(self, node: Node) -> None:
        if any(inner.tag == "p" for inner in node.elements):  # It was only a word in angle brackets.
            self._chars.append(node.text)
        else:
            self._line.add_formula(read_formula(node))

    def _open_code(self, tag: str, attributes: Attributes) -> Closer:
        return both(self.open_box("pre", attributes), self.gather(tag, attributes, self._add_code))

    def _add_code(self, node: Node) -> None:
        runs = code_runs(node)
        is_hidden = inline_sign(node.attributes) is Sign.HIDDEN
        if (text := code_text(runs)) and not (is_hidden and self._repeats_code(text)):
            linked, language = min(linked_chars(runs), len(text)), code_language(node, self.box)
            self.blocks.append(Block(BlockKind.CODE, text, runs, self.box, linked, self._bullet, language=language))
            self._bullet = ""

    openers: ClassVar[Mapping[str, Opener]] = {
        **BoxReader.openers,
        **dict.fromkeys(UNSEEN, _open_unseen),
        **dict.fromkeys(_STYLES, _open_style),
        **dict.fromkeys(_SIGNS, _open_by_tag),
        **dict.fromkeys(("button", "label", "noscript"), _open_control),
        **dict.fromkeys(("audio", "iframe", "video"), _open_player),
        "a": _open_link, "br": _open_break, "div": _open_division, "pre": _open_code, "table": open_table,
        "amp-img": _open_image, "img": _open_image, "script": open_script, "source": _open_source,
    }  # fmt: skip
