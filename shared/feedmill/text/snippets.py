"""Finds a query's words in the original text, for snippets and highlighting."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate, islice

from feedmill.text.folding import GAP, UNSPACED, folded_length, letters, words
from feedmill.text.plain import cut
from feedmill.text.query import Term

_SNIPPET_CHARS = 220
_LEAD_CHARS = 70
_PLACES_TRIED = 20
_SENTENCE_END = re.compile(r"[.!?]\s+|[。！？\n]\s*")
_SPACED_LETTER = f"[^{GAP}{UNSPACED}]"


class TermFinder:
    def __init__(self, terms: Sequence[Term]) -> None:
        self._patterns = [_pattern(term) for term in terms if term.is_in_text]

    def snippet(self, text: str) -> str:
        """Returns one line from where the most terms stand together, or else from the start."""
        index = _index_in(text, self._best_index(letters(text)))
        start = _start_before(text, index)
        rest = " ".join(text[start : start + 4 * _SNIPPET_CHARS].split())
        shown = cut(rest, _SNIPPET_CHARS)
        opens_sentence = not start or _SENTENCE_END.search(text[max(0, start - 2) : start])
        is_whole = shown == rest or _SENTENCE_END.match(shown[-1:] + " ")
        return ("" if opens_sentence else "…") + shown + ("" if is_whole else "…")

    def spans(self, line: str) -> list[tuple[int, int]]:
        """Returns the start and end of each term in a short text."""
        folded, ends = letters(line), list(accumulate(map(folded_length, line)))
        found = (each for pattern in self._patterns for each in pattern.finditer(folded))
        return sorted((bisect_right(ends, each.start()), bisect_left(ends, each.end()) + 1) for each in found)

    def _best_index(self, folded: str) -> int:
        indexes = sorted(
            (found.start(), number)
            for number, pattern in enumerate(self._patterns)
            for found in islice(pattern.finditer(folded), _PLACES_TRIED)
        )

        def terms_from(start: int) -> int:
            near = indexes[bisect_left(indexes, (start,)) : bisect_left(indexes, (start + _LEAD_CHARS,))]
            return len({number for _, number in near})

        return max((start for start, _ in indexes), key=terms_from, default=0)


def _pattern(term: Term) -> re.Pattern[str]:
    """Compiles a term's pattern. The lookbehind follows the first word, since `re` finds a literal start quickly."""
    first, *others = parts = words(term.text)
    start = f"(?<!{_SPACED_LETTER}{re.escape(first)})" if re.match(_SPACED_LETTER, first) else ""
    end = f"(?!{_SPACED_LETTER})" if re.match(_SPACED_LETTER, parts[-1][-1]) else ""
    rest = "".join(f"[{GAP}]+{re.escape(word)}" for word in others)
    return re.compile(re.escape(first) + start + rest + (f"{_SPACED_LETTER}*" if term.is_prefix else end))


def _index_in(text: str, folded_index: int) -> int:
    if text[:folded_index].isascii():
        return folded_index
    ends = accumulate(map(folded_length, text))
    return next((index for index, end in enumerate(ends) if end > folded_index), 0)


def _start_before(text: str, index: int) -> int:
    """Returns where a snippet starts: at its sentence if that is near, else at a word."""
    earliest = max(0, index - _LEAD_CHARS)
    if sentence_ends := list(_SENTENCE_END.finditer(text, earliest, index)):
        return sentence_ends[-1].end()
    return earliest and max(earliest, text.find(" ", earliest, index) + 1)
