"""Fetches, caches and applies robots.txt, as RFC 9309 defines it."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import NamedTuple

from protego import Protego

from feedmill import times
from feedmill.http_client import errors
from feedmill.http_client.errors import FetchError
from feedmill.http_client.sites import LruCache, SiteStore, Slots
from feedmill.model import Reply, Robots
from feedmill.settings import CLOCK_SLACK, MAX_CRAWL_DELAY, MAX_ROBOTS_BYTES, ROBOTS_FAILURE_LIFETIME, ROBOTS_LIFETIME

_PRODUCT_TOKEN = "feedmill"
# Parsed rules take many times the memory of their text. A short file, or none, counts as one of the least size.
_REMEMBERED_CHARS = 2_000_000
_LEAST_CHARS = 2000
_AGENT_LINE = re.compile(r"user[-\s]*agent[\s:]+([a-z0-9_-]+|\*(?![^\s#])|)", re.IGNORECASE)
# Loose enough for the misspellings of "disallow" that protego reads.
_RULE_LINE = re.compile(r"allow|di[a-z]{3,5}[oa]w|crawl[-\s]*delay", re.IGNORECASE)


class RobotsRules:
    def __init__(self, text: str) -> None:
        self._parsed = Protego.parse(text)
        seconds = self._parsed.crawl_delay(_PRODUCT_TOKEN) or 0
        self.crawl_delay = timedelta(seconds=min(seconds, MAX_CRAWL_DELAY.total_seconds()))

    def allow(self, url: str) -> bool:
        return self._parsed.can_fetch(url, _PRODUCT_TOKEN)


class _Cached(NamedTuple):
    outcome: RobotsRules | FetchError
    expires_at: datetime
    chars: int = 0


class RobotsCache:
    def __init__(self, sites: SiteStore | None) -> None:
        self._sites = sites
        self._known: LruCache[_Cached] = LruCache(_REMEMBERED_CHARS)
        self._locks = Slots(1)

    def rules(self, origin: str, fetch: Callable[[], Reply | None]) -> RobotsRules:
        """Returns an origin's rules. One thread fetches, and the rest share. `fetch` gives None if there is no file."""
        with self._locks.hold(origin):
            known = self._known.get(origin)
            if known is None or not _is_current(known.expires_at):
                known = self._load(origin, fetch)
                self._known.put(origin, known, weight=max(known.chars, _LEAST_CHARS))
        if isinstance(known.outcome, FetchError):
            raise known.outcome.copy()
        return known.outcome

    def _load(self, origin: str, fetch: Callable[[], Reply | None]) -> _Cached:
        robots = self._sites.robots(origin) if self._sites else None
        if robots is None or not _is_current(robots.expires_at):
            try:
                robots = Robots(_rules_in(fetch()), times.now() + ROBOTS_LIFETIME)
            except FetchError as error:
                if error.is_final or error.wait_until:
                    raise  # The guard's answer depends on who asks, and a pause is remembered already.
                return _Cached(error.copy(), times.now() + ROBOTS_FAILURE_LIFETIME)
            if self._sites:
                self._sites.save_robots(origin, robots)
        return _Cached(RobotsRules(robots.rules), robots.expires_at, len(robots.rules))


def _is_current(expires_at: datetime) -> bool:
    """Whether a cached file is valid. One that lasts longer than we allow was stored by a clock that was ahead."""
    return timedelta() < expires_at - times.now() <= ROBOTS_LIFETIME + CLOCK_SLACK


def _rules_in(reply: Reply | None) -> str:
    if reply is None:
        return ""
    if reply.paused_until:
        raise errors.site_paused(reply.paused_until)
    if reply.status >= 500 or reply.status == 429:
        raise errors.robots_unavailable(reply.status)
    if reply.status >= 300:
        return ""
    lines = reply.body.decode("utf-8-sig", errors="replace").splitlines()
    if len(reply.body) > MAX_ROBOTS_BYTES:
        lines.pop()  # A rule that was cut off would match other paths.
    return _our_group(lines)


def _our_group(lines: list[str]) -> str:
    """Reduces robots.txt to the rules that bind us, as a file with one group.

    That keeps the stored copy small. protego would also take a group for "feed" as ours, and needs time in
    proportion to a group's agents multiplied by its rules.
    """
    rules_by_agent: dict[str, list[str]] = {}
    agents: set[str] = set()
    has_rules = False
    for line in map(str.strip, lines):
        if found := _AGENT_LINE.match(line):
            if has_rules:
                agents, has_rules = set(), False
            if (agent := found[1].lower()) in (_PRODUCT_TOKEN, "*"):
                agents.add(agent)
                rules_by_agent.setdefault(agent, [])
        elif _RULE_LINE.match(line):
            has_rules = True
            for agent in agents:
                rules_by_agent[agent].append(line)
    rules = rules_by_agent.get(_PRODUCT_TOKEN, rules_by_agent.get("*"))
    return "\n".join(["User-agent: *", *rules]) if rules else ""
