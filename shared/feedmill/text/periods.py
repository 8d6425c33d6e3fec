"""Reads times in the past as people type them: `24h`, `2 weeks`, `yesterday`, `2026-12-25`."""

import re
from datetime import UTC, datetime, timedelta

from feedmill.errors import BadInput

_DAY = timedelta(days=1)
_UNITS = {
    "s|secs?|seconds?": timedelta(seconds=1),
    "m|mins?|minutes?": timedelta(minutes=1),
    "h|hrs?|hours?": timedelta(hours=1),
    "d|days?": _DAY,
    "w|wks?|weeks?": 7 * _DAY,
    "mo|months?": 30 * _DAY,
    "y|yrs?|years?": 365 * _DAY,
}
_SPAN = re.compile(r"(\d{1,12}(?:\.\d+)?) *([a-z]+)(?: ago)?")
_DAYS_BACK = {"today": 0, "yesterday": 1}
_LONGEST_SPAN = 1000 * 365 * _DAY
_EARLIEST = datetime(1970, 1, 1, tzinfo=UTC)


def read_span(typed: str) -> timedelta | None:
    if span := _SPAN.fullmatch(typed.strip().lower()):
        for names, unit in _UNITS.items():
            if re.fullmatch(names, span[2]):
                return unit * min(float(span[1]), _LONGEST_SPAN / unit)
    return None


def before(now: datetime, span: timedelta) -> datetime:
    return now - min(span, now - _EARLIEST)


def read_past(typed: str, now: datetime, flag: str) -> datetime:
    """Reads a period or a date. A time without a zone is in UTC, like every time that we show."""
    text = typed.strip().lower()
    if text in _DAYS_BACK:
        return now.replace(hour=0, minute=0, second=0, microsecond=0) - _DAYS_BACK[text] * _DAY
    if (span := read_span(text)) is not None:
        return before(now, span)
    readings = _dates(typed.strip(), now)
    if len(readings) > 1:
        raise BadInput(f"{flag} {typed} could be {' or '.join(f'{date:%Y-%m-%d}' for date in sorted(readings))}")
    if not readings:
        raise BadInput(f"{flag} takes a span such as 24h, 7d or 2w, or a date such as {now:%Y-%m-%d}; got {typed!r}")
    return max(readings.pop(), _EARLIEST)


def _dates(text: str, now: datetime) -> set[datetime]:
    from dateutil import parser  # Slow to import, and a span does without.

    # Without a whole year, or with nothing else, it may as well be a number of days.
    if not re.search(r"\d{4}", text) or (text.isdecimal() and len(text) != len("20261225")):
        return set()
    new_year = datetime(now.year, 1, 1, tzinfo=UTC)
    day_first = [False] if text[:4].isdecimal() else [False, True]
    try:
        return {parser.parse(text.upper(), default=new_year, dayfirst=each).astimezone(UTC) for each in day_first}
    except (ValueError, OverflowError):
        return set()
