"""Keeps what stands in the post's own box, unless something shows that it is not the post's.

A flow is found by its long sentences, and a post may have few: it may be lists, short lines, headings and code.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from itertools import takewhile

from feedmill.articles.html.body.flow import WRITING_TAGS, Flow, notes_in
from feedmill.articles.html.body.interruptions import without_insets
from feedmill.articles.html.body.links import (
    asks_to_sign_up,
    is_all_link,
    is_other_story,
    jumps_within_page,
    leads_within_site,
)
from feedmill.articles.html.body.measures import (
    COLONS,
    INGREDIENTS,
    LEAST_SENTENCE_CHARS,
    chars,
    count_in,
    follows_writing,
    holds,
    indexes_in,
    is_data,
    is_mostly_links,
    is_sentence,
    prose,
    weight,
)
from feedmill.articles.html.page import Page
from feedmill.text.blocks import Block, BlockKind, Box

_POINTER_SHARE = 0.25
# If more of the post's box than both of these is left out, trafilatura is asked about it.
_MUCH_SHARE = 1 / 3
_MUCH_CHARS = 300
_NEARLY_ALL = 0.8
_MAX_INGREDIENTS = 60


def with_whole_post(
    page: Page, indexes: list[int], text: list[int], headline: int | None, picked: Callable[[], set[int]]
) -> list[int]:
    """Adds to the text what it lacks of the post. trafilatura's pick is asked for only if much is at stake."""

    def size(found: Iterable[int]) -> int:
        return sum([weight(page.blocks[index]) for index in found])

    post, ingredients = _find_post(page, indexes), _ingredients(page).intersection(indexes)
    kept = ingredients.union(text)
    headline = None if headline is None or follows_writing(page, headline) else headline
    in_box = {index for index in indexes if holds(post.box, index) and index != headline}
    inside, outside = in_box.intersection(text), set(text) - in_box
    if outside and size(outside) > size(inside):  # Either the text or the box is wrong.
        lost = post.indexes - kept
        if size(lost) <= size(text) or size(lost & picked()) <= size(lost) / 2:
            return sorted(kept)
    is_generated = _is_generated(post, page)
    kept |= _missing(page, in_box - inside, post, sorted(inside), headline, is_generated=is_generated)
    gone = size(in_box - kept)
    if gone > _MUCH_CHARS and gone > _MUCH_SHARE * size(in_box) and not page.has_schema("NewsArticle"):
        kept |= in_box & picked()
    if is_generated and size(outside) < (1 - _NEARLY_ALL) * size(kept):
        kept -= _from_the_theme(page, kept, post, headline) - ingredients
    return sorted(kept)


def _find_post(page: Page, indexes: list[int]) -> Flow:
    """Finds the box in which most is written directly. A notebook's is the one around its cells."""
    blocks = page.blocks
    worded = [index for index in indexes if not is_data(blocks[index])]
    has_code = any(blocks[index].kind is BlockKind.CODE for index in indexes)
    homes: defaultdict[Box | str, dict[int, Box]] = defaultdict(dict)
    for index in indexes:
        box = blocks[index].box
        while box.parent and (_is_writing(box, page) or not count_in(box, worded)):
            box = box.parent
        homes[(has_code and box.attributes.get("class")) or box][index] = box
    most = max(homes.values(), key=lambda home: sum([weight(blocks[index]) for index in home]))
    own = list(most)
    box = next(box for box in most[own[0]].outwards() if holds(box, own[-1]))
    usual = Counter(blocks[index].box.attributes.get("class") for index in own if blocks[index].box.tag == "p")
    return Flow(frozenset(own), own, frozenset({None, *dict(usual.most_common(1))}), box, notes_in(box, page))


def _is_writing(box: Box, page: Page) -> bool:
    """Whether writing makes such a box: a paragraph, a list, a line of a web editor, or a heading's section."""
    if box.tag in WRITING_TAGS:
        return box.tag != "td"
    if box.tag == "section" or "section" in page.names[box]:
        first = page.blocks[box.start]
        return first.kind is BlockKind.HEADING and ("id" in box.attributes or "id" in first.box.attributes)
    return box.tag in ("div", "center") and box.end - box.start == 1 and not page.names[box]


