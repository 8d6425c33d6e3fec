import socket
import threading

import pytest

from feedmill.errors import FeedmillError
from support.sites import redirect

PUBLIC_V4, PUBLIC_V6 = "93.184.216.34", "2606:2800:220:1::1"


def no_resolver():
    raise socket.gaierror(socket.EAI_AGAIN, "Temporary failure in name resolution")


@pytest.mark.parametrize(
    ("addresses", "is_offline"),
    [
        (no_resolver, True),
        ([PUBLIC_V6, PUBLIC_V4], True),
        ([PUBLIC_V6], False),
        (None, False),
    ],
)
def test_only_our_own_network_or_resolver_makes_an_outage(pages, network, addresses, is_offline):
    network.names["blog.example"] = addresses
    url = "http://blog.example:9/a"
    errors = [pages.feed_error(url), pages.page_error(url), pages.page_error(url)]
    assert [(error.is_offline, error.is_temporary) for error in errors] == [(is_offline, True)] * 3


def test_a_refusal_over_ipv4_counts_for_more_than_a_missing_route_for_ipv6(site, pages, network):
    network.names["blog.example"] = [site.host, PUBLIC_V6]
    url = site.url().replace(site.host, "blog.example")
    site.close()
    error = pages.feed_error(url)
    assert (error.code, error.is_offline) == ("url_error:Connection refused (blog.example)", False)


def test_a_server_that_has_answered_shows_that_we_are_online(site, pages):
    assert not pages.feed_error(site.put("/a", redirect(f"http://{PUBLIC_V4}/"))).is_offline


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_proxy_that_cannot_be_reached_is_our_outage(new_visitor, monkeypatch, scheme):
    monkeypatch.setenv("ALL_PROXY", "http://proxy.example:3128")
    assert new_visitor().page_error(f"{scheme}://blog.example/a").is_offline


def test_a_thread_that_cannot_start_is_not_blamed_on_the_site(pages, monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    with pytest.raises(FeedmillError, match="a thread could not be started"):
        pages.feed("http://blog.example/")
