"""Writes raised, lowered and struck-out text so that it means the same without its looks."""

import re
from collections.abc import Sequence
from unicodedata import normalize

from feedmill.text.blocks.model import VERBATIM, Run

# Anything longer is small print.
MAX_MARK_CHARS = 40
_RAISED = str.maketrans("0123456789+-−–=()", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾")
_LOWERED = str.maketrans("0123456789+-−–=()", "₀₁₂₃₄₅₆₇₈₉₊₋₋₋₌₍₎")
_FIGURES = re.compile("[0-9+\\-−–=()]+")
_REFERENCES = re.compile(r"\(?\d{1,3}(?:[,\-–] ?\d{1,3})*+[,)]?")
_CLAUSE_END = re.compile(r"[.,;:!?\"”’»。，、]\s?$")
_TRADEMARKS = {"TM": "™", "tm": "™", "SM": "℠", "(R)": "®", "(TM)": "™", "MC": "MC", "MD": "MD"}
# What follows a number in English, French, Dutch, Spanish, Italian and Portuguese.
_ORDINAL = re.compile(
    r"st|nd|rd|th|[eè]s?|(?:i?[eè]me|[eè]?re|er|de|nde|ste)s?|[oaºª]s?|[dtrvmn][oa]|ST|ND|RD|TH|ER|[EÈ]ME"
)
_NUMBER_END = re.compile(r"(?:\d\.?|\b[IVXL]{2,}|\b[IVX]|\b[ivx]{2,}) ?$")
_ABBREVIATION = re.compile(r"\b(?:[Nn]\.?(?:os?)|M(?:mes?|lles?|e|gr|rs?|c|\.?a)|[DP]re?s?|S(?:te?|ra?)|Cie|[nki]th)$")
_WORD = re.compile(r"[^\W\d_]{3}")


def raised(text: str, before: str) -> str:
    """Writes a superscript. `before` is the end of what it follows."""
    if text in _TRADEMARKS:
        return _TRADEMARKS[text]
    if (_ORDINAL.fullmatch(text) and _NUMBER_END.search(before)) or _ABBREVIATION.search(before + text):
        return text
    if text.startswith("[") or (_REFERENCES.fullmatch(text) and (_CLAUSE_END.search(before) or _is_list(text, before))):
        return footnote_mark(text)
    return text.translate(_RAISED) if _FIGURES.fullmatch(text) else _after_sign("^", text, before)


def lowered(text: str, before: str) -> str:
    return text.translate(_LOWERED) if _FIGURES.fullmatch(text) else _after_sign("_", text, before)


def footnote_mark(text: str) -> str:
    """Puts a mark in square brackets, unless it has them, or is a sign such as a dagger."""
    return text if "[" in text or not any(map(str.isalnum, text)) else f"[{normalize('NFKC', text).strip('()^')}]"


def _is_list(text: str, before: str) -> bool:
    """Whether it lists sources, as in "shown before 3,4". An exponent of a number may have a decimal comma."""
    return "," in text and not before[-1:].isdigit()


def _after_sign(sign: str, text: str, before: str) -> str:
    is_small_print = not before[-1:].strip() and (not before.strip() or _WORD.search(text))
    if is_small_print or not any(char.isalnum() or char == "∞" for char in text):
        return text
    return f"{sign}{text}" if len(text) == 1 or (sign == "_" and text.isalnum()) else f"{sign}({text})"


def struck(runs: Sequence[Run]) -> list[Run]:
    """Puts the runs between pairs of tildes, which must touch the words."""
    worded = [index for index, run in enumerate(runs) if run.text.strip()]
    if not worded:
        return list(runs)
    first, last = runs[worded[0]], runs[worded[-1]]
    lead, trail = first.text.removesuffix(first.text.lstrip()), last.text.removeprefix(last.text.rstrip())
    first.text = first.text.lstrip()
    last.text = last.text.rstrip()
    return [
        *runs[: worded[0]],
        Run(lead),
        Run("~~", None, VERBATIM),
        *runs[worded[0] : worded[-1] + 1],
        Run("~~", None, VERBATIM),
        Run(trail),
        *runs[worded[-1] + 1 :],
    ]
