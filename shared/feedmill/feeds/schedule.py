"""Plans a feed's next poll.

The longest waits are `MAX_FAILING_INTERVAL`, a site's `MAX_PAUSE` and a rule's `MAX_EVERY`. All are under `MAX_WAIT`,
past which a due time is taken for the work of a wrong clock.
"""

from collections.abc import Iterable
from datetime import datetime, timedelta

from feedmill.model import Feed
from feedmill.settings import MAX_FAILING_INTERVAL, MAX_POLL_INTERVAL, MIN_POLL_INTERVAL

_RECENT_ENTRIES = 10
# A feed is polled twice in its usual gap, so an entry waits for at most half of one.
_POLLS_PER_ENTRY = 2
_EARLY_SHARE = 0.05
_MOST_EARLY = timedelta(minutes=2)


def entry_gap_seconds(dates: Iterable[datetime | None]) -> int:
    """Returns the mean time between the latest entries, or 0 if their dates do not tell."""
    latest = sorted(filter(None, dates))[-_RECENT_ENTRIES:]
    return int((latest[-1] - latest[0]).total_seconds() / (len(latest) - 1)) if len(latest) > 1 else 0


def due_after_success(feed: Feed, every: timedelta | None, max_age_seconds: int, now: datetime) -> datetime:
    """Plans a poll by the rule's `every`, or else by the server's wishes, the feed's pace and its present silence."""
    if every:
        return _a_little_early(now, every)
    silence = (now - feed.new_entry_at).total_seconds() if feed.new_entry_at else 0
    wanted = max(max_age_seconds, feed.ttl_seconds, max(feed.entry_gap_seconds, silence) / _POLLS_PER_ENTRY)
    return now + max(MIN_POLL_INTERVAL, timedelta(seconds=min(wanted, MAX_POLL_INTERVAL.total_seconds())))


def due_after_failure(failures: int, was_reached: bool, every: timedelta | None, now: datetime) -> datetime:
    """Plans a poll with a doubling wait. No reply at all may be our network's fault, so that wait stays short."""
    longest = MAX_FAILING_INTERVAL if was_reached else MAX_POLL_INTERVAL
    backoff = min(longest, MIN_POLL_INTERVAL * (1 << min(max(failures - 1, 0), 16)))
    return now + max(backoff, every or backoff)


def replanned(feed: Feed, polled_at: datetime, due_at: datetime, every: timedelta | None) -> datetime:
    """Plans the poll again under today's `every`, which may be shorter, longer or gone."""
    if feed.error:
        return due_after_failure(feed.failures, feed.http_status is not None, every, polled_at)
    return _a_little_early(polled_at, every) if every else min(due_at, polled_at + MAX_POLL_INTERVAL)


def _a_little_early(polled_at: datetime, every: timedelta) -> datetime:
    """Plans a poll just short of `every`, so that a timer with that interval does not miss every other poll."""
    return polled_at + every - min(every * _EARLY_SHARE, _MOST_EARLY)
