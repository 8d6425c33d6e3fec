"""Rebuilds paragraphs from the positions of a PDF's words. Distances are in sizes of the type."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from math import inf
from statistics import median_high, mode
from typing import NamedTuple

from feedmill.articles.kinds.pdf.glyphs import Sheet, Word

_GUTTER = 1.0
_COLUMN_WORDS = 3
_COLUMN_ROWS = 4
_INDENT = 0.6
_OTHER_SIZE = 0.15
_SAME_SIZE = 0.04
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
_CAPTION = re.compile(r"(?i:fig(?:ure|ura)?|tab(?:le|leau|elle|la)?|abb(?:ildung)?|box)\.? ?[A-Z]?\d+[.:|\s]+[^\sa-z]")
_NUMBER = re.compile(r"\b\d{1,6}\b")
# How many blocks, such as the rows of a table, may stand between the halves of a sentence.
_LONGEST_INSET = 300
_MOST_NOTES = 2
_PROSE_WORDS = 5
_BULLETS = tuple("•◦▪‣●")


class Line(NamedTuple):
    text: str
    left: float
    right: float
    base: float
    size: float
    is_turned: bool
    """It runs across the other lines of its sheet."""
    words: tuple[Word, ...]

    @property
    def width(self) -> float:
        return self.right - self.left

    def is_sized_as(self, size: float) -> bool:
        return abs(self.size - size) < _SAME_SIZE * size


def lines_of(sheet: Sheet) -> list[Line]:
    return [_line(words, sheet.turn) for words in _by_column(sheet)]


def body_size(lines: Iterable[Line]) -> float:
    """Returns the size of type that most words have."""
    return mode([round(line.size, 1) for line in lines for _ in line.words] or [1])


def paragraphs_of(pages: Sequence[list[Line]], sheets: Sequence[Sheet]) -> Iterator[list[Line]]:
    """Yields the lines of each paragraph, without running heads."""
    leading = _leading([line for page in pages for line in page])
    pages = _without_side_heads(pages)
    edges = [_at_the_edges(page, sheet.bottom, sheet.top, leading) for page, sheet in zip(pages, sheets, strict=True)]
    lines = _without_running_heads(pages, edges)
    blocks: list[list[Line]] = []
    for index, line in enumerate(lines):
        # A caption may lack its full stop, and yet ends with its column.
        ends_caption = index and line.base > lines[index - 1].base + line.size and _CAPTION.match(blocks[-1][0].text)
        if not index or ends_caption or _starts_paragraph(lines, index, leading):
            blocks.append([])
        blocks[-1].append(line)
    return _rejoined(blocks)


def _line(words: Sequence[Word], turn: int) -> Line:
    base, size = median_high(word.base for word in words), median_high(word.size for word in words)
    left, right = min(word.left for word in words), max(word.right for word in words)
    return Line(" ".join(word.text for word in words), left, right, base, size, words[0].turn != turn, tuple(words))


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
    has_gutter = not (left and right) or right[0].left - left[-1].right > _GUTTER * right[0].size
    return (left, right) if has_gutter and len(left) + len(right) == len(row) else None


def _leading(lines: Sequence[Line]) -> float:
    """Returns the usual step from one line down to the next."""
    steps = sorted(step for a, b in pairwise(lines) if 0.5 < (step := (a.base - b.base) / b.size) < 2.5)
    return steps[len(steps) // 3] if steps else _USUAL_LEADING


def _without_side_heads(pages: Sequence[list[Line]]) -> list[list[Line]]:
    """Drops what stands beside the text, or runs across it, at the same place on many pages."""
    keys = [[_repeat_keys(line, number) for line in page] for number, page in enumerate(pages)]
    counts = Counter(key for page_keys in keys for key in set().union(*page_keys))
    least = max(2, min(len(pages), 3), len(pages) / 3)
    repeats = {
        line
        for page, page_keys in zip(pages, keys, strict=True)
        for line, its_keys in zip(page, page_keys, strict=True)
        if any(counts[key] >= least for key in its_keys)
    }
    size = body_size(line for page in pages for line in page)
    bodies = [[it for it in page if it.is_sized_as(size) and not (it.is_turned or it in repeats)] for page in pages]
    frames = [(min(it.left for it in body), max(it.right for it in body)) if body else (-inf, inf) for body in bodies]
    # A page that is mostly a table has too little text to show its frame. Left and right pages may differ.
    usual = [tuple(map(median_high, zip(*frames[side::2], strict=True))) for side in (0, 1)]
    kept = []
    for number, page in enumerate(pages):
        edges = (*frames[number], *usual[number % 2])
        outside = {line for line in page if line.is_turned or line.right < min(edges) or line.left > max(edges)}
        kept.append([line for line in page if not (line in outside and line in repeats)])
    return kept


def _repeat_keys(line: Line, number: int) -> set[tuple[object, ...]]:
    """Returns what a line shares with its repeats: its height, and its text but for a number that counts the pages."""
    text, base = line.text, round(line.base)
    numbers = list(_NUMBER.finditer(text))
    counting = ((base, text[: it.start()], int(it[0]) - number, text[it.end() :]) for it in numbers[:1] + numbers[-2:])
    return {(base, text), *counting}


def _at_the_edges(lines: Sequence[Line], bottom: float, top: float, leading: float) -> set[Line]:
    """Finds the lines in a sheet's top and bottom margins that stand apart from the rest."""
    found: set[Line] = set()
    for edge in (bottom, top):
        inwards = sorted((line for line in lines if not line.is_turned), key=lambda line: abs(line.base - edge))
        rows = 0
        for count, (line, inner) in enumerate(pairwise(inwards), start=1):
            step = abs(line.base - inner.base) / min(line.size, inner.size)
            rows += step > 0.5
            if rows > _HEAD_ROWS or abs(line.base - edge) > _MARGIN * (top - bottom):
                break
            if step > _WIDE_LEADING * leading:
                found.update(inwards[:count])
    return found


