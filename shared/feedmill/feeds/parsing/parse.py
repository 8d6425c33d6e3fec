"""Tell what a reply holds, and hand it to the reader for that format."""

import re
from dataclasses import replace

from feedmill.feeds.parsing.json_feed import parse_json
from feedmill.feeds.parsing.model import ParsedFeed
from feedmill.feeds.parsing.xml_feed import parse_xml
from feedmill.model import Reply
from feedmill.text.decoding import to_utf8
from feedmill.text.plain import one_line

__all__ = ["ParsedFeed", "parse_feed"]

_MAX_REASON_CHARS = 200
_JSON_START = re.compile(rb"\s*[{\[]")
_PAGE_START = re.compile(
    rb"(?:\s++|<\?[^>]*+>|<!--.*?-->)*+<(?:!doctype\s+html|html|head|body|meta|title|script|div|h1|p|br)[\s/>]",
    re.IGNORECASE | re.DOTALL,
)


def parse_feed(reply: Reply) -> ParsedFeed:
    """Never raises: what cannot be read gives no headings, and a reason in `malformed`."""
    data = to_utf8(reply.body, reply.charset)
    is_json = bool(_JSON_START.match(data))
    looks_like_page = bool(_PAGE_START.match(data))
    feed = parse_json(data, reply.url) if is_json else parse_xml(data, reply.url, needs_root=looks_like_page)
    is_labelled_page = reply.content_type == "text/html" and not is_json and not feed.feed_type
    if not feed.headings and (looks_like_page or is_labelled_page):
        return ParsedFeed(malformed="a web page, not a feed", is_html=True)
    return replace(feed, malformed=feed.malformed and one_line(feed.malformed[:_MAX_REASON_CHARS]))
