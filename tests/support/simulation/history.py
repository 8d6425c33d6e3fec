"""Lives through the days, with a mishap now and then."""

import contextlib
import random
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from support.simulation.machine import Machine
from support.simulation.posts import DAY, HOUR
from support.simulation.promises import Ledger
from support.simulation.receivers import config_for, make_receivers
from support.simulation.sites import make_sites
from support.stack import Death

START = datetime(2030, 1, 1, tzinfo=UTC)
# At the end, for the last retries.
CALM = 5 * DAY
_MISHAP_EVERY = 1.5 * DAY
_OFFLINE_FOR = 20 * HOUR
_BACKFILL_AT = START + 3 * DAY
_LOOK_AROUND_EVERY = 8 * DAY


@dataclass
class History:
    seen: Counter = field(default_factory=Counter)
    """How many posts, texts, revisions, removals and messages there were."""
    mishaps: Counter = field(default_factory=Counter)
    requests_by_run: list = field(default_factory=list)
    storage_calls_by_run: list = field(default_factory=list)
    bytes_by_day: list = field(default_factory=list)
    faults: dict = field(default_factory=dict)
    """By the promise that was broken."""


def simulate(installation, *, seed, sites, days, posts_a_day, run_every):
    chance, history, end = random.Random(seed), History(), START + days * DAY
    sites = make_sites(seed, sites, START, end - CALM, posts_a_day)
    receivers = make_receivers(chance, sites, START, end - CALM)
    machine, ledger = Machine([*sites, *receivers], START), Ledger(sites, receivers)
    mishaps = _mishaps(chance, end - CALM, installation.has_own_clock)
    runs_with_news = {(post.listed_at - START) // run_every + 1 for site in sites for post in site.posts}
    to_backfill, offline_until, now = [site.source for site in sites], START, START - run_every
    with machine.running(), installation.installed(machine, to_backfill, *config_for(sites, receivers)):
        while (now := now + run_every) <= end:
            machine.now = max(machine.now, now)
            has_news = (now - START) // run_every in runs_with_news  # A mishap does most harm then.
            mishap = mishaps.pop(0)[1] if mishaps and mishaps[0][0] <= now and has_news else None
            history.mishaps.update([mishap] if mishap else [])
            offline_until = now + _OFFLINE_FOR if mishap == "offline" else offline_until
            machine.is_offline = now < offline_until
            requests, machine.storage_calls = sum(site.requests for site in sites), 0
            with _befalling(machine, mishap, chance, history):
                installation.work(machine.runs)
            history.requests_by_run.append(sum(site.requests for site in sites) - requests)
            history.storage_calls_by_run.append(machine.storage_calls)
            if now >= _BACKFILL_AT:
                to_backfill = [source for source in to_backfill if not installation.backfill(source)]
            ledger.note_entries(installation.entries(), now)
            if (now - START) % DAY < run_every:
                installation.read()
                if (end - now) % _LOOK_AROUND_EVERY < DAY:
                    installation.look_around()
                ledger.note_outputs(installation.take_outputs())
                installation.prune()
                history.bytes_by_day.append(installation.stored_bytes())
        ledger.judge(installation)
    ledger.judge_growth(history, DAY // run_every)
    history.seen, history.faults = ledger.seen, dict(ledger.faults)
    return history


def _mishaps(chance, end, has_own_clock):
    """Each kind in turn, so that a short history has them all."""
    kinds = ["overlap", "offline", "kill", *(["clock ahead", "clock behind", "kill"] if has_own_clock else [])]
    starts = [START + _MISHAP_EVERY * number for number in range(1, (end - START) // _MISHAP_EVERY)]
    return [(start + DAY * chance.random(), kinds[number % len(kinds)]) for number, start in enumerate(starts)]


@contextlib.contextmanager
def _befalling(machine, mishap, chance, history):
    """Lets a mishap befall one run."""
    machine.clock_error = {"clock ahead": 365 * DAY, "clock behind": -365 * DAY}.get(mishap, timedelta())
    machine.runs = 2 if mishap == "overlap" else 1
    if mishap == "kill":
        machine.calls_until_death = chance.randrange(max(history.storage_calls_by_run[-8:]))
    with contextlib.suppress(Death):
        yield
    machine.clock_error, machine.runs, machine.calls_until_death = timedelta(), 1, None
