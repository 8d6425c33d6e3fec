"""Parses one file of a sitemap, as sitemaps.org and Google's news extension define it."""

import contextlib
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from lxml import etree

from feedmill.feeds.kinds import article_urls
from feedmill.model import Heading, Reply
from feedmill.rules.values import FeedRules
from feedmill.settings import MAX_TITLE_CHARS, MAX_URL_CHARS
from feedmill.text.plain import one_line
from feedmill.text.to_utf8 import to_utf8
from feedmill.times import read_stamp
from feedmill.urls import is_web_url, resolve, without_login

MAX_SITEMAP_URLS = 50_000
MAX_SITEMAP_BYTES = 50 * 1024 * 1024

# Bounds the parser's memory, and leaves 40 for each URL of a full file.
_MAX_TAGS = 2_000_000
_TOP_BYTES = 20_000
_ROOT = re.compile(
    rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff|\s++|<\?[^>]*+>|<!--.*?-->|<!DOCTYPE[^>\[]*+(?:\[[^\]]*+\]\s*+)?>)*+"
    rb"(<(?:\w+:)?(urlset|sitemapindex)[\s/>])",
    re.DOTALL,
)
_END = re.compile(rb"</(?:\w+:)?(?:urlset|sitemapindex)\s*>|\A<[^<>]*/>")
_BARE_AMPERSAND = re.compile(rb"(<!\[CDATA\[.*?(?:\]\]>|\Z))|&(?!(?:amp|lt|gt|quot|apos|#\w{1,8});)", re.DOTALL)
_PLAIN_URL = re.compile(r"(https?://[\w.:-]++)/[!-~]*+", re.ASCII)
# The files in which the usual generators list everything but articles.
_NO_ARTICLES = re.compile(
    r"/(?:(?:(?:post_)?tags?|category|authors?|attachment|page)-sitemap\d*|sitemap[-_](?:tags|authors|categories|pages)|"
    r"wp-sitemap-(?:taxonomies|users|posts-page)-[\w-]+)\.xml"
)
# WordPress lists its oldest post first, and may date none.
_OLDEST_FIRST = "/wp-sitemap-posts-"
_is_web_site = lru_cache(is_web_url)


class Location(NamedTuple):
    url: str
    lastmod: str
    published: str
    title: str

    @property
    def date(self) -> datetime | None:
        return read_stamp(self.published) or article_urls.date_of(self.url, read_stamp(self.lastmod))

    def heading(self, date: datetime | None) -> Heading:
        """Makes a heading, mostly without a title: one made from the URL could make the right page look wrong."""
        return Heading(self.url, self.url, self.url, one_line(self.title)[:MAX_TITLE_CHARS], date)


@dataclass(frozen=True)
class SitemapFile:
    articles: list[Location] = field(default_factory=list)
    children: list[Location] = field(default_factory=list)
    is_index: bool = False
    is_whole: bool = False
    fault: str | None = None
    """What is wrong with the file. It may still have given something."""
    left_out: int = 0
    """How many of its pages, or an index's files, are no stories by their addresses."""


def is_sitemap(body: bytes) -> bool:
    return bool(_ROOT.match(body[:_TOP_BYTES].replace(b"\0", b"")))  # In UTF-16, every other byte of a tag is 0.


def read_sitemap(reply: Reply, rules: FeedRules) -> SitemapFile:
    """Reads a file, less what seems to be no story. The rule `keep` overrules that guess."""
    if len(reply.body) > MAX_SITEMAP_BYTES:
        return SitemapFile(fault="TooLarge: a sitemap may have 50 MB")
    if reply.body.count(b"<") > _MAX_TAGS:
        return SitemapFile(fault=f"TooLarge: a sitemap may have {MAX_SITEMAP_URLS:,} URLs, in {_MAX_TAGS:,} tags")
    data = to_utf8(reply.body, reply.charset)
    if not (root := _ROOT.match(data, 0, _TOP_BYTES)):
        return SitemapFile(fault=f"not a sitemap (got {reply.content_type or 'no type'})")
    data = _BARE_AMPERSAND.sub(lambda found: found[1] or b"&amp;", data[root.start(1) :])
    is_index, is_whole = root[2] == b"sitemapindex", bool(_END.search(data))
    fault = None if is_whole else "the sitemap is cut off"
    if not is_whole:  # A URL that was cut off would name another page.
        data = data[: data.rfind(b"</sitemap>" if is_index else b"</url>") + 1]
    found: dict[str, Location] = {}
    for count, location in enumerate(_locations(data, "sitemap" if is_index else "url", reply.url)):
        if count == MAX_SITEMAP_URLS:
            fault = f"only the first {MAX_SITEMAP_URLS:,} URLs were read, which is a sitemap's limit"
            break
        if location.url:
            found.setdefault(location.url, location)
    if is_index or (found and all(url.endswith((".xml", ".xml.gz")) for url in found)):  # Some call it a `urlset`.
        has_keep = any(each.keep for each in rules.item_filters)
        wanted = [each for url, each in found.items() if has_keep or not _NO_ARTICLES.search(url)]
        children = wanted or list(found.values())
        return SitemapFile([], children, True, is_whole, fault, len(found) - len(children))
    likely = article_urls.articles_among(found)
    # The caller leaves out whatever a `keep` does not match.
    articles = [each for url, each in found.items() if each.published or url in likely or rules.queries_for(url)[1]]
    if _OLDEST_FIRST in reply.url:
        articles.reverse()
    return SitemapFile(articles, [], False, is_whole, fault, len(found) - len(articles))


def _locations(data: bytes, tag: str, base: str) -> Iterator[Location]:
    elements = etree.iterparse(io.BytesIO(data), tag=f"{{*}}{tag}", recover=True, resolve_entities=False)
    with contextlib.suppress(etree.XMLSyntaxError):  # Not even its first tag was whole.
        for _, element in elements:
            said = _texts(element)
            extensions = (_texts(child) for child in element if _name(str(child.tag)) == "news")
            news = next(extensions) if "news" in said else {}
            url = _url(said.get("loc", ""), base)
            yield Location(url, said.get("lastmod", ""), news.get("publication_date", ""), news.get("title", ""))
            element.clear()


def _url(written: str, base: str) -> str:
    """Returns the absolute URL, or an empty string if it is no web page's. Plain URLs, nearly all, take a shortcut."""
    if not 0 < len(written) <= MAX_URL_CHARS:
        return ""
    if (plain := _PLAIN_URL.fullmatch(written)) and _is_web_site(plain[1]):
        return written
    url = one_line(without_login(resolve(base, written)))
    return url if is_web_url(url) else ""


def _texts(element: etree._Element) -> dict[str, str]:
    return {_name(str(child.tag)): (child.text or "").strip() for child in reversed(element)}


@lru_cache
def _name(tag: str) -> str:
    """Returns a tag without its namespace, or the prefix of one that was never declared."""
    return tag.rpartition("}")[2].rpartition(":")[2]
