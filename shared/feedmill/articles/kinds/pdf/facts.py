"""Reads a PDF's title, authors, date and language from its metadata and its first page.

Programs put a file's name and a typist's in the metadata, so a title or an author counts only if the page shows it too.
"""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from itertools import pairwise, takewhile

from feedmill.articles.facts.language import language_tag
from feedmill.articles.kinds.pdf.hyphens import Vocabulary
from feedmill.articles.kinds.pdf.layout import Line, body_size
from feedmill.model import PageFacts
from feedmill.text.dates import read_date
from feedmill.text.plain import one_line

_MAX_CHARS = 500
_LARGER = 1.08
_TITLE_LINES = 7
# A block's length counts towards being the title only up to this.
_TITLE_WORDS = 10
_BYLINE_REACH = 8
_MARKS = "⁰¹²³⁴-⁹ᵃ-ᶻʰ-ʸˡ-ˣⁱⁿ*∗†‡§¶#☆✉\ufffd"
_SEPARATOR = re.compile(rf"[,;·•|&^\d{_MARKS}]|\b(?:and|und|AND)\b|\(.*?\)")
_BY = re.compile(r"(?i:by|authors?:)\s+")
_DEGREE = re.compile(r"(?:[A-Z][a-z]{0,4}\.?){1,5}|[a-z]|\W*")
_PARTICLE = re.compile(r"v[ao]n|d[aeiou]s?|de[lnr]|della|l[ae]|te[nr]|bin|[ae]l|y|(?:d['’]|[ae]l-)\w+")
_INSTITUTION = re.compile(
    r"(?i)universi|institut|department|\b(?:school|college|hospital|cent(?:er|re)|faculty|journal)\b|@"
)
_DAY = r"(\d{1,2}(?:st|nd|rd|th|\.)? ?[^\W\d]{3,10}\.?,? ?\d{4}|[^\W\d]{3,10}\.? \d{1,2},? \d{4}|\d{4}-\d\d-\d\d)"
_PUBLISHED = rf"(?:published|available online|publication date|posted|issued)(?: online| on)?:?\s*{_DAY}"
_ON_THE_FIRST_PAGE = re.compile(rf"{_PUBLISHED}|^arXiv:.*\] {_DAY}|(?<!ed\n)(?<!:\n)^(?:date: )?{_DAY}$", re.I | re.M)
# References say "published" too, so further on it counts only in the paper's own history.
_IN_THE_HISTORY = re.compile(rf"accepted.{{8,60}}?{_PUBLISHED}", re.IGNORECASE | re.DOTALL)
_STATED_YEAR = re.compile(r"(?:©|copyright|accepted)[^\n]{0,30}?\b((?:19|20)\d\d)\b", re.IGNORECASE)
_CREATED = re.compile(r"(?:D:)?(\d{4})(\d\d)(\d\d)")


def pdf_facts(metadata: Mapping[str, str], pages: Sequence[list[Line]], vocabulary: Vocabulary) -> PageFacts:
    declared = {key: one_line(value)[:_MAX_CHARS] for key, value in metadata.items()}
    blocks = _blocks(pages[0])
    texts = [vocabulary.join(line.text for line in block) for block in blocks]
    size = body_size(line for page in pages for line in page)
    index = max(range(len(blocks)), key=lambda index: _prominence(blocks[index], size))
    is_paragraph = not _prominence(blocks[index], size) and len(blocks[index]) > 1 and texts[index].endswith(".")
    title = "" if is_paragraph or len(blocks[index]) > _TITLE_LINES else texts[index].rstrip("*∗†‡☆ ")
    shown, stated = _letters(" ".join(texts)), _letters(declared["Title"])
    # A short one may be the journal's name, and one that the headline starts with has been cut off.
    is_better = not _prominence(blocks[index], size) or len(stated) >= len(_letters(title))
    if stated and stated in shown and is_better:
        title = declared["Title"]
    author = ", ".join(_authors(blocks, blocks[index], vocabulary))
    if not author and (parts := declared["Author"].split()) and all(_letters(part) in shown for part in parts):
        author = declared["Author"]
    language = language_tag(declared["Lang"])
    return PageFacts(title[:_MAX_CHARS] or None, author[:_MAX_CHARS] or None, _date(declared, pages), language)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text).casefold()))


