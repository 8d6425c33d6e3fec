"""Folds text for search: without case, accents or punctuation, in any script."""

import re
import unicodedata

from feedmill.text.plain import unusual_chars

# Thai, Lao, Burmese, Khmer, kana and Han put no spaces between words, and Hangul joins particles to them.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1100-\u11ff\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\uf900-\ufaff\U00020000-\U0003ffff"
)
# In folded text, these are all that is not part of a word.
GAP = r"\x00-/:-`{-\x7f"

_CHARS_PER_UNUSUAL = 10
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_UNSPACED_RUNS = re.compile(rf"[{UNSPACED}]+(?:[{GAP}]+[{UNSPACED}]+)*")
_GAPS = re.compile(rf"[{GAP}]+")
_GAPS_TO_SPACES = re.sub(f"[{GAP}]".encode(), b" ", bytes(range(256)))
# Normalizing sorts the marks on a letter in quadratic time. By Unicode's annex 15, no language has over 30.
_PILE_OF_MARKS = re.compile(r"([^\w\x00-\x7f]{30})[^\w\x00-\x7f]+")
# Marks that writers may leave out. The vowel signs of Indic scripts and the voicing marks of kana are not among them.
_OPTIONAL = re.compile(
    "[\xad\u0300-\u036f\u0483-\u0489\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u0610-\u061a\u0640\u064b-\u065f"
    "\u0670\u093c\u1ab0-\u1aff\u1dc0-\u1dff\u200c\u200d\u2060\u20d0-\u20ff\ufe00-\ufe0f\ufe20-\ufe2f\U000e0100-\U000e01ef]"
)
# Unicode does not split these into a letter and an accent.
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th", "ʼ": " ", "ʻ": " "}
)


class _Letters(dict[int, str]):
    """A table for `str.translate` that fills itself."""

    def __missing__(self, code: int) -> str:
        char = chr(code)
        if unicodedata.category(char)[0] in "LMN" or _OPTIONAL.match(char):
            bare = _OPTIONAL.sub("", unicodedata.normalize("NFKD", char)).casefold()
            self[code] = bare.translate(_PLAIN_LETTERS)
        else:
            self[code] = " "
        return self[code]


_LETTERS = _Letters()


def letters(text: str) -> str:
    """Folds each character on its own, so that an offset in the result can be traced back with `folded_length`."""
    if not text.isascii() and len(unusual := unusual_chars(text)) < len(text) // _CHARS_PER_UNUSUAL:
        for char in set(unusual):  # A few quotation marks and accents are replaced sooner than they are found.
            if not char.isascii() and (folded := _LETTERS[ord(char)]).isascii():
                text = text.replace(char, folded)
    return (text if text.isascii() else _NOT_ASCII.sub(lambda run: run[0].translate(_LETTERS), text)).lower()


def folded_length(char: str) -> int:
    return len(_LETTERS[ord(char)])


def words(text: str) -> list[str]:
    return [word for word in _GAPS.split(letters(text)) if word]


def tokens(text: str) -> list[str]:
    return indexed(text).split()


def indexed(text: str) -> str:
    """Returns the text's tokens, between spaces.

    In a script without spaces each character is a token, so that a word of any length is found as a phrase.
    """
    folded = letters(text)
    if not folded.isascii():
        folded = _UNSPACED_RUNS.sub(_spaced_out, unicodedata.normalize("NFC", _PILE_OF_MARKS.sub(r"\1", folded)))
    named = folded.replace("c++", "c ⧺ ").replace("c#", "c ♯ ").replace("f#", "f ♯ ")
    return named.encode().translate(_GAPS_TO_SPACES).decode()


def _spaced_out(runs: re.Match[str]) -> str:
    """Makes a token of each character and gap, so that the end of one sentence and the next make no word."""
    return f" {' '.join(_GAPS.sub('¦', runs[0]))} "
