"""The text of a page that is in doubt: the box around what trafilatura picked, less its loose ends."""

from feedmill.articles.html.body.edges import paragraphs_beside
from feedmill.articles.html.body.links import cites_a_source
from feedmill.articles.html.body.measures import (
    LEAST_SENTENCE_CHARS,
    BoxSums,
    chars,
    chars_at,
    holds,
    is_data,
    is_mostly_links,
    is_sentence,
    prose,
    without_repeats,
)
from feedmill.articles.html.page import Page
from feedmill.text.blocks import Block, BlockKind, Box

_BASE_WEIGHT = 0.3
_PICK_WEIGHT = 20
_CORE_SHARE = 0.85
_LEAST_PROSE_SHARE = 0.6
_NEARLY_ALL = 0.8
_MAX_STRAY_SHARE = 0.25


def within_core(page: Page, indexes: list[int], picked: set[int], headline: int | None) -> list[int]:
    """The smallest box around trafilatura's pick, which often lacks pieces. Prose outweighs a very small pick."""
    picks = {page.blocks[index] for index in picked}
    weight = BoxSums(
        page, indexes, lambda block: (_BASE_WEIGHT + _PICK_WEIGHT * (block in picks)) * chars(block) + prose(block)
    )
    cores = [box for box in page.boxes if weight[box] > _CORE_SHARE * weight.total and box.end - box.start > 1]
    core = _with_its_sections(page, cores[-1]) if cores else page.boxes[0]
    beside = paragraphs_beside(page, indexes, core, headline)
    indexes = [index for index in indexes if holds(core, index)]
    blocks = [page.blocks[index] for index in indexes]
    if sum(map(prose, blocks)) < _LEAST_PROSE_SHARE * sum(map(chars, blocks)):
        return without_repeats(page, indexes)
    indexes = without_repeats(page, indexes, LEAST_SENTENCE_CHARS)
    indexes = _without_stray_links(page, _between_picks(page, indexes, picked))
    return sorted({*without_loose_end(page, indexes), *beside})


def _with_its_sections(page: Page, core: Box) -> Box:
    """One long section is not the whole article."""
    sections = (box for box in page.boxes if box.tag == "section" and box.parent is core.parent and box is not core)
    is_one_of_several = any(box.attributes.get("class") == core.attributes.get("class") for box in sections)
    return core.parent if core.parent and core.tag == "section" and is_one_of_several else core


def _between_picks(page: Page, indexes: list[int], picked: set[int]) -> list[int]:
    """If trafilatura took nearly all, it is right about where the text starts and ends, and about links."""
    inside = [index for index in indexes if index in picked]
    if chars_at(page, inside) <= _NEARLY_ALL * chars_at(page, indexes):
        return indexes
    return [
        index
        for index in indexes
        if index in picked or (inside[0] < index < inside[-1] and not _is_mere_link(page.blocks[index], page))
    ]


def _without_stray_links(page: Page, indexes: list[int]) -> list[int]:
    """A few paragraphs that are only a link point to other stories. Where there are many, they are the story."""
    strays = {index for index in indexes if _is_bare_link(page.blocks[index])}
    return (
        indexes
        if len(strays) > _MAX_STRAY_SHARE * len(indexes)
        else [index for index in indexes if index not in strays]
    )


def without_loose_end(page: Page, indexes: list[int]) -> list[int]:
    """Labels, headings and links after the last sentence belong to whatever comes next."""
    end = next((index for index in reversed(indexes) if _can_end_a_text(page.blocks[index])), len(page.blocks))
    return [index for index in indexes if index <= end]


def _is_link(block: Block) -> bool:
    return block.kind is BlockKind.PARAGRAPH and is_mostly_links(block)


def _is_mere_link(block: Block, page: Page) -> bool:
    return _is_link(block) and not cites_a_source(block, page)


def _is_bare_link(block: Block) -> bool:
    return _is_link(block) and not (prose(block) or block.box.indent or block.text.endswith((".", "。", ":")))


def _can_end_a_text(block: Block) -> bool:
    is_plain_item = bool(block.box.indent) and not block.linked
    return is_sentence(block) or is_plain_item or is_data(block)
