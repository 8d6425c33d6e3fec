"""Measures how much of which text a page's boxes hold, and finds where the article starts."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, islice

from feedmill.articles.html.page import Page
from feedmill.text.blocks import Block, BlockKind, Box
from feedmill.text.similarity import likeness, words

_H1_HEAD_START = 0.45
_LEAST_LINE_CHARS = 25
_PROSE_CHARS = 60
# Chinese and Japanese say as much in far fewer characters.
_DENSE_PROSE_CHARS = 25
_DENSE_SENTENCE_ENDS = tuple("。！？」")
_DENSE = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]{2}")
_MAX_CODE_WEIGHT = 200
SENTENCE_ENDS = (*'.!?"”»)؟।', *_DENSE_SENTENCE_ENDS)
ARTICLE_TYPES = ("Article", "BlogPosting")
INGREDIENTS = frozenset({"ingredient", "ingredients"})
COLONS = (":", "：")
HEADER_BLOCKS = 6
MAX_HEADLINE_CHARS = 300

LEAST_SENTENCE_CHARS = 40


def chars(block: Block) -> int:
    return len(block.text)


def chars_at(page: Page, indexes: Iterable[int]) -> int:
    return sum(chars(page.blocks[index]) for index in indexes)


def prose(block: Block) -> int:
    """Counts a block's characters outside links, or gives 0 if they are too few for a sentence."""
    unlinked = len(block.text) - block.linked
    is_enough = unlinked >= _PROSE_CHARS or (unlinked >= _DENSE_PROSE_CHARS and block.text[-1] in _DENSE_SENTENCE_ENDS)
    return unlinked if is_enough else 0


def weight(block: Block) -> int:
    """Measures how much a block says outside links, however short it is. A long listing counts as a paragraph."""
    unlinked = len(block.text) - block.linked
    if block.kind is BlockKind.CODE:
        return min(unlinked, _MAX_CODE_WEIGHT)
    return 2 * unlinked if _DENSE.search(block.text, 0, _PROSE_CHARS) else unlinked


def is_mostly_links(block: Block) -> bool:
    return block.linked > len(block.text) / 2


def is_data(block: Block) -> bool:
    """Whether it is code, a table's row or a formula on a line of its own."""
    if block.kind is not BlockKind.PARAGRAPH:
        return block.kind is not BlockKind.HEADING
    return block.text.startswith("$$") or (block.runs[0].style == "`" and block.text == block.runs[0].text.strip())


def is_sentence(block: Block) -> bool:
    return prose(block) > 0 or (block.text.endswith(SENTENCE_ENDS) and not is_mostly_links(block))


class BoxSums:
    """Sums a measure of some of a page's blocks over any box, in constant time."""

    def __init__(self, page: Page, indexes: Iterable[int], measure: Callable[[Block], float]) -> None:
        amounts = [0.0] * len(page.blocks)
        for index in indexes:
            amounts[index] = measure(page.blocks[index])
        self.before = [0.0, *accumulate(amounts)]
        self.total = self.before[-1]

    def __getitem__(self, box: Box) -> float:
        return self.before[box.end] - self.before[box.start]


def holds(box: Box, index: int | None) -> bool:
    return index is not None and box.start <= index < box.end


def count_in(box: Box, indexes: Sequence[int]) -> int:
    """Counts how many of the sorted indexes the box holds."""
    return bisect_left(indexes, box.end) - bisect_left(indexes, box.start)


def outermost(boxes: Iterable[Box]) -> list[Box]:
    """Keeps the boxes that are in none of the others. They must be in page order."""
    found: list[Box] = []
    for box in boxes:
        if not found or found[-1].end <= box.start:
            found.append(box)
    return found


def indexes_in(boxes: Iterable[Box]) -> set[int]:
    return {index for box in outermost(boxes) for index in range(box.start, box.end)}


def find_headline(blocks: Sequence[Block], title: str) -> int | None:
    """Finds the heading most like the title. An `h1` has a head start, and wins if none is like it."""
    wanted = set(words(title))

    def score(index: int) -> float:
        return likeness(set(words(blocks[index].text)), wanted) + _H1_HEAD_START * (blocks[index].box.tag == "h1")

    headings = (n for n, block in enumerate(blocks) if block.kind is BlockKind.HEADING)
    best = max((index for index in headings if chars(blocks[index]) < MAX_HEADLINE_CHARS), key=score, default=None)
    if best is not None and score(best) >= _H1_HEAD_START:
        return best
    # Some templates have no heading for it, but a line that only looks like one.
    lines = (n for n, block in enumerate(blocks) if block.text in title and not (block.linked or block.bullet))
    return next((index for index in lines if chars(blocks[index]) > max(len(title) / 2, _LEAST_LINE_CHARS)), None)


def follows_writing(page: Page, heading: int) -> bool:
    """Whether paragraphs stand above the heading in its box, so that it is a section's. With an anchor, one will do."""
    own = page.blocks[heading].box
    outer = islice(own.outwards(), 1, None)
    box = next((box for box in outer if box.tag != "section" or box.start < heading), own)
    above = (block for block in page.blocks[box.start : heading] if block.box.tag == "p" and block.box.parent is box)
    written = sum(weight(block) for block in above if prose(block) or not block.box.attributes)
    return written >= (1 if "id" in own.attributes else _PROSE_CHARS)


def find_opening(blocks: Sequence[Block], summary: str) -> int | None:
    """Finds the last block that has the summary's first words. Earlier ones are teasers of it."""
    start = " ".join(summary[:_PROSE_CHARS].split())
    indexes = reversed(range(len(blocks))) if len(summary) >= _PROSE_CHARS else ()
    return next((index for index in indexes if start in blocks[index].text), None)


def without_repeats(page: Page, indexes: list[int], least_chars: int = 0) -> list[int]:
    """Drops the blocks that a template repeats, in each card or for each screen size. An author's refrain stays."""
    first: dict[str, Box | None] = {}

    def is_repeat(block: Block) -> bool:
        if is_data(block) or chars(block) < least_chars:
            return False
        is_bare_item = block.box.tag == "li" and not block.box.attributes and not block.linked
        around = block.box.list_box.parent if block.box.list_box and is_bare_item else block.box.parent
        return first.setdefault(block.text, around) is not around

    return [index for index in indexes if not is_repeat(page.blocks[index])]
