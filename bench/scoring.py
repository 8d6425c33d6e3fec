"""Turns what was stored for a set of pages into figures, by comparing it with the corpus's references."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from datetime import date
from statistics import mean
from typing import Any

FLAWED_F1 = 0.9
SAME_TITLE_F1 = 0.9
LEAST_SENTENCE_WORDS = 8
# In scripts without spaces, each character counts as a word.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
WORD = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+")
SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s+(?=[A-Z])|\n")
DECIMAL = re.compile(r"\d+\.\d+", re.ASCII)

Reference = dict[str, Any]
Figures = dict[str, float]


@dataclass(frozen=True)
class Found:
    """What was read from one page. Whatever is missing is empty."""

    text: str = ""
    title: str = ""
    author: str = ""
    published_at: str = ""


Results = list[tuple[Reference, Found]]


def text_figures(results: Results) -> Figures:
    """Scores whole texts. A page without text scores 0, and only an article can be flawed."""
    scores = [(page["kind"], word_f1(found.text, page["text"], page.get("optional", ""))) for page, found in results]
    articles = [f1 for kind, f1 in scores if kind == "article"]
    others = {"all-page F1": mean(f1 for _, f1 in scores)} if len(articles) < len(scores) else {}
    return {
        "article F1": mean(articles),
        **others,
        "flawed": sum(f1 < FLAWED_F1 for f1 in articles),
        "not ready": sum(not found.text for _, found in results),
    }


def fact_figures(results: Results) -> Figures:
    """Scores dates, authors and titles, and the snippets that a text should have or lack."""
    lost = junk = 0
    for page, found in results:
        text = _one_line(found.text)
        lost += sum(_one_line(snippet) not in text for snippet in page["with"])
        junk += sum(_one_line(snippet) in text for snippet in page["without"])
    return {
        **_tally("dates", [_is_same_day(it.published_at, day) for it, day in _stated(results, "published_at")]),
        **_tally("authors", [_names_just(it.author, names) for it, names in _stated(results, "author")]),
        **_tally("titles", [_is_same_title(it.title, title) for it, title in _stated(results, "title")]),
        "refused": sum(not found.text for _, found in results),
        "snippets lost": lost,
        "junk snippets": junk,
    }


def paper_figures(results: Results) -> Figures:
    """Scores the sentences and decimal numbers that come through a PDF whole, its title and its first author."""
    shares, numbers_lost = [], 0
    for paper, found in results:
        reference, text = "\n".join(paper["paragraphs"]), _latin_words(found.text)
        sentences = [_latin_words(sentence) for sentence in SENTENCE_BREAK.split(reference)]
        shares.append(mean(each in text for each in sentences if len(each.split()) >= LEAST_SENTENCE_WORDS))
        numbers_lost += len(set(DECIMAL.findall(reference)) - set(DECIMAL.findall(found.text)))
    first_authors = [_words(names[0]) <= _words(it.author) for it, names in _stated(results, "author")]
    return {
        "sentences whole": mean(shares),
        "numbers lost": numbers_lost,
        **_tally("titles", [_is_same_title(it.title, title) for it, title in _stated(results, "title")]),
        **_tally("first authors", first_authors),
    }


def word_f1(text: str, reference: str, optional: str = "") -> float:
    """Compares two texts as bags of words. The optional words count neither way."""
    found, wanted, spare = (Counter(WORD.findall(words.lower())) for words in (text, reference, optional))
    found -= (found - wanted) & spare
    return 2 * (found & wanted).total() / (found.total() + wanted.total())


def _stated(results: Results, fact: str) -> list[tuple[Found, Any]]:
    """Picks the pages that gave this fact and have a reference for it. A missing fact is neither right nor wrong."""
    return [(found, page[fact]) for page, found in results if page[fact] and getattr(found, fact)]


def _tally(name: str, verdicts: list[bool]) -> Figures:
    return {f"{name} right": verdicts.count(True), f"{name} wrong": verdicts.count(False)}


def _is_same_day(time: str, day: str) -> bool:
    """Allows one day either way, since the references have no time zone."""
    return abs(date.fromisoformat(time[:10]).toordinal() - date.fromisoformat(day).toordinal()) <= 1


def _is_same_title(title: str, reference: str) -> bool:
    return word_f1(title, reference) >= SAME_TITLE_F1


def _names_just(byline: str, names: list[str]) -> bool:
    """Whether the byline has every name, and is not much over twice as long as they are."""
    allowed = 2 + 2 * sum(len(_words(name)) for name in names)
    return _words(" ".join(names)) <= _words(byline) and len(WORD.findall(byline)) <= allowed


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _words(text: str) -> set[str]:
    return set(WORD.findall(_folded(text)))


def _latin_words(text: str) -> str:
    """Keeps only the letters a to z, so that the place of a citation mark does not matter."""
    return re.sub("[^a-z]+", " ", f" {_folded(text)} ")


def _one_line(text: str) -> str:
    return " ".join(text.split())
