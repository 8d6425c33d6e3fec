"""Chooses the blocks of a page that are its text. A block is known by its place in `page.blocks`."""

from dataclasses import dataclass

from feedmill.articles.choosing.edges import paragraphs_beside, short_edges
from feedmill.articles.choosing.extras import cites_a_source, without_extras
from feedmill.articles.choosing.forums import declares_thread, is_thread, post_bodies
from feedmill.articles.choosing.furniture import without_furniture
from feedmill.articles.choosing.measures import (
    SENTENCE_ENDS,
    Tally,
    chars,
    find_headline,
    find_opening,
    holds,
    is_mostly_links,
    places_in,
    prose,
)
from feedmill.articles.choosing.outline import picked_by_trafilatura
from feedmill.articles.page import Page
from feedmill.articles.witness import Witness
from feedmill.model import Extractor
from feedmill.settings import TextSettings
from feedmill.text.blocks import Block, Box, Kind

_PICK_WEIGHT = 20
_WHOLE_ARTICLE_CHARS = 500


@dataclass(frozen=True)
class Body:
    places: list[int]
    headline: int | None
    extractor: Extractor
    is_thread: bool = False


def find_body(page: Page, witness: Witness, settings: TextSettings) -> Body:
    headline = find_headline(page.blocks, witness.title)
    has_posts = is_thread(page, headline)
    places = without_furniture(page, headline, find_opening(page.blocks, witness.summary), keep_comments=has_posts)
    places = _within_main(page, places)
    if headline is not None:
        places = _under_headline(page, places, headline)
        if not has_posts:
            places = _without_other_articles(page, places, headline)
    if not has_posts:
        places = without_extras(page, places, headline)

    def is_enough(found: list[int]) -> bool:
        return sum(chars(page.blocks[place]) for place in found) >= max(settings.min_chars, 1)

    if has_posts:
        posts = post_bodies(page, _without_repeats(page, places), headline)
        if not is_enough(posts) and declares_thread(page):
            posts = _without_loose_end(page, _without_repeats(page, places))
        if is_enough(posts):
            return Body(posts, headline, Extractor.HTML_PARSER, has_posts)
    picked = set() if settings.disable_trafilatura else picked_by_trafilatura(page, _without_repeats(page, places))
    core = _within_core(page, places, picked, headline)
    extractor = Extractor.TRAFILATURA if picked else Extractor.HTML_PARSER
    return Body(core if is_enough(core) else places, headline, extractor, has_posts)


def _within_main(page: Page, places: list[int]) -> list[int]:
    text = Tally(page, places, prose)
    for box in page.boxes:
        if "main" in (box.tag, box.attributes.get("role")) and text[box] > 0.4 * text.total:
            return [place for place in places if holds(box, place)]
    return places


def _under_headline(page: Page, places: list[int], headline: int) -> list[int]:
    """What stands above the headline is not the text, unless there is so much that the heading is a section's."""
    text, parent = Tally(page, places, prose), page.blocks[headline].box.parent
    above = [page.blocks[place] for place in places if place < headline]
    follows_a_paragraph = any(block.box.tag == "p" and block.box.parent is parent and prose(block) for block in above)
    if follows_a_paragraph or text.before[headline] > 0.2 * text.total:
        return places
    return [place for place in places if place > headline]


def _without_other_articles(page: Page, places: list[int], headline: int) -> list[int]:
    """Some pages go on to the next story, or to the openings of several."""
    text = Tally(page, places, prose)
    articles = [box for box in page.boxes if box.tag == "article"]
    own = next((box for box in reversed(articles) if holds(box, headline) and text[box] > _WHOLE_ARTICLE_CHARS), None)
    others = places_in(box for box in articles if own and box.start >= own.end)
    return [place for place in places if place not in others]


def _without_repeats(page: Page, places: list[int], least_chars: int = 0) -> list[int]:
    """A template repeats a label in each card, or a paragraph for each screen size. An author's refrain stays."""
    first: dict[str, Box | None] = {}

    def is_repeat(block: Block) -> bool:
        if block.kind in (Kind.CODE, Kind.ROW) or chars(block) < least_chars:
            return False
        is_bare_item = block.box.tag == "li" and not block.box.attributes and not block.linked
        around = block.box.list_box.parent if block.box.list_box and is_bare_item else block.box.parent
        return first.setdefault(block.text, around) is not around

    return [place for place in places if not is_repeat(page.blocks[place])]


def _within_core(page: Page, places: list[int], picked: set[int], headline: int | None) -> list[int]:
    """The smallest box around trafilatura's pick, which often lacks pieces. Prose outweighs a very small pick."""
    picks = {page.blocks[place] for place in picked}
    weight = Tally(page, places, lambda block: (0.3 + _PICK_WEIGHT * (block in picks)) * chars(block) + prose(block))
    cores = [box for box in page.boxes if weight[box] > 0.85 * weight.total and box.end - box.start > 1]
    core = _with_its_sections(page, cores[-1]) if cores else page.boxes[0]
    beside = paragraphs_beside(page, places, core, headline)
    places = [place for place in places if holds(core, place)]
    blocks = [page.blocks[place] for place in places]
    if sum(map(prose, blocks)) < 0.6 * sum(map(chars, blocks)):
        return _without_repeats(page, places)
    places = _without_repeats(page, places, least_chars=40)
    edges = short_edges(page, places) + beside
    places = _without_stray_links(page, _between_picks(page, places, picked))
    return sorted({*_without_loose_end(page, places), *edges})


def _with_its_sections(page: Page, core: Box) -> Box:
    """One long section is not the whole article."""
    sections = (box for box in page.boxes if box.tag == "section" and box.parent is core.parent and box is not core)
    is_one_of_several = any(box.attributes.get("class") == core.attributes.get("class") for box in sections)
    return core.parent if core.parent and core.tag == "section" and is_one_of_several else core


def _between_picks(page: Page, places: list[int], picked: set[int]) -> list[int]:
    """If trafilatura took nearly all, it is right about where the text starts and ends, and about links."""
    inside = [place for place in places if place in picked]
    if Tally(page, inside, chars).total <= 0.8 * Tally(page, places, chars).total:
        return places
    return [
        place
        for place in places
        if place in picked or (inside[0] < place < inside[-1] and not _is_mere_link(page.blocks[place], page))
    ]


def _without_stray_links(page: Page, places: list[int]) -> list[int]:
    """A few paragraphs that are only a link point to other stories. Where there are many, they are the story."""
    strays = {place for place in places if _is_bare_link(page.blocks[place])}
    return places if len(strays) > len(places) / 4 else [place for place in places if place not in strays]


def _without_loose_end(page: Page, places: list[int]) -> list[int]:
    """Labels, headings and links after the last sentence belong to whatever comes next."""
    end = next((place for place in reversed(places) if _can_end_a_text(page.blocks[place])), len(page.blocks))
    return [place for place in places if place <= end]


def _is_link(block: Block) -> bool:
    return block.kind is Kind.PARAGRAPH and is_mostly_links(block)


def _is_mere_link(block: Block, page: Page) -> bool:
    return _is_link(block) and not cites_a_source(block, page)


def _is_bare_link(block: Block) -> bool:
    return _is_link(block) and not (prose(block) or block.box.indent or block.text.endswith((".", "。", ":")))


def _can_end_a_text(block: Block) -> bool:
    is_sentence = prose(block) > 0 or (block.text.endswith(SENTENCE_ENDS) and not is_mostly_links(block))
    is_plain_item = bool(block.box.indent) and not block.linked
    return is_sentence or is_plain_item or block.kind in (Kind.CODE, Kind.ROW)
