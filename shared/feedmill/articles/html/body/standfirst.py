"""The lines between the headline and the first paragraph that sum the story up."""

from collections.abc import Iterator

from feedmill.articles.html.body.flow import WRITING_TAGS, Flow
from feedmill.articles.html.body.measures import HEADER_BLOCKS, chars, is_mostly_links, prose
from feedmill.articles.html.page import Page
from feedmill.text.blocks import Block, BlockKind
from feedmill.text.words import phrases, share, words

_NAMES = {"deck", "dek", "intro", "lead", "lede", "standfirst", "subhead", "subheadline", "subtitle"}
_LEAST_CHARS = 25
_MAX_SUMMARY_CHARS = 400
_SAME_WORDS = 0.5
_SAME_WORDING = 0.6
_REPEATED_WORDING = 0.8


def standfirst(page: Page, indexes: list[int], flow: Flow, headline: int | None, summary: str) -> Iterator[int]:
    """It is what the feed or the head says, is named a lead, or is written as a paragraph is. It repeats nothing."""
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
        is_named = index in header and not _NAMES.isdisjoint(page.names[block.box])
        is_paragraph = index - 1 == headline or (block.box.tag in WRITING_TAGS and not block.box.indent)
        if is_summary or is_named or (is_paragraph and headline is not None and index in kept and prose(block)):
            seen |= wording
            yield index


def _could_lead(block: Block) -> bool:
    return chars(block) >= _LEAST_CHARS and not is_mostly_links(block)


def _repeats(headline: Block, block: Block) -> bool:
    return block.kind is BlockKind.HEADING and share(set(words(block.text)), set(words(headline.text))) > _SAME_WORDS
