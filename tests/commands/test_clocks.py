"""A laptop whose clock is wrong for a while."""

from datetime import UTC, datetime, timedelta

import pytest

from feedmill import times
from support.command import column
from support.sites import Answer
from support.writing import page, publish


@pytest.fixture
def set_clock(monkeypatch):
    return lambda **off: monkeypatch.setattr(times, "now", lambda: datetime.now(UTC) + timedelta(**off))


def run_on_two_days(feedmill, set_clock, last):
    for days in (last - 1, last):
        set_clock(days=days)
        feedmill("run")


@pytest.mark.parametrize("runs", [0, 1, 3])
def test_prune_ignores_a_leap_until_later_runs_confirm_it(feedmill, site, set_clock, runs):
    feedmill.run(publish(site, "tides"))
    for hours in range(runs):
        set_clock(days=365, hours=hours)
        feedmill("run")
    for days in (365.2, 365.2, 366.5, 368):
        set_clock(days=days)
        assert "clock has leapt" in feedmill("prune", "--older-than", "90d", "--yes").out
    assert column("SELECT count(*) FROM entries") == [1]
    run_on_two_days(feedmill, set_clock, 370)
    assert "clock" not in feedmill("prune", "--older-than", "90d", "--yes").out
    assert column("SELECT count(*) FROM entries") == [0]


def test_a_leap_is_noticed_soon_after_a_longer_pause(feedmill, site, set_clock):
    feedmill.run(publish(site, "a"))
    for days in (400, 401, 600):
        set_clock(days=days)
        feedmill.run(publish(site, *"ba"))
    feedmill("prune", "--older-than", "90d", "--yes")
    assert column("SELECT title FROM entries") == ["Report on b"]


def test_a_short_leap_is_noticed_soon_after_a_longer_pause(feedmill, site, set_clock):
    for days, names in ((0, "a"), (100, "ba"), (101, "ba"), (121, "ba")):
        set_clock(days=days)
        feedmill.run(publish(site, *names))
    assert "clock has leapt" in feedmill("prune", "--older-than", "14d", "--yes").out
    assert column("SELECT title FROM entries") == ["Report on b"]
    set_clock(days=102)
    feedmill.run(publish(site, *"cba"))
    assert "clock" not in feedmill("prune", "--older-than", "1d", "--yes").out
    assert column("SELECT title FROM entries") == ["Report on c"]


def test_runs_that_are_far_apart_confirm_each_other(feedmill, site, set_clock):
    for days, names in ((0, "a"), (100, "ba"), (200, "ba")):
        set_clock(days=days)
        feedmill.run(publish(site, *names))
    feedmill("prune", "--older-than", "90d", "--yes")
    assert column("SELECT title FROM entries") == ["Report on b"]


@pytest.mark.parametrize("age", ["0d", f"{datetime.now(UTC) + timedelta(days=2):%Y-%m-%d}"])
def test_a_date_needs_no_confirming(feedmill, site, set_clock, age):
    feedmill.run(publish(site, "tides"))
    set_clock(days=365)
    assert feedmill("prune", "--older-than", age, "--yes", "--json").json["entries"] == 1


@pytest.mark.parametrize("days", [365, 5])
def test_a_clock_that_was_ahead_stops_neither_polls_nor_retries(feedmill, site, set_clock, days):
    url = publish(site, "tides")
    site.put("/posts/tides", Answer(status=500))
    set_clock(days=days)
    feedmill.run(url)
    set_clock()
    publish(site, "locks", "tides")
    site.put("/posts/tides", page("Report on tides"))
    done = feedmill("run", "--json").json
    assert (done["items_new"], column("SELECT status FROM entry_content")) == (1, ["ready"] * 2)


def test_what_a_slow_clock_dated_is_not_pruned_as_old(feedmill, site, set_clock):
    set_clock(days=-100)
    feedmill.run(publish(site, "old"))
    set_clock(days=-500)
    for names in (["new", "old"], ["newer", "new", "old"]):
        feedmill.run(publish(site, *names))
    run_on_two_days(feedmill, set_clock, 0)
    assert feedmill("prune", "--older-than", "90d", "--json").json["entries"] == 1
    assert feedmill("prune", "--older-than", "90d", "--yes", "--json").json["entries"] == 1
    assert column("SELECT title FROM entries ORDER BY id") == ["Report on new", "Report on newer"]
    assert "Report on newer" in feedmill("digest", "--since", "2d").out
    run_on_two_days(feedmill, set_clock, 91)
    assert feedmill("prune", "--older-than", "90d", "--yes", "--json").json["entries"] == 2


@pytest.mark.parametrize("wrong_days", [[365], [365, 367, 374]])
def test_a_leap_ahead_leaves_nothing_new_for_a_year(feedmill, site, set_clock, wrong_days):
    for days, names in ((0, "a"), *((days, "ba") for days in wrong_days), (1, "cba")):
        set_clock(days=days)
        feedmill.run(publish(site, *names))
    run_on_two_days(feedmill, set_clock, 40)
    assert "no new stories" in feedmill("digest").out
    assert feedmill("prune", "--older-than", "30d", "--yes", "--json").json["entries"] == 3
