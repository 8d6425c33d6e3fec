import errno
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from feedmill.http_client import memory_budget
from feedmill.http_client.errors import FetchCause, FetchError
from feedmill.model import Reply, Source
from feedmill.rules.lookup import Rules
from feedmill.settings import MAX_REDIRECTS
from feedmill.urls import with_login
from support.sites import Answer, redirect

LARGE = b"x" * (memory_budget.SMALL_BYTES + 1)


@pytest.fixture
def access(site):
    return Rules(trusts_feed_hosts=True).access([Source(site.url())])


@pytest.fixture
def room_for_one(monkeypatch):
    monkeypatch.setattr(memory_budget, "MEMORY_BUDGET", memory_budget.MemoryBudget(len(LARGE)))


def test_a_refresh_takes_cookies_along_and_moves_nothing(site, pages, access):
    site.put("/b", redirect(site.put("/c", "page"), 301))
    with pages.client.open_page(site.put("/a", Answer(headers={"Set-Cookie": "ok=1"})), access) as download:
        reply = download.follow("b")
    assert (reply.url, reply.body, reply.moved_to) == (site.url("/c"), b"page", None)
    assert site.hits("/c")[0].headers["Cookie"] == "ok=1"


def test_a_refresh_is_held_to_all_that_a_redirect_is(site, new_site, pages, access):
    def refusal(*locations):
        with pages.client.open_page(site.put("/a", "stub"), access) as download, pytest.raises(FetchError) as caught:
            list(map(download.follow, locations))
        return caught.value.cause

    site.put("/robots.txt", "User-agent: *\nDisallow: /closed")
    assert refusal(new_site().url()) is FetchCause.PRIVATE_ADDRESS
    assert refusal("/closed") is FetchCause.ROBOTS_DISALLOWED
    assert refusal("file:///etc/hosts") is FetchCause.INVALID_URL
    assert refusal(*[site.put("/r", redirect("/a"))] * (MAX_REDIRECTS // 2), "/a") is FetchCause.TOO_MANY_REDIRECTS


def test_a_refresh_takes_no_password_to_another_host(site, new_site, pages):
    other, access = new_site(), Rules(flags={"allow_private_hosts": True}).access([])
    with pages.client.open_feed(with_login(site.put("/a", "stub"), "me:pw"), access) as download:
        download.follow(other.url())
    assert ["Authorization" in each.requests[0].headers for each in (site, other)] == [True, False]


@pytest.mark.usefixtures("room_for_one")
def test_a_large_body_waits_for_memory_past_its_timeout_and_holds_up_no_small_one(site, new_visitor, access):
    pages, large = new_visitor(timeout=1, per_host=1), site.put("/large", LARGE)
    with ThreadPoolExecutor() as threads:
        with pages.client.open_feed(large, access):
            second = threads.submit(pages.feed, large)
            assert not wait([second], 1.2).done
            assert threads.submit(pages.feed, site.put("/small", "feed")).result(10).body == b"feed"
        assert second.result(10).body == LARGE
    assert len(site.hits("/large")) == 2


@pytest.mark.parametrize(("piece_bytes", "outcome"), [(50_000, Reply), (1, FetchError)])
def test_large_bodies_that_share_the_bandwidth_do_not_time_out_but_those_that_drip_do(
    site, new_visitor, at_once, piece_bytes, outcome
):
    def slowly(request):
        request.handler.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n" + LARGE)
        for _ in range(30):
            time.sleep(0.1)
            request.handler.wfile.write(b"x" * piece_bytes)

    results = at_once(new_visitor(timeout=2.5, per_host=5).feed, [site.put("/", slowly)] * 5)
    assert {type(result) for result in results} == {outcome}


def test_threads_that_hold_one_body_and_want_another_all_finish(at_once):
    shared, all_hold_one = memory_budget.MemoryBudget(3), threading.Barrier(3)

    def take_two(name):
        with shared.take(1):
            all_hold_one.wait(10)
            with shared.take(5):
                return name

    assert at_once(take_two, "abc") == ["a", "b", "c"]


@pytest.mark.usefixtures("room_for_one")
def test_with_a_full_disk_a_large_body_is_asked_for_again_when_there_is_memory(site, pages, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile, "TemporaryFile", full)
    assert pages.feed(site.put("/large", LARGE)).body == LARGE
    assert len(site.requests) == 2
