"""Parses a feed: tells JSON from XML and from a web page, and reads RSS and Atom with the other modules here."""

import re
from dataclasses import replace

from feedmill.feeds.parsing.channel import Channel, channel_of
from feedmill.feeds.parsing.fast_headings import Unsure, fast_headings
from feedmill.feeds.parsing.fields import HEADING_NAMES, Fields, heading_of
from feedmill.feeds.parsing.item_spans import FeedSpans, spans_of
from feedmill.feeds.parsing.json_feed import parse_json
from feedmill.feeds.parsing.model import TOO_MANY_ITEMS, ParsedFeed, xml_body_digest, xml_edit_signs
from feedmill.feeds.parsing.tokenizer import Start, Token, fields_in, read_tokens
from feedmill.model import Heading, Item, Reply
from feedmill.text.plain import one_line
from feedmill.text.to_utf8 import to_utf8

_MAX_REASON_CHARS = 200
_JSON_START = re.compile(rb"\s*[{\[]")
_PAGE_START = re.compile(
    rb"(?:\s++|<\?[^>]*+>|<!--.*?-->)*+<(?:!doctype\s+html|html|head|body|meta|title|script|div|h1|p|br)[\s/>]",
    re.IGNORECASE | re.DOTALL,
)


def parse_feed(reply: Reply) -> ParsedFeed:
    """Parses a reply, and never raises. What cannot be read gives no headings, and a reason in `malformed`."""
    data = to_utf8(reply.body, reply.charset)
    is_json = bool(_JSON_START.match(data))
    looks_like_page = bool(_PAGE_START.match(data))
    feed = parse_json(data, reply.url) if is_json else _parse_xml(data, reply.url, needs_root=looks_like_page)
    is_labelled_page = reply.content_type == "text/html" and not is_json and not feed.feed_type
    if not feed.headings and (looks_like_page or is_labelled_page):
        return ParsedFeed(malformed="a web page, not a feed", is_html=True)
    return replace(feed, malformed=feed.malformed and one_line(feed.malformed[:_MAX_REASON_CHARS]))


def _parse_xml(data: bytes, url: str, *, needs_root: bool) -> ParsedFeed:
    """Reads the headings of RSS or Atom now, and its items on demand. Without `needs_root`, items count anywhere."""
    spans = spans_of(data)
    if needs_root and not spans.has_root:
        return ParsedFeed()
    channel = channel_of(spans, url)
    fault = TOO_MANY_ITEMS if spans.has_more_items else spans.fault
    try:
        headings = fast_headings(spans, channel)
    except Unsure as unsure:
        headings, fault = forgiving_headings(spans, channel), fault or unsure.fault

    def read_item(index: int, heading: Heading) -> Item:
        # Most polls find nothing new, and so never pay for importing feedparser.
        from feedmill.feeds.parsing.items import item_of

        tokens = read_tokens(spans.data[spans.items[index]], channel.namespaces)
        return item_of(heading, tokens[1:], *_parts(tokens), channel)

    return ParsedFeed(
        feed_type=channel.feed_type,
        malformed=fault,
        is_cut_off=spans.is_cut_off,
        has_half_an_item=spans.has_half_an_item,
        title=channel.title,
        site_url=channel.site_url,
        ttl_seconds=channel.ttl_seconds,
        older_url=channel.older_url,
        is_wordpress=channel.is_wordpress,
        headings=headings,
        read_item=read_item,
        body_digest=lambda index: xml_body_digest(spans.data, spans.items[index]),
        edit_signs=lambda index: xml_edit_signs(spans.data, spans.items[index]),
    )


def forgiving_headings(spans: FeedSpans, channel: Channel) -> tuple[Heading, ...]:
    """Reads broken XML to the same headings as lxml would, so that no entry looks new on a day when its feed breaks."""
    items = (read_tokens(spans.data[span], channel.namespaces) for span in spans.items)
    return tuple(heading_of(*_parts(tokens), channel.base, channel.is_atom) for tokens in items)


def _parts(tokens: list[Token]) -> tuple[dict[str, str], Fields]:
    """Returns the attributes of an item's own tag, and the fields in it."""
    attributes = tokens[0].attributes if isinstance(tokens[0], Start) else {}
    return attributes, fields_in(tokens[1:], HEADING_NAMES, within=())
