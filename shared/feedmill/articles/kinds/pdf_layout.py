"""Rebuilds paragraphs from the positions of a PDF's words. Distances are in heights of the type."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from statistics import median_high
from typing import NamedTuple

from feedmill.text.plain import run_on

_GUTTER = 1.0
_COLUMN_WORDS = 3
_COLUMN_ROWS = 4
_INDENT = 0.6
_OTHER_SIZE = 0.15
_WIDE_LEADING = 1.3
_USUAL_LEADING = 1.2
# Shares of the width of the lines around.
_FULL_LINE = 0.9
_SHORT_LINE = 0.6
_NEIGHBOURS = 4
# The share of a sheet's height, and the number of rows, in which a running head can stand.
_MARGIN = 0.16
_HEAD_ROWS = 2
_SENTENCE_END = re.compile(r"[.!?:。！？][\"'”’)\]]*[\d⁰¹²³⁴-⁹]{0,2}$")
_PAGE_NUMBER = re.compile(r"\W*(?:#|[ivx]{1,5})\W*")
_WORD = re.compile(r"\w+(?:-\w+)*")
_BULLETS = tuple("•◦▪‣●")


class Word(NamedTuple):
    text: str
    left: float
    right: float
    bottom: float
    height: float


@dataclass(frozen=True)
class Sheet:
    rows: list[list[Word]]
    middle: float
    bottom: float
    top: float


class _Line(NamedTuple):
    text: str
    left: float
    right: float
    bottom: float
    height: float


def paragraphs_of(sheets: Iterable[Sheet]) -> list[str]:
    read = [(list(map(_line, _by_column(sheet))), sheet.bottom, sheet.top) for sheet in sheets]
    leading = _leading([line for lines, _, _ in read for line in lines])
    lines = _without_running_heads([lines for lines, _, _ in read], [_at_the_edges(*each, leading) for each in read])
    spellings = {word for line in lines for word in _WORD.findall(line.text.lower())}
    paragraphs: list[list[str]] = []
    for index, line in enumerate(lines):
        if not index or _starts_paragraph(lines, index, leading):
            paragraphs.append([])
        paragraphs[-1].append(line.text)
    return [_unbroken(paragraph, spellings) for paragraph in paragraphs]


def _line(words: Sequence[Word]) -> _Line:
    bottom, height = median_high(word.bottom for word in words), median_high(word.height for word in words)
    left, right = min(word.left for word in words), max(word.right for word in words)
    return _Line(" ".join(word.text for word in words), left, right, bottom, max(height, 1))


def _by_column(sheet: Sheet) -> Iterator[list[Word]]:
    """Yields a sheet's lines column by column. Some programs draw two columns a row at a time."""
    halves = [_halves(row, sheet.middle) for row in sheet.rows]
    for is_parted, run in groupby(zip(sheet.rows, halves, strict=True), lambda pair: pair[1] is not None):
        rows, parts = zip(*run, strict=True)
        if is_parted and sum(min(map(len, part)) >= _COLUMN_WORDS for part in parts) >= _COLUMN_ROWS:
            yield from (part[side] for side in (0, 1) for part in parts if part[side])
        else:
            yield from rows


def _halves(row: list[Word], middle: float) -> tuple[list[Word], list[Word]] | None:
    left, right = [word for word in row if word.right <= middle], [word for word in row if word.left >= middle]
    has_gutter = not (left and right) or right[0].left - left[-1].right > _GUTTER * right[0].height
    return (left, right) if has_gutter and len(left) + len(right) == len(row) else None


