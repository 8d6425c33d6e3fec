"""Which items a crawl takes. Items are named by their places in the feed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

# A wrong time zone can put a true date this far ahead.
_FUTURE_SLACK = timedelta(days=1)
_LONG_AGO = datetime.min.replace(tzinfo=UTC)

Dates = Sequence[datetime | None]


@dataclass(frozen=True)
class Choice:
    places: list[int]
    dropped_dateless: int = 0


def believable(date: datetime | None, now: datetime) -> datetime | None:
    """A date far ahead is no date, or it would keep its item on top until then."""
    return date if date and date <= now + _FUTURE_SLACK else None


def in_window(dates: Dates, places: Iterable[int], days: int | None, now: datetime) -> list[int]:
    """With no `days`, that is all of them."""
    if days is None:
        return list(places)
    return [place for place in places if (date := dates[place]) and (now - date).total_seconds() <= days * 86400]


def newest_first(dates: Dates, places: Iterable[int]) -> list[int]:
    """Undated items come last, in feed order."""
    return sorted(places, key=lambda place: dates[place] or _LONG_AGO, reverse=True)


def by_window(dates: Dates, places: Sequence[int], days: int | None, now: datetime) -> Choice:
    """Those in the window, newest first; if it is empty, the undated ones."""
    undated = [place for place in places if not dates[place]]
    if recent := in_window(dates, places, days, now):
        return Choice(newest_first(dates, recent), len(undated) if days else 0)
    return Choice(undated)


def since(dates: Dates, places: Iterable[int], time: datetime) -> list[int]:
    return [place for place in places if (date := dates[place]) and date >= time]


def not_before(dates: Dates, places: Iterable[int], time: datetime | None) -> list[int]:
    """An undated item may be of any age, and is kept."""
    return [place for place in places if not (time and (date := dates[place]) and date < time)]