def _without_running_heads(pages: Sequence[list[Line]], edges: Sequence[set[Line]]) -> list[Line]:
    """Drops headers and footers: lines outside the usual frame, where a page number or the same words recur."""
    bodies = [[line.base for line in page if line not in edge] for page, edge in zip(pages, edges, strict=True)]
    low, high = (median_high([pick(body) for body in bodies if body] or [0]) for pick in (min, max))
    signs = Counter(
        sign
        for number, edge in enumerate(edges, start=1)
        for sign in {(_place(line), _as_head(line, number)) for line in edge if not low - 1 < line.base < high + 1}
    )
    places = {place for (place, head), count in signs.items() if count > 1 or _PAGE_NUMBER.fullmatch(head)}
    heads = [{line for line in edge if _place(line) in places} for edge in edges]
    return [line for page, its_heads in zip(pages, heads, strict=True) for line in page if line not in its_heads]


def _place(line: Line) -> tuple[int, int]:
    return round(line.base), round(line.size)


def _as_head(line: Line, number: int) -> str:
    """Returns the key by which a line is compared with other sheets' headers.

    The words beside the sheet's number may change with the chapter, and with the side of the sheet.
    """
    words = line.text.split()
    if len(words) > 1 and str(number) in (words[0], words[-1]):
        return "numbered"
    head = re.sub(r"\d+", "#", line.text)
    return head.strip("# ") or head


