"""Chooses a source's items by their dates. Items are given as indexes into the list of dates."""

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
    """Treats a date far in the future as no date, or it would keep its item on top until then."""
    return date if date and date <= now + _FUTURE_SLACK else None


def in_window(dates: Dates, indexes: Iterable[int], days: int | None, now: datetime) -> list[int]:
    """Keeps the items of the last `days`, or all of them if that is None."""
    if days is None:
        return list(indexes)
    return [index for index in indexes if (date := dates[index]) and (now - date).total_seconds() <= days * 86400]


def newest_first(dates: Dates, indexes: Iterable[int]) -> list[int]:
    """Sorts by date. Undated items come last, in feed order."""
    return sorted(indexes, key=lambda index: dates[index] or _LONG_AGO, reverse=True)


def by_window(dates: Dates, indexes: Sequence[int], days: int | None, now: datetime) -> ChosenItems:
    """Chooses the items of the last `days`, newest first, or the undated ones if there are none."""
    undated = [index for index in indexes if not dates[index]]
    if recent := in_window(dates, indexes, days, now):
        return ChosenItems(newest_first(dates, recent), len(undated) if days else 0)
    return ChosenItems(undated)


def since(dates: Dates, indexes: Iterable[int], time: datetime) -> list[int]:
    return [index for index in indexes if (date := dates[index]) and date >= time]


def not_before(dates: Dates, indexes: Iterable[int], time: datetime | None) -> list[int]:
    """Drops the items dated before `time`. An undated item may be of any age, and is kept."""
    return [index for index in indexes if not (time and (date := dates[index]) and date < time)]
