from html import escape

import pytest

from feedmill.feeds.bot_checks import gated_label
from feedmill.model import Reply
from feedmill.text.interstitials import is_anubis_gate

CHALLENGE, BLOCK = "gated:cloudflare-js-challenge", "gated:cloudflare-waf"


def gate(status, body, **reply):
    return gated_label(Reply("https://a.example/feed", status, body=body.encode(), **reply))


@pytest.mark.parametrize("status", [200, 403, 503])
@pytest.mark.parametrize(
    "body",
    [
        "<!DOCTYPE html><html><head><title>Just a moment...</title></head></html>",
        "<html><body><script>window._cf_chl_opt={cvId:3}</script></body></html>",
        "<html><body><h1>Checking your browser before accessing a.example.</h1></body></html>",
        "<html><body>Just a moment... Enable JavaScript and cookies to continue</body></html>",
    ],
)
def test_a_browser_check_is_a_challenge_under_any_status(status, body):
    assert gate(status, body) == CHALLENGE


def test_the_headers_alone_can_tell_a_challenge():
    assert gate(403, "", is_challenge=True) == CHALLENGE


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (403, ""),
        (403, "<html><title>Sorry</title><p>Wait just a moment, then try again.</p></html>"),
        (200, "<html><title>Attention Required! | Cloudflare</title></html>"),
        (200, "<HTML><TITLE>Access Denied</TITLE></HTML>"),
        (406, "<html><body><h1>Sorry, you have been blocked</h1></body></html>"),
        (503, "error code: 1020"),
    ],
)
def test_any_other_403_or_block_page_is_a_block(status, body):
    assert gate(status, body) == BLOCK


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (200, '<rss version="2.0"><channel><title>Access Denied</title></channel></rss>'),
        (200, '<feed xmlns="http://www.w3.org/2005/Atom"><title>Just a moment</title></feed>'),
        (200, "<html><title>How to fix access denied errors</title><p>Just a moment: access denied.</p></html>"),
        (200, f"<html><title>Harbour News</title><h1>Access denied</h1><p>{'The pier is shut. ' * 200}</p></html>"),
        (200, '<html><title>Home</title><script src="/cdn-cgi/challenge-platform/scripts/jsd/main.js"></script>'),
        (401, "<html><title>Access denied</title></html>"),
        (404, "<html><title>Not found</title><hr>cloudflare</html>"),
        (503, ""),
    ],
)
def test_an_empty_feed_an_ordinary_page_and_an_ordinary_error_are_no_bot_block(status, body):
    assert gate(status, body) is None


def test_an_anubis_gate_is_told_by_its_script_in_any_language():
    script = '<script id="anubis_challenge" type="application/json">{}</script>'
    page = f"<html><title>Dein Browser wird geprüft!</title>{script}</html>"
    assert (gate(200, page), is_anubis_gate(page.encode())) == (CHALLENGE, True)
    for other in (f"<html><pre>{escape(script)}</pre>", f"<rss ><![CDATA[{script}]]>", "<title>Just a moment</title>"):
        assert not is_anubis_gate(other.encode())
