"""Each slow server here would give a good reply, or another error, to a client that waited for it."""

import gzip
import socket
import threading

import pytest

from support.sites import Answer, redirect

PUBLIC, OTHER_PUBLIC = "93.184.216.34", "93.184.216.35"


@pytest.mark.parametrize("server", ["site", "secure_site"])
@pytest.mark.parametrize(
    ("start", "drip"),
    [
        pytest.param(b"HTTP/1.1 200 OK\r\nX-Slow: ", b"x", id="headers"),
        pytest.param(b"HTTP/1.1 200 OK\r\n\r\n", b"x", id="body"),
        pytest.param(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n", b"0", id="chunk size"),
        pytest.param(b"", b"HTTP/1.1 100 Continue\r\n\r\n", id="interim replies"),
    ],
)
def test_a_server_that_drips_cannot_hold_us(request, new_visitor, raw, server, start, drip):
    url = request.getfixturevalue(server).put("/", raw(start, drip))
    error = new_visitor(timeout=0.3).feed_error(url)
    assert (error.code, error.description) == ("timeout", "TimeoutError: timed out")
    assert (error.is_unreachable, error.is_final) == (False, False)


def test_a_handshake_that_stalls_times_out(new_visitor):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert new_visitor(timeout=0.3).feed_error(f"https://127.0.0.1:{silent.getsockname()[1]}/").code == "timeout"


def test_a_lookup_that_hangs_times_out_and_holds_up_no_other(site, new_visitor, network):
    answered = threading.Event()
    network.names["slow.example"] = lambda: answered.wait(20) and [site.host]
    network.names["quick.example"] = [site.host]
    pages = new_visitor(timeout=0.5)
    error = pages.feed_error(site.url().replace(site.host, "slow.example"))
    assert (error.code, error.is_unreachable) == ("timeout", True)
    assert pages.feed(site.url().replace(site.host, "quick.example")).status == 404
    answered.set()


def test_a_host_that_never_answers_is_unreachable(new_visitor, network):
    network.routes[PUBLIC] = None
    error = new_visitor(timeout=0.1).feed_error(f"http://{PUBLIC}/")
    assert (error.code, error.is_unreachable) == ("timeout", True)


def test_a_dead_address_leaves_time_for_the_next(site, new_visitor, network):
    network.names["blog.example"] = [PUBLIC, OTHER_PUBLIC]
    network.routes = {PUBLIC: None, OTHER_PUBLIC: site.host}
    assert new_visitor(timeout=1).feed(site.put("/", "feed").replace(site.host, "blog.example")).body == b"feed"


def test_redirects_share_one_timeout(site, new_visitor):
    for step in range(5):
        site.put(f"/{step}", Answer(status=302, headers={"Location": f"/{step + 1}"}, delay=0.15))
    assert new_visitor(timeout=0.4).feed_error(site.url("/0")).code == "timeout"


def test_robots_txt_shares_its_pages_timeout(site, new_visitor):
    site.put("/robots.txt", Answer(delay=0.25))
    assert new_visitor(timeout=0.4).page_error(site.put("/a", Answer(delay=0.25))).code == "timeout"


def test_unpacking_nothing_for_ever_times_out(site, new_visitor):
    url = site.put("/", gzip.compress(gzip.compress(b"") * 50_000) * 100)
    assert new_visitor(timeout=0.3).feed_error(url).code == "timeout"


def test_queueing_for_a_site_is_not_counted(site, new_visitor, at_once):
    site.put("/slow", Answer(delay=0.2))
    replies = at_once(new_visitor(timeout=1, per_host=1).feed, [site.put("/", redirect("/slow"))] * 7)
    assert [reply.status for reply in replies] == [200] * 7
