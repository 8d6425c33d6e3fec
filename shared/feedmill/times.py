"""The clock, and the ways in which we write a time."""

from datetime import UTC, datetime, timedelta

LONG_AGO = datetime(1970, 1, 1, tzinfo=UTC)


def now() -> datetime:
    return datetime.now(UTC)


def has_come(time: datetime, now: datetime, longest_wait: timedelta) -> bool:
    """Whether a time that we set has come. One further off than we ever wait was set by a wrong clock, and has."""
    return not now < time <= now + longest_wait


def stamp(time: datetime) -> str:
    """Writes a time as tables and events hold it: `2026-12-25T09:30:00Z`."""
    return iso(time).removesuffix("+00:00") + "Z"


def iso(time: datetime) -> str:
    """Writes a time as markdown and manifests hold it: `2026-12-25T09:30:00+00:00`."""
    return time.astimezone(UTC).isoformat(timespec="seconds")


def exact_stamp(time: datetime) -> str:
    """Writes a stamp to the microsecond, for times that are compared with others of the same second."""
    return time.astimezone(UTC).isoformat(timespec="microseconds").removesuffix("+00:00") + "Z"


def optional_stamp(time: datetime | None) -> str | None:
    return stamp(time) if time else None


def read_stamp(text: str | None) -> datetime | None:
    """Reads an ISO time. Anything else gives None, since other tools write to our tables too."""
    if not text:
        return None
    try:
        time = datetime.fromisoformat(text)
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, TypeError, OverflowError):
        return None
