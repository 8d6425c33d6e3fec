import threading
import time

import psutil

from feedmill.http_client.sites import LruCache, Slots
from feedmill.settings import MAX_IDLE_CONNECTIONS, MAX_IDLE_SECONDS
from support.sites import Answer, redirect


def ports(site):
    return {request.client_port for request in site.requests}


def sockets_to(site):
    return [each for each in psutil.Process().net_connections() if each.raddr and each.raddr.ip == site.host]


def test_one_connection_serves_pages_redirects_errors_and_unchanged_feeds(secure_site, new_visitor):
    pages = new_visitor()
    secure_site.put("/b", "page")
    pages.page(secure_site.put("/a", Answer("Moved", status=301, headers={"Location": "/b"})))
    pages.feed(secure_site.put("/feed", Answer(status=304)))
    pages.page(secure_site.url("/missing"))
    pages.page(secure_site.url("/b"))
    assert (len(secure_site.requests), len(ports(secure_site))) == (6, 1)


def test_a_connection_that_drops_as_we_use_it_fails_nothing(site, pages):
    answers = iter(["first", None, "second"])
    url = site.put("/", lambda _: next(answers))
    assert [pages.feed(url).body, pages.feed(url).body] == [b"first", b"second"]


def test_a_body_after_a_304_does_not_spoil_the_next_request(site, pages):
    pages.feed(site.put("/a", Answer("stray", status=304)))
    assert pages.feed(site.put("/b", "feed")).body == b"feed"


def test_a_connection_that_has_long_been_idle_is_not_used(site, pages, monkeypatch):
    pages.feed(site.url())
    later = time.time() + MAX_IDLE_SECONDS + 1
    monkeypatch.setattr(time, "time", lambda: later)
    pages.feed(site.url())
    assert len(ports(site)) == 2


def test_all_hosts_of_a_site_share_its_slots_at_every_hop(site, new_site, new_visitor, network, at_once):
    shortener = new_site()
    site.put("/robots.txt", Answer(delay=0.05))
    page = site.put("/a", Answer(delay=0.05))
    links = []
    for number in range(8):
        network.names[f"blog{number}.substack.com"] = [site.host]
        links.append(shortener.put(f"/{number}", redirect(page.replace(site.host, f"blog{number}.substack.com"))))
    replies = at_once(new_visitor(per_host=3, allow_private_hosts=True).page, links)
    assert [reply.status for reply in replies] == [200] * 8
    assert site.most_open == 3


def test_sites_do_not_wait_for_each_other(new_site, new_visitor, at_once):
    all_asked = threading.Barrier(3, timeout=5)
    feeds = [new_site().put("/", lambda _: str(all_asked.wait())) for _ in range(3)]
    assert sorted(reply.body for reply in at_once(new_visitor(per_host=1).feed, feeds)) == [b"0", b"1", b"2"]


def test_idle_sockets_are_bounded_and_closed_with_the_client(site, pages, network):
    for number in range(MAX_IDLE_CONNECTIONS + 10):
        network.names[f"blog{number}.example"] = [site.host]
        pages.feed(site.url().replace(site.host, f"blog{number}.example"))
    assert len(sockets_to(site)) == MAX_IDLE_CONNECTIONS
    pages.client.close()
    assert sockets_to(site) == []


def test_a_slot_is_freed_by_a_failure(site, new_visitor, raw):
    pages = new_visitor(per_host=1)
    pages.feed_error(site.put("/broken", raw(b"nonsense")))
    assert pages.feed(site.put("/", "feed")).body == b"feed"


def test_a_site_that_we_have_left_takes_no_memory():
    slots, recent = Slots(2), LruCache(2)
    for key in "abac":
        with slots.hold(key):
            recent.put(key, key.upper())
    assert [recent.get(key) for key in "abc"] == ["A", None, "C"]
    assert not slots._semaphores
    assert not slots._users


def test_a_heavy_value_takes_the_room_of_several():
    recent = LruCache(3)
    for key in "abcc":
        recent.put(key, key.upper())
    recent.put("d", "D", weight=2)
    assert [recent.get(key) for key in "abcd"] == [None, None, "C", "D"]
