"""The text of a web page, or the reason why it has none."""

from html import escape

from feedmill.articles.choosing.body import Body, find_body
from feedmill.articles.facts import page_facts
from feedmill.articles.judging.ties import Ties
from feedmill.articles.judging.verdict import (
    is_surely_the_entrys,
    is_unrelated,
    loses_known_text,
    seen_wall,
)
from feedmill.articles.judging.walls import Cause
from feedmill.articles.page import Page, parse
from feedmill.articles.witness import Witness
from feedmill.model import Article, Extractor, Failure, Reply
from feedmill.rules.values import PageRules
from feedmill.settings import MAX_HTML_ELEMENTS, TextFormat, TextSettings
from feedmill.text.blocks import TooManyElements
from feedmill.text.plain import printable
from feedmill.text.writing import write
from feedmill.urls import resolve


def read_plain(source: str, reply: Reply, witness: Witness, rules: PageRules) -> Article | Failure:
    page = parse(f"<pre>{escape(source[:100_000])}</pre>")
    body = Body(list(range(len(page.blocks))), None, Extractor.HTML_PARSER)
    return _judged(printable(source), Ties(page, body, witness), reply, rules.settings)


def read_html(source: str, reply: Reply, witness: Witness, rules: PageRules) -> Article | Failure:
    settings = rules.settings
    try:
        page = parse(source)
    except TooManyElements:
        return Failure(f"too_many_elements:{MAX_HTML_ELEMENTS}")
    if not page.blocks:
        return Failure(f"wrong_page:{Cause.BOT_CHECK}" if reply.is_challenge else "empty_extracted_text")
    body = find_body(page, witness, settings)
    return _judged(_written(page, body, reply.url, settings.text_format), Ties(page, body, witness), reply, settings)


def _written(page: Page, body: Body, url: str, text_format: TextFormat) -> str:
    """Markdown is a document, and opens with its headline. Plain text leaves that to the entry's title."""
    places = body.places
    if text_format is TextFormat.MARKDOWN and places and body.headline is not None and body.headline < places[0]:
        places = [body.headline, *places]
    return write([page.blocks[place] for place in places], text_format, resolve(url, page.declared.get("base", "")))


def _judged(text: str, ties: Ties, reply: Reply, settings: TextSettings) -> Article | Failure:
    extractor = ties.body.extractor
    if wall := seen_wall(reply, ties):
        return Failure(f"wrong_page:{wall}", extractor)
    if not ties.text:
        return Failure("empty_extracted_text")
    if len(text) < settings.min_chars:
        return Failure(f"text_too_short:{len(text)}", extractor)
    if cause := Cause.UNRELATED if is_unrelated(ties) else loses_known_text(ties, text):
        return Failure(f"wrong_page:{cause}", extractor)
    facts = page_facts(ties.page, reply.url)
    return Article(text, extractor, facts, is_surely_the_entrys(ties))
