"""The rules that make a heading of an item's child elements, whichever pass found them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from feedmill.feeds.parsing.text import absolute_url, html_title, mended, plain_title, written_url
from feedmill.model import Heading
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


class Field(NamedTuple):
    """An element, with its name as `standard_name` gives it and its attributes' names in lower case."""

    name: str
    attributes: Mapping[str, str]
    text: str = ""


def standard_name(prefix: str | None, local_name: str, namespace: str | None) -> str:
    """In lower case, under the usual prefix for its namespace: `a10:updated` is `updated`."""
    if prefix:
        prefix = _PREFIXES.get((namespace or "").lower(), "" if prefix in ("rss", "atom") else prefix)
    return (f"{prefix}:{local_name}" if prefix else local_name).lower()


def rebased(base: str, attributes: Mapping[str, str]) -> str:
    """The base for relative links inside an element."""
    if "xml:base" not in attributes:
        return base
    inner = resolve(base, attributes["xml:base"].strip())
    return inner if is_web_url(inner) and len(inner) <= _MAX_BASE_CHARS else base


def heading_of(item: Mapping[str, str], fields: Sequence[Field], base: str, is_atom: bool) -> Heading:
    """`item` holds the attributes of the item's own tag."""
    guid = guid_of(item, fields)
    base = rebased(base, item)
    written, link = link_of(fields, base)
    if not link:
        written, link = _outside_content(fields, base)
    if not link and is_permalink(guid) and is_web_url(guid.text):
        written, link = guid.text, absolute_url(base, guid.text)
    for field in named(fields, [_ORIGINAL_LINK]):
        if is_web_url(original := _once_escaped(written_url(mended(field.text)))):
            written, link = written or original, absolute_url(base, original)
    date = _first_date(fields, _PUBLISHED) or updated_at(fields)
    return Heading(guid.text, link, written, title_of(fields, is_atom), date)


def guid_of(item: Mapping[str, str], fields: Sequence[Field]) -> Field:
    for field in named(fields, _GUIDS):
        if text := one_line(mended(field.text)):
            return Field(field.name, field.attributes, text)
    return Field("guid", {}, one_line(item.get("rdf:about", "")))


def is_permalink(guid: Field) -> bool:
    return guid.attributes.get("ispermalink", "").strip().lower() != "false"


def link_of(fields: Sequence[Field], base: str) -> tuple[str, str]:
    """The link as written, and absolute: RSS's own, else Atom's to a web page, else Atom's to any other form."""
    links = []
    for field in named(fields, ["link"]):
        attributes = field.attributes
        written = written_url(attributes.get("href") or mended(field.text))
        if written and attributes.get("rel", "").strip().lower() in ("", "alternate"):
            rank = ("href" in attributes, "html" not in attributes.get("type", "html").lower())
            links.append((rank, written, attributes))
    if not links:
        return "", ""
    _, written, attributes = min(links, key=lambda link: link[0])
    written = _once_escaped(written)
    return written, absolute_url(rebased(base, attributes), written)


def is_page_kind(attributes: Mapping[str, str]) -> bool:
    return bool(_PAGE_KIND.search(attributes.get("type", "")))


def _outside_content(fields: Sequence[Field], base: str) -> tuple[str, str]:
    """Atom's `<content src>` says where the entry's content is, and holds none."""
    for _, attributes, _ in named(fields, ["content"]):
        if (written := written_url(attributes.get("src", ""))) and is_page_kind(attributes):
            return written, absolute_url(rebased(base, attributes), written)
    return "", ""


def _once_escaped(link: str) -> str:
    """For a link that was escaped twice, or escaped and then put in CDATA."""
    return link.replace("&amp;", "&").replace("&#038;", "&")


def title_of(fields: Sequence[Field], is_atom: bool) -> str:
    for field in named(fields, _TITLES):
        kind = field.attributes.get("type", "text" if is_atom else "html").lower()
        if title := (html_title if kind in ("html", "text/html") else plain_title)(field.text):
            return title
    return ""


def updated_at(fields: Sequence[Field]) -> datetime | None:
    return _first_date(fields, _UPDATED)


def named(fields: Sequence[Field], names: Iterable[str]) -> list[Field]:
    """In the order of the names."""
    return [field for name in names for field in fields if field.name == name]


def _first_date(fields: Sequence[Field], names: Iterable[str]) -> datetime | None:
    texts = {field.name: field.text for field in reversed(fields)}
    return next((date for name in names if name in texts and (date := read_date(texts[name]))), None)
