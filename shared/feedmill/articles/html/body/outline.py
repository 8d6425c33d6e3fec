"""Asks trafilatura which blocks are the article.

It is shown a bare outline of the page, in which each block starts with its number. That is far less work for it
than the page, and lets us write the blocks that it picks with their indentation, lists, tables and links intact.
"""

import re
from itertools import groupby
from typing import cast

from lxml.etree import ElementDefaultClassLookup, HTMLParser, SubElement
from lxml.html import HtmlElement

from feedmill.articles.html.page import Page
from feedmill.text.blocks import HEADINGS, Block, Box

_LEAVES = HEADINGS | {"li", "p"}
_TAGS = _LEAVES | {"article", "blockquote", "main", "ol", "section", "ul"}
# trafilatura runs regular expressions over every attribute, so it gets only those that may mark an article.
_HINT = re.compile("article|body|content|entry|main|post|primary|story|text")
_HINTED = {"class", "id", "itemprop", "role"}
_NUMBER = re.compile(r"§([0-9]+)§")
_MAX_BLOCKS = 5000
_MAX_BLOCK_CHARS = 2000
_MAX_DEPTH = 40
_MAX_LINKED_SHARE = 0.25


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
    """Paragraphs or items in a row stand or fall together, and cost less as one element."""
    runs = []
    for key, same in groupby(indexes, lambda index: _likeness(page.blocks[index])):
        first, *rest = same
        # trafilatura looks further afield if it finds only one element, so the first stays apart.
        runs += [[first], rest] if key and rest else [[index] for index in (first, *rest)]
    return runs


def _likeness(block: Block) -> tuple[Box | None, str] | None:
    return (block.box.parent, block.box.tag) if block.box.tag in ("p", "li", "tr") and _is_plain(block) else None


def _is_plain(block: Block) -> bool:
    return block.linked < _MAX_LINKED_SHARE * len(block.text)


def _is_hint(value: str) -> bool:
    return bool(_HINT.search(value.lower())) and value.isprintable()


def _element_for(box: Box, made: dict[Box, tuple[HtmlElement, int]]) -> HtmlElement:
    """Makes it, and those around it, but leaves out wrappers that tell nothing."""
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