def _leading(lines: Sequence[_Line]) -> float:
    """Returns the usual step from one line down to the next."""
    steps = sorted(step for a, b in pairwise(lines) if 0.5 < (step := (a.bottom - b.bottom) / b.height) < 2.5)
    return steps[len(steps) // 3] if steps else _USUAL_LEADING


def _at_the_edges(lines: Sequence[_Line], bottom: float, top: float, leading: float) -> set[_Line]:
    """Finds the lines in a sheet's top and bottom margins that stand apart from the rest."""
    found: set[_Line] = set()
    for edge in (bottom, top):
        inwards = sorted(lines, key=lambda line: abs(line.bottom - edge))
        rows = 0
        for count, (line, inner) in enumerate(pairwise(inwards), start=1):
            step = abs(line.bottom - inner.bottom) / min(line.height, inner.height)
            rows += step > 0.5
            if rows > _HEAD_ROWS or abs(line.bottom - edge) > _MARGIN * (top - bottom):
                break
            if step > _WIDE_LEADING * leading:
                found.update(inwards[:count])
    return found


def _without_running_heads(sheets: Sequence[list[_Line]], edges: Sequence[set[_Line]]) -> list[_Line]:
    """Drops headers and footers: lines outside the usual frame, where a page number or the same words recur."""
    bodies = [[line.bottom for line in sheet if line not in edge] for sheet, edge in zip(sheets, edges, strict=True)]
    low, high = (median_high([pick(body) for body in bodies if body] or [0]) for pick in (min, max))
    signs = Counter(
        sign
        for number, edge in enumerate(edges, start=1)
        for sign in {(_place(line), _as_head(line, number)) for line in edge if not low - 1 < line.bottom < high + 1}
    )
    indexes = {index for (index, head), count in signs.items() if count > 1 or _PAGE_NUMBER.fullmatch(head)}
    return [
        line
        for sheet, edge in zip(sheets, edges, strict=True)
        for line in sheet
        if line not in edge or _place(line) not in indexes
    ]


def _place(line: _Line) -> tuple[int, int]:
    return round(line.bottom), round(line.height)


def _as_head(line: _Line, number: int) -> str:
    """Returns the key by which a line is compared with other sheets' headers.

    The words beside the sheet's number may change with the chapter, and with the side of the sheet.
    """
    words = line.text.split()
    if len(words) > 1 and str(number) in (words[0], words[-1]):
        return "numbered"
    head = re.sub(r"\d+", "#", line.text)
    return head.strip("# ") or head


def _starts_paragraph(lines: Sequence[_Line], index: int, leading: float) -> bool:
    before, line = lines[index - 1], lines[index]
    step = (before.bottom - line.bottom) / line.height
    is_below = step > 0 and line.left < before.right
    if line.text.startswith(_BULLETS):
        return True
    if abs(step) < 0.5:  # The same row goes on, as after a raised figure.
        return False
    if line.text[0].islower() and not _SENTENCE_END.search(before.text) and (before.text.endswith("-") or not is_below):
        return False
    if is_below and step > _WIDE_LEADING * leading:
        return True
    if abs(before.height - line.height) > _OTHER_SIZE * line.height and not line.text[0].islower():
        return True
    widest = max(each.right - each.left for each in lines[max(index - _NEIGHBOURS, 0) : index + _NEIGHBOURS])
    fullness = (before.right - before.left) / max(widest, 1)
    if not _SENTENCE_END.search(before.text):
        return fullness < _SHORT_LINE and not line.text[0].islower()
    after = lines[min(index + 1, len(lines) - 1)]
    is_indented = line.left - (before if is_below else after).left > _INDENT * line.height
    first_word = (line.right - line.left) * (len(line.text.split()[0]) + 1) / len(line.text)
    return is_indented or fullness + first_word / max(widest, 1) < _FULL_LINE


def _unbroken(lines: Sequence[str], spellings: set[str]) -> str:
    """Joins lines into a paragraph. A hyphen at a line's end goes, unless the word has one of its own."""
    text = lines[0]
    for line in lines[1:]:
        start, end = _WORD.findall(text[-60:-1])[-1:], _WORD.findall(line[:60])[:1]
        if not (text.endswith(("-", "\xad", "‐")) and text[-2:-1].isalnum() and start and end):
            text = run_on(text, line)
            continue
        whole, parted = f"{start[0]}{end[0]}".lower(), f"{start[0]}-{end[0]}".lower()
        is_own = parted in spellings or "-" in whole or not (text[-2].isalpha() and line[0].islower())
        text = text + line if is_own and whole not in spellings else text[:-1] + line
    return text
