"""Reads dates that follow no standard: by dateutil in English or in figures, and by dateparser in other languages."""

import re
import unicodedata
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache
from importlib import import_module
from itertools import product
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from dateutil import parser

# dateparser's keys. The `calendar` module would give the machine's own language.
_MONTHS = [names[-1].lower() for names in parser.parserinfo.MONTHS]
_WEEKDAYS = [names[-1].lower() for names in parser.parserinfo.WEEKDAYS]
_MAX_LANGUAGES = 2
# Two dates with no part in common: a text that reads the same against both has left nothing to be filled in.
_FILLERS = (datetime(2000, 1, 1), datetime(2004, 3, 20))  # noqa: DTZ001
# Names that follow daylight saving, and one that dateparser gives to Israel.
_REGIONS = {
    "ET": "America/New_York",
    "CT": "America/Chicago",
    "MT": "America/Denver",
    "PT": "America/Los_Angeles",
    "IST": "Asia/Kolkata",
}

_WORD = re.compile(r"[年月日時时년월일]|[^\s\d!-@\[-`{-~،，、–—年月日時时년월일]+")
_WEEKDAY = re.compile(r"[^\d\s,]+(?:, ?| )(?=\D|\d+\.? ?[^\d\s,]|\d{4})")
_ZONE = re.compile(
    r"""(?P<clock> (?:\d:\d\d(?::\d\d)?|T\d{4,6})(?:[.,]\d+)? (?:\ ?(?i:[ap]\.?m\b\.?|uhr|h\b))? | (?<=[^-])(?=\ \S+$) )
        \ ?\(?(?: (?:GMT|UTC?)?\ ?(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d?))?(?![\d/.-]) (?:\ [A-Z]{3,5}\b)?
                | (?P<name> [A-Z][a-z]+/[\w/-]+ | (?!(?i:[ap]m)\b)(?:[A-Z]{1,5}\b|[a-zA-Z]{2,5}$) )
        )\)? (?:\ ?[(\[][^\d()]+[)\]])?""",
    re.VERBOSE,
)
_DAY_AND_MONTH = re.compile(r"(?<![\d:./-])\d\d?([./-]) ?\d\d?\1 ?\d\d")
_NEEDLESS_PM = re.compile(r"(?<![\d:])((?:1[3-9]|2[0-3]):[\d:]+) ?pm\b", re.IGNORECASE)
# A year 0 or 1, which dateutil would move to 2000 or 2001, or a version number.
_NO_DATE = re.compile(r"(?<![\d:.+-])-?(?:0001\b|0000\b(?!$))|^\D*\d\d?\.\d\d?\.\d\d?$|^\D*$")
_YEAR = re.compile(r"(?<!\d)[12]\d{3}(?!\d)")
_DAY = re.compile(r"(?<![\d:])(?:0?[1-9]|[12]\d|3[01])(?![\d:])")


class _DateWords(NamedTuple):
    """dateparser's words for months and weekdays. Languages stand in the order of their use on the web."""

    months: dict[str, list[str]]
    """The languages in which a word is, or is part of, a month's name."""
    known: dict[str, list[str]]
    """The same for weekdays and joining words too."""
    english: dict[tuple[str, str], str]
    """The month that a language means by a name."""


class _FixedCentury(parser.parserinfo):
    def convertyear(self, year: int, century_specified: bool = False) -> int:
        """Completes a two-digit year as POSIX does. dateutil's own rule moves with today's date."""
        return year if year >= 100 or century_specified else year + (1900 if year >= 69 else 2000)


_ENGLISH = _FixedCentury()


def read_odd_date(text: str) -> datetime | None:
    """Reads a date, or returns None. Raises ValueError for a zone that cannot exist."""
    if _NO_DATE.search(text):
        return None
    text, zone = _without_zone(_NEEDLESS_PM.sub(r"\1", text.replace("@", " ")))
    # A weekday adds nothing, and one language's Tuesday is another's March.
    weekday = _WEEKDAY.match(text)
    forms = [text[weekday.end() :], text] if weekday else [text]
    for read, form in product((_in_english, _in_other_languages), forms):
        if date := read(form, text):
            return date.replace(tzinfo=zone)
    return None


