import base64

import pytest

from feedmill import urls
from feedmill.settings import MAX_REDIRECTS
from support.sites import Answer, Site, redirect

LOGIN = "ann%40home:p%C3%A4ss:word"
AUTHORIZATION = "Basic " + base64.b64encode("ann@home:päss:word".encode()).decode()


def authorizations(site):
    return [request.headers["Authorization"] for request in site.requests]


@pytest.mark.parametrize(
    ("statuses", "moved_to"),
    [((301, 308), "/2"), ((308, 302, 301), "/1"), ((307, 301), None), ((303,), None), ((), None)],
)
def test_a_feed_moves_as_far_as_its_redirects_are_all_permanent(site, pages, statuses, moved_to):
    for step, status in enumerate(statuses):
        site.put(f"/{step}", redirect(str(step + 1), status))
    end = site.put(f"/{len(statuses)}", "feed")
    reply = pages.feed(site.url("/0"), etag='"a"')
    assert (reply.url, reply.body, reply.moved_to) == (end, b"feed", moved_to and site.url(moved_to))
    assert site.requests[-1].headers["If-None-Match"] == '"a"'


def test_redirects_are_bounded(site, pages):
    for step in range(MAX_REDIRECTS + 1):
        site.put(f"/{step}", redirect(f"/{step + 1}"))
    assert pages.feed(site.url("/1")).status == 404
    assert pages.feed_error(site.url("/0")).code == "too_many_redirects"


@pytest.mark.parametrize(("location", "path"), [("/caf\xc3\xa9", "/caf%C3%A9"), ("/caf\xe9 au", "/caf%E9%20au")])
def test_a_location_keeps_its_bytes(site, pages, location, path):
    site.put(path, "found")
    assert pages.feed(site.put("/", redirect(location))).body == b"found"


@pytest.mark.parametrize("location", ["file:///feed.xml", "ftp://blog.example/", "javascript:x", "http://[broken"])
def test_a_redirect_leads_only_to_the_web(site, pages, location):
    error = pages.feed_error(site.put("/", redirect(location)))
    assert (error.code, error.is_final) == (f"invalid_url:{location}", True)


def test_a_redirect_with_an_endless_body_is_followed(site, new_visitor, raw):
    site.put("/b", "feed")
    url = site.put("/a", raw(b"HTTP/1.1 302 Found\r\nLocation: /b\r\n\r\n", drip=b"x"))
    assert new_visitor(timeout=1).feed(url).body == b"feed"


def test_a_cookie_lasts_for_one_chain_which_moves_nothing(site, pages):
    url = site.put("/a", lambda request: "page" if request.headers["Cookie"] == "seen=1" else redirect("/gate", 301))
    site.put("/gate", Answer(status=302, headers={"Location": "/a", "Set-Cookie": "seen=1; Path=/"}))
    replies = [pages.feed(url), pages.feed(url)]
    assert [(reply.body, reply.moved_to) for reply in replies] == [(b"page", None)] * 2
    assert [request.headers["Cookie"] for request in site.hits("/a")] == [None, "seen=1"] * 2


def test_credentials_and_cookies_stay_with_their_host(site, new_site, new_visitor):
    other = new_site()
    site.put("/a", redirect("/b", 301))
    site.put("/b", Answer(status=301, headers={"Location": other.url("/c"), "Set-Cookie": "seen=1"}))
    reply = new_visitor(allow_private_hosts=True).feed(urls.with_login(site.url("/a"), LOGIN))
    assert (authorizations(site), authorizations(other)) == ([AUTHORIZATION] * 2, [None])
    assert other.requests[0].headers["Cookie"] is None
    assert reply.url == reply.moved_to == other.url("/c")


def test_a_reply_never_shows_credentials(site, pages):
    url = site.put("/a", "feed")
    assert pages.feed(urls.with_login(url, LOGIN)).url == url
    reply = pages.feed(site.put("/b", redirect(urls.with_login(url, "eve:x"), 301)))
    assert reply.url == reply.moved_to == url
    assert authorizations(site) == [AUTHORIZATION, None, None]


def test_credentials_follow_an_upgrade_but_no_downgrade_and_no_other_port(secure_site, new_visitor):
    plain, neighbour = Site(secure_site.host), Site(secure_site.host)
    pages = new_visitor()
    pages.feed(urls.with_login(plain.put("/up", redirect(secure_site.url())), LOGIN))
    pages.feed(urls.with_login(secure_site.put("/down", redirect(plain.url())), LOGIN))
    pages.feed(urls.with_login(plain.put("/aside", redirect(neighbour.url())), LOGIN))
    plain.close()
    neighbour.close()
    assert authorizations(secure_site) == [AUTHORIZATION, AUTHORIZATION]
    assert authorizations(plain) == [AUTHORIZATION, None, AUTHORIZATION]
    assert authorizations(neighbour) == [None]


def test_netrc_is_not_read(site, new_visitor, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login ann password secret")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    new_visitor().feed(site.url())
    assert authorizations(site) == [None]
