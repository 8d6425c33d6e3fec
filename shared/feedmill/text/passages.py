"""Cuts an article, plain or markdown, into passages of whole sentences."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from feedmill.text.markdown_stripping import without_markup

MAX_PASSAGE_CHARS = 1200

_FENCE = r"^[> ]*+(?:- |\d++\. )?(?P<ticks>```++)[^`\n]*+\n(?s:.*?)(?:^[> ]*+(?P=ticks)`*+$|\Z)"
_BLOCK = re.compile(rf"(?:{_FENCE}|^[^\S\n]*+\S.*+)(?:\n(?![> ]*+```)[^\S\n]*+\S.*+)*+", re.MULTILINE)
_MARKED_HEADING = re.compile(r"#{1,6} .{1,400}")
_SHORT_LINE = re.compile(r"(?![-\s])[^\n|={}。，]{2,80}(?<![.!:;,\"”’»।؛،！：」])")
_SIGN_OF_CODE = re.compile(r"^(?:[ \t]{2}|import |def |#)|[{};]$|\w\(.*\):?$| = ", re.MULTILINE)
_CLOSERS = r"""["'”’»)\]*]*+"""
# No sentence ends after an initial, a title such as `Dr.` or an ordinal such as `28.`, or before a small letter.
_NO_ABBREVIATION = r"(?<!\b\w\.)(?<!\b[A-Z][a-z]\.)(?<!\b[A-Z][a-z]{2}\.)(?<!\b\d\d\.)"
SENTENCE_END = re.compile(
    rf"[.!?…؟।॥۔։።។။]{_NO_ABBREVIATION}{_CLOSERS}\s++(?![a-zß-ÿа-я])|[。！？][」』”’）]*+\s*+|\n\s*\n"
)
# Where a block that is too long may be cut, the best places first.
_CUTS = [
    re.compile(r"(?<![\w,])\n|\n(?![^\W\d])"),  # A line's end, unless a sentence seems to go on.
    SENTENCE_END,
    *map(re.compile, [rf"[.!?]{_CLOSERS}\s+|\n", r"[;:,،]\s+|[；，、]", r"\s+", rf".{{{MAX_PASSAGE_CHARS}}}"]),
]


class Span(NamedTuple):
    start: int
    end: int
    heading: str = ""


def passage_spans(text: str, *, is_markdown: bool) -> list[Span]:
    """Returns each passage's place and the heading above it. Only white space lies between passages."""
    spans: list[Span] = []
    heading, is_after_heading = "", False
    for block, following in pairwise([*block_spans(text, is_markdown), None]):
        assert block  # Only the last is None.
        written = text[block.start : block.end]
        after = text[following.start : following.end] if following else ""
        is_heading = looks_like_heading(written, after, is_markdown)
        if is_heading:
            heading = without_markup(written) if is_markdown else written
        # A paragraph is cut sooner than that its heading is left alone.
        is_cut = is_after_heading and "\n" not in written and block.end - spans[-1].start > MAX_PASSAGE_CHARS
        for start, end in _pieces(text, block.start, block.end, _CUTS.index(SENTENCE_END) * is_cut, is_cut=is_cut):
            last = spans[-1] if spans and end - spans[-1].start <= MAX_PASSAGE_CHARS else None
            if last and is_heading and is_after_heading:
                spans[-1] = Span(last.start, end, heading)
            elif last and not is_heading:
                spans[-1] = last._replace(end=end)
            else:
                spans.append(Span(start, end, heading))
        is_after_heading = is_heading
    return spans


def block_spans(text: str, is_markdown: bool) -> list[Span]:
    """Finds the paragraphs, lists, tables and pieces of code. In plain text, code is told by its look."""
    blocks: list[Span] = []
    was_code = False
    for found in _BLOCK.finditer(text):
        block = found[0].rstrip()
        is_code = not is_markdown and looks_like_code(block)
        blocks.append(Span(blocks.pop().start if is_code and was_code else found.start(), found.start() + len(block)))
        was_code = is_code
    return blocks


def looks_like_code(block: str) -> bool:
    return len(block) < MAX_PASSAGE_CHARS and not block.endswith((".", "。")) and bool(_SIGN_OF_CODE.search(block))


def looks_like_heading(block: str, following: str, is_markdown: bool) -> bool:
    """Whether a block is a heading. In plain text, that is a short line that is no sentence, before one that is."""
    if is_markdown:
        return bool(_MARKED_HEADING.fullmatch(block))
    is_short = _SHORT_LINE.fullmatch(block) and not looks_like_code(block)
    return bool(is_short and following and not _SHORT_LINE.fullmatch(following))


def _pieces(text: str, start: int, end: int, level: int, *, is_cut: bool = False) -> Iterator[tuple[int, int]]:
    """Yields a block whole if it fits in a passage, and else its lines, sentences or words."""
    end = start + len(text[start:end].rstrip())
    if is_cut or end - start > MAX_PASSAGE_CHARS:
        for cut in [*(found.end() for found in _CUTS[level].finditer(text, start, end)), end]:
            yield from _pieces(text, start, cut, level + 1)
            start = cut
    elif end > start:
        yield start, end
