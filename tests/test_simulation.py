"""A few weeks unattended. `bench/year.py` lives through a year."""

from datetime import timedelta

import pytest

from feedmill.articles import retries
from feedmill.local import services
from feedmill.pipeline import due
from support.simulation.history import simulate
from support.simulation.installations import Laptop, Stack

WEEKS = {"seed": 1, "sites": 6, "days": 24, "posts_a_day": 1, "run_every": timedelta(hours=3)}
NEVER = timedelta(days=9999)


def test_weeks_on_a_laptop(tmp_path):
    history = simulate(Laptop(tmp_path), **WEEKS)
    assert history.faults == {}
    assert (history.texts > 80, len(history.mishaps)) == (True, 4)


def test_weeks_on_a_stack():
    history = simulate(Stack(), seed=2, sites=3, days=16, posts_a_day=0.8, run_every=timedelta(hours=8))
    assert history.faults == {}
    assert (history.texts > 15, set(history.mishaps)) == (True, {"offline", "kill"})


@pytest.mark.parametrize(
    ("put_back", "broken"),
    [
        ([(due, "MAX_WAIT", NEVER), (due, "CLOCK_SLACK", NEVER)], "stored once"),
        ([(services, "note_time", lambda *_: None)], "kept until it is old"),
        ([(retries, "temporary_failures", lambda *_: set())], "has its text"),
    ],
    ids=["a clock ahead stops polling", "a slow clock's entries are pruned", "three tries end an article"],
)
def test_an_old_fault_is_caught(tmp_path, monkeypatch, put_back, broken):
    for change in put_back:
        monkeypatch.setattr(*change)
    assert broken in simulate(Laptop(tmp_path), **{**WEEKS, "days": 18}).faults
