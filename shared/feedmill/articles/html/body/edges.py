"""Where an article starts and ends: what runs on from its first and last paragraphs."""

from feedmill.articles.html.body.flow import WRITING_TAGS, Flow
from feedmill.articles.html.body.links import asks_to_sign_up, leads_within_site
from feedmill.articles.html.body.measures import (
    COLONS,
    BoxSums,
    chars,
    holds,
    indexes_in,
    is_data,
    is_mostly_links,
    is_sentence,
    prose,
)
from feedmill.articles.html.page import Page
from feedmill.text.blocks import Block, BlockKind, Box

_LEAST_SECTION_CHARS = 600
_CLOSING_PARAGRAPHS = 3
_MAX_PITCH_CHARS = 300


def from_first_to_last(page: Page, indexes: list[int], flow: Flow, headline: int | None) -> list[int]:
    """Between the first paragraph and the last, all is text. Beyond them, a block must show that it is."""
    first, last = flow.paragraphs[0], flow.paragraphs[-1]
    inside = [index for index in indexes if index != headline or index > first]
    sections = _long_sections(page, inside, flow, headline)
    closing = flow.paragraphs[1:][-_CLOSING_PARAGRAPHS:] or [last + 1]
    text: list[int] = []
    for index in inside:
        block, is_own = page.blocks[index], index in flow.indexes
        if (
            first <= index <= last
            or is_data(block)
            or index in sections
            or (index in flow.notes and not is_mostly_links(block))
        ):
            belongs = True
        elif index < first:
            belongs = _leads_in(block, is_own=is_own, touches_text=index + 1 == first, follows_text=bool(text))
        else:
            belongs = _runs_on(block, page, flow, is_own=is_own)
        if belongs and not (index >= closing[0] and _is_pitch(block)):
            text.append(index)
    while text and text[-1] > last and _is_left_hanging(page.blocks[text[-1]], is_own=text[-1] in flow.indexes):
        text.pop()
    return text


def _long_sections(page: Page, inside: list[int], flow: Flow, headline: int | None) -> set[int]:
    """Boxes of another kind that have much to say, such as a recipe or questions and answers."""
    others = [index for index in inside if index not in flow.indexes]
    text = BoxSums(page, others, prose)
    if text.total <= _LEAST_SECTION_CHARS:
        return set()
    links, own = BoxSums(page, others, is_mostly_links), BoxSums(page, flow.indexes, bool)
    long = (box for box in page.boxes if text[box] > _LEAST_SECTION_CHARS and not own[box] and links[box] <= 1)
    return indexes_in(box for box in long if not holds(box, headline))


def _leads_in(block: Block, *, is_own: bool, touches_text: bool, follows_text: bool) -> bool:
    """A short line up there is more often a byline, and a list of links a table of contents."""
    if block.kind is BlockKind.HEADING:
        return is_own or touches_text
    if block.box.quotes or not is_own:
        return block.box.quotes > 0
    if block.box.indent:
        return not is_mostly_links(block)
    return follows_text or is_sentence(block) or block.text.endswith(COLONS)


def _runs_on(block: Block, page: Page, flow: Flow, *, is_own: bool) -> bool:
    """A last line may be a link to a source. One to the site's own pages is a label, such as "Filed under"."""
    if _promises_more(block) or block.box.quotes:
        return True
    if not is_own:
        is_item = bool(block.box.indent) and not block.linked
        return block.box.tag in WRITING_TAGS and flow.looks_alike(block) and (is_sentence(block) or is_item)
    if is_sentence(block) or block.text.endswith("."):
        return True
    is_label = leads_within_site(block, page) and (is_mostly_links(block) or not block.box.indent)
    return not is_label and (flow.looks_alike(block) or bool(block.box.indent))


def _is_pitch(block: Block) -> bool:
    return chars(block) <= _MAX_PITCH_CHARS and not is_data(block) and asks_to_sign_up(block)


def _promises_more(block: Block) -> bool:
    return block.kind is BlockKind.HEADING or (
        block.kind is BlockKind.PARAGRAPH and block.text.endswith((*COLONS, "?", "？"))
    )


def _is_left_hanging(block: Block, *, is_own: bool) -> bool:
    """An author may end on a question."""
    return _promises_more(block) and not (
        is_own and block.kind is BlockKind.PARAGRAPH and not block.text.endswith(COLONS)
    )


def paragraphs_beside(page: Page, indexes: list[int], core: Box, headline: int | None) -> list[int]:
    """Bare paragraphs that share a box with the headline and the main text."""
    if not core.parent or not holds(core.parent, headline):
        return []
    beside = (index for index in indexes if page.blocks[index].box.parent is core.parent and prose(page.blocks[index]))
    return [index for index in beside if page.blocks[index].box.tag == "p" and not page.blocks[index].box.attributes]
