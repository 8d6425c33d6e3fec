"""When a feed is next due.

The longest waits are `MAX_FAILING_INTERVAL`, a site's `MAX_PAUSE` and a rule's `MAX_EVERY`. All are under `MAX_WAIT`,
past which the stores take a due time for the work of a wrong clock.
"""

from collections.abc import Iterable
from datetime import datetime, timedelta

from feedmill.model import Feed
from feedmill.settings import MAX_FAILING_INTERVAL, MAX_POLL_INTERVAL, MIN_POLL_INTERVAL

_RECENT_ENTRIES = 10
_POLLS_PER_ENTRY = 2
_EARLY_SHARE = 0.05
_MOST_EARLY = timedelta(minutes=2)


def entry_gap_seconds(dates: Iterable[datetime | None]) -> int:
    """The mean time between the latest entries, or 0 if their dates do not tell."""
    latest = sorted(filter(None, dates))[-_RECENT_ENTRIES:]
    return int((latest[-1] - latest[0]).total_seconds() / (len(latest) - 1)) if len(latest) > 1 else 0


def due_after_success(feed: Feed, every: timedelta | None, max_age_seconds: int, now: datetime) -> datetime:
    """Without a rule: no sooner than the server asks, nor than the feed's pace or its present silence is worth."""
    if every:
        return _a_little_early(now, every)
    silence = (now - feed.new_entry_at).total_seconds() if feed.new_entry_at else 0
    wanted = max(max_age_seconds, feed.ttl_seconds, max(feed.entry_gap_seconds, silence) / _POLLS_PER_ENTRY)
    return now + max(MIN_POLL_INTERVAL, timedelta(seconds=min(wanted, MAX_POLL_INTERVAL.total_seconds())))


def due_after_failure(failures: int, was_reached: bool, every: timedelta | None, now: datetime) -> datetime:
    """A feed that gave no reply may be healthy, and our own network down, so it never waits past a healthy one."""
    longest = MAX_FAILING_INTERVAL if was_reached else MAX_POLL_INTERVAL
    backoff = min(longest, MIN_POLL_INTERVAL * (1 << min(max(failures - 1, 0), 16)))
    return now + max(backoff, every or backoff)


def is_due(feed: Feed, every: timedelta | None, now: datetime, *, by_stored_time: bool) -> bool:
    """The rule may be newer than the stored time. It does not overrule a backoff, or news that was left waiting."""
    if not (every and feed.checked_at and feed.due_at) or feed.error or feed.due_at <= feed.checked_at:
        return by_stored_time
    if feed.checked_at > now:
        return by_stored_time
    return now >= _a_little_early(feed.checked_at, every)


def _a_little_early(polled_at: datetime, every: timedelta) -> datetime:
    """A timer with the same interval would otherwise come a moment too soon, and poll only every other time."""
    return polled_at + every - min(every * _EARLY_SHARE, _MOST_EARLY)
