import pytest

from feedmill.model import Reply
from feedmill.version import VERSION
from support.sites import Answer

DATE = "Tue, 22 Dec 2026 10:00:00 GMT"


def test_a_reply_holds_what_the_headers_say(site, pages):
    headers = {"ETag": 'W/"1"', "Last-Modified": DATE, "Cache-Control": "public, s-maxage=9, max-age=600"}
    url = site.put("/feed", Answer("<rss/>", 'Application/RSS+XML; Charset="Shift_JIS"', headers=headers))
    assert pages.feed(url) == Reply(url, 200, "OK", b"<rss/>", "application/rss+xml", "shift_jis", 'W/"1"', DATE, 600)


@pytest.mark.parametrize("content_type", [None, "text/html", "text/html; charset", "text/html; charset="])
def test_no_charset_is_guessed(site, pages, content_type):
    assert pages.feed(site.put("/", Answer("x", content_type))).charset is None


@pytest.mark.parametrize("value", ["no-cache, max-age=600", "max-age=-1", "max-age=soon", "s-maxage=600"])
def test_a_max_age_that_does_not_bind_us_is_zero(site, pages, value):
    assert pages.feed(site.put("/", Answer(headers={"Cache-Control": value}))).max_age_seconds == 0


@pytest.mark.parametrize("status", [204, 302, 304, 403, 404, 410, 500, 503, 999])
def test_any_status_is_a_reply(site, pages, status):
    assert pages.feed(site.put("/", Answer(status=status))).status == status


def test_a_browser_check_is_reported(site, pages):
    url = site.put("/", Answer("Just a moment", status=403, headers={"cf-mitigated": "challenge"}))
    assert pages.feed(url).is_challenge
    assert not pages.feed(site.put("/plain", Answer(status=403))).is_challenge


def test_early_hints_are_not_the_answer(site, pages, raw):
    url = site.put("/", raw(b"HTTP/1.1 103 Early Hints\r\nLink: </a.css>\r\n\r\nHTTP/1.1 200 OK\r\n\r\npage"))
    assert pages.feed(url).body == b"page"


def test_a_reason_carries_no_control_codes(site, pages, raw):
    assert pages.feed(site.put("/", raw(b"HTTP/1.1 404 \x1b[2JGone\x07\r\n\r\n"))).reason == "[2JGone"


def test_we_say_who_we_are_and_ask_for_compression(site, new_visitor):
    new_visitor().feed(site.url())
    new_visitor(user_agent="Leser ✓").feed(site.url())
    usual, chosen = (request.headers for request in site.requests)
    assert usual["User-Agent"].endswith(f"feedmill/{VERSION}")
    assert "gzip" in usual["Accept-Encoding"]
    assert chosen["User-Agent"].encode("latin-1").decode() == "Leser ✓"


@pytest.mark.parametrize("etag", ['"a"', 'W/"a-gzip"', "unquoted", '"caf\xe9"', '\xa0"a  b"'])
def test_validators_go_back_exactly_as_given(site, pages, etag):
    url = site.put("/", Answer(headers={"ETag": etag, "Last-Modified": "22.12.2026 10:00"}))
    first = pages.feed(url)
    pages.feed(url, etag=first.etag, last_modified=first.last_modified)
    assert "If-None-Match" not in site.requests[0].headers
    assert site.requests[1].headers["If-None-Match"] == etag
    assert site.requests[1].headers["If-Modified-Since"] == "22.12.2026 10:00"


def test_a_validator_that_was_sent_twice_goes_back_once(site, pages, raw):
    assert pages.feed(site.put("/", raw(b'HTTP/1.1 200 OK\r\nETag: "a"\r\nETag: "a"\r\n\r\n'))).etag == '"a"'


@pytest.mark.parametrize("etag", ["a\r\nX-Forged: 1", "a\x00", "雪", "a" * 9000, "@@@SKIP_HEADER@@@", ""], ids=range(6))
def test_a_validator_that_would_break_the_request_is_left_out(site, pages, etag):
    assert pages.feed(site.put("/", "feed"), etag=etag, last_modified=DATE).body == b"feed"
    sent = site.requests[0].headers
    assert (sent["If-None-Match"], sent["X-Forged"], sent["If-Modified-Since"]) == (None, None, DATE)


def test_a_url_as_people_write_it_is_encoded(site, pages, network):
    network.names["xn--bcher-kva.example"] = [site.host]
    url = site.put("/caf%C3%A9%20au?q=a%2Fb", "found").replace(site.host, "Bücher.example")
    written = url.replace("%C3%A9%20", "é ").replace("http", "HTTP")
    assert pages.page(f" {written}#top\n", trusting=["bücher.example"]).body == b"found"
