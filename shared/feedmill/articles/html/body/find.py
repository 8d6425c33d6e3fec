"""Chooses the blocks of a page that are its text. A block is known by its index in `page.blocks`."""

import re
from dataclasses import dataclass, replace
from functools import cache
from html import unescape
from itertools import groupby

from feedmill.articles.html.body.fallback import picked_by_trafilatura, within_core, without_trailing_labels
from feedmill.articles.html.body.flow import Flow, find_flow
from feedmill.articles.html.body.forums import declares_thread, is_thread, post_bodies
from feedmill.articles.html.body.interruptions import without_insets
from feedmill.articles.html.body.links import is_all_link, is_other_story
from feedmill.articles.html.body.measures import (
    ARTICLE_TYPES,
    COLONS,
    HEADER_BLOCKS,
    LEAST_SENTENCE_CHARS,
    BoxSums,
    chars,
    chars_at,
    find_headline,
    find_opening,
    follows_writing,
    holds,
    indexes_in,
    is_data,
    prose,
    without_repeats,
)
from feedmill.articles.html.body.named_boilerplate import without_boilerplate
from feedmill.articles.html.body.post_container import with_whole_post
from feedmill.articles.html.body.start_and_end import from_first_to_last, paragraphs_beside, standfirst
from feedmill.articles.html.body.unnamed_boilerplate import related_links, without_cards, without_extras
from feedmill.articles.html.page import Page
from feedmill.articles.model import FeedHints
from feedmill.model import Extractor
from feedmill.settings import TextSettings
from feedmill.text.blocks import Block, BlockKind

_WHOLE_ARTICLE_CHARS = 500
_LEAST_MAIN_SHARE = 0.4
_MAX_SHARE_ABOVE_HEADLINE = 0.2
_LEAST_OWN_SHARE = 0.55
_LEAST_PROSE_SHARE = 0.75
_LEAST_KEPT_SHARE = 0.75
_FEW_INSETS_CHARS = 800
_MAX_LEAD_CHARS = 400
_LEAST_ARTICLE_PARAGRAPHS = 3

_MAX_POINTER_SHARE = 1 / 3
_MAX_LISTED_STORIES = 6
_MAX_LABEL_CHARS = 20

_TAGS_AND_SIGNS = re.compile(r"<[^<>]*>|[^\w<]+|<")
_SAMPLE_CHARS = 30
_LEAST_SHARE_DECLARED = 0.8
_MAX_PARAGRAPHS = 1000


@dataclass(frozen=True)
class Body:
    indexes: list[int]
    headline: int | None
    extractor: Extractor
    is_thread: bool = False


def find_body(page: Page, hints: FeedHints, settings: TextSettings) -> Body:
    if not page.declared.get("canonical", "").startswith("http"):  # It tells the site's own links from others.
        page = replace(page, declared={**page.declared, "canonical": page.declared.get("og:url", hints.url)})
    headline = find_headline(page.blocks, hints.title)
    has_posts = is_thread(page, headline)
    indexes = unnamed = _candidates(page, headline, hints.summary, has_posts=has_posts)
    related = set() if has_posts else set(related_links(page, unnamed))
    if not has_posts:
        indexes = without_extras(page, unnamed, headline, related)

    def is_enough(found: list[int]) -> bool:
        return chars_at(page, found) >= max(settings.min_chars, 1)

    @cache
    def picked() -> set[int]:
        return set() if settings.disable_trafilatura else picked_by_trafilatura(page, without_repeats(page, indexes))

    def whole(text: list[int]) -> list[int]:
        return text and with_whole_post(page, sorted({*indexes, *related}), text, headline, picked)

    if has_posts:
        posts = post_bodies(page, without_repeats(page, indexes), headline)
        if not is_enough(posts) and declares_thread(page):
            posts = without_trailing_labels(page, without_repeats(page, indexes))
        if is_enough(posts):
            return Body(posts, headline, Extractor.HTML_PARSER, has_posts)
    elif is_enough(text := whole(_article_among(indexes, page, indexes, headline, hints.summary))):
        return Body(text, headline, Extractor.HTML_PARSER)
    core = within_core(page, indexes, picked(), headline)
    texts = [core] if has_posts else map(whole, (_article_among(core, page, indexes, headline, hints.summary), core))
    found = next(filter(is_enough, texts), None)
    extractor = Extractor.TRAFILATURA if picked() and found else Extractor.HTML_PARSER
    return Body(found or indexes, headline, extractor, has_posts)


