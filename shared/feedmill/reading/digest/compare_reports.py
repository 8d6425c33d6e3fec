"""Compares two reports by their headlines and openings: how alike they are, and whether their facts conflict.

A term's weight comes from its form and its place in its own text. No other entry bears on it, so two reports compare
the same among ten entries as among a thousand, and a big event's words do not lose weight by being everywhere.
"""

import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice

from feedmill.http_client.sites import site_of
from feedmill.local.store.records import Record
from feedmill.reading.stored_markdown import without_headline
from feedmill.text.folding import UNSPACED, letters

_OPENING_CHARS = 1500
_OPENING_WORDS = 200
_LEAD_WORDS = 50
# A word of the headline counts as this many at the start of the text. Later ones count less and less.
_HEADLINE_COUNT = 2
_COUNT_BY_PLACE = [_LEAD_WORDS / (_LEAD_WORDS + place) for place in range(_OPENING_WORDS)]
_STEM_CHARS = 5
_NAME_WEIGHT = 1.5
_FIGURE_WEIGHT = 2.5
_LEAST_SHARED_TERMS = 6
_LEAST_SPECIFICS = 3
_SUBJECT_TERMS = 2
_ALIKE_HEADLINES = 0.6

# Folded. In other languages a day is a plain word, which parts only headlines that are otherwise alike.
_WEEKDAY = re.compile(
    "(mon|tues|wednes|thurs|fri|satur|sun)day|(mon|diens|donners|frei|sams|sonn)tag|mittwoch|(lun|mar|mercre|jeu|vendre"
    "|same)di|dimanche|lunes|martes|miercoles|jueves|viernes|sabado|domingo|(lune|marte|mercole|giove|vener)di|sabato"
    "|domenica|(maan|dins|woens|donder|vrij|zater|zon|man|tirs|tis|ons|tors|fre|lor|son)dag|понедельник|вторник|сред[ау]"
    "|четверг|пятниц[ау]|суббот[ау]|воскресенье"
)
_UNSPACED_WEEKDAY = "(?:[周週]|星期)[一二三四五六日天]|[月火水木金土日]曜|[월화수목금토일]요일"
_TOKEN = re.compile(
    rf"(?! )(?:https?://\S+|(?:[^\W\d_{UNSPACED}]+|[\u064b-\u065f\u0900-\u0963\u0971-\u0dff])++"
    rf"|\d\d?(?:[-–:比対]| - )\d\d?(?![-:\d])|\d+(?:[.,]\d+)*|{_UNSPACED_WEEKDAY}|[ァ-ヺー]+|[가-힣]+"
    rf"|(?:(?!{_UNSPACED_WEEKDAY}|[ぁ-ヿ])[{UNSPACED}])+)"  # Hiragana is mostly grammar.
)
_CAPITAL_WITHIN_SENTENCE = re.compile(r" (?<=[\w,] )([^\W\d_a-z]\w*)")
_COMMON_FIGURE = re.compile(r"#(\d|10|20\d\d)")
_IS_UNSPACED = re.compile(f"[{UNSPACED}]").match
_ARABIC_ARTICLE = re.compile("^(?:[وفبك]?ال|لل)(?=...)")


@dataclass(frozen=True, slots=True)
class Report:
    """Enough of an entry to tell which event it is about. A figure is a term that starts with `#`."""

    publishers: frozenset[str]
    time: float
    weights: dict[str, int]
    length: float
    headline: frozenset[str]
    subject: frozenset[str]
    """The headline's terms that the text has too."""
    names: tuple[str, ...]
    has_capitals: bool
    lead: tuple[str, ...]
    figures: dict[str, tuple[str, ...]]
    """Those of the headline and the lead, by their kind."""


def report_of(record: Record) -> Report:
    title, body = (
        unicodedata.normalize("NFKC", text[:_OPENING_CHARS]) for text in (record.title, without_headline(record))
    )
    title_words, words = _TOKEN.findall(title), _TOKEN.findall(body)
    # A headline may be in Title Case, so only the text tells what is a name.
    names = {word.lower() for word in _CAPITAL_WITHIN_SENTENCE.findall(body) if word[0].isupper()}.difference(words)

    def terms(tokens: list[str]) -> Iterator[tuple[str, float]]:
        return chain.from_iterable(map(_terms, tokens, map(names.__contains__, map(str.lower, tokens))))

    headline, opening = dict(terms(title_words)), list(islice(terms(words), _OPENING_WORDS))
    counts = dict.fromkeys(headline, float(_HEADLINE_COUNT))
    for (term, form), count in zip(opening, _COUNT_BY_PLACE, strict=False):
        if form:
            counts[term] = counts.get(term, 0) + count
    in_text = dict(opening)
    # Whole numbers, since small ones take no memory.
    weights = {term: round(20 * form * math.sqrt(counts[term])) for term, form in (in_text | headline).items() if form}
    lead = tuple(term for term in dict(opening[:_LEAD_WORDS]) | headline if term in weights)
    figures: dict[str, tuple[str, ...]] = {}
    for kind, figure in chain(_figures(title_words), _figures(words[:_LEAD_WORDS])):
        figures[kind] = (*figures.get(kind, ()), figure)
    date = record.published_at or record.got_at
    return Report(
        publishers=_publishers(record),
        time=date.timestamp() if date else 0,
        weights=weights,
        length=math.hypot(*weights.values()),
        headline=frozenset(headline.keys() & weights),
        subject=frozenset(headline.keys() & in_text.keys() & weights.keys()),
        names=tuple(term for term, form in in_text.items() if form == _NAME_WEIGHT),
        has_capitals=sum(word.lower() != word.upper() for word in words[:_LEAD_WORDS]) > len(words[:_LEAD_WORDS]) / 2,
        lead=lead,
        figures=figures,
    )