def _without_zone(text: str) -> tuple[str, tzinfo]:
    """Splits off the zone. The libraries read `GMT+2` as west, and abbreviations by the machine's zone."""
    for found in _ZONE.finditer(text):
        zone: tzinfo | None
        if found["sign"]:
            offset = timedelta(hours=int(found["hours"]), minutes=int(found["minutes"] or 0))
            zone = timezone(-offset if found["sign"] == "-" else offset)
        else:
            zone = _named_zone(found["name"])
        if zone:
            return f"{text[: found.end('clock')]} {text[found.end() :]}".strip(), zone
    return text, UTC


def _named_zone(name: str) -> tzinfo | None:
    if name in ("GMT", "UTC", "Z"):
        return UTC
    if "/" not in name and name not in _REGIONS:
        return _abbreviations().get(name.upper())
    try:
        return ZoneInfo(_REGIONS.get(name, name))
    except (KeyError, OSError):
        return None


@cache
def _abbreviations() -> dict[str, tzinfo]:
    groups = import_module("dateparser.timezones").timezone_info_list
    return {name.upper(): timezone(timedelta(seconds=east)) for group in groups for name, east in group["timezones"]}


def _in_english(text: str, whole_text: str) -> datetime | None:
    figures = _DAY_AND_MONTH.search(text)
    if not figures or figures[1] == ".":
        return _by_dateutil(text, is_day_first=bool(figures))
    # 01/02/2026 is in January in one country and in February in the next. Only a weekday can settle it.
    readings = {date for is_day_first in (False, True) if (date := _by_dateutil(text, is_day_first))}
    if len(readings) > 1:
        readings = {date for date in readings if whole_text.lower().startswith(_WEEKDAYS[date.weekday()][:3])}
    return readings.pop() if len(readings) == 1 else None


def _by_dateutil(text: str, is_day_first: bool) -> datetime | None:
    try:
        first, second = (
            parser.parse(text, _ENGLISH, default=filler, dayfirst=is_day_first, ignoretz=True) for filler in _FILLERS
        )
    except (ValueError, ArithmeticError):
        return None
    return first if first == second else None


def _in_other_languages(text: str, whole_text: str) -> datetime | None:
    """Asks dateparser, in only the languages that have a month in the text. Trying them all takes seconds."""
    if not (_YEAR.search(text) and _DAY.search(text) and _words(text)):
        return None
    vocabulary = _date_words()
    languages = dict.fromkeys(language for word in _words(text) for language in vocabulary.months.get(word, ()))
    known = Counter(language for word in {*_words(whole_text)} for language in vocabulary.known.get(word, ()))
    for language in sorted(languages, key=lambda language: -known[language])[:_MAX_LANGUAGES]:
        # Mostly the month is the only word, and then dateutil is ten times as quick.
        date = _by_dateutil(_with_english_months(text, language), is_day_first=False)
        if date := date or _reader(language).get_date_data(text).date_obj:
            return date
    return None


def _with_english_months(text: str, language: str) -> str:
    return _WORD.sub(lambda word: _date_words().english.get((language, _folded(word[0])), word[0]), text)


def _words(text: str) -> list[str]:
    return [_folded(word) for word in _WORD.findall(text)]


def _folded(word: str) -> str:
    """Returns the word in lower case and without accents."""
    return "".join(sign for sign in unicodedata.normalize("NFKD", word.lower()) if not unicodedata.combining(sign))


@cache
def _date_words() -> _DateWords:
    vocabulary = _DateWords(defaultdict(list), defaultdict(list), {})
    for language in import_module("dateparser.data").language_order:
        names = import_module(f"dateparser.data.date_translation_data.{language}").info
        for index, keys in ((vocabulary.months, _MONTHS), (vocabulary.known, [*_MONTHS, *_WEEKDAYS, "skip"])):
            for word in set(_words(" ".join(name for key in keys for name in names.get(key, ())))):
                index[word].append(language)
        vocabulary.english.update({(language, _folded(name)): key for key in _MONTHS for name in names.get(key, ())})
    return vocabulary


@cache
def _reader(language: str) -> Any:
    from dateparser.date import DateDataParser

    return DateDataParser(
        languages=[language],
        settings={
            "PARSERS": ["absolute-time"],
            "STRICT_PARSING": True,
            "RELATIVE_BASE": _FILLERS[0],
            "TIMEZONE": "UTC",
            "RETURN_AS_TIMEZONE_AWARE": False,
        },
    )
