"""The feeds that a web page advertises."""

import re
from collections.abc import Mapping

from lxml import etree

from feedmill.feeds.parsing.text import written_url
from feedmill.model import Reply
from feedmill.text.decoding import to_utf8
from feedmill.urls import host_of, is_web_url, resolve, without_login

# Some pages have a megabyte of script before their links.
_MAX_PAGE_BYTES = 5_000_000
_FEED_TYPES = {"application/rss+xml", "application/atom+xml", "application/feed+json", "application/rdf+xml"}
_VAGUE_TYPES = {"application/json", "application/xml", "text/xml", ""}
_FEED_WORD = re.compile(r"(?<![a-z])(feeds?|rss|atom)(?![a-z])", re.IGNORECASE)
_FEED_PATH = re.compile(r"(/(feed|rss|atom)/?|\.(rss|atom)|\b(feed|rss|atom|index)\.xml|/feed\.json)$", re.IGNORECASE)
_NO_FEED = re.compile(r"oembed|/wp-json/|[?&]rest_route=|sitemap|foaf", re.IGNORECASE)
_COMMENTS = re.compile(r"\b(comments|[ck]omment(are|aires|i)|comentarios)\b|comments-rss", re.IGNORECASE)


class _Links:
    """A parser target that keeps the attributes of the tags that can point to a feed. It builds no tree."""

    def __init__(self) -> None:
        self.tags: dict[str, list[Mapping[str, str]]] = {"base": [], "link": [], "a": []}

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if tag in self.tags and attributes.get("href", "").strip():
            self.tags[tag].append(attributes)

    def close(self) -> None:
        pass


def advertised_feeds(reply: Reply) -> list[str]:
    """Best first: in the page's own order, but for feeds of comments, which come last."""
    links = _Links()
    page = to_utf8(reply.body[:_MAX_PAGE_BYTES], reply.charset)
    parser = etree.HTMLParser(target=links, encoding="utf-8", huge_tree=True)  # type: ignore[call-overload]
    etree.fromstring(page or b" ", parser)
    base = resolve(reply.url, next((tag["href"].strip() for tag in links.tags["base"]), ""))

    def url_of(tag: Mapping[str, str]) -> str:
        return without_login(resolve(base, re.sub("^feed://", "http://", written_url(tag["href"]))))

    # A page that declares no feed may still link to one for its readers. Links to other sites are a blogroll.
    tags = [tag for tag in links.tags["link"] if _declares_feed(tag)] or [
        tag for tag in links.tags["a"] if _FEED_PATH.search(tag["href"]) and host_of(url_of(tag)) == host_of(reply.url)
    ]
    tags.sort(key=lambda tag: bool(_COMMENTS.search(f"{tag.get('title', '')} {tag['href']}")))
    return list(dict.fromkeys(filter(is_web_url, map(url_of, tags))))


def _declares_feed(link: Mapping[str, str]) -> bool:
    relations = link.get("rel", "").lower().split()
    kind = link.get("type", "").partition(";")[0].strip().lower()
    if _NO_FEED.search(link["href"]) or not {"alternate", "feed"} & set(relations):
        return False
    says_feed = _FEED_WORD.search(f"{link['href']} {link.get('title', '')} {link['rel']}")
    return kind in _FEED_TYPES or (kind in _VAGUE_TYPES and "hreflang" not in link and bool(says_feed))
