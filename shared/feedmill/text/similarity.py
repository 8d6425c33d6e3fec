"""Compares texts by their words, in any script."""

import re
import unicodedata
from collections.abc import Iterable, Set
from itertools import pairwise

# Thai, Lao, Tibetan, Burmese, Khmer, kana and Han put no spaces between words; Hangul joins particles to them.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
# `\w` leaves out the vowel signs of Indic scripts, and would cut each word there.
_WORD = re.compile(rf"([{_UNSPACED}]+)|((?:[^\W{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+)")
_NEEDS_CARE = re.compile(r"[^\x00-\u02ff\u0370-\u08ff\u2000-\u2bff]")
_HIRAGANA = re.compile("[\u3040-\u309f]")
TITLE_SEPARATOR = re.compile(r"\s[-|–—·•»]\s|[|｜]")
SOFT_HYPHEN = "\xad"
_STEM_CHARS = 5
_MAX_CHARS = 50_000


def words(text: str) -> list[str]:
    """Splits a text into lower-case words. Where a script has no spaces, each two characters in a row count as one."""
    text = text[:_MAX_CHARS].replace(SOFT_HYPHEN, "")
    if not _NEEDS_CARE.search(text):
        return re.findall(r"\w+", text.lower())
    found: list[str] = []
    for unspaced, word in _WORD.findall(unicodedata.normalize("NFKC", text).casefold()):
        found += map("".join, pairwise(unspaced)) if len(unspaced) > 1 else [unspaced or word]
    return found


def phrases(text: str) -> set[tuple[str, str]]:
    """Returns each two words in a row. Unrelated texts share many words, but few phrases."""
    return set(pairwise(words(text)))


def keywords(text: str) -> set[str]:
    """Returns the stems of the words that can tell a subject. In most languages, the words that cannot are short."""
    return set(_stems(set(words(text))))


def mentions(text: str, keyword: str) -> int:
    return _stems(words(text)).count(keyword)


def _stems(found: Iterable[str]) -> list[str]:
    return [
        word[:_STEM_CHARS]
        for word in found
        if len(word) >= _STEM_CHARS or (len(word) > 1 and word >= "\u0900" and not _HIRAGANA.search(word))
    ]


def share(part: Set[object], whole: Set[object]) -> float:
    """Returns how much of `part` is in `whole`, from 0 to 1."""
    return len(part & whole) / len(part) if part else 0.0


def likeness(one: Set[object], other: Set[object]) -> float:
    """Returns how much two sets have in common, from 0 to 1. It is Dice's coefficient."""
    return 2 * len(one & other) / (len(one) + len(other) or 1)
