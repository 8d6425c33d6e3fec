"""The text of a web page, or the reason why it has none."""

import re
from dataclasses import replace
from html import escape

from feedmill.articles.facts import page_facts
from feedmill.articles.html.body.find import Body
from feedmill.articles.html.images import illustrated
from feedmill.articles.html.page import Page, parse
from feedmill.articles.html.page_data import text_in_data
from feedmill.articles.html.selectors import ChosenText, found_choice, given_choice, ruled_choice, tree_of
from feedmill.articles.model import FeedHints, wrong_page
from feedmill.articles.walls.evidence import Evidence
from feedmill.articles.walls.paywall import PAID_PREVIEW, is_preview, may_be_paid
from feedmill.articles.walls.signs import WallKind
from feedmill.articles.walls.verdict import is_surely_the_entrys, is_unrelated, loses_known_text, seen_wall
from feedmill.model import Article, Extractor, Failure, Notice, Reply
from feedmill.rules.values import PageRules
from feedmill.settings import MAX_HTML_ELEMENTS, TextFormat
from feedmill.text.blocks import TooManyElements, plain_text
from feedmill.text.plain import printable
from feedmill.text.words import phrases, share
from feedmill.text.writing import is_garbled, write
from feedmill.urls import resolve

_IMAGE = re.compile(r"^[> ]*+!\[.*", re.MULTILINE)
_JUDGED_CHARS = 100_000
_LEAST_ARTICLE_CHARS = 300
_MAX_SHELL_CHARS = 2500
_STILL_SHOWN_SHARE = 0.6


def read_plain(source: str, reply: Reply, hints: FeedHints, rules: PageRules) -> Article | Failure:
    page = parse(f"<pre>{escape(source[:_JUDGED_CHARS])}</pre>")
    evidence = Evidence(page, Body(list(range(len(page.blocks))), None, Extractor.HTML_PARSER), hints)
    text = printable(source)
    return _fault(text, evidence, reply, rules) or _article(text, evidence, page, reply)


def read_html(source: str, reply: Reply, hints: FeedHints, rules: PageRules) -> Article | Failure:
    try:
        page = parse(source)
        if rules.select or rules.drop:
            choice, _ = ruled_choice(tree_of(source), page, hints, rules)
            hints = _free_to_shorten(hints, page)
        else:
            choice = found_choice(page, hints, rules)
    except TooManyElements:
        return Failure(f"too_many_elements:{MAX_HTML_ELEMENTS}")
    notice = f"{Notice.SELECT_MISSED}:{rules.select}" if rules.select and not choice.is_given else None
    if not choice.is_given and _is_shell(choice, hints, reply):
        data = text_in_data(page, source, hints)
        if data and len(plain_text(data.blocks)) > len(plain_text(choice.blocks)) and not may_be_paid(page, source):
            choice = given_choice(page, data, hints, Extractor.PAGE_DATA)
    return replace(_judged(page, choice, reply, hints, rules), notice=notice)


def _free_to_shorten(hints: FeedHints, page: Page) -> FeedHints:
    """A new rule may cut away most of a stored text. That is no loss while the page still shows it."""
    known = phrases(hints.known_text)
    is_still_shown = known and share(known, phrases(plain_text(page.blocks))) > _STILL_SHOWN_SHARE
    return replace(hints, known_text="") if is_still_shown else hints


def _judged(page: Page, choice: ChosenText, reply: Reply, hints: FeedHints, rules: PageRules) -> Article | Failure:
    # Texts are compared without their images, whose addresses may outweigh the words.
    evidence = Evidence(choice.page, choice.body, replace(hints, known_text=_IMAGE.sub("", hints.known_text)))
    if not choice.page.blocks:
        return wrong_page(WallKind.BOT_CHECK) if reply.is_challenge else Failure("empty_extracted_text")
    indexes, base = _with_headline(choice, rules), resolve(reply.url, page.declared.get("base", ""))
    text = write([choice.page.blocks[index] for index in indexes], rules.settings.text_format, base)
    if fault := _fault(text, evidence, reply, rules):
        return fault
    if rules.images and rules.settings.text_format is TextFormat.MARKDOWN:
        text = write(illustrated(choice, indexes), TextFormat.MARKDOWN, base)
    return replace(
        _article(text, evidence, page, reply), partial=PAID_PREVIEW if is_preview(page, choice.blocks) else None
    )


def _is_shell(choice: ChosenText, hints: FeedHints, reply: Reply) -> bool:
    """The markup has no text of the entry's, and no wall stands in its place."""
    evidence = Evidence(choice.page, choice.body, hints)
    size = len(evidence.text)
    if size >= _MAX_SHELL_CHARS or (size >= _LEAST_ARTICLE_CHARS and is_surely_the_entrys(evidence)):
        return False
    return not reply.is_challenge and seen_wall(reply, evidence) in (None, WallKind.JAVASCRIPT_SHELL)


def _with_headline(choice: ChosenText, rules: PageRules) -> list[int]:
    """Markdown is a document, and opens with its headline. Plain text leaves that to the entry's title."""
    indexes, headline = choice.body.indexes, choice.body.headline
    if rules.settings.text_format is TextFormat.TEXT or not indexes or headline is None or headline >= indexes[0]:
        return indexes
    is_among_them = choice.is_given and any(block.text == choice.page.blocks[headline].text for block in choice.blocks)
    return indexes if is_among_them else [headline, *indexes]


def _fault(text: str, evidence: Evidence, reply: Reply, rules: PageRules) -> Failure | None:
    extractor = evidence.body.extractor
    if wall := seen_wall(reply, evidence):
        return wrong_page(wall, extractor)
    if not evidence.text:
        return Failure("empty_extracted_text")
    if is_garbled(evidence.text):
        return Failure("undecodable_text", extractor)
    if len(text) < rules.settings.min_chars:
        return Failure(f"text_too_short:{len(text)}", extractor)
    cause = WallKind.UNRELATED if is_unrelated(evidence) else loses_known_text(evidence, text)
    return wrong_page(cause, extractor) if cause else None


def _article(text: str, evidence: Evidence, page: Page, reply: Reply) -> Article:
    return Article(text, evidence.body.extractor, page_facts(page, reply.url), is_surely_the_entrys(evidence))