def _candidates(page: Page, headline: int | None, summary: str, *, has_posts: bool) -> list[int]:
    indexes = without_boilerplate(page, headline, find_opening(page.blocks, summary), keep_comments=has_posts)
    indexes = _within_main(page, indexes, headline)
    if headline is not None:
        indexes = _under_headline(page, indexes, headline)
        if not has_posts:
            indexes = _without_other_articles(page, indexes, headline)
    return indexes


def _article_among(likely: list[int], page: Page, indexes: list[int], headline: int | None, summary: str) -> list[int]:
    """Returns the article's blocks, or none unless one flow of paragraphs accounts for most of the likely ones."""
    if page.has_schema("Product") and not page.has_schema(*ARTICLE_TYPES):  # Its text is in boxes of many kinds.
        return []
    uncarded = without_cards(page, likely)
    flow = find_flow(page, uncarded)
    is_plain = flow is not None and _is_plainly_the_article(flow, page, uncarded)
    if not flow or not (is_plain or _prevails(flow, page, uncarded)):
        return []
    kept = without_insets(page, indexes, flow, headline)
    inside = [index for index in kept if holds(flow.box, index)]
    text = [
        *standfirst(page, kept, flow, headline, summary),
        *from_first_to_last(page, _without_pointers(page, inside), flow, headline),
        *paragraphs_beside(page, kept, flow.box, headline),
    ]
    text = without_repeats(page, _as_declared(page, indexes, sorted(set(text)), flow), LEAST_SENTENCE_CHARS)
    return [] if not is_plain and _may_be_a_listing(page, flow, chars_at(page, text), chars_at(page, likely)) else text


def _is_plainly_the_article(flow: Flow, page: Page, indexes: list[int]) -> bool:
    """Whether a declared article opens with the flow's paragraphs, in one box, with no code or table after it."""
    side_by_side = sum(page.blocks[index].box.parent is flow.box for index in flow.paragraphs)
    if side_by_side < max(_LEAST_ARTICLE_PARAGRAPHS, len(flow.paragraphs) / 2) or not page.has_schema(*ARTICLE_TYPES):
        return False
    lead = sum(prose(page.blocks[index]) for index in indexes if index < flow.paragraphs[0])
    return lead < _MAX_LEAD_CHARS and not any(is_data(page.blocks[index]) for index in indexes if index >= flow.box.end)


def _may_be_a_listing(page: Page, flow: Flow, kept: int, before: int) -> bool:
    """Whether so much was dropped as teasers that they may be all that the page has to say."""
    if kept > _LEAST_KEPT_SHARE * before or page.has_schema("NewsArticle"):
        return False
    may_lose = max(_FEW_INSETS_CHARS, kept if page.has_schema(*ARTICLE_TYPES) else 0)
    return len(flow.paragraphs) < _LEAST_ARTICLE_PARAGRAPHS or before - kept > may_lose


def _prevails(flow: Flow, page: Page, indexes: list[int]) -> bool:
    sentences, unlinked = BoxSums(page, indexes, prose), [chars(block) - block.linked for block in page.blocks]
    own_share = sum(unlinked[index] for index in flow.indexes) / sum(unlinked[index] for index in indexes)
    return own_share > _LEAST_OWN_SHARE and sentences[flow.box] > _LEAST_PROSE_SHARE * sentences.total


def _within_main(page: Page, indexes: list[int], headline: int | None) -> list[int]:
    """Keeps the blocks in `<main>`, if it holds much of the prose. The headline may stand just above it."""
    text = BoxSums(page, indexes, prose)
    for box in page.boxes:
        if "main" in (box.tag, box.attributes.get("role")) and text[box] > _LEAST_MAIN_SHARE * text.total:
            start = headline if headline is not None and 0 < box.start - headline <= HEADER_BLOCKS else box.start
            return [index for index in indexes if start <= index < box.end]
    return indexes


