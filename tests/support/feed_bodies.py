"""Feeds written tag by tag, and what the parser makes of them."""

import json

from feedmill.feeds.parsing.parse import parse_feed
from feedmill.model import Reply

URL = "https://a.example/news/feed.xml"
ATOM = "http://www.w3.org/2005/Atom"
NAMESPACES = (
    f'xmlns:a10="{ATOM}" xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:m="http://search.yahoo.com/mrss/" '
    'xmlns:content="http://purl.org/rss/1.0/modules/content/" xmlns:itunes="http://www.itunes.com/dtds/podcast-1.0.dtd"'
)


def rss(*items, channel=""):
    inner = "".join(f"<item>{item}</item>" for item in items)
    return f'<rss version="2.0" {NAMESPACES}><channel><title>Harbour</title>{inner}{channel}</channel></rss>'


def atom(*entries, head=""):
    return f'<feed xmlns="{ATOM}">{head}{"".join(f"<entry>{entry}</entry>" for entry in entries)}</feed>'


def json_feed(*items, **about):
    return json.dumps({"version": "https://jsonfeed.org/version/1.1", **about, "items": items}, ensure_ascii=False)


def parse(body, **reply):
    return parse_feed(Reply(URL, 200, body=body if isinstance(body, bytes) else body.encode(), **reply))


def all_items(feed):
    return feed.items(range(len(feed.headings)))


def titles(feed):
    return [heading.title for heading in feed.headings]


def only_item(xml):
    """The item of a well-formed feed, which must read the same on a day when the feed is broken."""
    good, broken = parse(xml), parse(xml + "<oops")
    assert (good.malformed, bool(broken.malformed)) == (None, True)
    assert all_items(good) == all_items(broken)
    [item] = all_items(good)
    return item
