from dataclasses import replace
from urllib.parse import quote

import pytest

from feedmill.http_client.errors import FetchError
from feedmill.model import Source
from feedmill.rules.load import read_config
from feedmill.rules.lookup import Rules
from support.sites import Answer, redirect

SECRET = "s3cr3t/t0ken+42"


@pytest.fixture
def access(site):
    toml = f'[[rule]]\nhost = "{site.host}"\nheaders = {{ cookie = "id=${{TOKEN}}; seen=1", X-Name = "Zoë" }}'
    config = read_config(toml.encode(), "feedmill.toml", {"TOKEN": SECRET})
    return Rules(config, {"allow_private_hosts": True}).access([Source("")])


def test_they_go_to_their_host_alone_and_not_with_robots_txt(site, new_site, pages, access):
    other = new_site()
    back = other.put("/via", redirect(site.put("/end", "page")))
    assert pages.page(site.put("/a", redirect(back)), access=access).had_rule_headers
    assert [request.path for request in site.requests + other.requests if "Cookie" in request.headers] == ["/a", "/end"]
    assert site.hits("/a")[0].headers["X-Name"].encode("latin-1").decode() == "Zoë"
    assert not pages.page(site.put("/b", redirect(other.put("/b", "page"))), access=access).had_rule_headers


def test_a_cookie_that_is_set_on_the_way_joins_the_rules(site, pages, access):
    pages.feed(site.put("/a", Answer(status=302, headers={"Location": "/b", "Set-Cookie": "seen=2"})), access=access)
    assert site.hits("/b")[0].headers.get_all("Cookie") == [f"id={SECRET}; seen=2"]


@pytest.mark.parametrize("echo", [SECRET, quote(SECRET, safe="")])
def test_a_secret_that_is_echoed_is_only_in_the_address_that_links_are_resolved_against(site, pages, access, raw, echo):
    head = f"HTTP/1.1 200 {'x' * 90}{echo}\r\nETag: {echo}\r\nLast-Modified: {echo}\r\nContent-Type: a/{echo}\r\n\r\n"
    moved = site.put(f"/b?id={echo}", raw(head.encode()))
    reply = pages.feed(site.put("/a", redirect(moved, 301)), access=access)
    assert (reply.status, reply.url, reply.moved_to) == (200, moved, None)
    assert "s3cr3t" not in repr(replace(reply, url=""))


def test_nor_is_it_in_an_error_that_is_cut_short(site, pages, access):
    with pytest.raises(FetchError) as caught:
        pages.feed(site.put("/a", redirect(f"app://{'x' * 172}{SECRET}")), access=access)
    assert "s3cr3t" not in repr(caught.value)
