"""The text of a web page, or the reason why it has none."""

import re
from dataclasses import replace
from html import escape

from feedmill.articles.facts import page_facts
from feedmill.articles.html.body.find import Body
from feedmill.articles.html.images import illustrated
from feedmill.articles.html.page import Page, parse
from feedmill.articles.html.page_data import text_in_data
from feedmill.articles.html.selectors import Choice, found_choice, given_choice, ruled_choice, tree_of
from feedmill.articles.model import Witness, wrong_page
from feedmill.articles.walls.evidence import Ties
from feedmill.articles.walls.paywall import PAID_PREVIEW, is_preview, may_be_paid
from feedmill.articles.walls.signs import Cause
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


def read_plain(source: str, reply: Reply, witness: Witness, rules: PageRules) -> Article | Failure:
    page = parse(f"<pre>{escape(source[:_JUDGED_CHARS])}</pre>")
    ties = Ties(page, Body(list(range(len(page.blocks))), None, Extractor.HTML_PARSER), witness)
    text = printable(source)
    return _fault(text, ties, reply, rules) or _article(text, ties, page, reply)


def read_html(source: str, reply: Reply, witness: Witness, rules: PageRules) -> Article | Failure:
    try:
        page = parse(source)
        if rules.select or rules.drop:
            choice, _ = ruled_choice(tree_of(source), page, witness, rules)
            witness = _free_to_shorten(witness, page)
        else:
            choice = found_choice(page, witness, rules)
    except TooManyElements:
        return Failure(f"too_many_elements:{MAX_HTML_ELEMENTS}")
    notice = f"{Notice.SELECT_MISSED}:{rules.select}" if rules.select and not choice.is_given else None
    if not choice.is_given and _is_shell(choice, witness, reply):
        data = text_in_data(page, source, witness)
        if data and len(plain_text(data.blocks)) > len(plain_text(choice.blocks)) and not may_be_paid(page, source):
            choice = given_choice(page, data, witness, Extractor.PAGE_DATA)
    return replace(_judged(page, choice, reply, witness, rules), notice=notice)


def _free_to_shorten(witness: Witness, page: Page) -> Witness:
    """A new rule may cut away most of a stored text. That is no loss while the page still shows it."""
    known = phrases(witness.known_text)
    is_still_shown = known and share(known, phrases(plain_text(page.blocks))) > _STILL_SHOWN_SHARE
    return replace(witness, known_text="") if is_still_shown else witness


def _judged(page: Page, choice: Choice, reply: Reply, witness: Witness, rules: PageRules) -> Article | Failure:
    # Texts are compared without their images, whose addresses may outweigh the words.
    ties = Ties(choice.page, choice.body, replace(witness, known_text=_IMAGE.sub("", witness.known_text)))
    if not choice.page.blocks:
        return wrong_page(Cause.BOT_CHECK) if reply.is_challenge else Failure("empty_extracted_text")
    places, base = _with_headline(choice, rules), resolve(reply.url, page.declared.get("base", ""))
    text = write([choice.page.blocks[place] for place in places], rules.settings.text_format, base)
    if fault := _fault(text, ties, reply, rules):
        return fault
    if rules.images and rules.settings.text_format is TextFormat.MARKDOWN:
        text = write(illustrated(choice, places), TextFormat.MARKDOWN, base)
    return replace(_article(text, ties, page, reply), partial=PAID_PREVIEW if is_preview(page, choice.blocks) else None)


def _is_shell(choice: Choice, witness: Witness, reply: Reply) -> bool:
    """The markup has no text of the entry's, and no wall stands in its place."""
    ties = Ties(choice.page, choice.body, witness)
    size = len(ties.text)
    if size >= _MAX_SHELL_CHARS or (size >= _LEAST_ARTICLE_CHARS and is_surely_the_entrys(ties)):
        return False
    return not reply.is_challenge and seen_wall(reply, ties) in (None, Cause.JAVASCRIPT_SHELL)


def _with_headline(choice: Choice, rules: PageRules) -> list[int]:
    """Markdown is a document, and opens with its headline. Plain text leaves that to the entry's title."""
    places, headline = choice.body.places, choice.body.headline
    if rules.settings.text_format is TextFormat.TEXT or not places or headline is None or headline >= places[0]:
        return places
    is_among_them = choice.is_given and any(block.text == choice.page.blocks[headline].text for block in choice.blocks)
    return places if is_among_them else [headline, *places]


def _fault(text: str, ties: Ties, reply: Reply, rules: PageRules) -> Failure | None:
    extractor = ties.body.extractor
    if wall := seen_wall(reply, ties):
        return wrong_page(wall, extractor)
    if not ties.text:
        return Failure("empty_extracted_text")
    if is_garbled(ties.text):
        return Failure("undecodable_text", extractor)
    if len(text) < rules.settings.min_chars:
        return Failure(f"text_too_short:{len(text)}", extractor)
    cause = Cause.UNRELATED if is_unrelated(ties) else loses_known_text(ties, text)
    return wrong_page(cause, extractor) if cause else None


def _article(text: str, ties: Ties, page: Page, reply: Reply) -> Article:
    return Article(text, ties.body.extractor, page_facts(page, reply.url), is_surely_the_entrys(ties))
