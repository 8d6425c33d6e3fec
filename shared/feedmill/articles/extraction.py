"""From a reply to the entry's text, or to the reason why it has none."""

import re
from html import escape

from w3lib.encoding import html_to_unicode

from feedmill.articles.choosing.body import Body, find_body
from feedmill.articles.facts import page_facts
from feedmill.articles.feed_text import whole_article
from feedmill.articles.judging.ties import Ties
from feedmill.articles.judging.verdict import (
    is_surely_the_entrys,
    is_teaser_of,
    is_unrelated,
    loses_known_text,
    seen_wall,
)
from feedmill.articles.judging.walls import Cause
from feedmill.articles.page import Page, parse
from feedmill.articles.witness import Witness
from feedmill.model import Article, Extractor, Failure, Reply
from feedmill.settings import MAX_HTML_ELEMENTS, TextFormat, TextSettings
from feedmill.text.blocks import TooManyElements
from feedmill.text.plain import printable
from feedmill.text.writing import write
from feedmill.urls import resolve

_HTML_TYPES = {"", "text/html", "application/xhtml+xml", "application/xml", "text/xml"}
_CONTROL_CODE = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_SNIFFED_CHARS = 2000


def read_page(reply: Reply, witness: Witness, settings: TextSettings) -> Article | Failure:
    """For a 2xx reply. Gives the feed's text if the page has only a teaser of it."""
    if reply.content_type not in _HTML_TYPES and not reply.content_type.startswith("text/"):
        return Failure(f"unsupported_content_type:{reply.content_type}")
    _, source = html_to_unicode(f"text/html; charset={reply.charset or ''}", reply.body)
    opening = source[:_SNIFFED_CHARS]
    if opening.startswith("%PDF-"):
        return Failure("unsupported_content_type:application/pdf")
    if len(_CONTROL_CODE.findall(opening)) > len(opening) / 25:
        return Failure("unsupported_content_type:application/octet-stream")
    if reply.content_type not in _HTML_TYPES or not (reply.content_type or "<" in opening):
        page = parse(f"<pre>{escape(source[:100_000])}</pre>")
        body = Body(list(range(len(page.blocks))), None, Extractor.HTML_PARSER)
        return _judged(printable(source), Ties(page, body, witness), reply, settings)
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
    whole = whole_article(ties.witness, settings) if len(ties.witness.body_html) > len(text) else None
    if whole and is_teaser_of(text, whole.text):
        return Article(whole.text, whole.extractor, facts)
    return Article(text, extractor, facts, is_surely_the_entrys(ties))
