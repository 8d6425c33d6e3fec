"""What is due, and what `status` promises, on a laptop and on a stack."""

import json

import pytest

from support.sites import Answer
from support.writing import page, publish


def every(url, interval):
    return f'[[rule]]\nfeed = "{url}"\nevery = "{interval}"\n'


def to_be_retried(side):
    return json.loads(side("status", "--json").out)["entries"]["to_be_retried"]


def run_hourly(side, hours):
    for _ in range(hours):
        side.wait(hours=1)
        side.run()


@pytest.fixture
def refused(side, site):
    """An entry whose page has answered 403 once."""
    feed = publish(site, "tides")
    site.put("/posts/tides", Answer(status=403))
    side.run(feed)


def test_a_failure_is_retried_until_its_tries_are_used_up(side, site, refused):
    assert to_be_retried(side) == 1
    run_hourly(side, 5)
    assert (len(site.hits("/posts/tides")), to_be_retried(side)) == (3, 0)


def test_a_lower_max_retries_counts_at_once_and_a_higher_one_brings_the_entry_back(side, site, refused):
    side.configure("max_retries = 1")
    assert to_be_retried(side) == 0
    run_hourly(side, 2)
    assert len(site.hits("/posts/tides")) == 1

    site.put("/posts/tides", page("Report on tides"))
    side.configure("max_retries = 2")
    assert to_be_retried(side) == 1
    side.run()
    assert side.rows()["Report on tides"].status == "ready"


def test_a_higher_max_retries_revives_an_entry_that_was_given_up(side, site):
    side.configure("max_retries = 1")
    feed = publish(site, "tides")
    site.put("/posts/tides", Answer(status=403))
    side.run(feed)
    side.configure("max_retries = 2")
    run_hourly(side, 3)
    assert len(site.hits("/posts/tides")) == 2


@pytest.mark.parametrize(
    ("first", "then", "hours", "polls"),
    [("30d", "5m", 0.5, 2), ("30m", "30d", 2, 1), ("30d", None, 13, 2)],
    ids=["shorter", "longer", "removed"],
)
def test_a_changed_every_counts_at_once(side, site, first, then, hours, polls):
    feed = publish(site, "tides")
    side.configure(every(feed, first))
    side.run(feed)
    side.configure(every(feed, then) if then else "")
    side.wait(hours=hours)
    side.run()
    assert len(site.hits("/feed.xml")) == polls


def test_a_shorter_every_does_not_cut_a_pause_short(side, site):
    feed = publish(site, "tides")
    side.run(feed)
    site.put("/feed.xml", Answer(status=429, headers={"Retry-After": "86400"}))
    side.run(feed)
    side.configure(every(feed, "5m"))
    due_at = side.feeds()[0].due_at
    run_hourly(side, 1)
    assert (len(site.hits("/feed.xml")), side.feeds()[0].due_at) == (2, due_at)
