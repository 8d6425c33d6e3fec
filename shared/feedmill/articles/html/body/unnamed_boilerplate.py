"""Drops the boilerplate that only its shape gives away: related links, sign-up boxes and comments."""

import re
from collections.abc import Iterator
from itertools import groupby, islice, takewhile

from feedmill.articles.html.body.links import asks_for_something, ends_in_sign_up, is_other_story
from feedmill.articles.html.body.measures import BoxSums, chars, chars_at, holds, indexes_in, prose
from feedmill.articles.html.page import Page
from feedmill.text.blocks import Block, BlockKind, Box

_LEAST_ARTICLE_CHARS = 250
_MAX_NOTICE_CHARS = 400
_MAX_NOTICE_BLOCKS = 6
_MAX_NOTICES = 10
_MAX_GATE_CHARS = 700
_MAX_GATE_BLOCKS = 30
_GATES = {"paywall", "regwall"}
_MAX_LABEL_CHARS = 40
_MINOR_SHARE = 0.5
_MAX_RELATED = 10
_MAX_CARD_BLOCKS = 5
_MAX_CARD_DEPTH = 8
_COMMENTS = re.compile(
    r"(\d*) ?(?:[ck]omm?ent(?:s|are?|aires?|arios?|ários?|i|o|arze|arer)?|reacties"
    r"|комментари[ийяев]+|(?:件の)?コメント|条?评论|댓글) ?(?:[(（](\d+)[)）])?:?",
    re.IGNORECASE,
)


def without_extras(page: Page, indexes: list[int], headline: int | None, related: set[int]) -> list[int]:
    """Drops related links, sign-up boxes and comments, unless the page has little else."""
    dropped = {*_sign_up_boxes(page, indexes, headline), *related, *_comments(page, indexes)}
    kept = [index for index in indexes if index not in dropped]
    is_enough = BoxSums(page, kept, lambda block: chars(block) - block.linked).total >= _LEAST_ARTICLE_CHARS
    return kept if is_enough else indexes


def without_cards(page: Page, indexes: list[int]) -> list[int]:
    """Drops cards: small boxes around a heading that links to another story."""
    dropped: set[int] = set()
    for index in indexes:
        if (block := page.blocks[index]).kind is BlockKind.HEADING and block.linked and is_other_story(block, page):
            small = takewhile(lambda box: box.end - box.start <= _MAX_CARD_BLOCKS, block.box.outwards())
            spans = (range(box.start, box.end) for box in islice(small, _MAX_CARD_DEPTH))
            cards = [span for span in spans if chars_at(page, span) <= _MAX_NOTICE_CHARS]
            if cards and len(cards[-1]) > 1:
                dropped.update(cards[-1])
    return [index for index in indexes if index not in dropped]


def _sign_up_boxes(page: Page, indexes: list[int], headline: int | None) -> set[int]:
    """Finds small boxes around an email field, a sign-up link or the page's closing ©."""
    text = BoxSums(page, indexes, chars)

    def is_small(box: Box) -> bool:
        is_brief = text[box] <= min(_MAX_NOTICE_CHARS, _MINOR_SHARE * text.total)
        return is_brief and box.end - box.start <= _MAX_NOTICE_BLOCKS and not holds(box, headline)

    links = [block.box for index in indexes if (block := page.blocks[index]).linked and ends_in_sign_up(block)]
    closing = [block.box for block in page.blocks[-1:] if "©" in block.text and not prose(block)]
    gates = (box for box in page.boxes if _is_gate(box, page))
    found = [box for box in gates if text[box] <= _MAX_GATE_CHARS and not holds(box, headline)]
    for box in page.email_boxes[:_MAX_NOTICES] + links[:_MAX_NOTICES] + closing:
        while box.parent and is_small(box.parent):
            box = box.parent
        if is_small(box):
            found.append(box)
    return indexes_in(sorted(found, key=lambda box: (box.start, -box.end)))


def _is_gate(box: Box, page: Page) -> bool:
    """Whether a box that is named for a paywall holds an offer, and not the rest of the article."""
    if _GATES.isdisjoint(page.names[box]) or box.end - box.start > _MAX_GATE_BLOCKS:
        return False
    return any(map(asks_for_something, page.blocks[box.start : box.end]))


def related_links(page: Page, indexes: list[int]) -> Iterator[int]:
    """Yields short lists of the site's other stories, with the label above each."""
    for are_stories, run in groupby(indexes, lambda index: _is_listed_story(page.blocks[index], page)):
        items = list(run)
        box = page.blocks[items[0]].box.list_box
        is_whole_list = box and box.end - box.start == len(items) <= _MAX_RELATED
        if are_stories and is_whole_list and items[0] and _is_label(page.blocks[items[0] - 1]):
            yield from (items[0] - 1, *items)


def _is_listed_story(block: Block, page: Page) -> bool:
    return bool(block.bullet) and is_other_story(block, page)


def _is_label(block: Block) -> bool:
    if block.kind is BlockKind.HEADING:
        return chars(block) <= _MAX_LABEL_CHARS
    return chars(block) <= _MAX_LABEL_CHARS / 2 and block.text.endswith(":")


def _comments(page: Page, indexes: list[int]) -> range:
    """Finds the blocks from a heading such as "3 comments" on.

    A manual's section of that name has no count or names.
    """
    text, numbers_its_sections = BoxSums(page, indexes, prose), False
    for index in indexes:
        heading = page.blocks[index]
        if heading.kind is not BlockKind.HEADING or not heading.box.parent:
            continue
        if text.before[index] >= _LEAST_ARTICLE_CHARS and (named := _COMMENTS.fullmatch(heading.text)):
            rest = range(index, heading.box.parent.end)
            is_counted = named[2] or (named[1] and not numbers_its_sections)
            return rest if is_counted or _is_signed(page.blocks[index + 1 : rest.stop], heading) else range(0)
        numbers_its_sections |= heading.text[0].isdigit()
    return range(0)


def _is_signed(blocks: list[Block], heading: Block) -> bool:
    """Whether the blocks start with a short line, as a name is, and none is a paragraph of the heading's own box."""
    is_authors = (
        block.kind is BlockKind.CODE or block.box.parent is heading.box.parent for block in blocks if prose(block)
    )
    return bool(blocks) and blocks[0].kind is BlockKind.PARAGRAPH and not prose(blocks[0]) and not any(is_authors)
