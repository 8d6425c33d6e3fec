"""Decides when an entry is next tried and when a feed is next polled, for both sides.

The rules may have changed since a time was stored, and today's rules count.
"""

from datetime import datetime

from feedmill.feeds import schedule
from feedmill.http_client.sites import SiteStore, site_of
from feedmill.model import Feed, Status, TextRow
from feedmill.rules.lookup import Rules
from feedmill.settings import CLOCK_SLACK, MAX_WAIT
from feedmill.times import has_come
from feedmill.urls import address_of
from feedmill.version import VERSION


def is_due(row: TextRow | None, refetch_at: datetime | None, rules: Rules, now: datetime) -> bool:
    return next_try_at(row, refetch_at, rules, now) == now


def next_try_at(row: TextRow | None, refetch_at: datetime | None, rules: Rules, now: datetime) -> datetime | None:
    """Returns when an entry is next tried: `now` if it is due, and None if never."""
    planned = filter(None, [_retry_at(row, rules, now), refetch_at])
    return min((now if has_come(time, now, MAX_WAIT) else time for time in planned), default=None)


def next_poll_at(feed: Feed, rules: Rules, sites: SiteStore, now: datetime) -> datetime:
    """Returns when an active feed is next polled: `now` if it is due."""
    stored, polled = feed.due_at, feed.checked_at
    if stored is None or stored > now + MAX_WAIT or _is_from_wrong_clock(polled, now):
        return now
    if polled is None or stored <= polled:  # It waits for its site, or has more news than one poll took.
        return max(stored, now)
    planned = schedule.replanned(feed, polled, stored, rules.for_feed(feed).every)
    if planned < stored and (paused_until := sites.paused_until(site_of(address_of(feed.moved_to or feed.url)))):
        planned = max(planned, min(paused_until, stored))
    return max(planned, now)


def _retry_at(row: TextRow | None, rules: Rules, now: datetime) -> datetime | None:
    if row is None:
        return now
    if row.is_final or (row.status is Status.READY and not (row.partial and row.next_retry_at)):
        return None
    if row.faulty_release and not row.next_retry_at:
        return now if row.faulty_release != VERSION else None
    # A retry time promises a try, unless the user has set a limit. Other tools leave a row without one.
    is_limited = (rules.asks_for_retries or not row.next_retry_at) and not row.is_waiting
    if is_limited and 0 < rules.text.max_retries <= row.retry_count:
        return None
    return now if _is_from_wrong_clock(row.updated_at, now) else row.next_retry_at or now


def _is_from_wrong_clock(happened_at: datetime | None, now: datetime) -> bool:
    return happened_at is not None and happened_at > now + CLOCK_SLACK
