"""Reads a reply by its kind (HTML, plain text, PDF or cues), and returns the verdict on its text."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from enum import Enum, auto

from w3lib.encoding import html_to_unicode

from feedmill.articles.follow import link_on_page
from feedmill.articles.kinds.html import read_html, read_plain
from feedmill.articles.kinds.pdf.reader import PDF_TYPE, is_pdf, read_pdf
from feedmill.articles.kinds.subtitles import has_cues
from feedmill.articles.kinds.transcript import is_json, read_json_transcript, read_transcript
from feedmill.articles.model import FeedHints, NextPage, PageReading, unsupported
from feedmill.articles.pagination import join_pages, read_pager
from feedmill.articles.verdict import Draft, judge
from feedmill.model import Article, Extractor, Failure, Reply
from feedmill.rules.values import PageRules
from feedmill.text.interstitials import refresh_target
from feedmill.text.to_utf8 import to_utf8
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


_OTHER_READERS: dict[PageKind, Callable[[str, Reply, FeedHints, PageRules], Draft | Failure]] = {
    PageKind.PLAIN: read_plain,
    PageKind.PDF: read_pdf,
    PageKind.CUES: read_transcript,
}


def read_reply(reply: Reply, hints: FeedHints, rules: PageRules, later: Sequence[Reply] = ()) -> PageReading:
    """Reads and judges the article in a 2xx reply, joined with its `later` pages."""
    kind, source = kind_of(reply)
    min_chars = rules.settings.min_chars
    if kind is not PageKind.HTML:
        draft = kind if isinstance(kind, Failure) else _OTHER_READERS[kind](source, reply, hints, rules)
        return PageReading(judge(draft, min_chars, hints.known_text))
    link = link_on_page(source, rules.follow, reply.url) if rules.follow else None
    followed = link if link and page_of(link) != page_of(reply.url) else None
    markup, next_page = read_pager(source, reply.url, reply.url, 1)
    draft = read_html(markup, reply, hints, _however_short(rules) if next_page else rules)
    first_page = None
    if next_page and isinstance(draft, Draft) and isinstance(judge(draft, 0), Article):
        first_page, draft = draft.article, replace(draft, is_first_page=True)
        if later:
            drafts = (_later_draft(each, reply.url, number, rules)[0] for number, each in enumerate(later, 2))
            draft = join_pages(
                [draft, *(each for each in drafts if isinstance(each, Draft))], rules.settings.text_format
            )
    if isinstance(draft, Draft) and hints.known_page_count > 1 + len(later):
        draft = replace(draft, is_first_page=True)
    result = judge(draft, min_chars, hints.known_text)
    short = None
    if isinstance(result, Failure) and result.extractor is not Extractor.NONE and hints.body_html:
        short = judge(
            draft if next_page else read_html(markup, reply, hints, _however_short(rules)), 0, hints.known_text
        )
    refresh = _refresh(first_page or result, source, reply)
    return PageReading(
        result, refresh, followed, next_page, first_page, short.text if isinstance(short, Article) else ""
    )


def read_later_page(reply: Reply, first_url: str, number: int, rules: PageRules) -> PageReading:
    """Reads page `number` of the article at `first_url`. It is only a part of the text, and may be short."""
    draft, next_page, html = _later_draft(reply, first_url, number, rules)
    result = judge(draft, 0)
    return PageReading(result, _refresh(result, html, reply), next_page=next_page)


def _later_draft(
    reply: Reply, first_url: str, number: int, rules: PageRules
) -> tuple[Draft | Failure, NextPage | None, str]:
    """Returns a later page's text, the page after it, and its HTML if it has any."""
    kind, source = kind_of(reply)
    hints, rules = FeedHints(first_url), _however_short(rules)
    if kind is not PageKind.HTML:
        return kind if isinstance(kind, Failure) else _OTHER_READERS[kind](source, reply, hints, rules), None, ""
    markup, next_page = read_pager(source, reply.url, first_url, number)
    return read_html(markup, reply, hints, rules), next_page, source


def _refresh(result: Article | Failure, html: str, reply: Reply) -> str | None:
    offers_text = isinstance(result, Article) and result.is_confirmed
    return None if offers_text or reply.is_challenge else refresh_target(html, reply.url)


def read_transcript_reply(reply: Reply, rules: PageRules, known_text: str = "") -> PageReading:
    """Reads and judges a transcript. Servers give these any type, so only their content tells."""
    kind, source = kind_of(replace(reply, content_type="text/plain" if reply.content_type == "text/plain" else ""))
    if isinstance(kind, Failure) or kind is PageKind.PDF:
        return PageReading(unsupported(reply.content_type))
    if kind is not PageKind.HTML or is_json(source):  # Their labels are as often wrong as their types.
        source = to_utf8(reply.body, reply.charset).decode()
    if is_json(source) or (reply.content_type.endswith("json") and kind is not PageKind.CUES):
        return PageReading(judge(read_json_transcript(source, rules), 0, known_text))
    hints, rules, is_html = FeedHints(reply.url), PageRules(rules.settings), kind is PageKind.HTML
    if is_html and isinstance(page := judge(read_html(source, reply, hints, _however_short(rules)), 0), Failure):
        return PageReading(page, refresh_target(source, reply.url))  # A wall is no transcript.
    draft = read_transcript(source, reply, hints, rules, is_html=is_html)
    return PageReading(judge(draft, rules.settings.min_chars, known_text))


def kind_of(reply: Reply) -> tuple[PageKind | Failure, str]:
    """Returns the reply's kind, and its decoded body if it is text."""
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
