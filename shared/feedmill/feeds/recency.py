"""Which items a crawl takes. Items are named by their places in the feed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

# A wrong time zone can put a true date this far ahead.
_FUTURE_SLACK = timedelta(days=1)
_LONG_AGO = datetime.min.replace(tzinfo=UTC)

Dates = Sequence[datetime | None]


@dataclass(frozen=True)
class ChosenItems:
    indexes: list[int]
    dropped_dateless: int = 0


def believable(date: datetime | None, now: datetime) -> datetime | None:
    """A date far ahead is no date, or it would keep its item on top until then."""
    return date if date and date <= now + _FUTURE_SLACK else None


def in_window(dates: Dates, indexes: Iterable[int], days: int | None, now: datetime) -> list[int]:
    """With no `days`, that is all of them."""
    if days is None:
        return list(indexes)
    return [index for index in indexes if (date := dates[index]) and (now - date).total_seconds() <= days * 86400]


def newest_first(dates: Dates, indexes: Iterable[int]) -> list[int]:
    """Undated items come last, in feed order."""
    return sorted(indexes, key=lambda index: dates[index] or _LONG_AGO, reverse=True)


def by_window(dates: Dates, indexes: Sequence[int], days: int | None, now: datetime) -> ChosenItems:
    """Those in the window, newest first; if it is empty, the undated ones."""
    undated = [index for index in indexes if not dates[index]]
    if recent := in_window(dates, indexes, days, now):
        return ChosenItems(newest_first(dates, recent), len(undated) if days else 0)
    return ChosenItems(undated)


def since(dates: Dates, indexes: Iterable[int], time: datetime) -> list[int]:
    return [index for index in indexes if (date := dates[index]) and date >= time]


def not_before(dates: Dates, indexes: Iterable[int], time: datetime | None) -> list[int]:
    """An undated item may be of any age, and is kept."""
    return [index for index in indexes if not (time and (date := dates[index]) and date < time)]