def _blocks(lines: Sequence[Line]) -> list[list[Line]]:
    """Groups lines of one size that stand close under each other."""
    blocks: list[list[Line]] = []
    for line in lines:
        last = blocks[-1][-1] if blocks else None
        if last and line.is_sized_as(last.size) and -line.size / 2 < last.base - line.base < 1.9 * line.size:
            blocks[-1].append(line)
        elif not line.is_turned:
            blocks.append([line])
    return blocks


def _prominence(block: Sequence[Line], size: float) -> float:
    """Says how much a block looks like the title. A journal's name or a label may be larger, but has fewer words."""
    if block[0].size < _LARGER * size or len(block) > _TITLE_LINES or any("@" in line.text for line in block):
        return 0
    words = sum(len(_letters(line.text)) for line in block) / 6
    return float(block[0].size * min(words, _TITLE_WORDS) ** 0.35)


def _authors(blocks: Sequence[list[Line]], title: Sequence[Line], vocabulary: Vocabulary) -> list[str]:
    """Returns the names in the first byline under the title, and in those that stand beside it."""
    left = min(line.left for line in title)
    below = [block for block in blocks if block[0].base < title[-1].base and block[0].right > left]
    below.sort(key=lambda block: -round(block[0].base))
    for block, after in pairwise([*below[:_BYLINE_REACH], []]):
        if block[0].left < max(line.right for line in title) and _names(block, after, vocabulary):
            row = [it for it in below if abs(it[0].base - block[0].base) < 1 and it[0].is_sized_as(block[0].size)]
            return [name for each in row for name in _names(each, after, vocabulary)]
        if _INSTITUTION.search(block[0].text):
            break
    return []


def _names(block: Sequence[Line], after: Sequence[Line], vocabulary: Vocabulary) -> list[str]:
    """Returns the names that a block starts with, if it is a byline."""
    lines = list(takewhile(lambda line: not _INSTITUTION.search(line.text), block)) or block[:1]
    text = "".join(_with_commas(lines))
    by = _BY.match(text)
    pieces = (piece.strip() for piece in _SEPARATOR.split(text[by.end() if by else 0 :]))
    candidates = [piece for piece in pieces if not _DEGREE.fullmatch(piece)]
    names = list(takewhile(lambda piece: _is_name(piece, vocabulary), candidates))
    has_affiliation = any(_INSTITUTION.search(line.text) for line in [*block[:3], *after[:1]])
    is_marked = re.search(rf"[{_MARKS}]|\b[A-Z]\. ", lines[0].text)
    return names if by or has_affiliation or is_marked or len(names) == len(candidates) > 1 else []


def _with_commas(lines: Sequence[Line]) -> Iterator[str]:
    """Yields a byline's words, with a comma where only a gap or a line's end parts two names."""
    for line in lines:
        for word, after in pairwise(line.words):
            yield word.text + (", " if after.left - word.right > line.size else " ")
        yield line.words[-1].text + (" " if re.search("[,;·] ", line.text) else ", ")


def _is_name(text: str, vocabulary: Vocabulary) -> bool:
    """Whether it is a few capitalised words, most of which the document does not use as common words."""
    words = [word for word in text.split() if not _PARTICLE.fullmatch(word)]
    is_capitalised = all(word[0].isupper() and re.fullmatch(r"[\w.'’‐-]+", word) for word in words)
    common = sum(len(word) > 2 and word.lower() in vocabulary.spellings for word in words)
    is_plain_words = common == len(words) or common > 2
    return 2 <= len(words) <= 5 and is_capitalised and not is_plain_words and not _INSTITUTION.search(text)


def _date(declared: Mapping[str, str], pages: Sequence[list[Line]]) -> datetime | None:
    """Returns the day of publication, or else that on which the file was made, unless the page names another year."""
    texts = ["\n".join(line.text for line in page) for page in pages]
    found = [*_ON_THE_FIRST_PAGE.finditer(texts[0]), *_IN_THE_HISTORY.finditer("\n".join(texts))]
    days = [match[match.lastindex or 0] for match in sorted(found, key=lambda match: match.lastindex or 0)[:3]]
    created, years = _CREATED.match(declared["CreationDate"]), _STATED_YEAR.findall(texts[0])
    if created and (not years or created[1] in years):
        days.append("-".join(created.groups()))
    return next(filter(None, (read_date(day.replace(".", " ")) for day in days)), None)
