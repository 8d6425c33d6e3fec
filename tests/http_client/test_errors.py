import re
import socket

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from feedmill.http_client.errors import FetchError
from support.sites import Answer, redirect

reusing_fixtures = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def assert_fit_to_show(error):
    for line in (error.code, error.description):
        assert line.isprintable() or not line.isascii()
        assert len(line.splitlines()) == 1
        assert len(line) <= 200
        assert not re.search(r"secret| at 0x", line)


@pytest.mark.parametrize(
    "url",
    [
        "",
        "/relative",
        "ftp://user:secret@blog.example/",
        "file:///feed.xml",
        "user:secret@blog.example/feed",
        "http://user:secret/more@blog.example/",
        "http://",
        "http://[broken/",
        "http://blog.example:99999/",
        "http://blog..example/",
        "http://blog\x1b.example/",
        pytest.param(f"http://{'a' * 64}.example/", id="long label"),
        pytest.param(f"http://blog.example/{'a' * 20_000}", id="long path"),
    ],
)
def test_a_url_that_cannot_be_asked_for_is_final(pages, network, url):
    error = pages.page_error(url)
    assert error.code.startswith("invalid_url:")
    assert (error.is_final, error.is_unreachable, network.dialed) == (True, False, [])
    assert_fit_to_show(error)


def test_an_unknown_host_is_unreachable(pages):
    error = pages.feed_error("http://user:secret@gone.example/")
    assert error.code == "url_error:Name or service not known (gone.example)"
    assert error.description == "URLError: Name or service not known (gone.example)"
    assert (error.is_unreachable, error.is_final, error.wait_until) == (True, False, None)


def test_a_refused_connection_is_unreachable(pages):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        error = pages.feed_error(f"http://127.0.0.1:{deaf.getsockname()[1]}/")
    assert (error.code, error.is_unreachable) == ("url_error:Connection refused (127.0.0.1)", True)


def test_a_redirect_to_a_dead_host_shows_that_our_network_works(site, pages):
    error = pages.page_error(site.put("/a", redirect("http://gone.example/")))
    assert (error.code, error.is_unreachable) == ("url_error:Name or service not known (gone.example)", False)


@pytest.mark.parametrize(
    ("data", "why"),
    [
        (b"", "the server closed the connection without a reply"),
        (b"SSH-2.0\r\n", "the reply is not valid HTTP (BadStatusLine)"),
        (b"HTTP/1.1 200 OK\r\nX: " + b"a" * 70_000, "the reply is not valid HTTP (LineTooLong)"),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 1, 2\r\n\r\nab", "the reply is not valid HTTP (InvalidHeader)"),
    ],
    ids=range(4),
)
def test_a_broken_server_is_not_an_unreachable_one(site, pages, raw, data, why):
    error = pages.feed_error(site.put("/", raw(data)))
    assert (error.code, error.is_unreachable, error.is_final) == (f"url_error:{why}", False, False)


@reusing_fixtures
@given(st.text(), st.sampled_from(["{}", "http://{}", "http://{}.example/", "http://[{}]/", "http://a.example/{}"]))
def test_no_url_raises_anything_but_a_fetch_error(pages, text, pattern):
    assert_fit_to_show(pages.page_error(pattern.format(text), trusting=[]))


NAMES = "Location Set-Cookie Retry-After Date Content-Type Content-Length Content-Encoding Cache-Control ETag"
VALUES = [b"/", b"//[", b"a=\xff; expires=9 Jan 99999999999", b"9" * 5000, b"-1", b"deflate", b"1 Jan 0001 0:0 +9999"]


@reusing_fixtures
@given(
    st.sampled_from([200, 301, 304, 429, 503]),
    st.dictionaries(st.sampled_from(NAMES.split()), st.sampled_from(VALUES) | st.binary()),
    st.binary(),
)
def test_no_server_raises_anything_but_a_fetch_error(site, new_visitor, raw, status, headers, body):
    lines = [b"HTTP/1.1 %d X" % status, *(name.encode() + b": " + value for name, value in headers.items())]
    try:
        reply = new_visitor(sites=None).feed(site.put("/", raw(b"\r\n".join([*lines, b"", body]))))
    except FetchError as error:
        assert_fit_to_show(error)
    else:
        assert reply.status in (status, 404)


@pytest.mark.parametrize(
    "method", ["paused_until", "pause", "robots", "save_robots", "next_page_at", "save_next_page_at"]
)
def test_a_fault_in_storage_passes_through(site, store, pages, method):
    def fail(*_):
        raise OSError("disk full")

    setattr(store, method, fail)
    site.put("/robots.txt", "User-agent: *\nCrawl-delay: 1")
    with pytest.raises(OSError, match="disk full"):
        pages.page(site.put("/a", Answer(status=429)))
