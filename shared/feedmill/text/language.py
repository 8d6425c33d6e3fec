"""Tells which language a text is in."""

import re
import threading
import unicodedata
from collections import Counter
from functools import cache
from typing import Any

_NO_PROSE = re.compile(r"^```.*?^```|`[^`\n]*+`|\]\([^)\s]*+|https?://\S++", re.DOTALL | re.MULTILINE)
_SIGN_OF_CODE = re.compile(r"[{}]|;$| = |::|\(\)|\w_\w|^\s\s|^[$<#/]|\s--?[a-z]")
# Each is the first word of a letter's name in Unicode.
_ONE_LANGUAGE_SCRIPTS = {
    "ARMENIAN": "hy", "BENGALI": "bn", "CJK": "zh", "GEORGIAN": "ka", "GREEK": "el", "GUJARATI": "gu", "GURMUKHI": "pa",
    "HANGUL": "ko", "HEBREW": "he", "KANNADA": "kn", "KHMER": "km", "LAO": "lo", "MALAYALAM": "ml", "MYANMAR": "my",
    "ORIYA": "or", "SINHALA": "si", "TAMIL": "ta", "TELUGU": "te", "THAI": "th",
}  # fmt: skip
_SHARED_SCRIPTS = {"ARABIC", "CYRILLIC", "DEVANAGARI", "LATIN"}
_LETTERS_IN_A_SIGN = {"CJK": 4, "HANGUL": 3, "HIRAGANA": 2, "KATAKANA": 2}
# Letters of languages that the library lacks. It would take Serbian for Macedonian, and Icelandic for Norwegian.
_UNKNOWN_LETTERS = re.compile("[ðþəħċġĉĝĥĵŝŭʻɓɗƙṣђћўәғқңҡөұүһҳҷӣӯԥҧҭټځڅډړږښګڼېۆۇۈۋێڕڵەڪٻڏৰৱװױײ\u05b7\u05bf]")
_MAX_UNKNOWN_LETTERS = 0.002
_MAX_HAN_FOR_A_KANA = 30
_MAX_CHARS = 20_000
_PIECE_CHARS = 250
_MAX_PIECES = 7
_LEAST_LETTERS = 80
_SURE = 0.99
_MOST = 0.7
_LOADING = threading.Lock()


def language_of(text: str) -> str | None:
    """Returns the ISO 639-1 code, such as `de`, of plain text or markdown. None if it is short, mixed or unknown."""
    prose = _prose(text[:_MAX_CHARS])
    count = min(len(prose) // _PIECE_CHARS, _MAX_PIECES) or 1
    starts = (len(prose) * index // count for index in range(count))
    size = min(len(prose) // count, 2 * _PIECE_CHARS)
    pieces = [prose[start : start + size] for start in starts]
    if len(_UNKNOWN_LETTERS.findall("".join(pieces).lower())) > _MAX_UNKNOWN_LETTERS * size * count:
        return None
    # A piece with few letters, such as a table of figures, has no vote.
    votes = [_vote(piece, scripts) for piece in pieces if (scripts := _scripts(piece)).total() >= _LEAST_LETTERS]
    return next((language for language in votes if votes.count(language) > _MOST * len(votes)), None)


def _prose(text: str) -> str:
    """Leaves out addresses and code, which look like English."""
    lines = _NO_PROSE.sub(" ", text).splitlines()
    kept = (line for line in lines if len(line) > _PIECE_CHARS or not (line.isascii() and _SIGN_OF_CODE.search(line)))
    return unicodedata.normalize("NFKC", " ".join(" ".join(kept).split()))


def _scripts(text: str) -> Counter[str]:
    """Counts the letters of each script. A sign for a syllable or a word counts as several."""
    scripts: Counter[str] = Counter()
    for char, count in Counter(text).items():
        if unicodedata.category(char)[0] in "LM":
            script = unicodedata.name(char, "").partition(" ")[0]
            scripts[script] += count * _LETTERS_IN_A_SIGN.get(script, 1)
    return scripts


def _vote(piece: str, scripts: Counter[str]) -> str | None:
    [(script, letters)] = scripts.most_common(1)
    if script in ("CJK", "HIRAGANA", "KATAKANA") and scripts["HIRAGANA"] > scripts["CJK"] / _MAX_HAN_FOR_A_KANA:
        return "ja"
    if script not in _SHARED_SCRIPTS:
        return _ONE_LANGUAGE_SCRIPTS.get(script)
    if letters < _MOST * scripts.total():
        return None
    with _LOADING:
        detector = _detectors().create()
    from langdetect_rs import LangDetectException

    detector.append(piece.lower())  # It skips words in capitals.
    try:
        return next((guess.lang for guess in detector.get_probabilities() if guess.prob > _SURE), None)
    except LangDetectException:  # It knows none of these letters.
        return None


@cache
def _detectors() -> Any:
    from langdetect_rs import PROFILES_DIRECTORY, DetectorFactory

    factory = DetectorFactory()
    factory.load_profile(PROFILES_DIRECTORY)
    factory.set_seed(0)
    return factory
