"""Extracts the text of a PDF. Its library is loaded only when one comes."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Any

from feedmill.articles.kinds.pdf_layout import Sheet, Word, paragraphs_of
from feedmill.articles.model import FeedHints, unsupported
from feedmill.articles.verdict import Draft, draft_of
from feedmill.model import Extractor, Failure, PageFacts, Reply
from feedmill.rules.values import PageRules
from feedmill.text.plain import one_line

PDF_TYPE = "application/pdf"

_NO_TEXT = unsupported(PDF_TYPE)
# PDFium gives this for a hyphen at a line's end, and no line break after it.
_LAST_HYPHEN = "\x02"
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_FIGURE = re.compile("[-−+0-9]")
_RAISED = str.maketrans("-−+0123456789", "⁻⁻⁺⁰¹²³⁴⁵⁶⁷⁸⁹")
_LOWERED = str.maketrans("-−+0123456789", "₋₋₊₀₁₂₃₄₅₆₇₈₉")
# A share of the height of the word's first letter.
_SHIFT = 0.25
# A font that does not say which letters it draws gives mostly other signs.
_LEAST_LETTER_SHARE = 0.4
_MAX_FACT_CHARS = 500
_OPENING_PARAGRAPHS = 20


def is_pdf(body: bytes) -> bool:
    return body[:1024].lstrip(b"\xef\xbb\xbf\0\t\n\r ").startswith(b"%PDF-")


def read_pdf(_source: str, reply: Reply, _hints: FeedHints, rules: PageRules) -> Draft | Failure:
    if not (rules.pdf and reply.body):
        return _NO_TEXT
    import pypdfium2

    try:
        with pypdfium2.PdfDocument(reply.body) as document:
            paragraphs = paragraphs_of(map(_sheet, document))
            declared = [one_line(document.get_metadata_value(key))[:_MAX_FACT_CHARS] for key in ("Title", "Author")]
    except (pypdfium2.PdfiumError, UnicodeError):
        return _NO_TEXT
    signs = "".join("".join(paragraphs).split())
    if not any(map(str.isalpha, signs)) or sum(map(str.isalnum, signs)) < _LEAST_LETTER_SHARE * len(signs):
        return _NO_TEXT
    # Programs put the file's name and the typist's in these, so we believe only what the pages show too.
    opening = " ".join(paragraphs[:_OPENING_PARAGRAPHS]).casefold()
    title, author = (fact if fact and fact.casefold() in opening else None for fact in declared)
    facts = PageFacts(title or paragraphs[0][:_MAX_FACT_CHARS], author)
    return draft_of(paragraphs, Extractor.PDF, rules.settings.text_format, facts)


def _sheet(page: Any) -> Sheet:
    text = page.get_textpage()
    try:
        left, bottom, right, top = page.get_bbox()
        return Sheet(list(_lines(text)), (left + right) / 2, bottom, top)
    finally:
        page.close()


def _lines(text: Any) -> Iterator[list[Word]]:
    """Yields a page's lines in the order in which they are drawn, which is nearly always the order of reading."""
    from pypdfium2.raw import FPDFText_GetUnicode

    chars = "".join(chr(min(FPDFText_GetUnicode(text.raw, index), 0x10FFFF)) for index in range(text.count_chars()))
    line: list[Word] = []
    for found in re.finditer(rf"\n|[^\s{_LAST_HYPHEN}]+{_LAST_HYPHEN}?", chars):
        if found[0] != "\n":
            left, bottom, _, top = text.get_charbox(found.start(), loose=True)
            right = text.get_charbox(found.end() - 1, loose=True)[2]
            line.append(Word(_spelled(text, found, left, bottom, top), left, right, bottom, top - bottom))
        if line and found[0].endswith(("\n", _LAST_HYPHEN)):
            yield line
            line = []
    if line:
        yield line


def _spelled(text: Any, word: re.Match[str], left: float, bottom: float, top: float) -> str:
    """Returns a word with its raised and lowered figures as such, so that 10⁵ does not become 105."""
    chars, shift = list(word[0]), _SHIFT * (top - bottom)
    for figure in _FIGURE.finditer(word[0], 1):
        its_left, its_bottom, _, its_top = text.get_charbox(word.start() + figure.start(), loose=True)
        if its_left < left + shift:  # The word runs up the sheet, as along an axis.
            break
        if its_bottom > bottom + shift:
            chars[figure.start()] = figure[0].translate(_RAISED)
        elif its_top < top - shift and its_bottom < bottom:
            chars[figure.start()] = figure[0].translate(_LOWERED)
    spelled = "".join(chars).replace(_LAST_HYPHEN, "-").translate(_LIGATURES)
    return spelled.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")  # PDFium gives halves of pairs.
