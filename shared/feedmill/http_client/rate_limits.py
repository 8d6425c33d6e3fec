"""Waits as a site asks us to: a pause after a 429 or `Retry-After`, and robots.txt's `Crawl-delay` between pages."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from feedmill import times
from feedmill.http_client import errors
from feedmill.http_client.sites import LruCache, SiteStore, Slots
from feedmill.settings import CLOCK_SLACK, MAX_CRAWL_DELAY_SLEEP, MAX_PAUSE

_NEVER = datetime.min.replace(tzinfo=UTC)
_REMEMBERED_SITES = 1024
# Other processes pause sites too, so what the store said is soon out of date.
_FRESH_SECONDS = 1.0


class _Pause(NamedTuple):
    until: datetime
    read_at: float


class Pauses:
    def __init__(self, sites: SiteStore) -> None:
        self._sites = sites
        self._known: LruCache[_Pause] = LruCache(_REMEMBERED_SITES)
        self._locks = Slots(1)

    def refuse_if_paused(self, site: str) -> None:
        with self._locks.hold(site):
            pause = self._known.get(site)
            if pause is None or time.monotonic() - pause.read_at > _FRESH_SECONDS:
                pause = _Pause(self._stored(site), time.monotonic())
                self._known.put(site, pause)
        if pause.until > times.now():
            raise errors.site_paused(pause.until)

    def pause(self, site: str, length: timedelta) -> datetime:
        """Pauses the site for this long, and returns when the pause ends."""
        until = _next_whole_second(times.now() + length)
        with self._locks.hold(site):
            self._sites.pause(site, until)
            if known := self._known.get(site):
                until = max(until, known.until)
            self._known.put(site, _Pause(until, time.monotonic()))
        return until

    def _stored(self, site: str) -> datetime:
        until, now = self._sites.paused_until(site) or _NEVER, times.now()
        if until - now <= MAX_PAUSE + CLOCK_SLACK:
            return until
        self._sites.pause(site, now)  # A clock that was ahead set it. If left, it would come within reach one day.
        return _NEVER


@dataclass(frozen=True)
class SleepLimit:
    """How long a request may sleep for a `Crawl-delay`."""

    finish_by: datetime | None = None
    may_sleep_long: bool = False

    def require(self, turn: datetime) -> None:
        """Raises if we may not sleep until `turn`."""
        now = times.now()
        latest = self.finish_by if self.may_sleep_long and self.finish_by else now + MAX_CRAWL_DELAY_SLEEP
        if turn > max(now, min(latest, self.finish_by or latest)):
            raise errors.crawl_delay(_next_whole_second(turn))


@dataclass
class _Pace:
    next_turn: datetime = _NEVER
    """The first moment that no thread has booked."""
    next_start: datetime = _NEVER
    """One delay after the last request really began, in any process."""
    saved: datetime = _NEVER


class CrawlDelays:
    """Spaces out an origin's pages. A request books a turn and sleeps without a slot, so feeds still get through."""

    def __init__(self, sites: SiteStore | None) -> None:
        self._sites = sites
        self._paces: LruCache[_Pace] = LruCache(_REMEMBERED_SITES)
        self._locks = Slots(1)
        self._closed = threading.Event()

    @contextmanager
    def turn(
        self, origin: str, delay: timedelta, sleep_limit: SleepLimit, slot: Callable[[], AbstractContextManager[object]]
    ) -> Iterator[None]:
        """Waits until one delay after the origin's last page, and enters holding a slot."""
        moment = self._book(origin, delay, sleep_limit)
        while True:
            if self._closed.wait((moment - times.now()).total_seconds()):
                raise errors.crawl_delay(_next_whole_second(moment))
            with slot():
                # Another process may have come first, and requests that queued would otherwise set off together.
                later = self._start(origin, delay, moment)
                if later is None:
                    yield
                    return
            sleep_limit.require(moment := later)

    def close(self) -> None:
        """Wakes the sleepers, so that an interrupted run ends at once."""
        self._closed.set()

    def _book(self, origin: str, delay: timedelta, sleep_limit: SleepLimit) -> datetime:
        with self._locks.hold(origin):
            now = times.now()
            pace = self._pace(origin, delay, now)
            turn = max(pace.next_turn, pace.next_start, now)
            sleep_limit.require(turn)
            pace.next_turn = turn + delay
            return turn

    def _start(self, origin: str, delay: timedelta, slept_until: datetime) -> datetime | None:
        """Records a request's start and returns None, or returns when to look again if it is too early."""
        with self._locks.hold(origin), request_slot(self._sites, f"turn {origin}", 1):
            now = max(times.now(), slept_until)
            pace = self._pace(origin, delay, now)
            if pace.next_start > now:
                return pace.next_start
            pace.next_start = now + delay
            if self._sites and pace.next_start > pace.saved:
                pace.saved = _next_whole_second(pace.next_start)
                self._sites.save_next_page_at(origin, pace.saved)
            return None

    def _pace(self, origin: str, delay: timedelta, now: datetime) -> _Pace:
        furthest = now + delay + CLOCK_SLACK  # Only a clock that was ahead sets a later time.
        pace = self._paces.get(origin)
        if pace is None or pace.next_start > furthest:
            pace = _Pace()
            self._paces.put(origin, pace)
        stored = self._sites.next_page_at(origin) if self._sites else None
        if stored and pace.saved < stored <= furthest:
            pace.next_start = max(pace.next_start, stored)
        return pace


def request_slot(sites: SiteStore | None, name: str, most: int) -> AbstractContextManager[object]:
    return sites.request_slot(name, most) if sites else nullcontext()


def _next_whole_second(moment: datetime) -> datetime:
    """Rounds up. Stores keep whole seconds, and rounding down would bring us back early."""
    return moment + timedelta(microseconds=-moment.microsecond % 1_000_000)
