"""Turns text into the terms by which a question finds it: stems, and runs of characters where there are no spaces."""

import re
import unicodedata
from functools import lru_cache

from feedmill.text.folding import UNSPACED, tokens
from feedmill.text.language import language_of

_STEMMERS = {
    "ar": "arabic", "ca": "catalan", "cs": "czech", "da": "danish", "de": "german", "el": "greek", "en": "english",
    "eo": "esperanto", "es": "spanish", "et": "estonian", "eu": "basque", "fa": "persian", "fi": "finnish",
    "fr": "french", "ga": "irish", "hi": "hindi", "hu": "hungarian", "hy": "armenian", "id": "indonesian",
    "it": "italian", "lt": "lithuanian", "ne": "nepali", "nl": "dutch",
    "no": "norwegian", "pl": "polish", "pt": "portuguese", "ro": "romanian", "ru": "russian", "sr": "serbian",
    "bs": "serbian", "hr": "serbian", "st": "sesotho", "sv": "swedish", "ta": "tamil", "tr": "turkish",
    "uk": "ukrainian", "yi": "yiddish",
}  # fmt: skip
# `\w` leaves out vowel signs and joiners, and would cut a word there.
_MARKS = "\xad\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u064b-\u065f\u0670\u0900-\u0963\u0966-\u0dff\u200c\u200d"
_WORD = re.compile(rf"[{UNSPACED}]+|[cf](?:\+\+|#)|(?:[^\W_{UNSPACED}]+|[{_MARKS}])++")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_ARABIC_ARTICLE = re.compile("^(?:[وفبك]?ال|لل)(?=...)")
_PREFIX_CHARS = 5
_MAX_WORD_CHARS = 60
_GUESSED = "?"
_ENOUGH_TO_GUESS = 200


def language_code(tag: str) -> str | None:
    """Returns `pt` for `pt-BR`, and None for what is no language's tag."""
    found = re.match(r"[a-z]{2,3}(?![^-_])", tag.strip().lower())
    return found and {"nb": "no", "nn": "no"}.get(found[0], found[0])


def language_or_guess(text: str) -> str:
    """Tells a text's language. For a short text it returns a marked guess, which only serves to pick a stemmer."""
    if 0 < len(text) < _ENOUGH_TO_GUESS and not language_of(text):
        return _GUESSED + (language_of(f"{text} " * (1 + _ENOUGH_TO_GUESS // len(text))) or "")
    return language_of(text) or _GUESSED


def words_of(text: str) -> list[str]:
    """Splits a text into words, which keep their accents. A script without spaces gives short runs of characters."""
    found = _WORD.findall(unicodedata.normalize("NFKC", text).replace("İ", "i").lower())
    if not _UNSPACED.search(text):
        return found
    return [each for word in found for each in (_runs(word) if _UNSPACED.match(word) else [word])]


@lru_cache(maxsize=100_000)
def terms_of(word: str, language: str) -> str:
    """Returns a word's terms, between spaces. Without a sure stemmer, its first letters are one of them."""
    if _UNSPACED.match(word):
        return word
    word = word[:_MAX_WORD_CHARS]
    if language in _STEMMERS:
        return _stem(word, language)
    stems = [_stem(word, each) for each in ("en", language.removeprefix(_GUESSED)) if each in _STEMMERS]
    return " ".join(dict.fromkeys([*stems, "".join(tokens(word))[:_PREFIX_CHARS]]))


def _stem(word: str, language: str) -> str:
    import snowballstemmer  # Slow to import.

    if language == "ar":  # Its stemmer ends a word differently with the article and without.
        word = _ARABIC_ARTICLE.sub("", word)
    # A new stemmer each time, since one cannot be shared between threads.
    return "".join(tokens(snowballstemmer.stemmer(_STEMMERS[language]).stemWord(word) or word))


def _runs(letters: str) -> list[str]:
    """Returns each run of one or two syllables, or in Thai, Lao, Burmese and Khmer of two or three letters."""
    sizes = (2, 3) if letters < "\u1100" or "\u1780" <= letters < "\u1800" else (1, 2)
    return [letters[start : start + size] for size in sizes for start in range(len(letters) - size + 1)] or [letters]
