"""Reads dates as feeds write them, and never fills a gap from today's date or the machine's zone.

The quickest library that can read a form gets it: the standard one, then dateutil, then dateparser.
"""

import re
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from functools import lru_cache

_MAX_CHARS = 100
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)?", re.ASCII)
_RFC_822 = re.compile(
    r"(?:\w{3}, )?\d\d? (?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec) [12]\d{3} \d\d:\d\d(?::[0-5]\d)?"
    r"(?: (?:[+-]\d{4}|GMT|UTC?|Z|[ECMP][SD]T))?",
    re.ASCII,
)
_EPOCH_SECONDS = re.compile(r"\d{9,10}(?:\.\d+)?", re.ASCII)
_EPOCH_MILLISECONDS = re.compile(r"\d{13}", re.ASCII)


def read_date(text: str) -> datetime | None:
    """Reads a date, in UTC if it has no zone, and returns it in UTC.

    None if unreadable, incomplete or a placeholder.
    """
    text = " ".join(text.split())
    return _read(text) if 6 <= len(text) <= _MAX_CHARS else None


@lru_cache(maxsize=1024)
def _read(text: str) -> datetime | None:
    try:
        date = _as_written(text)
        if date is None:
            return None
        date = date.astimezone(UTC) if date.tzinfo else date.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None
    return None if _is_placeholder(date) else date


def _as_written(text: str) -> datetime | None:
    if _ISO.fullmatch(text) and "24:00" not in text:
        return datetime.fromisoformat(text)
    if _RFC_822.fullmatch(text):
        return parsedate_to_datetime(text)
    if _EPOCH_SECONDS.fullmatch(text):
        return _EPOCH + timedelta(seconds=float(text))
    if _EPOCH_MILLISECONDS.fullmatch(text):
        return _EPOCH + timedelta(milliseconds=int(text))
    from feedmill.text.odd_dates import read_odd_date

    return read_odd_date(text)


def _is_placeholder(date: datetime) -> bool:
    """Whether it is the zero of some clock (Unix's, or year 1, 1601, 1753, 1899 or 1900), or the end of time."""
    return not 1900 < date.year < 9999 or -timedelta(days=1) <= date - _EPOCH < timedelta(days=1, hours=12)
