"""Where an article starts and ends: its standfirst, and what runs on from its first and last paragraphs."""

from collections.abc import Iterator

from feedmill.articles.choosing.flow import WRITING_TAGS, Flow
from feedmill.articles.choosing.links import leads_within_site, makes_an_offer
from feedmill.articles.choosing.measures import (
    DATA_KINDS,
    Tally,
    chars,
    holds,
    is_mostly_links,
    is_sentence,
    places_in,
    prose,
)
from feedmill.articles.page import Page
from feedmill.text.blocks import Block, Box, Kind
from feedmill.text.words import phrases, share, words

_LEAD_NAMES = {"deck", "dek", "intro", "lead", "lede", "standfirst", "subhead", "subheadline", "subtitle"}
_LEAST_LEAD_CHARS = 25
_MAX_SUMMARY_CHARS = 400
HEADER_BLOCKS = 6
_SAME_WORDING = 0.6
_REPEATED_WORDING = 0.8
_LEAST_SECTION_CHARS = 600
_CLOSING_PARAGRAPHS = 3
_MAX_PITCH_CHARS = 300
_COLONS = (":", "：")


def standfirst(page: Page, places: list[int], flow: Flow, headline: int | None, summary: str) -> Iterator[int]:
    """The lines between the headline and the first paragraph that sum the story up, unless they repeat either."""
    start, kept = flow.paragraphs[0], set(places)
    if headline is not None and headline > start:
        headline = None
    summaries = {summary, page.declared.get("description", ""), page.declared.get("og:description", "")}
    said = [phrases(text[:_MAX_SUMMARY_CHARS]) for text in summaries]
    title = set() if headline is None else set(words(page.blocks[headline].text))
    seen = phrases(" ".join(page.blocks[place].text for place in flow.paragraphs[:2]))
    for place in range(0 if headline is None else headline + 1, start):
        block = page.blocks[place]
        is_in_header = headline is not None and place - headline <= HEADER_BLOCKS and block.box.tag != "figcaption"
        if (
            place in flow.places
            or chars(block) < _LEAST_LEAD_CHARS
            or is_mostly_links(block)
            or not (place in kept or is_in_header)
        ):
            continue
        wording = phrases(block.text)
        if share(wording, seen) > _REPEATED_WORDING or (
            block.kind is Kind.HEADING and share(title, set(words(block.text))) > _SAME_WORDING
        ):
            continue
        is_summary = any(max(share(wording, text), share(text, wording)) > _SAME_WORDING for text in said)
        is_named = is_in_header and not _LEAD_NAMES.isdisjoint(page.names[block.box])
        is_written = block.box.tag in WRITING_TAGS and not block.box.indent
        if place in kept:
            is_lead = (
                is_summary
                or is_named
                or (headline is not None and prose(block) and (is_written or place - 1 == headline))
            )
        else:  # Its box was taken for a byline or a caption.
            is_lead = prose(block) and (is_summary or is_named)
        if is_lead:
            seen |= wording
            yield place


def from_first_to_last(page: Page, places: list[int], flow: Flow, headline: int | None) -> list[int]:
    """Between the first paragraph and the last, all is text. Beyond them, a block must show that it is."""
    first, last = flow.paragraphs[0], flow.paragraphs[-1]
    inside = [place for place in places if holds(flow.box, place) and (place != headline or place > first)]
    sections = _long_sections(page, inside, flow, headline)
    closing = flow.paragraphs[1:][-_CLOSING_PARAGRAPHS:] or [last + 1]
    text: list[int] = []
    for place in inside:
        block, is_own = page.blocks[place], place in flow.places
        if first <= place <= last or block.kind in DATA_KINDS or place in sections:
            belongs = True
        elif place < first:
            belongs = _leads_in(block, is_own=is_own, touches_text=place + 1 == first, follows_text=bool(text))
        else:
            belongs = _runs_on(block, page, flow, is_own=is_own)
        if belongs and not (place >= closing[0] and _is_pitch(block)):
            text.append(place)
    while text[-1:] > [last] and _promises_more(page.blocks[text[-1]]):
        text.pop()
    return text


def _long_sections(page: Page, inside: list[int], flow: Flow, headline: int | None) -> set[int]:
    """Boxes of another kind that have much to say, such as a recipe or questions and answers."""
    others = [place for place in inside if place not in flow.places]
    text = Tally(page, others, prose)
    if text.total <= _LEAST_SECTION_CHARS:
        return set()
    links, own = Tally(page, others, is_mostly_links), Tally(page, flow.places, bool)
    long = (box for box in page.boxes if text[box] > _LEAST_SECTION_CHARS and not own[box] and links[box] <= 1)
    return places_in(box for box in long if not holds(box, headline))


def _leads_in(block: Block, *, is_own: bool, touches_text: bool, follows_text: bool) -> bool:
    """A short line up there is more often a byline, and a list of links a table of contents."""
    if block.kind is Kind.HEADING:
        return is_own or touches_text
    if block.box.quotes or not is_own:
        return block.box.quotes > 0
    return (
        not is_mostly_links(block)
        if block.box.indent
        else follows_text or is_sentence(block) or block.text.endswith(_COLONS)
    )


def _runs_on(block: Block, page: Page, flow: Flow, *, is_own: bool) -> bool:
    """A last line may be a link to a source. One to the site's own pages is a label, such as "Filed under"."""
    if block.kind is Kind.HEADING or block.box.quotes:
        return True
    if not is_own:
        is_item = bool(block.box.indent) and not block.linked
        return block.box.tag in WRITING_TAGS and flow.looks_alike(block) and (is_sentence(block) or is_item)
    if is_sentence(block) or block.text.endswith("."):
        return True
    is_label = block.linked and leads_within_site(block, page) and (is_mostly_links(block) or not block.box.indent)
    return not is_label and (flow.looks_alike(block) or bool(block.box.indent))


def _is_pitch(block: Block) -> bool:
    return chars(block) <= _MAX_PITCH_CHARS and block.kind not in DATA_KINDS and makes_an_offer(block)


def _promises_more(block: Block) -> bool:
    return block.kind is Kind.HEADING or (block.kind is Kind.PARAGRAPH and block.text.endswith(_COLONS))


def paragraphs_beside(page: Page, places: list[int], core: Box, headline: int | None) -> list[int]:
    """Bare paragraphs that share a box with the headline and the main text."""
    if not core.parent or not holds(core.parent, headline):
        return []
    beside = (place for place in places if page.blocks[place].box.parent is core.parent and prose(page.blocks[place]))
    return [place for place in beside if page.blocks[place].box.tag == "p" and not page.blocks[place].box.attributes]
