"""A page's JSON-LD may repeat the article as `articleBody`. That is a poor text, but a good witness."""

import re
from html import unescape

from feedmill.articles.choosing.flow import Flow
from feedmill.articles.choosing.measures import prose
from feedmill.articles.page import Page
from feedmill.text.blocks import Block, Kind

_TAGS_AND_SIGNS = re.compile(r"<[^<>]*>|[^\w<]+|<")
_SAMPLE_CHARS = 30
_LEAST_SHARE_DECLARED = 0.8
_MAX_PARAGRAPHS = 1000


def as_declared(page: Page, places: list[int], text: list[int], flow: Flow) -> list[int]:
    """Adds the paragraphs that it has and the text lacks, and drops the boxed ones that it lacks."""
    declared = next((body for schema in page.schemas if isinstance(body := schema.get("articleBody"), str)), "")
    paragraphs = [place for place in places if prose(page.blocks[place])] if declared else []
    if not 0 < len(paragraphs) <= _MAX_PARAGRAPHS:
        return text
    letters = _TAGS_AND_SIGNS.sub("", unescape(declared))
    found = {place for place in paragraphs if _is_in(letters, page.blocks[place])}
    if len(found.intersection(flow.paragraphs)) < _LEAST_SHARE_DECLARED * len(flow.paragraphs):
        return text
    first, last = flow.paragraphs[0], flow.paragraphs[-1]
    boxed = {place for place in paragraphs if place > first and place not in flow.places}
    foreign = {place for place in boxed - found if _is_plain_paragraph(page.blocks[place])}
    lost = {place for place in found if page.blocks[place].box.tag == "p" and not flow.box.start <= place <= last}
    return sorted({*text, *lost} - foreign)


def _is_in(letters: str, block: Block) -> bool:
    return _TAGS_AND_SIGNS.sub("", block.text[: 2 * _SAMPLE_CHARS])[:_SAMPLE_CHARS] in letters


def _is_plain_paragraph(block: Block) -> bool:
    """`articleBody` often leaves out headings, lists, quotations, tables and code."""
    return block.kind is Kind.PARAGRAPH and not (block.box.indent or block.box.quotes)
