"""RSS and Atom: headings by the quick pass where it is sure, else by the forgiving one, and items on demand."""

from feedmill.feeds.parsing.borders import FeedSpans, layout_of
from feedmill.feeds.parsing.channel import Channel, channel_of
from feedmill.feeds.parsing.fields import HEADING_NAMES, Fields, heading_of
from feedmill.feeds.parsing.model import TOO_MANY_ITEMS, ParsedFeed, xml_body_digest
from feedmill.feeds.parsing.quick import Unsure, quick_headings
from feedmill.feeds.parsing.tags import Start, Token, fields_in, read_tokens
from feedmill.model import Heading, Item


def parse_xml(data: bytes, url: str, *, needs_root: bool) -> ParsedFeed:
    """Without `needs_root`, items count wherever they stand."""
    layout = layout_of(data)
    if needs_root and not layout.has_root:
        return ParsedFeed()
    channel = channel_of(layout, url)
    fault = TOO_MANY_ITEMS if layout.has_more_items else layout.fault
    try:
        headings = quick_headings(layout, channel)
    except Unsure as unsure:
        headings, fault = forgiving_headings(layout, channel), fault or unsure.fault

    def read_item(index: int, heading: Heading) -> Item:
        # Most polls find nothing new, and so never pay for importing feedparser.
        from feedmill.feeds.parsing.items import item_of

        tokens = read_tokens(layout.data[layout.items[index]], channel.namespaces)
        return item_of(heading, tokens[1:], *_parts(tokens), channel)

    return ParsedFeed(
        feed_type=channel.feed_type,
        malformed=fault,
        is_cut_off=layout.is_cut_off,
        has_half_an_item=layout.has_half_an_item,
        title=channel.title,
        site_url=channel.site_url,
        ttl_seconds=channel.ttl_seconds,
        older_url=channel.older_url,
        is_wordpress=channel.is_wordpress,
        headings=headings,
        read_item=read_item,
        body_digest=lambda index: xml_body_digest(layout.data, layout.items[index]),
    )


def forgiving_headings(layout: FeedSpans, channel: Channel) -> tuple[Heading, ...]:
    """The same headings as the quick pass gives, so that no entry looks new on a day when its feed is broken."""
    items = (read_tokens(layout.data[span], channel.namespaces) for span in layout.items)
    return tuple(heading_of(*_parts(tokens), channel.base, channel.is_atom) for tokens in items)


def _parts(tokens: list[Token]) -> tuple[dict[str, str], Fields]:
    """The attributes of an item's own tag, and the fields in it."""
    attributes = tokens[0].attributes if isinstance(tokens[0], Start) else {}
    return attributes, fields_in(tokens[1:], HEADING_NAMES, within=())