def similarity(one: Report, other: Report) -> float:
    """Returns a damped cosine of the weights, or 0 if the texts share little, or nothing that a headline speaks of."""
    shared = one.weights.keys() & other.weights.keys()
    if len(shared) < _LEAST_SHARED_TERMS or shared.isdisjoint(one.subject | other.subject):
        return 0
    # An event has a who, a where and a when. Two guides to one subject share only plain words.
    specifics = shared.intersection(one.names + other.names) | {term for term in shared if term[0] == "#"}
    if one.has_capitals and len(specifics) < _LEAST_SPECIFICS:
        return 0
    products = sorted([one.weights[term] * other.weights[term] for term in shared])
    # A subject is a word or two, which any text on it has. Reports of one event share more than that.
    ceiling = products[-_SUBJECT_TERMS - 1]
    return (sum(products[:-_SUBJECT_TERMS]) + ceiling * _SUBJECT_TERMS) / (one.length * other.length)


def conflict(one: Report, other: Report) -> bool:
    """Whether each states a fact in place of the other's: another name, version, score, day or magnitude."""
    both_ways = (one, other), (other, one)
    if all(a.subject.intersection(a.names).difference(b.weights) for a, b in both_ways):
        return True
    # Where no capital marks a name, it shows as the one difference between two headlines.
    is_alike = len(one.headline & other.headline) >= _ALIKE_HEADLINES * max(len(one.headline), len(other.headline))
    if is_alike and all(a.subject.difference(b.lead) for a, b in both_ways):
        return True
    return _figures_conflict(one, other)


def _figures_conflict(one: Report, other: Report) -> bool:
    votes = 0
    for kind in one.figures.keys() & other.figures.keys():
        ours, theirs = set(one.figures[kind]), set(other.figures[kind])
        # A release may well mention the one before, so the headlines decide where both have a figure.
        if ours & (one.headline - other.headline) and theirs & (other.headline - one.headline):
            return True
        differ = other.weights.keys().isdisjoint(ours) and one.weights.keys().isdisjoint(theirs)
        if "#" in kind:  # Whole numbers are many, and one that differs may be only the hour of writing.
            votes += 1 if differ else -1
        elif differ:
            return True
    return votes > 0


@lru_cache(maxsize=50_000)
def _terms(token: str, is_name: bool) -> tuple[tuple[str, float], ...]:
    """Returns a token's terms, each with its weight. In any language, the shorter a word is, the more common."""
    if token[0].isdecimal():
        figure = _figure(token)
        return ((figure, 1 if _COMMON_FIGURE.fullmatch(figure) else _FIGURE_WEIGHT),)
    if _IS_UNSPACED(token):
        return _unspaced_terms(token)
    word = "" if "://" in token else _ARABIC_ARTICLE.sub("", letters(token))
    if _WEEKDAY.fullmatch(word):
        return ((f"#{word}", 1),)
    size = len(word) + ("א" <= word < "\u0700")  # Hebrew and Arabic leave out vowels.
    return ((word[:_STEM_CHARS], _NAME_WEIGHT if is_name and size > 2 else min(1, max(0, size - 3) / 3)),)


def _unspaced_terms(token: str) -> tuple[tuple[str, float], ...]:
    if re.fullmatch(_UNSPACED_WEEKDAY, token):
        return ((f"#{token[-1] if token[0] in '周週星' else token}", 1),)
    if "ァ" <= token[0] <= "ー":  # Katakana spells names and foreign words.
        return ((token, _NAME_WEIGHT),)
    if "가" <= token[0] <= "힣":  # The rest of a Korean word is mostly particles.
        return ((token[:2], len(token) > 1),)
    size = 2 if token[0] >= "々" else 4  # Thai and its neighbours are written in letters.
    return tuple([(token[start : start + size], 2 / size) for start in range(len(token) - size + 1)])


def _figure(token: str) -> str:
    """Spells a number one way, so that 1,200 is 1200, 6,1 is 6.1, and a score of 2:1 is one of 1-2."""
    parts = ["".join(str(int(digit)) for digit in part) for part in re.findall(r"\d+", token)]
    if len(parts) == 1:
        return "#" + (parts[0].lstrip("0") or "0")
    if not re.fullmatch(r"[\d.,]+", token):
        return "#" + "-".join(sorted(parts))
    return "#" + ("" if all(len(part) == 3 for part in parts[1:]) else ".").join(parts)


def _figures(tokens: list[str]) -> Iterator[tuple[str, str]]:
    """Lists figures with their kinds. What a whole number counts is told by the word before it, or the one after."""
    for index, token in enumerate(tokens):
        if not (terms := _terms(token, False)) or not (term := terms[0][0]).startswith("#"):
            continue
        if term[1:].isdecimal():
            for form, word in ("{} #", tokens[index - 1 : index]), ("# {}", tokens[index + 1 : index + 2]):
                if word and word[0].isalpha() and len(word[0].encode()) > 2:
                    yield form.format(word[0].lower()), term
        else:
            yield "decimal" if "." in term else "score" if "-" in term else "weekday", term


def _publishers(record: Record) -> frozenset[str]:
    """Returns the site, and the feeds too unless the text is a page's: one feed's own texts share a template."""
    site = site_of(record.cited_url)
    is_from_page = site and record.text and record.final_url
    return frozenset([site] if is_from_page else filter(None, [site, *(feed.url for feed in record.feeds)]))
