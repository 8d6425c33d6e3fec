"""Reads a PDF's glyphs with PDFium, and spells them as words. Distances are in sizes of the type."""

import ctypes
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby, pairwise
from statistics import median_low
from typing import Any, NamedTuple

from feedmill.text.plain import printable

_LINE_END_HYPHEN = "\x02"
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_ACCENTS = dict(
    zip("`´ˆ˜¯˘˙¨˚˝ˇ¸˛", "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0328", strict=True)
)
_RAISED = str.maketrans("-−–‐+0123456789abcdefghijklmnoprstuvwxyz", "⁻⁻⁻⁻⁺⁰¹²³⁴⁵⁶⁷⁸⁹ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻ")
_LOWERED = str.maketrans("-−–‐+0123456789", "₋₋₋₋₊₀₁₂₃₄₅₆₇₈₉")
# Unicode has no raised decimal point, slash or capitals.
_NEEDS_A_CARET = re.compile(r"\d[./·]\d|[A-Z]")
_LETTERS_OR_ONE_SIGN = re.compile(r"[^\W\d]{2,}|.")
_UNKNOWN = re.compile("[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\ue000-\uf8ff\ufffd]")
# Many publishers' maths fonts give these for signs. The true characters are taller.
_MISNAMED = {"¼": ("=", 0.35), "þ": ("+", 0.7)}
# PDFium has these right where the font names the ligature itself.
_IN_ORDER = re.compile("\u0644[\u0622\u0623\u0625\u0627]|\u0627\u0644\u0644\u0647")
_RISE = 0.2
_DROP = 0.08
_SMALLER = 0.9
_SMALLEST_SCRIPT = 0.4
_NARROWEST_SPACE = 0.1
_WIDEST_SPACE = 0.5
_THICKEST_DASH = 0.13
_SHORTEST_MINUS = 0.4
_ACCENT_REACH = 3


class Word(NamedTuple):
    text: str
    left: float
    right: float
    base: float
    size: float
    turn: int
    """Quarter turns from upright. Positions are measured with the sheet turned so that the word is upright."""


@dataclass(frozen=True)
class Sheet:
    rows: list[list[Word]]
    middle: float
    bottom: float
    top: float
    turn: int
    """That of most of its words."""


@dataclass(frozen=True)
class PdfWords:
    sheets: list[Sheet]
    metadata: dict[str, str]
    lacks_a_page: bool


@dataclass(slots=True)
class _Glyph:
    text: str
    left: float
    right: float
    base: float
    size: float
    turn: int
    before: str
    """The white space between it and the glyph before."""


def read_document(body: bytes) -> PdfWords | None:
    """Returns the words of each page that can be read, or None if the file cannot be opened."""
    from pypdfium2 import PdfDocument, PdfiumError, raw

    try:
        document = PdfDocument(body)
    except PdfiumError:
        return None
    with document:
        sheets = []
        for number in range(len(document)):
            try:
                with closing(document[number]) as page:
                    sheets.append(_sheet(page))
            except PdfiumError:
                continue
        keys = ("Title", "Author", "CreationDate")
        metadata = {key: _string(raw.FPDF_GetMetaText, document, key.encode()) for key in keys}
        metadata["Lang"] = _string(raw.FPDFCatalog_GetLanguage, document)
        return PdfWords(sheets, metadata, len(sheets) < len(document))


