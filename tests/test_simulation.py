"""A few weeks unattended. `bench/year.py` lives through a year."""

from datetime import timedelta

import pytest

from feedmill.articles import retries
from feedmill.local import services
from feedmill.local.store.sites import SqliteSites
from feedmill.pipeline import due
from support.simulation.history import simulate
from support.simulation.installations import Laptop, Stack

NEVER = timedelta(days=9999)
MUST_HAPPEN = {"revisions", "removals", "backfilled", "skipped", "entry.ready", "entry.updated", "entry.failed"}


def test_weeks_on_a_laptop(tmp_path):
    history = simulate(Laptop(tmp_path), seed=1, sites=6, days=16, posts_a_day=1, run_every=timedelta(hours=6))
    assert history.faults == {}
    assert set(history.mishaps) == {"overlap", "offline", "kill", "clock ahead", "clock behind"}
    assert set(+history.seen) >= MUST_HAPPEN


def test_weeks_on_a_stack(tmp_path):
    history = simulate(Stack(tmp_path), seed=2, sites=4, days=16, posts_a_day=0.4, run_every=timedelta(days=1))
    assert history.faults == {}
    assert set(history.mishaps) == {"overlap", "offline", "kill"}
    assert set(+history.seen) >= MUST_HAPPEN


@pytest.mark.parametrize(
    ("put_back", "broken"),
    [
        ([(due, "MAX_WAIT", NEVER), (due, "CLOCK_SLACK", NEVER)], "stored once"),
        ([(services, "note_time", lambda *_: None)], "kept until it is old"),
        ([(retries, "temporary_failures", lambda *_: set())], "has its text"),
        ([(SqliteSites, "pause", lambda *_: None)], "manners"),
    ],
    ids=[
        "a clock ahead stops polling",
        "a slow clock's entries are pruned",
        "three tries end an article",
        "pauses are never stored",
    ],
)
def test_an_old_fault_is_caught(tmp_path, monkeypatch, put_back, broken):
    for change in put_back:
        monkeypatch.setattr(*change)
    history = simulate(Laptop(tmp_path), seed=1, sites=1, days=15, posts_a_day=3, run_every=timedelta(hours=8))
    assert broken in history.faults
