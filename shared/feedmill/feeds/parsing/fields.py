"""Makes an item's heading (guid, link, title and date) from its child elements, whichever parser found them."""

import re
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from operator import itemgetter
from typing import NamedTuple

from feedmill.feeds.parsing.text import absolute_url, html_title, plain_title, without_mojibake, written_url
from feedmill.model import Heading
from feedmill.text.blocks import html_to_text, literal_text
from feedmill.text.dates import read_date
from feedmill.text.plain import one_line
from feedmill.urls import is_web_url, resolve

# Feeds bind these namespaces to any prefix they like. The formats' own elements get none.
_PREFIXES = {
    "http://www.w3.org/2005/atom": "",
    "http://purl.org/atom/ns#": "",
    "http://purl.org/rss/1.0/": "",
    "http://my.netscape.com/rdf/simple/0.9/": "",
    "http://backend.userland.com/rss2": "",
    "http://blogs.law.harvard.edu/tech/rss": "",
    "http://www.w3.org/1999/02/22-rdf-syntax-ns#": "rdf",
    "http://purl.org/dc/elements/1.1/": "dc",
    "http://purl.org/dc/terms/": "dcterms",
    "http://purl.org/rss/1.0/modules/content/": "content",
    "http://purl.org/rss/1.0/modules/syndication/": "sy",
    "http://search.yahoo.com/mrss/": "media",
    "http://search.yahoo.com/mrss": "media",
    "http://www.itunes.com/dtds/podcast-1.0.dtd": "itunes",
    "https://podcastindex.org/namespace/1.0": "podcast",
    "https://github.com/podcastindex-org/podcast-namespace/blob/main/docs/1.0.md": "podcast",
    "http://www.youtube.com/xml/schemas/2015": "yt",
    "http://rssnamespace.org/feedburner/ext/1.0": "feedburner",
}
# Each relative link holds a copy of its base.
_MAX_BASE_CHARS = 500
_TITLES = ("title", "dc:title", "itunes:title", "media:title")
_ORIGINAL_LINK = "feedburner:origlink"
_PAGE_KIND = re.compile("^$|text|html|xml|pdf", re.IGNORECASE)
_GUIDS = ("guid", "id")
_PUBLISHED = ("pubdate", "published", "issued", "dcterms:issued")
_UPDATED = ("updated", "modified", "dcterms:modified", "dc:date", "lastbuilddate")
HEADING_NAMES = frozenset({"link", _ORIGINAL_LINK, "content", *_TITLES, *_GUIDS, *_PUBLISHED, *_UPDATED})


class XmlField(NamedTuple):
    """An element, with its attributes' names in lower case."""

    attributes: Mapping[str, str]
    text: str = ""


Fields = dict[str, list[XmlField]]
"""Elements by their names, as `standard_name` gives them."""


def standard_name(prefix: str | None, local_name: str, namespace: str | None) -> str:
    """Returns a tag's name in lower case, under the usual prefix for its namespace: `a10:updated` is `updated`."""
    if prefix:
        prefix = _PREFIXES.get((namespace or "").lower(), "" if prefix in ("rss", "atom") else prefix)
    return (f"{prefix}:{local_name}" if prefix else local_name).lower()


def rebased(base: str, attributes: Mapping[str, str]) -> str:
    """Returns the base for relative links inside an element, which its `xml:base` may change."""
    if "xml:base" not in attributes:
        return base
    inner = resolve(base, attributes["xml:base"].strip())
    return inner if is_web_url(inner) and len(inner) <= _MAX_BASE_CHARS else base


def heading_of(item: Mapping[str, str], fields: Fields, base: str, is_atom: bool) -> Heading:
    """Builds an item's heading. `item` holds the attributes of the item's own tag."""
    guid = guid_of(item, fields)
    base = rebased(base, item)
    written, link = link_of(fields, base)
    if not link:
        written, link = _outside_content(fields, base)
    if not link and is_permalink(guid) and is_web_url(guid.text):
        written, link = guid.text, absolute_url(base, guid.text)
    for field in fields.get(_ORIGINAL_LINK, ()):
        if is_web_url(original := _once_escaped(written_url(without_mojibake(field.text)))):
            written, link = written or original, absolute_url(base, original)
    date = _first_date(fields, _PUBLISHED) or updated_at(fields)
    # Memories hold hashes of this title, so it never changes as we learn to read markup better. The whole item's does.
    return Heading(guid.text, link, written, title_of(fields, is_atom, literal_text), date)


def guid_of(item: Mapping[str, str], fields: Fields) -> XmlField:
    for field in named(fields, _GUIDS):
        if text := one_line(without_mojibake(field.text)):
            return XmlField(field.attributes, text)
    return XmlField({}, one_line(item.get("rdf:about", "")))


def is_permalink(guid: XmlField) -> bool:
    return guid.attributes.get("ispermalink", "").strip().lower() != "false"


def link_of(fields: Fields, base: str) -> tuple[str, str]:
    """Returns the link, as written and absolute: RSS's own, else Atom's to a web page, else any other of Atom's."""
    links = []
    for field in fields.get("link", ()):
        attributes = field.attributes
        written = written_url(attributes.get("href") or without_mojibake(field.text))
        if written and attributes.get("rel", "").strip().lower() in ("", "alternate"):
            rank = ("href" in attributes, "html" not in attributes.get("type", "html").lower())
            links.append((rank, written, attributes))
    if not links:
        return "", ""
    _, written, attributes = min(links, key=itemgetter(0))
    written = _once_escaped(written)
    return written, absolute_url(rebased(base, attributes), written)


def is_page_kind(attributes: Mapping[str, str]) -> bool:
    return bool(_PAGE_KIND.search(attributes.get("type", "")))


def _outside_content(fields: Fields, base: str) -> tuple[str, str]:
    """Returns the link in Atom's `<content src>`, as written and as absolute."""
    for attributes, _ in fields.get("content", ()):
        if (written := written_url(attributes.get("src", ""))) and is_page_kind(attributes):
            return written, absolute_url(rebased(base, attributes), written)
    return "", ""


def _once_escaped(link: str) -> str:
    """Repairs a link that was escaped twice, or escaped and then put in CDATA."""
    return link.replace("&amp;", "&").replace("&#038;", "&")


def title_of(fields: Fields, is_atom: bool, to_text: Callable[[str], str] = html_to_text) -> str:
    for field in named(fields, _TITLES):
        kind = field.attributes.get("type", "text" if is_atom else "html").lower()
        if title := html_title(field.text, to_text) if kind in ("html", "text/html") else plain_title(field.text):
            return title
    return ""


def updated_at(fields: Fields) -> datetime | None:
    return _first_date(fields, _UPDATED)


def named(fields: Fields, names: Iterable[str]) -> list[XmlField]:
    """Returns the fields of these names, in the order of the names."""
    return [field for name in names if name in fields for field in fields[name]]


def _first_date(fields: Fields, names: Iterable[str]) -> datetime | None:
    for name in names:
        if name in fields and (date := read_date(fields[name][0].text)):
            return date
    return None
