"""Joins a PDF's lines, and tells a word's own hyphen from the typesetter's by how the document spells elsewhere."""

import re
from collections.abc import Iterable
from itertools import pairwise

from feedmill.text.plain import run_on

_BROKEN_WORD = re.compile(r"\b(\w++)[-‐\xad]\n(\w+)")
_WORD = re.compile(r"[^\W\d]+")
_COMPOUND = re.compile(r"\b(?=(\w++)[-‐](\w+))")
_LAST_WORD = re.compile(r"\b(\w++)[-‐\xad]$")
_FIRST_WORD = re.compile(r"[^\W\d]+|\d")
_OPEN_END = re.compile(r"[\w)%][-‐–—]\n|\S/\n[a-z\d]")
_ADDRESS = re.compile(r"(?<!\S)[^\s@]*+@\S+|(?:https?://|www\.)\S+")
_CONJUNCTIONS = ("and", "or", "to", "und", "oder", "bis")
_PREFIXES = ("pre", "post", "inter", "intra", "micro", "macro")
# Shorter words are as often syllables, as in "for-mat".
_SHORTEST_PART = 4
_ENOUGH_BREAKS = 5


class Vocabulary:
    """The words that a document spells within a line."""

    def __init__(self, lines: Iterable[str]) -> None:
        text = "\n".join(lines)
        unbroken = _ADDRESS.sub(" ", _BROKEN_WORD.sub(" ", text))
        self.spellings = set(_WORD.findall(unbroken))
        self._words = {word.lower() for word in self.spellings}
        self._compounds = set(_COMPOUND.findall(unbroken.lower()))
        self._starts = {start for start, _ in self._compounds}
        self._ends = {end for _, end in self._compounds}
        breaks = _BROKEN_WORD.findall(text.lower())
        known = sum(start + end in self._words for start, end in breaks)
        self._never_breaks_words = not known and sum(each in self._compounds for each in breaks) >= _ENOUGH_BREAKS

    def join(self, lines: Iterable[str]) -> str:
        """Joins lines into a paragraph."""
        return "".join(self._ended(line, after) for line, after in pairwise([*lines, ""]))

    def _ended(self, line: str, after: str) -> str:
        """Returns a line as it stands before the next one: with a space, with its hyphen, or with neither."""
        if not after:
            return line
        start, end = _LAST_WORD.search(line[-60:]), _FIRST_WORD.match(after)
        if not (start and end):
            return line if _OPEN_END.match(f"{line[-2:]}\n{after[0]}") else run_on(line, after[0])[:-1]
        own = line[:-1] + line[-1].replace("\xad", "-")
        if not (start[1][-1].isalpha() and end[0].isalpha()):
            return own + " " * (end[0] in _CONJUNCTIONS)
        first, second = start[1].lower(), end[0].lower()
        if (first, second) in self._compounds:
            return own
        whole = first + second
        if self._words & {whole, whole + "s", whole.removesuffix("s")} or line.endswith("\xad"):
            return line[:-1]
        is_in_chain = line[: -len(start[0])].endswith("-") or after[end.end() :].startswith("-")  # "Face-to-face".
        if is_in_chain and {first, second} <= self._words:
            return own
        if second in _CONJUNCTIONS and (first in self._words or first in _PREFIXES):  # "Pre- and post-war".
            return own + " "
        is_new_word = start[1].isupper() != end[0].isupper() or end[0].istitle()  # "DNA-based", "Anglo-Saxon".
        return own if is_new_word or self._never_breaks_words or self._is_compound(first, end[0]) else line[:-1]

    def _is_compound(self, start: str, end: str) -> bool:
        """Whether both parts are words, or one is a part of other compounds."""
        if len(end) < _SHORTEST_PART:
            return False
        if end in self.spellings:
            return start in self._words and (len(start) >= _SHORTEST_PART or start in self._starts or end in self._ends)
        return start in self._starts and len(start) >= _SHORTEST_PART
