"""Finds where an article starts and ends: its standfirst, and what adjoins its first and last paragraphs."""

from collections.abc import Iterator

from feedmill.articles.html.body.flow import WRITING_TAGS, Flow
from feedmill.articles.html.body.links import asks_to_sign_up, leads_within_site
from feedmill.articles.html.body.measures import (
    COLONS,
    HEADER_BLOCKS,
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
from feedmill.text.similarity import phrases, share, words

_LEAST_SECTION_CHARS = 600
_CLOSING_PARAGRAPHS = 3
_MAX_PITCH_CHARS = 300

_LEAD_NAMES = {"deck", "dek", "intro", "lead", "lede", "standfirst", "subhead", "subheadline", "subtitle"}
_LEAST_LEAD_CHARS = 25
_MAX_SUMMARY_CHARS = 400
_SAME_WORDS = 0.5
_SAME_WORDING = 0.6
_REPEATED_WORDING = 0.8


def from_first_to_last(page: Page, indexes: list[int], flow: Flow, headline: int | None) -> list[int]:
    """Keeps all from the first paragraph to the last, and the blocks beyond them that look like text."""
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
    while text and text[-1] > last and _is_dangling(page.blocks[text[-1]], is_own=text[-1] in flow.indexes):
        text.pop()
    return text


def _long_sections(page: Page, inside: list[int], flow: Flow, headline: int | None) -> set[int]:
    """Finds long boxes outside the flow, such as a recipe or questions and answers."""
    others = [index for index in inside if index not in flow.indexes]
    text = BoxSums(page, others, prose)
    if text.total <= _LEAST_SECTION_CHARS:
        return set()
    links, own = BoxSums(page, others, is_mostly_links), BoxSums(page, flow.indexes, bool)
    long = (box for box in page.boxes if text[box] > _LEAST_SECTION_CHARS and not own[box] and links[box] <= 1)
    return indexes_in(box for box in long if not holds(box, headline))


def _leads_in(block: Block, *, is_own: bool, touches_text: bool, follows_text: bool) -> bool:
    """Whether a block above the first paragraph is text, and not a byline or a table of contents."""
    if block.kind is BlockKind.HEADING:
        return is_own or touches_text
    if block.box.quotes or not is_own:
        return block.box.quotes > 0
    if block.box.indent:
        return not is_mostly_links(block)
    return follows_text or is_sentence(block) or block.text.endswith(COLONS)


def _runs_on(block: Block, page: Page, flow: Flow, *, is_own: bool) -> bool:
    """Whether a block after the last paragraph is text, such as a link to a source, and not a label."""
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


def _is_dangling(block: Block, *, is_own: bool) -> bool:
    """Whether a last block introduces something that is gone. An author may end on a question."""
    return _promises_more(block) and not (
        is_own and block.kind is BlockKind.PARAGRAPH and not block.text.endswith(COLONS)
    )


def paragraphs_beside(page: Page, indexes: list[int], core: Box, headline: int | None) -> list[int]:
    """Finds the bare paragraphs that share a box with the headline and the main text."""
    if not core.parent or not holds(core.parent, headline):
        return []
    beside = (index for index in indexes if page.blocks[index].box.parent is core.parent and prose(page.blocks[index]))
    return [index for index in beside if page.blocks[index].box.tag == "p" and not page.blocks[index].box.attributes]


def standfirst(page: Page, indexes: list[int], flow: Flow, headline: int | None, summary: str) -> Iterator[int]:
    """Yields the summary under the headline: lines that match the feed's, are named a lead, or are paragraphs."""
    blocks, first = page.blocks, flow.paragraphs[0]
    if headline is not None and headline > first:  # A later heading is more like the title.
        headline = next((index for index in reversed(range(first)) if blocks[index].box.tag == "h1"), None)
    kept = {index for index in indexes if (headline or 0) <= index < first}
    header = range(0) if headline is None else range(headline + 1, min(first, headline + 1 + HEADER_BLOCKS))
    # In the header, a lead's box may have been taken for a byline or a caption.
    dropped = (index for index in header if prose(blocks[index]) and blocks[index].box.tag != "figcaption")
    lines = [index for index in sorted({*kept, *dropped} - flow.indexes) if _could_lead(blocks[index])]
    if not lines:
        return
    summaries = {summary, page.declared.get("description", ""), page.declared.get("og:description", "")}
    said = [phrases(text[:_MAX_SUMMARY_CHARS]) for text in summaries]
    seen = phrases(" ".join(blocks[index].text for index in flow.paragraphs[:2]))
    for index in lines:
        block, wording = blocks[index], phrases(blocks[index].text)
        if share(wording, seen) > _REPEATED_WORDING or (headline is not None and _repeats(blocks[headline], block)):
            continue
        is_summary = any(max(share(wording, text), share(text, wording)) > _SAME_WORDING for text in said)
        is_named = index in header and not _LEAD_NAMES.isdisjoint(page.names[block.box])
        is_paragraph = index - 1 == headline or (block.box.tag in WRITING_TAGS and not block.box.indent)
        if is_summary or is_named or (is_paragraph and headline is not None and index in kept and prose(block)):
            seen |= wording
            yield index


def _could_lead(block: Block) -> bool:
    return chars(block) >= _LEAST_LEAD_CHARS and not is_mostly_links(block)


def _repeats(headline: Block, block: Block) -> bool:
    return block.kind is BlockKind.HEADING and share(set(words(block.text)), set(words(headline.text))) > _SAME_WORDS
