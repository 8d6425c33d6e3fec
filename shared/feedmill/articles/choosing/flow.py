"""An article's paragraphs share their markup, and what interrupts them does not."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby, islice

from feedmill.articles.choosing.measures import holds, is_sentence, outwards, prose
from feedmill.articles.page import Page
from feedmill.text.blocks import HEADINGS, Block, Box, Kind

WRITING_TAGS = HEADINGS | {
    *("blockquote", "dd", "dl", "dt", "li", "ol", "p", "pre", "ul"),
    *("caption", "table", "td", "th", "tr"),
}
_MAX_GAP_BLOCKS = 2
_LEAST_PART_PARAGRAPHS = 2
_NEAR_LEVELS = 3
_DIGITS = re.compile(r"\d+")


@dataclass(frozen=True)
class Flow:
    """What is written in the one kind of container that holds more prose than any other."""

    places: frozenset[int]
    paragraphs: list[int]
    """Those that are prose, in order."""
    classes: frozenset[str | None]
    """Of those paragraphs."""
    box: Box
    """The smallest around them all."""

    def looks_alike(self, block: Block) -> bool:
        return block.box.attributes.get("class") in self.classes


def find_flow(page: Page, places: list[int]) -> Flow | None:
    blocks, moulds = page.blocks, _moulds(page)
    mould_at = {place: moulds[blocks[place].box] for place in places}
    sizes: Counter[int] = Counter()
    for place, mould in mould_at.items():
        sizes[mould] += prose(blocks[place])
    if not sizes.total():
        return None
    main = max(sizes, key=sizes.__getitem__)
    parts = {main, *_other_parts(blocks, places, mould_at, main), *_other_parts(blocks, places[::-1], mould_at, main)}
    own = [place for place in places if mould_at[place] in parts]
    paragraphs = [place for place in own if prose(blocks[place])]
    last = next(place for place in reversed(own) if is_sentence(blocks[place]))
    box = blocks[paragraphs[0]].box
    while box.parent and (box.end <= last or box.tag in WRITING_TAGS or box.end - box.start == 1):
        box = box.parent
    classes = frozenset({None, *(blocks[place].box.attributes.get("class") for place in paragraphs)})
    return Flow(frozenset(place for place in own if holds(box, place)), paragraphs, classes, box)


def _other_parts(blocks: Sequence[Block], places: list[int], mould_at: dict[int, int], main: int) -> Iterator[int]:
    """An article may run on in another kind of box, such as one for subscribers. Its paragraphs look the same."""
    positions = [n for n, place in enumerate(places) if prose(blocks[place])]
    runs = [(mould, list(run)) for mould, run in groupby(positions, lambda n: mould_at[places[n]])]
    end = max(n for n, (mould, _) in enumerate(runs) if mould == main)
    edge = runs[end][1][-1]
    for mould, run in runs[end + 1 :]:
        gap = [blocks[place] for place in places[edge + 1 : run[0]]]
        one, other = blocks[places[edge]].box, blocks[places[run[0]]].box
        if len(gap) > _MAX_GAP_BLOCKS or not _runs_on(one, other, len(run), gap):
            return
        yield mould
        edge = run[-1]


def _runs_on(one: Box, other: Box, paragraphs: int, gap: list[Block]) -> bool:
    if _look(one) != _look(other) or not (one.parent and other.parent):
        return False
    if _look(one)[1] or (_look(one.parent)[1] and _look(one.parent) == _look(other.parent)):
        return True
    is_near = not set(islice(outwards(one.parent), _NEAR_LEVELS)).isdisjoint(
        islice(outwards(other.parent), _NEAR_LEVELS)
    )
    is_new_subject = any(block.kind is Kind.HEADING for block in gap)
    return one.tag == "p" and is_near and not is_new_subject and paragraphs >= _LEAST_PART_PARAGRAPHS


def _look(box: Box) -> tuple[str, str]:
    return box.tag, box.attributes.get("class", "")


def _moulds(page: Page) -> dict[Box, int]:
    """Boxes that one template made get one number. What an author writes gets the number of the box it is in."""
    numbers: dict[tuple[int, str, str], int] = {}
    moulds = {page.boxes[0]: -1}
    for box in page.boxes:
        if box.parent and box.tag in WRITING_TAGS:
            moulds[box] = moulds[box.parent]
        elif box.parent:
            path = (moulds[box.parent], box.tag, _first_class(box.attributes.get("class", "")))
            moulds[box] = numbers.setdefault(path, len(numbers))
    return moulds


@lru_cache(maxsize=4096)
def _first_class(classes: str) -> str:
    """Later classes, and digits, tend to tell one box of a kind from the next."""
    return _DIGITS.sub("", "".join(classes.split(maxsplit=1)[:1]))
