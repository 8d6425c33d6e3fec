"""From a reply to the entry's text, or to the reason why it has none."""

import re

from w3lib.encoding import html_to_unicode

from feedmill.articles.feed_text import whole_article
from feedmill.articles.judging.verdict import (
    is_teaser_of,
)
from feedmill.articles.kinds.html import read_html, read_plain
from feedmill.articles.witness import Witness
from feedmill.model import Article, Failure, Reply
from feedmill.rules.values import PageRules

_HTML_TYPES = {"", "text/html", "application/xhtml+xml", "application/xml", "text/xml"}
_CONTROL_CODE = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_SNIFFED_CHARS = 2000


def read_page(reply: Reply, witness: Witness, rules: PageRules) -> Article | Failure:
    """For a 2xx reply. Gives the feed's text if the page has only a teaser of it."""
    if reply.content_type not in _HTML_TYPES and not reply.content_type.startswith("text/"):
        return Failure(f"unsupported_content_type:{reply.content_type}")
    _, source = html_to_unicode(f"text/html; charset={reply.charset or ''}", reply.body)
    opening = source[:_SNIFFED_CHARS]
    if opening.startswith("%PDF-"):
        return Failure("unsupported_content_type:application/pdf")
    if len(_CONTROL_CODE.findall(opening)) > len(opening) / 25:
        return Failure("unsupported_content_type:application/octet-stream")
    is_plain = reply.content_type not in _HTML_TYPES or not (reply.content_type or "<" in opening)
    result = (read_plain if is_plain else read_html)(source, reply, witness, rules)
    if isinstance(result, Article) and len(witness.body_html) > len(result.text):
        whole = whole_article(witness, rules.settings)
        if whole and is_teaser_of(result.text, whole.text):
            return Article(whole.text, whole.extractor, result.facts)
    return result
