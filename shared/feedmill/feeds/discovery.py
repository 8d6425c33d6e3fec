"""Finds the feeds and sitemaps of a site, for a source that turns out to be a web page."""

import re
import shlex
from collections.abc import Mapping

from lxml import etree

from feedmill.feeds.kinds import article_urls
from feedmill.feeds.kinds.model import PageLinks
from feedmill.feeds.parsing.text import written_url
from feedmill.model import Reply
from feedmill.settings import MAX_ROBOTS_BYTES
from feedmill.text.interstitials import refresh_target
from feedmill.text.plain import one_line
from feedmill.text.to_utf8 import to_utf8
from feedmill.urls import LISTING_PREFIX, canonical, host_of, is_web_url, resolve, without_login

# Some pages have a megabyte of script before their links.
_MAX_PAGE_BYTES = 5_000_000
_FEED_TYPES = {"application/rss+xml", "application/atom+xml", "application/feed+json", "application/rdf+xml"}
_VAGUE_TYPES = {"application/json", "application/xml", "text/xml", ""}
_FEED_WORD = re.compile(r"(?<![a-z])(feeds?|rss|atom)(?![a-z])", re.IGNORECASE)
_FEED_PATH = re.compile(r"(/(feed|rss|atom)/?|\.(rss|atom)|\b(feed|rss|atom|index)\.xml|/feed\.json)$", re.IGNORECASE)
_NO_FEED = re.compile(r"oembed|/wp-json/|[?&]rest_route=|sitemap|foaf", re.IGNORECASE)
_COMMENTS = re.compile(r"\b(comments|[ck]omment(are|aires|i)|comentarios)\b|comments-rss", re.IGNORECASE)
_USUAL_FEEDS = ("feed", "rss", "feed.xml", "rss.xml", "atom.xml", "index.xml")
_USUAL_SITEMAPS = ("/sitemap.xml", "/sitemap_index.xml")
_SITEMAP_LINE = re.compile(r"^[ \t]*sitemap[ \t]*:[ \t]*([^\s#]{1,500})(?![^\s#])", re.IGNORECASE | re.MULTILINE)
_MOST_SITEMAPS = 50
_SAYS_ARTICLE = re.compile(rb"""og:type["']?\s+content=["']?article|article:published_time""", re.IGNORECASE)
_PART_OF_ADDRESS = re.compile(r"[^/?&=.]+")
_NO_NAME = re.compile(r"feeds?|rss2?|atom|rdf|xml|json|index|html?|php|format|type|alt|default|posts")
_PAGER = re.compile(r"/page/\d+|[?&]paged?=\d+")
_NAMES_A_FEED = re.compile(r"\.(xml|rss|atom|rdf|json)$")


class _Links:
    """Collects, for lxml's parser, the attributes of the tags that can point to a feed. It builds no tree."""

    def __init__(self) -> None:
        self.tags: dict[str, list[Mapping[str, str]]] = {"base": [], "link": [], "a": []}

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if tag in self.tags and attributes.get("href", "").strip():
            self.tags[tag].append(attributes)

    def close(self) -> None:
        pass


def page_links_of(reply: Reply) -> PageLinks:
    feeds, url = advertised_feeds(reply), reply.url
    says_article = article_urls.looks_like_story(url) or _SAYS_ARTICLE.search(reply.body, 0, _MAX_PAGE_BYTES)
    is_article = bool(says_article) and article_urls.may_be_article(url)
    return PageLinks(None if feeds else meta_refresh_of(reply), feeds, is_article)


def meta_refresh_of(reply: Reply) -> str | None:
    return refresh_target(to_utf8(reply.body[:_MAX_PAGE_BYTES], reply.charset).decode(errors="replace"), reply.url)


def usual_feeds(page_url: str) -> list[str]:
    """Guesses where a page's feed is: below the page, then below the site's root if the page is next to that.

    A URL that itself looks like a feed's gets no guesses, since that feed is only broken.
    """
    folders = article_urls.folders_of(page_url)
    if folders and (_FEED_WORD.search(folders[-1]) or _NAMES_A_FEED.search(folders[-1])):
        return []
    page = re.split("[?#]", page_url)[0]
    is_file = page.count("/") > 2 and bool(re.search(r"\.\w{3,4}$", page))
    bases = [page if is_file else page.rstrip("/") + "/", *([resolve(page, "/")] if len(folders) == 1 else [])]
    return list(dict.fromkeys(resolve(base, name) for base in bases for name in _USUAL_FEEDS))


