"""Drops the boxes that interrupt an article's paragraphs: captions, teasers, sign-up boxes and labels."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from feedmill.articles.html.body.flow import WRITING_TAGS, Flow
from feedmill.articles.html.body.links import asks_for_something, is_all_link, names_a_page
from feedmill.articles.html.body.measures import COLONS, SENTENCE_ENDS, chars, count_in, holds, is_data, is_sentence
from feedmill.articles.html.page import Page
from feedmill.text.blocks import Block, BlockKind, Box, Media

_MAX_BLOCKS = 150
_MAX_CHARS_PER_TEASER = 400
_MAX_CHARS_PER_PICTURE = 350
_MAX_BLOCKS_PER_PICTURE = 2
_MAX_NOTICE_CHARS = 600
_MAX_FORM_CHARS = 2500
_MAX_LABEL_CHARS = 40
_MAX_ICON_PIXELS = 64
# Too loose to condemn a box anywhere on a page, but telling between an article's paragraphs.
_NAMES = {
    *("ad", "advertising", "banner", "job", "jobs", "placeholder", "pullquote", "teaser", "toc"),
    *("gallery", "player", "slideshow", "video"),
}
_FORMULA = re.compile(r"[=\\]|\$.*\$")
_ICON = re.compile("icon|emoji", re.IGNORECASE)


@dataclass(slots=True)
class _Inset:
    blocks: list[Block]
    """Those that are not boilerplate."""
    chars: int
    pictures: int
    has_field: bool
    asks: int
    """How many of its blocks ask for something."""


def without_insets(page: Page, indexes: list[int], flow: Flow, headline: int | None) -> list[int]:
    """Drops the insets. Code, tables and quotations stay, whatever box they come in."""
    blocks = page.blocks
    own = flow.indexes | flow.notes
    wanted = [index for index in indexes if index in own or _is_data_or_quote(blocks[index])]
    pictures = _counted(page, (media.box for media in page.media if not _is_icon(media)))
    # A form after the last paragraph may be for rating a recipe, in the recipe's own box.
    forms = (box for box in page.boxes if box.tag == "form" and box.end <= flow.paragraphs[-1])
    fields = _counted(page, [*page.email_boxes, *forms])
    asking = [index for index in range(indexes[0], flow.box.end) if asks_for_something(blocks[index])]
    dropped: set[int] = set()
    end = indexes[0]
    for box in page.boxes:
        if box.end <= end or box.start >= flow.box.end or box.tag in WRITING_TAGS or box.end - box.start > _MAX_BLOCKS:
            continue
        if count_in(box, wanted) or not count_in(box, indexes) or holds(box, headline):
            continue
        held = [blocks[index] for index in indexes[bisect_left(indexes, box.start) : bisect_left(indexes, box.end)]]
        inset = _Inset(held, sum(map(chars, held)), pictures[box], box in fields, count_in(box, asking))
        if _is_teaser(inset) or _is_pitch(inset):
            has_title = box.start > 0 and _is_short_heading(blocks[box.start - 1])
            dropped.update(range(box.start - has_title, end := box.end))
        elif _is_caption(inset, flow) or (box.start >= flow.box.start and _is_label(inset, box, page, wanted)):
            dropped.update(range(box.start, end := box.end))
    return [index for index in indexes if index not in dropped]


def _is_teaser(inset: _Inset) -> bool:
    """Whether it is linked headlines, each with a few lines at most. A list item with words of its own is not."""
    stories = (
        block for block in inset.blocks if is_all_link(block) or not block.bullet or block.kind is BlockKind.HEADING
    )
    return inset.chars <= _MAX_CHARS_PER_TEASER * sum(map(names_a_page, stories))


def _is_pitch(inset: _Inset) -> bool:
    """Whether it asks for an address, a click or consent."""
    return inset.chars <= _MAX_FORM_CHARS and (inset.has_field or inset.chars <= _MAX_NOTICE_CHARS * inset.asks)


def _is_caption(inset: _Inset, flow: Flow) -> bool:
    """Whether it is a few lines for each picture or player, and not a section that has a picture."""
    if inset.chars > _MAX_CHARS_PER_PICTURE * inset.pictures:
        return False
    items = sum(bool(block.box.indent) for block in inset.blocks)
    if any(block.kind is BlockKind.HEADING for block in inset.blocks) or (items and not 1 < items <= inset.pictures):
        return False
    paragraphs = (block for block in inset.blocks if block.box.tag == "p" and flow.looks_alike(block))
    return len(inset.blocks) <= _MAX_BLOCKS_PER_PICTURE * inset.pictures or not any(map(is_sentence, paragraphs))


def _is_label(inset: _Inset, box: Box, page: Page, wanted: list[int]) -> bool:
    """Whether it is a figure, is named for an advert or a player, or is a few bare words outside any text."""
    is_figure = box.tag == "figure" and not any(_FORMULA.search(block.text) for block in inset.blocks)
    if is_figure or not _NAMES.isdisjoint(page.names[box]):
        return inset.chars <= _MAX_NOTICE_CHARS
    stands_alone = box.parent is not None and count_in(box.parent, wanted) > 0
    return stands_alone and inset.chars <= _MAX_LABEL_CHARS and not any(map(_says_something, inset.blocks))


def _says_something(block: Block) -> bool:
    """Whether it is a sentence, a formula, or a bold line that serves as a heading."""
    is_written = block.box.tag != "div" or block.box.indent or block.runs[0].style
    return bool(is_written or block.text.endswith(SENTENCE_ENDS + COLONS) or _FORMULA.search(block.text))


def _is_data_or_quote(block: Block) -> bool:
    return is_data(block) or (block.box.quotes > 0 and not block.linked)


def _is_short_heading(block: Block) -> bool:
    return block.kind is BlockKind.HEADING and chars(block) <= _MAX_LABEL_CHARS


def _is_icon(media: Media) -> bool:
    width = media.attributes.get("width", "")[:9]
    is_small = width.isdecimal() and 1 < int(width) <= _MAX_ICON_PIXELS
    return is_small or bool(_ICON.search(media.attributes.get("class", "")))


def _counted(page: Page, boxes: Iterable[Box]) -> Counter[Box | None]:
    """Counts how many of the given boxes each box is or holds."""
    counts: Counter[Box | None] = Counter(boxes)
    for box in reversed(page.boxes) if counts else ():
        if box in counts:
            counts[box.parent] += counts[box]
    return counts
