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
from feedmill.articles.model import Survey, Witness, unsupported
from feedmill.articles.pagers import read_pager
from feedmill.model import Article, Extractor, Failure, Reply
from feedmill.rules.values import PageRules
from feedmill.text.interstitials import refresh_target
from feedmill.urls import page_of

_HTML_TYPES = {"", "text/html", "application/xhtml+xml", "application/xml", "text/xml"}
_CONTROL_CODE = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_SNIFFED_CHARS = 2000
_CHARS_FOR_A_CONTROL_CODE = 25


class Kind(Enum):
    HTML = auto()
    PLAIN = auto()
    PDF = auto()
    CUES = auto()


_READERS: dict[Kind, Callable[[str, Reply, Witness, PageRules], Article | Failure]] = {
    Kind.HTML: read_html,
    Kind.PLAIN: read_plain,
    Kind.PDF: read_pdf,
    Kind.CUES: read_transcript,
}


def read_page(reply: Reply, witness: Witness, rules: PageRules) -> Article | Failure:
    """For a 2xx reply."""
    return survey(reply, witness, rules).result


def survey(reply: Reply, witness: Witness, rules: PageRules, number: int = 1) -> Survey:
    """For a 2xx reply, which is page `number` of the article at the witness's URL."""
    kind, source = kind_of(reply)
    if isinstance(kind, Failure):
        return Survey(kind)
    if kind is not Kind.HTML:
        return Survey(_READERS[kind](source, reply, witness, rules))
    link = link_on_page(source, rules.follow, reply.url) if rules.follow else None
    followed = link if link and page_of(link) != page_of(reply.url) else None
    markup, next_page = read_pager(source, reply.url, reply.url if number == 1 else witness.url, number)
    if next_page or number > 1:  # It is only a part of the text, and may be short.
        result = read_html(markup, reply, replace(witness, known_text=""), _however_short(rules))
    else:
        result = read_html(markup, reply, witness, rules)
    offers_text = isinstance(result, Article) and result.is_confirmed
    refresh = None if offers_text or reply.is_challenge else refresh_target(source, reply.url)
    short = None
    if isinstance(result, Failure) and result.extractor is not Extractor.NONE and witness.body_html:
        short = read_html(markup, reply, witness, _however_short(rules))
    return Survey(result, refresh, followed, next_page, short.text if isinstance(short, Article) else "")


def survey_transcript(reply: Reply, rules: PageRules) -> Survey:
    """Servers give these any type, so only their content tells."""
    kind, source = kind_of(replace(reply, content_type="text/plain" if reply.content_type == "text/plain" else ""))
    if isinstance(kind, Failure) or kind is Kind.PDF or reply.content_type.endswith("json"):
        return Survey(unsupported(reply.content_type))
    witness, rules = Witness(reply.url), PageRules(rules.settings)
    if kind is Kind.HTML and isinstance(page := read_html(source, reply, witness, _however_short(rules)), Failure):
        return Survey(page, refresh_target(source, reply.url))  # A wall is no transcript.
    return Survey(read_transcript(source, reply, witness, rules, is_html=kind is Kind.HTML))


def kind_of(reply: Reply) -> tuple[Kind | Failure, str]:
    """With its body as text, if it is text."""
    if is_pdf(reply.body) or reply.content_type == PDF_TYPE:
        return Kind.PDF, ""
    if reply.content_type not in _HTML_TYPES and not reply.content_type.startswith("text/"):
        return unsupported(reply.content_type), ""
    _, source = html_to_unicode(f"text/html; charset={reply.charset or ''}", reply.body)
    opening = source[:_SNIFFED_CHARS]
    if len(_CONTROL_CODE.findall(opening)) > len(opening) / _CHARS_FOR_A_CONTROL_CODE:
        return unsupported("application/octet-stream"), ""
    if has_cues(opening):
        return Kind.CUES, source
    is_plain = reply.content_type not in _HTML_TYPES or not (reply.content_type or "<" in opening)
    return Kind.PLAIN if is_plain else Kind.HTML, source


def _however_short(rules: PageRules) -> PageRules:
    return replace(rules, settings=replace(rules.settings, min_chars=0))