def _string(getter: Callable[..., int], *arguments: object) -> str:
    """Calls one of PDFium's getters of UTF-16. The wrapper's own would refuse a string for one broken character."""
    size = getter(*arguments, None, 0)
    buffer = (ctypes.c_ushort * (size // 2))()
    getter(*arguments, buffer, size)
    return bytes(buffer).decode("utf-16-le", "ignore").rstrip("\0")


def _sheet(page: Any) -> Sheet:
    rows = [words for row in _rows(_glyphs(page.get_textpage())) if (words := list(_words(row)))]
    turns = Counter(word.turn for row in rows for word in row)
    turn = max(turns, key=turns.__getitem__, default=0)
    left, bottom, right, top = _turned(turn, *page.get_bbox())
    return Sheet(rows, (left + right) / 2, bottom, top, turn)


def _turned(turn: int, left: float, bottom: float, right: float, top: float) -> tuple[float, float, float, float]:
    for _ in range(turn):
        left, bottom, right, top = bottom, -right, top, -left
    return left, bottom, right, top


def _glyphs(text: Any) -> Iterator[_Glyph]:
    """Yields a page's glyphs in the order in which they are drawn, which is nearly always the order of reading."""
    from pypdfium2 import raw

    handle, box, matrix, x, y = text.raw, raw.FS_RECTF(), raw.FS_MATRIX(), ctypes.c_double(), ctypes.c_double()
    chars = "".join(chr(min(raw.FPDFText_GetUnicode(handle, index), 0x10FFFF)) for index in range(text.count_chars()))
    before, extent, base, size, turn = "\n", None, 0.0, 1.0, 0
    for index, char in enumerate(chars):
        if char.isspace():
            before += char
            continue
        raw.FPDFText_GetLooseCharBox(handle, index, box)
        left, bottom, right, top = box.left, box.bottom, box.right, box.top
        if extent != (bottom, top):  # Or else it is set as the last one was, and three calls are saved.
            extent = bottom, top
            raw.FPDFText_GetMatrix(handle, index, matrix)
            raw.FPDFText_GetCharOrigin(handle, index, x, y)
            turn = round(math.atan2(matrix.b, matrix.a) / (math.pi / 2)) % 4
            base = _turned(turn, x.value, y.value, x.value, y.value)[1]
            size = abs(raw.FPDFText_GetFontSize(handle, index)) * math.hypot(matrix.c, matrix.d)
            height = right - left if turn % 2 else top - bottom
            size = max(size if size > height / 4 else height, 1)  # A bitmap font may state any size.
        if turn:
            left, _, right, _ = _turned(turn, left, bottom, right, top)
        ends_line = char == _LINE_END_HYPHEN and raw.FPDFText_IsHyphen(handle, index)
        if ends_line:
            char = "-"
        elif char in _MISNAMED or (_UNKNOWN.match(char) and re.search(r"\d", chars[max(index - 1, 0) : index + 3])):
            char = _sign(char, _turned(turn, *text.get_charbox(index)), base, size)
        yield _Glyph(char, left, right, base, size, turn, before)
        before = "\n" if ends_line else ""


def _sign(char: str, ink: tuple[float, float, float, float], base: float, size: float) -> str:
    """Tells a sign by its shape where its font does not name it. Left out, it would turn −5 into 5, or 5±3 into 53."""
    left, bottom, right, top = ink
    if char in _MISNAMED:
        sign, tallest = _MISNAMED[char]
        return sign if 0 < top - bottom < tallest * size else char
    if bottom > base and 0 < top - bottom < min(_THICKEST_DASH * size, (right - left) / 2):
        return "−" if right - left > _SHORTEST_MINUS * size else "-"
    return char if char >= "\xad" else "\ufffd"


def _gap(first: _Glyph, second: _Glyph) -> float:
    return max(second.left - first.right, first.left - second.right) / max(first.size, second.size)


def _rows(glyphs: Iterator[_Glyph]) -> Iterator[list[_Glyph]]:
    """Groups glyphs into rows. PDFium also ends a line around a raised figure, which would part 10 from its power."""
    row: list[_Glyph] = []
    for glyph in glyphs:
        if row and ("\n" in glyph.before or glyph.turn != row[-1].turn):
            last = row[-1]
            is_level = glyph.turn == last.turn and abs(glyph.base - last.base) < 0.7 * max(glyph.size, last.size)
            if is_level and _gap(last, glyph) < _WIDEST_SPACE:
                glyph.before = " " if _gap(last, glyph) > _NARROWEST_SPACE else ""
            else:
                yield row
                row = []
        row.append(glyph)
    if row:
        yield row


def _words(row: list[_Glyph]) -> Iterator[Word]:
    """Yields a row's words. One that is raised or lowered as a whole is measured against its neighbour."""
    words = list(_split(_with_accents(row)))
    anchor, last = (_anchor(words[1]), words[1][0]) if words[1:] else (None, None)
    for glyphs in words:
        _order_ligatures(glyphs)
        own = _anchor(glyphs)
        is_near = last and min(_gap(last, glyphs[0]), _gap(last, glyphs[-1])) < _WIDEST_SPACE
        if not (anchor and is_near and (not own or (_script(own, anchor) and own.size < _SMALLER * anchor.size))):
            anchor = own or glyphs[0]
        last = glyphs[-1]
        if text := _spelled(glyphs, anchor):
            left, right = min(glyph.left for glyph in glyphs), max(glyph.right for glyph in glyphs)
            yield Word(text, left, right, anchor.base, anchor.size, anchor.turn)


def _anchor(glyphs: list[_Glyph]) -> _Glyph | None:
    """Returns the glyph that tells where a word's line is. A sign cannot: it often comes from another font."""
    return max((glyph for glyph in glyphs if glyph.text.isalnum()), key=lambda glyph: glyph.size, default=None)


def _with_accents(row: list[_Glyph]) -> list[_Glyph]:
    """Puts each accent that is drawn by itself on the letter that it stands over or under."""
    for index, accent in enumerate(row):
        if accent.text in _ACCENTS:
            middle, near = (accent.left + accent.right) / 2, row[max(index - _ACCENT_REACH, 0) : index + _ACCENT_REACH]
            letters = (each for each in near if each.text[:1].isalpha() and each.text not in _ACCENTS)
            if letter := next((each for each in letters if each.left < middle < each.right), None):
                letter.text, accent.text = letter.text.replace("ı", "i") + _ACCENTS[accent.text], ""
                if 0 < index < len(row) - 1:
                    row[index + 1].before = " " if _gap(row[index - 1], row[index + 1]) > _NARROWEST_SPACE else ""
    return [glyph for glyph in row if glyph.text]


def _split(row: list[_Glyph]) -> Iterator[list[_Glyph]]:
    """Splits a row into words. In a tightly set line, PDFium misses some of the spaces."""
    gaps = [0.0, *(_gap(*pair) for pair in pairwise(row))]
    spacing = max(median_low(gaps), 0)
    start = 0
    for index in range(1, len(row)):
        last, glyph = row[index - 1], row[index]
        is_prose = (last.text.islower() or last.text in ",;") and glyph.text.lower() != glyph.text.upper()
        least = _NARROWEST_SPACE if is_prose and glyph.base == last.base else _WIDEST_SPACE
        if glyph.before or gaps[index] > spacing + least:
            yield row[start:index]
            start = index
    yield row[start:]


def _order_ligatures(glyphs: list[_Glyph]) -> None:
    """Puts an Arabic ligature's letters back in order. PDFium reverses even those that are one glyph."""
    if unicodedata.bidirectional(glyphs[-1].text[0]) != "L":
        for _, same in groupby(glyphs, lambda glyph: (glyph.left, glyph.right)):
            letters = [glyph for glyph in same if unicodedata.bidirectional(glyph.text[-1]) == "AL"]
            spelled = "".join(glyph.text for glyph in letters)
            if not _IN_ORDER.fullmatch(spelled):
                for glyph, text in zip(letters, reversed(spelled), strict=False):
                    glyph.text = text


def _script(glyph: _Glyph, anchor: _Glyph) -> int:
    """Returns 1 for a glyph that is raised above the anchor's line, -1 for one that is lowered, and else 0."""
    shift, scale = (glyph.base - anchor.base) / anchor.size, glyph.size / anchor.size
    if not _SMALLEST_SCRIPT < scale < 1.01:
        return 0
    return 1 if shift > _RISE else -1 if shift < -(_DROP if scale < _SMALLER else _RISE) else 0


def _spelled(glyphs: list[_Glyph], anchor: _Glyph) -> str:
    """Returns a word with its raised and lowered figures as such, so that 10⁵ does not become 105."""
    text = ""
    runs = [
        (script, "".join(glyph.text for glyph in run))
        for script, run in groupby(glyphs, lambda it: _script(it, anchor))
    ]
    for (script, run), (_, after) in pairwise([*runs, (0, "")]):
        if not script or (after[:1].isdecimal() and not any(map(str.isalnum, run))):  # The sign of a number.
            text += run
        elif script < 0:
            is_decimal = re.search(r"\d\.\d", run)
            text += "_" * text[-1:].isdecimal() + run if is_decimal else run.translate(_LOWERED)
        elif _NEEDS_A_CARET.search(run) and (text[-1:].isdecimal() or any(map(str.isdecimal, run))):
            text += f"^({run})" if after[:1].isalnum() else f"^{run}"
        else:  # The letters of "2nd" stay plain.
            text += "".join(it if it[1:] else it.translate(_RAISED) for it in _LETTERS_OR_ONE_SIGN.findall(run))
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")  # PDFium gives halves of pairs.
    return unicodedata.normalize("NFC", printable(text).translate(_LIGATURES))
