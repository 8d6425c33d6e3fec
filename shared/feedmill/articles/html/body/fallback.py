"""Asks trafilatura where the article is, on a page that is in doubt, and takes the box around its pick.

It is shown a bare outline of the page, in which each block starts with its number. That is far less work for it
than the page, and lets us write the blocks that it picks with their indentation, lists, tables and links intact.
"""

import re
from itertools import groupby
from typing import cast

from lxml.etree import ElementDefaultClassLookup, HTMLParser, SubElement
from lxml.html import HtmlElement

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
from feedmill.articles.html.body.start_and_end import paragraphs_beside
from feedmill.articles.html.page import Page
from feedmill.text.blocks import HEADINGS, Block, BlockKind, Box

_LEAVES = HEADINGS | {"li", "p"}
_TAGS = _LEAVES | {"article", "blockquote", "main", "ol", "section", "ul"}
# trafilatura runs regular expressions over every attribute, so it gets only those that may mark an article.
_HINT = re.compile("article|body|content|entry|main|post|primary|story|text")
_HINTED = {"class", "id", "itemprop", "role"}
_NUMBER = re.compile(r"§([0-9]+)§")
# trafilatura is not asked about a larger page, which could use up the time limit.
_MAX_BLOCKS = 5000
_MAX_BLOCK_CHARS = 2000
_MAX_DEPTH = 40
_MAX_LINKED_SHARE = 0.25

# In the search for the core, a character that trafilatura picked outweighs many that it did not.
_BASE_WEIGHT = 0.3
_PICK_WEIGHT = 20
_CORE_SHARE = 0.85
_LEAST_PROSE_SHARE = 0.6
_NEARLY_ALL = 0.8
_MAX_STRAY_SHARE = 0.25


def picked_by_trafilatura(page: Page, indexes: list[int]) -> set[int]:
    if not 0 < len(indexes) <= _MAX_BLOCKS:
        return set()
    from trafilatura import bare_extraction

    document = bare_extraction(_outline(page, indexes), fast=True, include_comments=False, output_format="txt")
    return set(map(int, _NUMBER.findall(getattr(document, "raw_text", None) or "")))


def _outline(page: Page, indexes: list[int]) -> HtmlElement:
    # lxml.html's own parser would call back into Python for each element that trafilatura touches.
    parser = HTMLParser()
    parser.set_element_class_lookup(ElementDefaultClassLookup(element=HtmlElement))
    root = cast(HtmlElement, parser.makeelement("html"))
    made = {page.boxes[0]: (SubElement(root, "body"), 0)}
    for run in _runs_of_prose(page, indexes):
        block = page.blocks[run[0]]
        element = _element_for(block.box, made)
        if element.tag not in _LEAVES or element.text or block.box.end - block.box.start > 1:
            element = SubElement(element, "p")
        text = " ".join(f"§{index}§{page.blocks[index].text[:_MAX_BLOCK_CHARS].replace('§', '')}" for index in run)
        if _is_plain(block):
            element.text = text
        else:
            link, end = SubElement(element, "a", href="/"), len(f"§{run[0]}§") + block.linked
            link.text, link.tail = text[:end], text[end:]
    return root


def _runs_of_prose(page: Page, indexes: list[int]) -> list[list[int]]:
    """Groups paragraphs or items in a row. They are kept or dropped together, and cost less as one element."""
    runs = []
    for key, same in groupby(indexes, lambda index: _group_key(page.blocks[index])):
        first, *rest = same
        # trafilatura looks further afield if it finds only one element, so the first stays apart.
        runs += [[first], rest] if key and rest else [[index] for index in (first, *rest)]
    return runs


def _group_key(block: Block) -> tuple[Box | None, str] | None:
    return (block.box.parent, block.box.tag) if block.box.tag in ("p", "li", "tr") and _is_plain(block) else None


def _is_plain(block: Block) -> bool:
    return block.linked < _MAX_LINKED_SHARE * len(block.text)


def _is_hint(value: str) -> bool:
    return bool(_HINT.search(value.lower())) and value.isprintable()


def _element_for(box: Box, made: dict[Box, tuple[HtmlElement, int]]) -> HtmlElement:
    """Makes the element for a box and those around it, without wrappers that tell nothing."""
    missing = []
    while box not in made and box.parent:
        missing.append(box)
        box = box.parent
    element, depth = made[box]
    for inner in reversed(missing):
        hints = {name: value for name, value in inner.attributes.items() if name in _HINTED and _is_hint(value)}
        if depth < _MAX_DEPTH and (hints or inner.tag in _TAGS or inner.end - inner.start < box.end - box.start):
            element, depth = SubElement(element, inner.tag if inner.tag in _TAGS else "div", hints), depth + 1
        made[inner], box = (element, depth), inner
    return element


def within_core(page: Page, indexes: list[int], picked: set[int], headline: int | None) -> list[int]:
    """Returns the text in the smallest box around trafilatura's pick, which often lacks pieces."""
    picks = {page.blocks[index] for index in picked}
    weight = BoxSums(
        page, indexes, lambda block: (_BASE_WEIGHT + _PICK_WEIGHT * (block in picks)) * chars(block) + prose(block)
    )
    cores = [box for box in page.boxes if weight[box] > _CORE_SHARE * weight.total and box.end - box.start > 1]
    core = cores[-1] if cores else page.boxes[0]
    beside = paragraphs_beside(page, indexes, core, headline)
    indexes = [index for index in indexes if holds(core, index)]
    blocks = [page.blocks[index] for index in indexes]
    if sum(map(prose, blocks)) < _LEAST_PROSE_SHARE * sum(map(chars, blocks)):
        return without_repeats(page, indexes)
    indexes = without_repeats(page, indexes, LEAST_SENTENCE_CHARS)
    indexes = _without_stray_links(page, _between_picks(page, indexes, picked))
    return sorted({*without_trailing_labels(page, indexes), *beside})


def _between_picks(page: Page, indexes: list[int], picked: set[int]) -> list[int]:
    """Trims the text to where trafilatura's pick starts and ends, if that is nearly all of it."""
    inside = [index for index in indexes if index in picked]
    if chars_at(page, inside) <= _NEARLY_ALL * chars_at(page, indexes):
        return indexes
    return [
        index
        for index in indexes
        if index in picked or (inside[0] < index < inside[-1] and not _is_mere_link(page.blocks[index], page))
    ]


def _without_stray_links(page: Page, indexes: list[int]) -> list[int]:
    """Drops the few paragraphs that are only a link. Where there are many, they are the story."""
    strays = {index for index in indexes if _is_bare_link(page.blocks[index])}
    if len(strays) > _MAX_STRAY_SHARE * len(indexes):
        return indexes
    return [index for index in indexes if index not in strays]


def without_trailing_labels(page: Page, indexes: list[int]) -> list[int]:
    """Drops the labels, headings and links after the last sentence."""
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