def usual_sitemaps(site_url: str) -> list[str]:
    return [resolve(site_url, path) for path in _USUAL_SITEMAPS]


def named_sitemaps(robots: Reply) -> list[str]:
    lines = robots.body[:MAX_ROBOTS_BYTES].decode("utf-8-sig", errors="replace").replace("\r", "\n")
    urls = (one_line(without_login(resolve(robots.url, written))) for written in _SITEMAP_LINE.findall(lines))
    return list(dict.fromkeys(filter(is_web_url, urls)))[:_MOST_SITEMAPS]


def advice(url: str, page_links: PageLinks, sitemaps: list[str]) -> str:
    """Tells the user what to try instead, for a page that led to no feed."""
    get = f"`feedmill get {shlex.quote(url)}`"
    if page_links.is_article:
        return f"it looks like an article, which {get} reads; if it lists stories, subscribe to {LISTING_PREFIX}{url}"
    sitemap = f"the site's sitemap {sitemaps[0]}, or to " if sitemaps else ""
    return f"subscribe to {sitemap}{LISTING_PREFIX}{url} for the stories that it lists; if it is an article, use {get}"


def advertised_feeds(reply: Reply) -> list[str]:
    """Returns the feeds that a page links to, in its order, with comments last. A section gives only its own."""
    links = _Links()
    page = to_utf8(reply.body[:_MAX_PAGE_BYTES], reply.charset)
    parser = etree.HTMLParser(target=links, encoding="utf-8", huge_tree=True)  # type: ignore[call-overload]
    etree.fromstring(page or b" ", parser)
    base = resolve(reply.url, next((tag["href"].strip() for tag in links.tags["base"]), ""))

    def url_of(tag: Mapping[str, str]) -> str:
        return without_login(resolve(base, re.sub("^feed://", "http://", written_url(tag["href"]))))

    # A page that declares no feed may still link to one for its readers. Links to other sites are a blogroll.
    declared = [tag for tag in links.tags["link"] if _declares_feed(tag)]
    linked = [
        tag for tag in links.tags["a"] if _FEED_PATH.search(tag["href"]) and host_of(url_of(tag)) == host_of(reply.url)
    ]
    name = _section_name(reply)
    own = [tag for tag in declared + linked if name and _last_name(url_of(tag)) == name and not _is_of_comments(tag)]
    return list(dict.fromkeys(filter(is_web_url, map(url_of, own or sorted(declared or linked, key=_is_of_comments)))))


def _is_of_comments(link: Mapping[str, str]) -> bool:
    return bool(_COMMENTS.search(f"{link.get('title', '')} {link['href']}"))


def _section_name(page: Reply) -> str:
    """Returns the name that a section's feed shares with its page. An article has none: its feed is of comments."""
    is_story = article_urls.slug_of(page.url) or _SAYS_ARTICLE.search(page.body, 0, _MAX_PAGE_BYTES)
    return "" if is_story and article_urls.may_be_article(page.url) else _last_name(_PAGER.sub("", canonical(page.url)))


def _last_name(url: str) -> str:
    """Returns `tram` for /tag/tram/, /tag/tram/feed/, /feeds/tram.xml and /?tag=tram&feed=rss2."""
    parts = _PART_OF_ADDRESS.findall("".join(url.lower().split("/", 3)[3:]))
    return next((part for part in reversed(parts) if not _NO_NAME.fullmatch(part)), "")


def _declares_feed(link: Mapping[str, str]) -> bool:
    relations = link.get("rel", "").lower().split()
    kind = link.get("type", "").partition(";")[0].strip().lower()
    if _NO_FEED.search(link["href"]) or not {"alternate", "feed"} & set(relations):
        return False
    says_feed = _FEED_WORD.search(f"{link['href']} {link.get('title', '')} {link['rel']}")
    return kind in _FEED_TYPES or (kind in _VAGUE_TYPES and "hreflang" not in link and bool(says_feed))
