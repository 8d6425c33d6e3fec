"""Extracts the text of an HTML or plain-text page, unless the page is a wall."""

from dataclasses import replace
from html import escape

from feedmill.articles.facts.read import page_facts
from feedmill.articles.facts.site_names import site_names
from feedmill.articles.facts.title import Headline, read_headline
from feedmill.articles.html.body.find import Body
from feedmill.articles.html.images import blocks_with_images
from feedmill.articles.html.page import Page, parse
from feedmill.articles.html.page_data import text_in_data
from feedmill.articles.html.selectors import ChosenText, found_choice, given_choice, parse_tree, ruled_choice
from feedmill.articles.model import FeedHints, wrong_page
from feedmill.articles.verdict import Draft
from feedmill.articles.walls.detection import belongs_to_entry, find_wall
from feedmill.articles.walls.evidence import Evidence
from feedmill.articles.walls.paywall import PAID_PREVIEW, is_preview, may_be_paid
from feedmill.articles.walls.signs import WallKind
from feedmill.model import Article, Extractor, Failure, Notice, PageFacts, Reply
from feedmill.rules.values import PageRules
from feedmill.settings import MAX_HTML_ELEMENTS, TextFormat
from feedmill.text.block_writer import write
from feedmill.text.blocks import TooManyElements, plain_text
from feedmill.text.plain import printable
from feedmill.urls import resolve

_JUDGED_CHARS = 100_000
_LEAST_ARTICLE_CHARS = 300
_MAX_SHELL_CHARS = 2500


def read_plain(source: str, reply: Reply, hints: FeedHints, _rules: PageRules) -> Draft | Failure:
    page = parse(f"<pre>{escape(source[:_JUDGED_CHARS])}</pre>")
    evidence = Evidence(page, Body(list(range(len(page.blocks))), None, Extractor.HTML_PARSER), hints)
    if wall := find_wall(reply, evidence):
        return wrong_page(wall, Extractor.HTML_PARSER)
    text = printable(source)
    article = Article(text, Extractor.HTML_PARSER, PageFacts(), belongs_to_entry(evidence))
    return Draft(article, text, evidence)


def read_html(source: str, reply: Reply, hints: FeedHints, rules: PageRules) -> Draft | Failure:
    is_selected = bool(rules.select or rules.drop)
    try:
        page = parse(source)
        choice = (
            ruled_choice(parse_tree(source), page, hints, rules)[0] if is_selected else found_choice(page, hints, rules)
        )
    except TooManyElements:
        return Failure(f"too_many_elements:{MAX_HTML_ELEMENTS}")
    notice = f"{Notice.SELECT_MISSED}:{rules.select}" if rules.select and not choice.is_given else None
    if not choice.is_given and _is_shell(choice, hints, reply):
        data = text_in_data(page, source, hints)
        if data and len(plain_text(data.blocks)) > len(plain_text(choice.blocks)) and not may_be_paid(page, source):
            choice = given_choice(page, data, hints, Extractor.PAGE_DATA)
    if not choice.page.blocks:
        failure = wrong_page(WallKind.BOT_CHECK) if reply.is_challenge else Failure("empty_extracted_text")
        return replace(failure, notice=notice)
    evidence = Evidence(choice.page, choice.body, hints)
    if wall := find_wall(reply, evidence):
        return wrong_page(wall, choice.body.extractor, notice)

    headline = read_headline(page, _indexes_in(page, choice), site_names(page, reply.url), hints.title)
    if hints.is_title_a_guess or not hints.title:
        choice = _under(headline, page, choice, hints, rules)
        evidence = Evidence(choice.page, choice.body, hints) if choice.body is not evidence.body else evidence
    indexes, base = _with_headline(choice, rules), resolve(reply.url, page.declared.get("base", ""))
    blocks = [choice.page.blocks[index] for index in indexes]
    text = written = write(blocks, rules.settings.text_format, base)
    if indexes and rules.images and rules.settings.text_format is TextFormat.MARKDOWN:
        written = write(blocks := blocks_with_images(choice, indexes), TextFormat.MARKDOWN, base)
    facts = page_facts(page, reply.url, headline, _indexes_in(page, choice), source, hints)
    partial = PAID_PREVIEW if is_preview(page, choice.blocks) else None
    article = Article(written, choice.body.extractor, facts, belongs_to_entry(evidence), partial, notice=notice)
    return Draft(article, text, evidence, blocks, base, page.blocks, is_selected)


def _indexes_in(page: Page, choice: ChosenText) -> list[int]:
    """Returns where the text stands in the whole page. Under a rule it is from another reading of that page."""
    if choice.page is page:
        return choice.body.indexes
    texts = {block.text for block in choice.blocks}
    return [index for index, block in enumerate(page.blocks) if block.text in texts]


def _under(headline: Headline, page: Page, choice: ChosenText, hints: FeedHints, rules: PageRules) -> ChosenText:
    """Puts the text under the page's own headline. With no title to go by, the site's name may have passed for it."""
    had = None if choice.body.headline is None else choice.page.blocks[choice.body.headline].text
    wanted = None if headline.at is None else page.blocks[headline.at].text
    if had == wanted or (wanted is None and had and had not in site_names(page, hints.url)):
        return choice
    if wanted and choice.page is page:
        return found_choice(page, replace(hints, title=wanted), rules)
    index = next((index for index, block in enumerate(choice.page.blocks) if block.text == wanted), None)
    return replace(choice, body=replace(choice.body, headline=index))


def _is_shell(choice: ChosenText, hints: FeedHints, reply: Reply) -> bool:
    """Whether the markup lacks the entry's text, with no wall in its place."""
    evidence = Evidence(choice.page, choice.body, hints)
    size = len(evidence.text)
    if size >= _MAX_SHELL_CHARS or (size >= _LEAST_ARTICLE_CHARS and belongs_to_entry(evidence)):
        return False
    return not reply.is_challenge and find_wall(reply, evidence) in (None, WallKind.JAVASCRIPT_SHELL)


def _with_headline(choice: ChosenText, rules: PageRules) -> list[int]:
    """Returns the indexes of the blocks to write. Markdown opens with the headline, and plain text has none."""
    indexes, headline = choice.body.indexes, choice.body.headline
    if rules.settings.text_format is TextFormat.TEXT or not indexes or headline is None or headline >= indexes[0]:
        return indexes
    is_among_them = choice.is_given and any(block.text == choice.page.blocks[headline].text for block in choice.blocks)
    return indexes if is_among_them else [headline, *indexes]
