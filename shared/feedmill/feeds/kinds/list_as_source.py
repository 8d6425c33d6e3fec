"""Reads a list of feeds that came in place of a feed."""

import re
from dataclasses import replace

from feedmill.errors import BadInput
from feedmill.feeds.kinds.model import LIST_OF_FEEDS, PollContext, PollResult
from feedmill.feeds.lists.read import read_list
from feedmill.feeds.output.manifest import FeedOutcome
from feedmill.model import Reply
from feedmill.settings import MAX_URL_CHARS
from feedmill.text.to_utf8 import to_utf8
from feedmill.urls import is_source_url

MAX_LISTED_FEEDS = 5000

_TOP_BYTES = 20_000
_OPML = re.compile(r"(?:\s++|<\?[^>]*+>|<!--.*?-->|<!DOCTYPE[^>]*+>)*+<opml\b", re.DOTALL | re.IGNORECASE)
_MARKUP = re.compile(r"<(?!(?:page\+)?https?:)\S|\A\s*[{\[]|(?i:user-agent:)")
_URL_AS_CELL = re.compile(r"""(?:^|[\t,;|])[ "'<]*+(?:page\+)?(?:https?|feed):""", re.IGNORECASE)
_FEED_WORD = re.compile(r"feed|rss|atom|xml", re.IGNORECASE)
_MOST_WITHOUT_FEED_WORD = 10


def is_list(reply: Reply, _source_url: str) -> bool:
    """Whether it is OPML, or text that is mostly rows with a URL. Many URLs, none like a feed's, are a site's pages."""
    top = to_utf8(reply.body[:_TOP_BYTES], reply.charset).decode(errors="replace").lstrip("\ufeff")
    if _MARKUP.search(top):
        return bool(_OPML.match(top))
    lines = [line for line in top.splitlines() if line.strip() and not line.startswith("#")]
    rows = sum(bool(_URL_AS_CELL.search(line)) for line in lines)
    is_of_pages = "sitemap" in reply.url or (rows > _MOST_WITHOUT_FEED_WORD and len(_FEED_WORD.findall(top)) < rows / 4)
    return rows > 0 and 2 * rows + 1 >= len(lines) and not is_of_pages


def poll(reply: Reply, context: PollContext) -> PollResult:
    """Returns the listed feeds, and an outcome that holds if the caller does not take them."""
    outcome, feed = FeedOutcome(reply.status, reply.content_type), context.feed
    try:
        sources = read_list(reply.body, "it")
    except BadInput as error:
        return PollResult(outcome.failed(f"unusable list: {error}"))
    if len(sources) > MAX_LISTED_FEEDS:
        return PollResult(outcome.failed(f"unusable list: it has over {MAX_LISTED_FEEDS:,} feeds; save it as a file"))
    usable = {each.url for each in sources if is_source_url(each.url) and len(each.url.encode()) <= MAX_URL_CHARS}
    return PollResult(
        outcome.failed(f"{LIST_OF_FEEDS}; `feedmill feeds add` with this URL subscribes to its feeds in its place"),
        listed=[
            replace(each, domain=each.domain or feed.domain, listed_by=feed.url)
            for each in sources
            if each.url in usable
        ],
        unusable=[each.url for each in sources if each.url not in usable],
    )
