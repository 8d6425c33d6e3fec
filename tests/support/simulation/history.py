"""Lives through the days, and says what went wrong."""

import contextlib
import random
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from feedmill.text.plain import sha256
from support.simulation.installations import KEPT
from support.simulation.machine import Machine
from support.simulation.world import DAY, HOUR, make_sites
from support.stack import Death

START = datetime(2030, 1, 1, tzinfo=UTC)
# At the end, for the last retries.
CALM = 5 * DAY
_MISHAP_EVERY = 2 * DAY
_OFFLINE_FOR = 20 * HOUR
# What the second half of a history may have over the first, whose news comes at the same rate, by chance.
_GROWTH_ALLOWED = 1.6


@dataclass
class History:
    posts: int = 0
    texts: int = 0
    mishaps: Counter = field(default_factory=Counter)
    requests_by_run: list = field(default_factory=list)
    storage_calls_by_run: list = field(default_factory=list)
    bytes_by_day: list = field(default_factory=list)
    faults: dict = field(default_factory=lambda: defaultdict(list))
    """By the promise that was broken."""


def simulate(installation, *, seed, sites, days, posts_a_day, run_every):
    chance, history, end = random.Random(seed), History(), START + days * DAY
    machine = Machine(make_sites(seed, sites, START, end - CALM, posts_a_day), START)
    mishaps = _mishaps(chance, end - CALM, installation.has_own_clock)
    runs_with_news = {
        (post.listed_at - START) // run_every + 1 for site in machine.sites.values() for post in site.posts
    }
    ledger, offline_until, now = _Ledger(history), START, START
    with machine.running(), installation.installed(machine):
        while (now := now + run_every) <= end:
            machine.now = max(machine.now, now)
            has_news = (now - START) // run_every in runs_with_news  # A mishap does most harm then.
            mishap = mishaps.pop(0)[1] if mishaps and mishaps[0][0] <= now and has_news else None
            history.mishaps.update([mishap] if mishap else [])
            offline_until = now + _OFFLINE_FOR if mishap == "offline" else offline_until
            machine.is_offline = now < offline_until
            _run(installation, machine, history, mishap, chance)
            ledger.note(installation.entries(), now)
            if (now - START) % DAY < run_every:
                installation.prune()
                history.bytes_by_day.append(installation.stored_bytes())
    ledger.judge(machine.sites.values())
    _judge_growth(history, DAY // run_every)
    return history


def _mishaps(chance, end, has_own_clock):
    """Each kind in turn, so that a short history has them all."""
    kinds = ["offline", "kill", *(["clock ahead", "kill", "clock behind"] if has_own_clock else [])]
    starts = [START + _MISHAP_EVERY * number for number in range(1, (end - START) // _MISHAP_EVERY)]
    return [(start + DAY * chance.random(), kinds[number % len(kinds)]) for number, start in enumerate(starts)]


def _run(installation, machine, history, mishap, chance):
    sites = machine.sites.values()
    requests, machine.storage_calls = sum(site.requests for site in sites), 0
    machine.clock_error = {"clock ahead": 365 * DAY, "clock behind": -365 * DAY}.get(mishap, timedelta())
    if mishap == "kill":
        machine.calls_until_death = chance.randrange(max(history.storage_calls_by_run[-8:]))
    with contextlib.suppress(Death):
        installation.work()
    machine.clock_error, machine.calls_until_death = timedelta(), None
    history.requests_by_run.append(sum(site.requests for site in sites) - requests)
    history.storage_calls_by_run.append(machine.storage_calls)


class _Ledger:
    """All that was ever stored, which pruning hides."""

    def __init__(self, history):
        self._history = history
        self._ids = defaultdict(set)
        self._hashes = {}
        self._stored_at = {}

    def note(self, entries, now):
        for url in self._stored_at.keys() - {url for _, url, _ in entries}:
            if now - self._stored_at.pop(url) < KEPT - HOUR:
                self._history.faults["kept until it is old"].append(url)
        for entry_id, url, text_hash in entries:
            self._ids[url].add(entry_id)
            self._hashes[url] = text_hash
            self._stored_at.setdefault(url, now)

    def judge(self, sites):
        history = self._history
        for site in sites:
            for breach in site.breaches:
                history.faults["manners"].append(breach)
            for post in site.posts:
                url = f"http://{site.host}{post.path}"
                has_text = self._hashes.get(url) == sha256(post.text)
                history.posts += 1
                history.texts += has_text
                if len(self._ids[url]) != 1:
                    history.faults["stored once"].append(f"{url} was stored {len(self._ids[url])} times")
                elif not has_text and not post.is_forbidden:
                    history.faults["has its text"].append(url)


def _judge_growth(history, runs_a_day):
    """From the day when pruning starts."""
    for name, series in {
        "storage is bounded": history.bytes_by_day[KEPT.days :],
        "requests are bounded": history.requests_by_run[KEPT.days * runs_a_day :],
        "work is bounded": history.storage_calls_by_run[KEPT.days * runs_a_day :],
    }.items():
        first, second = series[: len(series) // 2], series[len(series) // 2 :]
        if sum(second) / len(second) > _GROWTH_ALLOWED * sum(first) / len(first):
            history.faults[name].append(series)
