"""From a reply to its text, or to the reason why it has none, by the kind of page that it is."""

import re
from collections.abc import Callable
from dataclasses import replace
from enum import Enum, auto

from w3lib.encoding import html_to_unicode

from feedmill.articles.follow import link_on_page
from feedmill.articles.kinds.html import read_html, read_plain
from feedmill.articles.kinds.pdf import PDF_TYPE, is_pdf, read_pdf
from feedmill.articles.kinds.transcript import has_cues, read_transcript
from feedmill.articles.model import FeedHints, PageReading, unsupported
from feedmill.articles.pagers import read_pager
from feedmill.model import Article, Extractor, Failure, Reply
from feedmill.rules.values import PageRules
from feedmill.text.interstitials import refresh_target
from feedmill.urls import page_of

_HTML_TYPES = {"", "text/html", "application/xhtml+xml", "application/xml", "text/xml"}
_CONTROL_CODE = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_SNIFFED_CHARS = 2000
_CHARS_FOR_A_CONTROL_CODE = 25


class PageKind(Enum):
    HTML = auto()
    PLAIN = auto()
    PDF = auto()
    CUES = auto()


_READERS: dict[PageKind, Callable[[str, Reply, FeedHints, PageRules], Article | Failure]] = {
    PageKind.HTML: read_html,
    PageKind.PLAIN: read_plain,
    PageKind.PDF: read_pdf,
    PageKind.CUES: read_transcript,
}


def read_page(reply: Reply, hints: FeedHints, rules: PageRules) -> Article | Failure:
    """For a 2xx reply."""
    return read_reply(reply, hints, rules).result


def read_reply(reply: Reply, hints: FeedHints, rules: PageRules, number: int = 1) -> PageReading:
    """For a 2xx reply, which is page `number` of the article at the witness's URL."""
    kind, source = kind_of(reply)
    if isinstance(kind, Failure):
        return PageReading(kind)
    if kind is not PageKind.HTML:
        return PageReading(_READERS[kind](source, reply, hints, rules))
    link = link_on_page(source, rules.follow, reply.url) if rules.follow else None
    followed = link if link and page_of(link) != page_of(reply.url) else None
    markup, next_page = read_pager(source, reply.url, reply.url if number == 1 else hints.url, number)
    if next_page or number > 1:  # It is only a part of the text, and may be short.
        result = read_html(markup, reply, replace(hints, known_text=""), _however_short(rules))
    else:
        result = read_html(markup, reply, hints, rules)
    offers_text = isinstance(result, Article) and result.is_confirmed
    refresh = None if offers_text or reply.is_challenge else refresh_target(source, reply.url)
    short = None
    if isinstance(result, Failure) and result.extractor is not Extractor.NONE and hints.body_html:
        short = read_html(markup, reply, hints, _however_short(rules))
    return PageReading(result, refresh, followed, next_page, short.text if isinstance(short, Article) else "")


def read_transcript_reply(reply: Reply, rules: PageRules) -> PageReading:
    """Servers give these any type, so only their content tells."""
    kind, source = kind_of(replace(reply, content_type="text/plain" if reply.content_type == "text/plain" else ""))
    if isinstance(kind, Failure) or kind is PageKind.PDF or reply.content_type.endswith("json"):
        return PageReading(unsupported(reply.content_type))
    hints, rules = FeedHints(reply.url), PageRules(rules.settings)
    if kind is PageKind.HTML and isinstance(page := read_html(source, reply, hints, _however_short(rules)), Failure):
        return PageReading(page, refresh_target(source, reply.url))  # A wall is no transcript.
    return PageReading(read_transcript(source, reply, hints, rules, is_html=kind is PageKind.HTML))


def kind_of(reply: Reply) -> tuple[PageKind | Failure, str]:
    """With its body as text, if it is text."""
    if is_pdf(reply.body) or reply.content_type == PDF_TYPE:
        return PageKind.PDF, ""
    if reply.content_type not in _HTML_TYPES and not reply.content_type.startswith("text/"):
        return unsupported(reply.content_type), ""
    _, source = html_to_unicode(f"text/html; charset={reply.charset or ''}", reply.body)
    opening = source[:_SNIFFED_CHARS]
    if len(_CONTROL_CODE.findall(opening)) > len(opening) / _CHARS_FOR_A_CONTROL_CODE:
        return unsupported("application/octet-stream"), ""
    if has_cues(opening):
        return PageKind.CUES, source
    is_plain = reply.content_type not in _HTML_TYPES or not (reply.content_type or "<" in opening)
    return PageKind.PLAIN if is_plain else PageKind.HTML, source


def _however_short(rules: PageRules) -> PageRules:
    return replace(rules, settings=replace(rules.settings, min_chars=0))