def _is_generated(post: Flow, page: Page) -> bool:
    """Whether the post has code, or headings with anchors. What makes those puts no teasers among them."""
    return not page.has_schema("NewsArticle") and any(
        block.kind is BlockKind.CODE or (block.kind is BlockKind.HEADING and "id" in block.box.attributes)
        for block in map(page.blocks.__getitem__, post.paragraphs)
    )


def _missing(
    page: Page, lacking: set[int], post: Flow, text: list[int], headline: int | None, *, is_generated: bool
) -> set[int]:
    """Finds the post's blocks that the text lacks. A box that holds the headline has the theme's lines too."""
    blocks, is_shared = page.blocks, holds(post.box, headline)
    is_all_authors = is_generated and not is_shared
    said, tags = {blocks[index].text for index in text}, {blocks[index].box.tag for index in text} or {"div"}

    def is_foreign(block: Block) -> bool:
        if asks_to_sign_up(block) or (is_mostly_links(block) and jumps_within_page(block)):
            return True
        if is_generated and block.bullet:
            return False
        is_pointer = block.linked > _POINTER_SHARE * chars(block) and leads_within_site(block, page)
        is_repeat = block.text in said and chars(block) >= LEAST_SENTENCE_CHARS
        return is_repeat or (is_pointer and (not is_all_authors or is_other_story(block, page)))

    def is_written(block: Block) -> bool:
        if block.kind is not BlockKind.PARAGRAPH or not is_shared:
            return block.box.tag in WRITING_TAGS or block.box.tag in tags
        around = takewhile(lambda box: box.tag in WRITING_TAGS, block.box.outwards())
        is_styled_link = is_mostly_links(block) and any("class" in box.attributes for box in around)
        return block.box.tag in WRITING_TAGS and post.looks_alike(block) and not is_styled_link

    if headline is not None and is_shared:
        lacking = {index for index in lacking if index > headline}
    lacking = {index for index in lacking if is_data(blocks[index]) or not is_foreign(blocks[index])}
    found = {index for index in lacking & post.indexes if is_written(blocks[index])}
    written, judged = _span([*text, *found]), _span(text)
    boxed = {
        index
        for index in lacking - post.indexes
        if index not in judged and (is_all_authors or index in written or index in post.notes or is_data(blocks[index]))
    }
    found |= boxed and set(without_insets(page, sorted({*post.indexes, *text, *boxed}), post, headline)) & boxed
    whole, last = found.union(text), judged.stop
    for index in sorted(found, reverse=True):
        is_amid_text = is_all_authors and index < last
        if index + 1 not in whole and not is_amid_text and _introduces_next(blocks, index, post):
            whole.remove(index)
        else:
            last = max(last, index)
    return whole


def _span(indexes: list[int]) -> range:
    return range(min(indexes, default=0), max(indexes, default=0))


def _introduces_next(blocks: list[Block], index: int, post: Flow) -> bool:
    """Whether the block is a heading or a label, which says nothing without what follows it."""
    block = blocks[index]
    is_over_link = index + 1 in post.indexes and is_mostly_links(blocks[index + 1]) and not is_sentence(block)
    return block.kind is BlockKind.HEADING or block.text.endswith(COLONS) or (is_over_link and not is_data(block))


def _from_the_theme(page: Page, text: set[int], post: Flow, headline: int | None) -> set[int]:
    """Picks what the text has from beyond the post, but for a standfirst, notes, code and tables."""
    blocks, box = page.blocks, post.box
    if holds(box, headline):
        return {index for index in text - post.notes if index > post.paragraphs[-1] and is_all_link(blocks[index])}
    outside = {index for index in text if not holds(box, index) and not is_data(blocks[index])}
    found = {index for index in outside if index >= box.end or not prose(blocks[index])}
    return found and found - notes_in(box.parent or box, page)


def _ingredients(page: Page) -> set[int]:
    """Finds a recipe's ingredients, which are too short for prose and often stand beside the post."""
    return indexes_in(
        box
        for box, names in page.names.items()
        if (not INGREDIENTS.isdisjoint(names) or box.attributes.get("itemprop") == "recipeIngredient")
        and box.end - box.start <= _MAX_INGREDIENTS
        and not all(map(is_mostly_links, page.blocks[box.start : box.end]))
    )
