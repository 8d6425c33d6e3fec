"""Finds an article's flow: the paragraphs that share their markup, which what interrupts them does not."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby, islice

from feedmill.articles.html.body.measures import holds, indexes_in, is_sentence, prose
from feedmill.articles.html.page import Page
from feedmill.text.blocks import HEADINGS, Block, BlockKind, Box

WRITING_TAGS = HEADINGS | {
    *("blockquote", "dd", "details", "dl", "dt", "li", "ol", "p", "pre", "summary", "ul"),
    *("caption", "table", "td", "th", "tr"),
}
# Boxes that an author puts in, though they may have an icon, buttons or a link as an inset does.
_NOTE_NAMES = {
    *("accordion", "admonition", "faq", "footnote", "footnotes", "note", "tabbed", "tabs", "warning"),
    *("equation", "katex", "math", "signature", "signatures"),
}
_UPDATE_NAMES = {"live", "liveblog", "liveticker", "update", "updates"}
_MAX_GAP_BLOCKS = 2
_LEAST_PART_PARAGRAPHS = 2
_NEAR_LEVELS = 3
_USUAL_SHARE = 0.25
_DIGITS = re.compile(r"\d+")


@dataclass(frozen=True)
class Flow:
    """The blocks in the one kind of container that holds more prose than any other."""

    indexes: frozenset[int]
    paragraphs: list[int]
    """Those that are prose, in order."""
    classes: frozenset[str | None]
    """The usual ones of those paragraphs."""
    box: Box
    """The smallest around them all."""
    notes: set[int]
    """The indexes of its notes, formulas, tabs and folded sections."""

    def looks_alike(self, block: Block) -> bool:
        return block.box.attributes.get("class") in self.classes


def find_flow(page: Page, indexes: list[int]) -> Flow | None:
    blocks, template_at = page.blocks, _templates(page, indexes)
    sizes: Counter[int] = Counter()
    for index, template in template_at.items():
        sizes[template] += prose(blocks[index])
    if not sizes.total():
        return None
    main = max(sizes, key=sizes.__getitem__)
    parts = {
        main,
        *_other_parts(blocks, indexes, template_at, main),
        *_other_parts(blocks, indexes[::-1], template_at, main),
    }
    parts.update(_updates(page, template_at))
    own = [index for index in indexes if template_at[index] in parts]
    paragraphs = [index for index in own if prose(blocks[index])]
    last = next(index for index in reversed(own) if is_sentence(blocks[index]))
    box = blocks[paragraphs[0]].box
    while box.parent and (box.end <= last or box.tag in WRITING_TAGS or box.end - box.start == 1):
        box = box.parent
    uses = Counter(blocks[index].box.attributes.get("class") for index in paragraphs)
    classes = frozenset({None, *(name for name, count in uses.items() if count >= _USUAL_SHARE * len(paragraphs))})
    return Flow(frozenset(index for index in own if holds(box, index)), paragraphs, classes, box, notes_in(box, page))


def notes_in(box: Box, page: Page) -> set[int]:
    inner = (each for each in page.boxes if holds(box, each.start) and each.end - each.start < box.end - box.start)
    return indexes_in(each for each in inner if _is_note(each, page))


def _is_note(box: Box, page: Page) -> bool:
    """Whether the box is the author's. Any other `<aside>` has been dropped as boilerplate."""
    is_named = not _NOTE_NAMES.isdisjoint(page.names[box])
    return is_named or box.tag == "aside" or box.attributes.get("role") in ("note", "tabpanel")


def _updates(page: Page, template_at: dict[int, int]) -> list[int]:
    """Returns the templates of a live blog's updates, which may have less to say than its introduction."""
    live = indexes_in(box for box in page.boxes if not _UPDATE_NAMES.isdisjoint(page.names[box]))
    homes = {
        block.box.parent: template_at[index]
        for index in live & template_at.keys()
        if (block := page.blocks[index]).box.tag == "p" and prose(block)
    }
    return [template for template, count in Counter(homes.values()).items() if count > 1]


def _other_parts(blocks: Sequence[Block], indexes: list[int], template_at: dict[int, int], main: int) -> Iterator[int]:
    """Yields the templates of other boxes in which the same paragraphs go on, such as one for subscribers."""
    positions = [n for n, index in enumerate(indexes) if prose(blocks[index])]
    runs = [(template, list(run)) for template, run in groupby(positions, lambda n: template_at[indexes[n]])]
    end = max(n for n, (template, _) in enumerate(runs) if template == main)
    edge = runs[end][1][-1]
    for template, run in runs[end + 1 :]:
        gap = [blocks[index] for index in indexes[edge + 1 : run[0]]]
        one, other = blocks[indexes[edge]].box, blocks[indexes[run[0]]].box
        siblings = sum(blocks[indexes[n]].box.parent is other.parent for n in run)
        if len(gap) > _MAX_GAP_BLOCKS or not _runs_on(one, other, siblings, gap):
            return
        yield template
        edge = run[-1]


def _runs_on(one: Box, other: Box, paragraphs: int, gap: list[Block]) -> bool:
    if _look(one) != _look(other) or not (one.parent and other.parent):
        return False
    if _look(one)[1] or (_look(one.parent)[1] and _look(one.parent) == _look(other.parent)):
        return True
    around = set(islice(one.parent.outwards(), _NEAR_LEVELS))
    is_near = not around.isdisjoint(islice(other.parent.outwards(), _NEAR_LEVELS))
    is_new_subject = any(block.kind is BlockKind.HEADING for block in gap)
    return one.tag == "p" and is_near and not is_new_subject and paragraphs >= _LEAST_PART_PARAGRAPHS


def _look(box: Box) -> tuple[str, str]:
    return box.tag, box.attributes.get("class", "")


def _templates(page: Page, indexes: list[int]) -> dict[int, int]:
    """Numbers each block by the tags and classes of the boxes around it, so that one template gets one number."""
    numbers: dict[tuple[int, str, str], int] = {}
    known: dict[Box, int] = {}
    templates = {}
    for index in indexes:
        new, box = [], page.blocks[index].box
        while box not in known and box.parent:
            new.append(box)
            box = box.parent
        template = known.get(box, -1)
        for box in reversed(new):
            if box.tag not in WRITING_TAGS:
                path = (template, box.tag, _first_class(box.attributes.get("class", "")))
                template = numbers.setdefault(path, len(numbers))
            known[box] = template
        templates[index] = template
    return templates


@lru_cache(maxsize=4096)
def _first_class(classes: str) -> str:
    """Returns the first class without its digits. The rest tends to differ between boxes of one kind."""
    return _DIGITS.sub("", "".join(classes.split(maxsplit=1)[:1]))
