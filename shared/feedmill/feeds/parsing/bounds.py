"""How much of an item is kept. Identity goes by the heading as the feed wrote it, so these limits merge no entries."""

from collections.abc import Iterable
from dataclasses import replace

from feedmill.model import Item
from feedmill.settings import MAX_ELEMENT_CHARS, MAX_URL_CHARS
from feedmill.text.excerpts import cut
from feedmill.text.plain import sha256

MAX_GUID_CHARS = 2000
MAX_AUTHOR_CHARS = 1000
# Every entry that names no author holds a copy of its feed's.
MAX_INHERITED_AUTHOR_CHARS = 200
MAX_CATEGORIES = 100
MAX_CATEGORY_CHARS = 200
MAX_SUMMARY_CHARS = 100_000


def bounded(item: Item) -> Item:
    heading = item.heading
    link, written_link = bounded_url(heading.link), bounded_url(heading.written_link)
    return replace(
        item,
        heading=replace(heading, guid=_bounded_guid(heading.guid), link=link, written_link=written_link),
        resolved_guid=_bounded_guid(item.resolved_guid),
        categories=tuple(category[:MAX_CATEGORY_CHARS] for category in item.categories[:MAX_CATEGORIES]),
        enclosure_url=bounded_url(item.enclosure_url),
        transcript_url=bounded_url(item.transcript_url),
        summary=cut(item.summary, MAX_SUMMARY_CHARS),
        body=item.body[:MAX_ELEMENT_CHARS],
        body_html=item.body_html[:MAX_ELEMENT_CHARS],
    )


def bounded_url(url: str) -> str:
    """Half a URL is worse than none."""
    return url if len(url) <= MAX_URL_CHARS else ""


def byline(names: Iterable[str], limit: int = MAX_AUTHOR_CHARS) -> str:
    """As many whole names as fit."""
    line = ", ".join(dict.fromkeys(names))
    return line if len(line) <= limit else line[: limit + 2].rsplit(", ", 1)[0][:limit]


def _bounded_guid(guid: str) -> str:
    """Long guids that differ only at their ends still differ."""
    if len(guid) <= MAX_GUID_CHARS:
        return guid
    digest = sha256(guid)
    return guid[: MAX_GUID_CHARS - len(digest)] + digest
