from datetime import timedelta

import pytest

from feedmill import times
from feedmill.http_client import rate_limits
from feedmill.settings import DEFAULT_PAUSE, MAX_PAUSE, MIN_PAUSE
from support.sites import Answer

SLOW_DOWN = Answer(status=429, headers={"Retry-After": "600"})


@pytest.mark.parametrize(
    ("status", "retry_after", "length"),
    [
        (429, "120", timedelta(minutes=2)),
        (503, "120", timedelta(minutes=2)),
        (503, "Tue, 22 Dec 2020 11:00:00 GMT", timedelta(hours=1)),
        (429, "Tue Dec 22 11:00:00 2020", timedelta(hours=1)),
        (429, None, DEFAULT_PAUSE),
        (429, "soon", DEFAULT_PAUSE),
        (429, "0", MIN_PAUSE),
        (429, "Tue, 22 Dec 2020 09:00:00 GMT", MIN_PAUSE),
        (429, "9" * 30, MAX_PAUSE),
        (429, "Fri, 31 Dec 9999 23:59:59 GMT", MAX_PAUSE),
    ],
)
def test_a_pause_is_as_long_as_the_site_asks_within_bounds(site, store, pages, raw, status, retry_after, length):
    asked = f"Retry-After: {retry_after}\r\n" if retry_after else ""
    head = f"HTTP/1.1 {status} Wait\r\nDate: Tue, 22 Dec 2020 10:00:00 GMT\r\n{asked}\r\n"
    before = times.now()
    reply = pages.feed(site.put("/", raw(head.encode())))
    assert reply.status == status
    assert before + length <= reply.paused_until <= times.now() + length + timedelta(seconds=1)
    assert store.pauses == {site.host: reply.paused_until}


@pytest.mark.parametrize("answer", [Answer(status=503), Answer(status=500, headers={"Retry-After": "60"})])
def test_other_errors_pause_nothing(site, store, pages, answer):
    assert pages.feed(site.put("/", answer)).paused_until is None
    assert store.pauses == {}


def test_a_pause_holds_for_the_whole_site_across_runs_until_it_ends(site, new_visitor, network, skip_ahead):
    network.names = {"a.blog.example": [site.host], "b.blog.example": [site.host]}
    first, second = new_visitor(), new_visitor(ignore_robots=True)
    until = first.feed(site.put("/feed", SLOW_DOWN).replace(site.host, "a.blog.example")).paused_until
    url = site.put("/a", "page").replace(site.host, "b.blog.example")
    for error in (first.page_error(url), second.page_error(url), second.feed_error(url)):
        assert error.code == f"site_paused:{times.stamp(until)}"
        assert error.description == f"paused until {times.iso(until)}"
        assert (error.wait_until, error.is_final) == (until, False)
    assert len(site.requests) == 1
    skip_ahead(minutes=11)
    assert first.page(url).body == b"page"


def test_requests_that_were_queueing_see_the_pause(site, new_visitor, at_once):
    url = site.put("/", Answer(status=429, delay=0.2))
    outcomes = at_once(new_visitor(per_host=1).feed, [url] * 5)
    assert len(site.requests) == 1
    assert sum(hasattr(outcome, "wait_until") for outcome in outcomes) == 4


def test_robots_txt_can_pause_a_site(site, store, pages):
    site.put("/robots.txt", SLOW_DOWN)
    assert pages.page_error(site.url("/a")).wait_until == store.pauses[site.host]
    assert (site.hits("/a"), store.rules) == ([], {})


def test_a_pause_that_another_process_wrote_is_soon_seen(site, pages, new_visitor, monkeypatch):
    monkeypatch.setattr(rate_limits, "_FRESH_SECONDS", 0)
    pages.feed(site.url())
    until = new_visitor().feed(site.put("/busy", SLOW_DOWN)).paused_until
    assert pages.feed_error(site.url()).wait_until == until


def test_without_a_store_nothing_is_paused(site, new_visitor):
    pages, url = new_visitor(sites=None), site.put("/", SLOW_DOWN)
    assert [pages.feed(url).paused_until, pages.feed(url).paused_until] == [None, None]
