"""Judges how a feed is doing."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from http import HTTPStatus

from feedmill.feeds.bot_checks import BLOCK, CHALLENGE
from feedmill.model import PAUSED_UNTIL, SAVED_PAGES, Feed
from feedmill.settings import QUIET_AFTER
from feedmill.text.humanize import ago, counted
from feedmill.text.plain import one_line
from feedmill.urls import hide_logins

# A monthly feed is not quiet after two weeks.
_USUAL_GAPS_BEFORE_QUIET = 3
_GATES = {CHALLENGE: "its site asks for a browser check", BLOCK: "its site's firewall refuses us"}


class Health(StrEnum):
    """The worst first."""

    FAILING = "failing"
    GATED = "gated"
    QUIET = "quiet"
    WAITING = "waiting"
    NEW = "new"
    HEALTHY = "healthy"


@dataclass(frozen=True)
class FeedHealth:
    feed: Feed
    health: Health
    why: str = ""

    @property
    def name(self) -> str:
        return hide_logins(one_line(self.feed.name or self.feed.title or ""))

    @property
    def label(self) -> str:
        return self.name or one_line(self.feed.url)


def is_of_interest(feed: Feed, now: datetime) -> bool:
    """Whether to report a feed: it is active, or its site has lately retired it."""
    if feed.url == SAVED_PAGES:
        return False
    is_retired = feed.http_status == HTTPStatus.GONE
    return feed.is_active or (is_retired and feed.checked_at is not None and now - feed.checked_at < QUIET_AFTER)


def health_of(feed: Feed, latest_entry_at: datetime | None, now: datetime) -> FeedHealth:
    error = hide_logins(one_line(feed.error or ""))
    if feed.error_code == "gated":
        return FeedHealth(feed, Health.GATED, f"{_GATES[error]} ({error})" if error in _GATES else error)
    if error.startswith(PAUSED_UNTIL):
        return FeedHealth(feed, Health.WAITING, f"its site asked us to wait; {error}")
    if error:
        streak = f"; failed {counted(feed.failures, 'poll')} in a row" if feed.failures > 1 else ""
        worked = f"last worked {ago(feed.success_at, now)}" if feed.success_at else "has never worked"
        return FeedHealth(feed, Health.FAILING, f"{error}{streak}; {worked if feed.is_active else 'no longer polled'}")
    if feed.checked_at is None:
        return FeedHealth(feed, Health.NEW, "not polled yet")
    if latest_entry_at is None:
        return FeedHealth(feed, Health.QUIET, "no entry of it is stored")
    if now - latest_entry_at > max(QUIET_AFTER, timedelta(seconds=feed.entry_gap_seconds) * _USUAL_GAPS_BEFORE_QUIET):
        return FeedHealth(feed, Health.QUIET, f"its latest entry is from {ago(latest_entry_at, now)}")
    return FeedHealth(feed, Health.HEALTHY)
