"""The `network` fixture plays DNS and routing, so no address here is really dialed unless it is a test's server."""

import pytest

from feedmill.http_client.guard import is_public
from support.sites import Answer, redirect

PUBLIC = "93.184.216.34"
PRIVATE = [
    *["0.0.0.0", "10.0.0.1", "100.64.0.1", "127.0.0.9", "169.254.0.1", "172.16.0.1", "192.0.0.100", "192.168.0.1"],
    *["198.18.0.1", "224.0.0.1", "240.0.0.1", "255.255.255.255"],
    *["::", "::1", "fc00::1", "fe80::1", "fec0::1", "ff0e::1", "2001::1"],
    *["::10.0.0.1", "::ffff:10.0.0.1", "::ffff:100.64.0.1", "64:ff9b::a00:1", "64:ff9b:1::1", "2002:a00:1::"],
]


def named(url, site):
    return url.replace(site.host, "blog.example")


@pytest.mark.parametrize("address", PRIVATE)
def test_a_private_address_is_refused_before_connecting(pages, network, address):
    network.names["blog.example"] = [address]
    for host in ("blog.example", f"[{address}]" if ":" in address else address):
        for error in (
            pages.feed_error(f"http://{host}/", trusting=[]),
            pages.page_error(f"http://{host}/", trusting=[]),
        ):
            assert (error.code, error.is_final) == (f"private_address:{host.strip('[]')}", True)
    assert network.dialed == []


@pytest.mark.parametrize("address", [PUBLIC, "2606:2800:220:1::1", f"::ffff:{PUBLIC}", f"64:ff9b::{PUBLIC}"])
def test_a_public_address_is_public_however_it_is_carried(address):
    assert is_public(address)


def test_only_the_public_addresses_of_a_name_are_dialed(site, pages, network):
    network.names["blog.example"] = ["10.0.0.1", PUBLIC]
    network.routes[PUBLIC] = site.host
    assert pages.page(named(site.put("/a", "page"), site), trusting=[]).body == b"page"
    assert network.dialed == [PUBLIC]


def test_a_name_that_turns_private_is_refused_at_the_next_connection(site, pages, network):
    answers = iter([[PUBLIC], [site.host]])
    network.names["blog.example"] = lambda: next(answers)
    network.routes[PUBLIC] = site.host
    url = named(site.put("/", Answer(headers={"Connection": "close"})), site)
    assert pages.feed(url, trusting=[]).status == 200
    assert pages.feed_error(url, trusting=[]).code == "private_address:blog.example"
    assert network.dialed == [PUBLIC]


def test_trust_does_not_follow_a_redirect_to_another_host(site, new_site, new_visitor):
    other = new_site()
    url = site.put("/a", redirect(other.put("/b", "inside")))
    assert new_visitor().feed_error(url).code == f"private_address:{other.host}"
    assert new_visitor().page_error(url).code == f"private_address:{other.host}"
    assert other.requests == []
    assert new_visitor().page(url, trusting=[site.host, other.host]).body == b"inside"
    assert new_visitor(allow_private_hosts=True).page(url, trusting=[]).body == b"inside"


@pytest.mark.parametrize(
    "pattern", ["http://trusted.example@{}/", "http://{}\\.trusted.example/", "http://{}#@trusted.example/"]
)
def test_a_url_cannot_pose_as_a_trusted_host(site, pages, network, pattern):
    url = pattern.format(site.url("").removeprefix("http://"))
    assert pages.feed_error(url, trusting=["trusted.example"]).is_final
    assert network.dialed == []


def test_a_trusted_connection_never_serves_an_untrusted_request(site, pages):
    url = site.put("/a", "inside")
    pages.page(url)
    assert pages.page_error(url, trusting=[]).code == f"private_address:{site.host}"
    assert len(site.hits("/a")) == 1


def test_a_refusal_is_not_held_against_a_trusted_request(site, pages):
    site.put("/robots.txt", "User-agent: *\nDisallow: /no")
    pages.page_error(site.url("/no"), trusting=[])
    assert pages.page_error(site.url("/no")).code == "robots_disallowed"
