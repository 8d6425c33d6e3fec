"""Words numbers and times for messages, such as "3 entries" and "2 days ago"."""

from datetime import datetime, timedelta

NO_TITLE = "(no title)"
_UNITS = {
    "year": timedelta(days=365),
    "month": timedelta(days=30),
    "day": timedelta(days=1),
    "hour": timedelta(hours=1),
    "minute": timedelta(minutes=1),
}


def shown_title(title: str, url: str) -> str:
    """Returns what to call an entry: its title, else its address."""
    return title or url or NO_TITLE


def counted(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def ago(time: datetime, now: datetime) -> str:
    """Says how long ago it was, in the largest unit of which at least two have passed."""
    for name, unit in _UNITS.items():
        if (number := (now - time) // unit) >= 2:
            return f"{counted(number, name)} ago"
    return "just now"
