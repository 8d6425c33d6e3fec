"""Reads what an RSS or Atom feed says of itself, outside its items."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from feedmill.feeds.parsing.fields import Fields, link_of, named, rebased, title_of
from feedmill.feeds.parsing.item_spans import FeedSpans
from feedmill.feeds.parsing.model import MAX_INHERITED_AUTHOR_CHARS, bounded_url, byline
from feedmill.feeds.parsing.text import absolute_url, distinct_lines, written_url
from feedmill.feeds.parsing.tokenizer import Start, Token, children, fields_in, read_tokens, text_of

_CONTAINERS = frozenset({"rss", "rdf:rdf", "channel", "feed"})
_NAMES = frozenset({"title", "dc:title", "link", "generator", "ttl", "sy:updateperiod", "sy:updatefrequency"})
_AUTHORS = ("dc:creator", "author", "dc:author", "itunes:author")
_LANGUAGES = ("language", "dc:language")
_PERSON = ("name", "email")
_RSS_TYPES = {"0.91": "rss091u", "0.92": "rss092", "0.93": "rss093", "0.94": "rss094"}
_ATOM_TYPES = {"0.1": "atom01", "0.2": "atom02", "0.3": "atom03"}
_NAMESPACE_TYPES = {
    "http://purl.org/rss/1.0/": "rss10",
    "http://my.netscape.com/rdf/simple/0.9/": "rss090",
    "http://www.w3.org/2005/atom": "atom10",
}
_PERIOD_HOURS = {"hourly": 1, "daily": 24, "weekly": 7 * 24, "monthly": 30 * 24, "yearly": 365 * 24}


@dataclass(frozen=True)
class Channel:
    feed_type: str | None
    is_atom: bool
    title: str
    site_url: str
    ttl_seconds: int
    older_url: str
    is_wordpress: bool
    base: str
    """The URL against which its items' relative links are resolved."""
    namespaces: dict[str, str]
    author: str
    """In Atom, the author of each entry that names none."""
    language: str


def channel_of(spans: FeedSpans, url: str) -> Channel:
    # A lone Atom entry is a document too, and its own tag then tells the format.
    tokens = read_tokens(spans.frame().strip() or spans.data[spans.start :].partition(b">")[0] + b">", {})
    tags = [token for token in tokens if isinstance(token, Start)]
    base = url
    for name in ("rss", "rdf:rdf", "feed", "channel"):
        base = rebased(base, next((tag.attributes for tag in tags if tag.name == name), {}))
    feed_type = _feed_type(tags, spans.data[: spans.start]) if tags else None
    is_atom = (feed_type or "").startswith("atom")
    fields = fields_in(tokens, _NAMES, _CONTAINERS)
    return Channel(
        feed_type=feed_type,
        is_atom=is_atom,
        title=title_of(fields, is_atom),
        site_url=bounded_url(link_of(fields, base)[1]),
        ttl_seconds=_ttl_seconds(fields),
        older_url=bounded_url(_older_url(fields, base)),
        is_wordpress=any("wordpress" in field.text.lower() for field in named(fields, ["generator"])),
        base=base,
        namespaces={n[6:]: uri for tag in tags[::-1] for n, uri in tag.attributes.items() if n.startswith("xmlns:")},
        author=byline(authors_of(tokens), MAX_INHERITED_AUTHOR_CHARS) if is_atom else "",
        language=language_in(tokens, *(tag.attributes for tag in tags[:2] if tag.name in _CONTAINERS)),
    )


def language_in(tokens: Sequence[Token], *around: Mapping[str, str]) -> str:
    """Returns the language that a feed or an item declares, by an element or by `xml:lang` among these attributes."""
    said = [field.text for field in named(fields_in(tokens, _LANGUAGES, _CONTAINERS), _LANGUAGES)]
    return next(filter(None, map(str.strip, [*said, *(each.get("xml:lang", "") for each in around)])), "")


def authors_of(tokens: Sequence[Token]) -> list[str]:
    """Returns a feed's or an item's authors. Atom gives a name and an address their own elements; RSS has just text."""
    found: dict[str, list[str]] = {kind: [] for kind in _AUTHORS}
    for tag, index in children(tokens, _CONTAINERS | {"authors"}):
        if tag.name in found:
            parts = named(fields_in(tokens[index + 1 : index + tag.length], _PERSON, within=()), _PERSON)
            texts = [part.text for part in parts] or [text_of(tokens, tag, index)]
            found[tag.name] += distinct_lines(texts)[:1]
    return next(filter(None, found.values()), [])


def _older_url(fields: Fields, base: str) -> str:
    """Finds the link to older items. By RFC 5005 that is `next` in a paged feed, `prev-archive` in an archived one."""
    for relation in ("next", "prev-archive"):
        for attributes, _ in named(fields, ["link"]):
            if attributes.get("rel", "").strip().lower() == relation and attributes.get("href", "").strip():
                return absolute_url(rebased(base, attributes), written_url(attributes["href"]))
    return ""


def _feed_type(tags: Sequence[Start], prolog: bytes) -> str | None:
    root = tags[0]
    version = root.attributes.get("version", "")
    if root.name == "rss":
        if re.search(rb"(?i)<!DOCTYPE[^<>]*netscape", prolog):
            return "rss091n"
        return "rss20" if version.startswith("2.") else _RSS_TYPES.get(version, "rss")
    declared = {uri.lower() for tag in tags[:2] for name, uri in tag.attributes.items() if name.startswith("xmlns")}
    by_namespace = next((name for uri, name in _NAMESPACE_TYPES.items() if uri in declared), None)
    if root.name == "feed":
        return "atom10" if "http://www.w3.org/2005/atom" in declared else _ATOM_TYPES.get(version, "atom")
    return by_namespace if root.name in ("rdf:rdf", "entry") else None


def _ttl_seconds(fields: Fields) -> int:
    def said(name: str) -> str:
        return next((field.text.strip().lower() for field in named(fields, [name])), "")

    def number(name: str) -> int:
        return int(said(name)) if re.fullmatch("[0-9]{1,7}", said(name)) else 0

    period = 3600 * _PERIOD_HOURS.get(said("sy:updateperiod"), 0)
    return 60 * number("ttl") or period // (number("sy:updatefrequency") or 1)
