"""Recognises a reply that is a bot check or a firewall's block page. These are reported, never worked around."""

import re

from feedmill.model import Reply
from feedmill.text.interstitials import is_anubis_gate

CHALLENGE = "gated:cloudflare-js-challenge"
BLOCK = "gated:cloudflare-waf"

_TOP_BYTES = 100_000
_SHORT_PAGE_BYTES = 2000
_FEED_START = re.compile(rb"<(?:rss|feed|rdf:rdf)[\s>]|jsonfeed\.org\\?/version")
_HEADLINE = re.compile(rb"<(title|h1)\b[^<>]*+>\s*+([^<]{1,200})")
# A page is judged by its whole title, or by markup that only a bot check has. Other words count only on a short page.
_CHALLENGE_HEADLINE = re.compile(
    rb"just a moment|one moment,? please|checking your browser(?: before accessing.*)?|ddos-guard|"
    rb"(?:please )?verify(?:ing)? (?:that )?you are (?:a )?human|making sure you.{1,6}re not a bot|"
    rb"vercel security checkpoint|please wait\W*cloudflare"
)
_CHALLENGE_MARKUP = re.compile(
    rb"window\._cf_chl_opt\s*=|(?:id|class)=\"(?:cf-browser-verification|challenge-form|challenge-error-text)\b"
)
_CHALLENGE_TEXT = re.compile(
    rb"enable javascript and cookies to continue|>\s*(?:just a moment\.\.\.|checking your browser)"
)
_BLOCK_HEADLINE = re.compile(
    rb"(?:403\W*)?(?:access denied|forbidden)(?: \|.*cloudflare.*)?|attention required\W*cloudflare|"
    rb"(?:sorry, )?you have been blocked|request (?:rejected|blocked)|access to this page has been denied|"
    rb"sucuri website firewall.*"
)
_BLOCK_MARKUP = re.compile(rb"data-translate=\"block_headline\"|>request unsuccessful\. incapsula incident id")
_BLOCK_TEXT = re.compile(rb"error code: 10(?:0[5-9]|10|12|20)|access denied|forbidden")
_TRIMMED = b" .!" + "…".encode()


def gated_label(reply: Reply) -> str | None:
    """Returns the manifest's `gated` label for a reply that gave no entries, or None if nothing blocked us."""
    top = reply.body[:_TOP_BYTES].lower()
    is_feed = _FEED_START.search(top) and b"<html" not in top[:1000]
    page = b"" if is_feed else top
    headlines = [b" ".join(text.split()).rstrip(_TRIMMED) for text in _first_headlines(page)]
    is_short_check = len(page) < _SHORT_PAGE_BYTES and _CHALLENGE_TEXT.search(page)
    if reply.is_challenge or is_short_check or is_anubis_gate(page):
        return CHALLENGE
    if _CHALLENGE_MARKUP.search(page) or any(map(_CHALLENGE_HEADLINE.fullmatch, headlines)):
        return CHALLENGE
    if reply.status == 403:
        return BLOCK
    # These ask us to log in or to slow down, in the same words as a block page.
    if reply.status in (401, 407, 429):
        return None
    is_block_page = _BLOCK_MARKUP.search(page) or any(map(_BLOCK_HEADLINE.fullmatch, headlines))
    return BLOCK if is_block_page or _BLOCK_TEXT.fullmatch(page.strip().rstrip(_TRIMMED)) else None


def _first_headlines(page: bytes) -> list[bytes]:
    """Returns the title, and on a short page the first heading too. On a long one, that may be a blog post's."""
    first = dict(reversed(_HEADLINE.findall(page)))
    return [text for tag, text in first.items() if tag == b"title" or len(page) < _SHORT_PAGE_BYTES]