def _starts_paragraph(lines: Sequence[Line], index: int, leading: float) -> bool:
    before, line = lines[index - 1], lines[index]
    step = (before.base - line.base) / line.size
    is_below = step > 0 and line.left < before.right
    if line.text.startswith(_BULLETS) or line.is_turned != before.is_turned:
        return True
    if not (is_below and step < _WIDE_LEADING * leading) and abs(step) >= 0.5 and _is_inset(line, before):
        return True
    if abs(step) < 0.5:  # The same row goes on, as after a raised figure.
        return False
    if line.text[0].islower() and not _SENTENCE_END.search(before.text):
        if before.text.endswith("-") and is_below:
            return False
        if not is_below:  # A few words there are rather a figure's label.
            return not (_is_prose(line) or _SENTENCE_END.search(line.text))
    if is_below and step > _WIDE_LEADING * leading:
        return True
    if abs(before.size - line.size) > _OTHER_SIZE * line.size and not line.text[0].islower():
        return True
    around = lines[max(index - _NEIGHBOURS, 0) : index + _NEIGHBOURS]
    widest = max(each.width for each in around if each in (before, line) or not _is_inset(each, line))
    fullness = before.width / max(widest, 1)
    if not _SENTENCE_END.search(before.text):
        return fullness < _SHORT_LINE and not line.text[0].islower()
    after = lines[min(index + 1, len(lines) - 1)]
    is_indented = line.left - (before if is_below else after).left > _INDENT * line.size
    first_word = line.width * (len(line.text.split()[0]) + 1) / len(line.text)
    return is_indented or fullness + first_word / max(widest, 1) < _FULL_LINE


def _is_inset(line: Line, text: Line) -> bool:
    """Whether a line that stands apart from a text is no part of it, as a caption or a footnote is not."""
    return not line.is_sized_as(text.size) or line.is_turned != text.is_turned or bool(_CAPTION.match(line.text))


def _rejoined(blocks: list[list[Line]]) -> Iterator[list[Line]]:
    """Joins the halves of each sentence that a caption, a table or a footnote cuts. These then follow its paragraph."""
    size = body_size(line for block in blocks for line in block)
    for index, block in enumerate(blocks):
        end = index
        while block and block[-1].is_sized_as(size) and (found := _rest_of(block, blocks, end + 1)):
            block.extend(blocks[found])
            blocks[found], end = [], found
        if block:
            yield block


def _rest_of(block: list[Line], blocks: list[list[Line]], start: int) -> int | None:
    """Finds the block that goes on with a sentence that breaks off at the end of a full line."""
    last = block[-1]
    is_full = last.width > _FULL_LINE * max(line.width for line in block[-_NEIGHBOURS:])
    if _SENTENCE_END.search(last.text) or not (is_full and _is_prose(last)) or _CAPTION.match(block[0].text):
        return None
    passed, before = 0, block
    for index, other in enumerate(blocks[start : start + _LONGEST_INSET], start):
        if not other:
            continue
        first, is_running_text = other[0], len(other) > 1 and _is_prose(other[0])
        if not _is_inset(first, last):
            if before[0].size > (1 + _OTHER_SIZE) * last.size and 0 < before[-1].base - first.base < 3 * first.size:
                return None  # A heading has begun a new section.
            is_rest = first.text[0].islower() and (is_running_text or _SENTENCE_END.search(first.text))
            # A note in the text's own size is known by its place, at the end of a column.
            if is_rest and (not passed or first.base > before[-1].base):
                return index
            if is_running_text and first.width > _SHORT_LINE * last.width:
                is_flush = abs(first.left - other[1].left) < _INDENT * first.size
                is_after_inset = _is_inset(before[0], last) and before[0].size < (1 + _SAME_SIZE) * last.size
                if is_flush and is_after_inset and not passed and len(block) > 1:
                    return index
                passed += 1
                if passed > _MOST_NOTES or not _SENTENCE_END.search(other[-1].text):
                    return None
        before = other
    return None


def _is_prose(line: Line) -> bool:
    """Whether a line is several words with no wide gap, unlike a table's row."""
    is_long = len(line.words) >= _PROSE_WORDS or line.width > 3 * _PROSE_WORDS * line.size
    return is_long and all(b.left - a.right < 2 * _GUTTER * line.size for a, b in pairwise(line.words))