def _under_headline(page: Page, indexes: list[int], headline: int) -> list[int]:
    """Drops what stands above the headline, unless there is so much that the heading is a section's."""
    text = BoxSums(page, indexes, prose)
    if follows_writing(page, headline) or text.before[headline] > _MAX_SHARE_ABOVE_HEADLINE * text.total:
        return indexes
    return [index for index in indexes if index > headline]


def _without_other_articles(page: Page, indexes: list[int], headline: int) -> list[int]:
    """Drops each `<article>` after the headline's own. Some pages go on to the next story."""
    text = BoxSums(page, indexes, prose)
    articles = [box for box in page.boxes if box.tag == "article"]
    own = next((box for box in reversed(articles) if holds(box, headline) and text[box] > _WHOLE_ARTICLE_CHARS), None)
    others = indexes_in(box for box in articles if own and box.start >= own.end)
    return [index for index in indexes if index not in others]


def _without_pointers(page: Page, indexes: list[int]) -> list[int]:
    """Drops links to the site's other stories. Where there are many, they are the story."""
    found: set[int] = set()
    for are_stories, same in groupby(indexes, lambda index: is_other_story(page.blocks[index], page)):
        run = list(same)
        if are_stories and not _introduces(page.blocks[run[0] - 1]):
            found.update(index for index in run if _is_pointer(page.blocks[index], run))
    are_the_story = len(found) > _MAX_POINTER_SHARE * len(indexes)
    return indexes if are_the_story else [index for index in indexes if index not in found]


def _introduces(block: Block) -> bool:
    """Whether the block is a sentence that ends in a colon. The links after it are the author's."""
    return block.text.endswith(COLONS) and chars(block) > _MAX_LABEL_CHARS


def _is_pointer(block: Block, run: list[int]) -> bool:
    """Whether a link only points to another story. A linked sentence, or a lone heading or item, is the author's."""
    if items := block.box.list_box:
        return run[0] <= items.start and items.end <= run[-1] + 1 and len(run) <= _MAX_LISTED_STORIES
    if block.kind is BlockKind.HEADING:
        return len(run) > 1 or not is_all_link(block)
    return not (is_all_link(block) and block.text.endswith((".", "。")))


def _as_declared(page: Page, indexes: list[int], text: list[int], flow: Flow) -> list[int]:
    """Corrects the text by JSON-LD's `articleBody`: adds the paragraphs that it has, and drops boxed ones it lacks."""
    declared = next((body for schema in page.schemas if isinstance(body := schema.get("articleBody"), str)), "")
    paragraphs = [index for index in indexes if prose(page.blocks[index])] if declared else []
    if not 0 < len(paragraphs) <= _MAX_PARAGRAPHS:
        return text
    letters = _TAGS_AND_SIGNS.sub("", unescape(declared))
    found = {index for index in paragraphs if _is_in(letters, page.blocks[index])}
    if len(found.intersection(flow.paragraphs)) < _LEAST_SHARE_DECLARED * len(flow.paragraphs):
        return text
    first, last = flow.paragraphs[0], flow.paragraphs[-1]
    boxed = {index for index in paragraphs if index > first and index not in flow.indexes}
    foreign = {index for index in boxed - found if _is_plain_paragraph(page.blocks[index])}
    lost = {index for index in found if page.blocks[index].box.tag == "p" and not flow.box.start <= index <= last}
    return sorted({*text, *lost} - foreign)


def _is_in(letters: str, block: Block) -> bool:
    return _TAGS_AND_SIGNS.sub("", block.text[: 2 * _SAMPLE_CHARS])[:_SAMPLE_CHARS] in letters


def _is_plain_paragraph(block: Block) -> bool:
    """Whether it is a bare paragraph. `articleBody` often leaves out headings, lists, quotations, tables and code."""
    return block.kind is BlockKind.PARAGRAPH and not (block.box.indent or block.box.quotes)
