"""One file of a sitemap, as sitemaps.org and Google's news extension have it."""

import contextlib
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from lxml import etree

from feedmill.feeds.kinds import addresses
from feedmill.model import Heading, Reply
from feedmill.settings import MAX_TITLE_CHARS, MAX_URL_CHARS
from feedmill.text.decoding import to_utf8
from feedmill.text.plain import one_line
from feedmill.times import read_stamp
from feedmill.urls import is_web_url, resolve, without_login

MAX_SITEMAP_URLS = 50_000
MAX_SITEMAP_BYTES = 50 * 1024 * 1024

_TOP_BYTES = 20_000
_ROOT = re.compile(
    rb"(?:\xef\xbb\xbf|\s++|<\?[^>]*+>|<!--.*?-->|<!DOCTYPE[^>\[]*+(?:\[[^\]]*+\]\s*+)?>)*+"
    rb"(<(?:\w+:)?(urlset|sitemapindex)[\s/>])",
    re.DOTALL,
)
_END = re.compile(rb"</(?:\w+:)?(?:urlset|sitemapindex)\s*>|\A<[^<>]*/>")
_BARE_AMPERSAND = re.compile(rb"(<!\[CDATA\[.*?(?:\]\]>|\Z))|&(?!(?:amp|lt|gt|quot|apos|#\w{1,8});)", re.DOTALL)
# The files in which the usual generators list everything but articles.
_NO_ARTICLES = re.compile(
    r"(?<![a-z])(?:tags?|categor(?:y|ies)|authors?|users|taxonom(?:y|ies)|attachment)(?![a-z])|"
    r"^(?:wp-)?(?:sitemap[-_](?:posts-)?pages?(?:-1)?|page-sitemap)\.xml"
)


class Location(NamedTuple):
    url: str
    lastmod: str
    published: str
    title: str

    @property
    def date(self) -> datetime | None:
        return read_stamp(self.published) or addresses.date_of(self.url, read_stamp(self.lastmod))

    def heading(self, date: datetime | None) -> Heading:
        title = one_line(self.title) or addresses.title_in(self.url)
        return Heading(self.url, self.url, self.url, title[:MAX_TITLE_CHARS], date)


@dataclass(frozen=True)
class SitemapFile:
    articles: list[Location] = field(default_factory=list)
    children: list[Location] = field(default_factory=list)
    is_index: bool = False
    is_whole: bool = False
    fault: str | None = None
    """It may still have given something."""


def is_sitemap(body: bytes) -> bool:
    return bool(_ROOT.match(body, 0, _TOP_BYTES))


def read_sitemap(reply: Reply) -> SitemapFile:
    if len(reply.body) > MAX_SITEMAP_BYTES:
        return SitemapFile(fault="TooLarge: a sitemap may have 50 MB")
    data = to_utf8(reply.body, reply.charset)
    if not (root := _ROOT.match(data, 0, _TOP_BYTES)):
        return SitemapFile(fault=f"not a sitemap (got {reply.content_type or 'no type'})")
    data = _BARE_AMPERSAND.sub(lambda found: found[1] or b"&amp;", data[root.start(1) :])
    is_index, is_whole = root[2] == b"sitemapindex", bool(_END.search(data))
    fault = None if is_whole else "the sitemap is cut off"
    if not is_whole:  # Half an address is another address.
        data = data[: data.rfind(b"</sitemap>" if is_index else b"</url>") + 1]
    found: dict[str, Location] = {}
    for count, location in enumerate(_locations(data, "sitemap" if is_index else "url", reply.url)):
        if count == MAX_SITEMAP_URLS:
            fault = f"only the first {MAX_SITEMAP_URLS:,} URLs were read, which is a sitemap's limit"
            break
        if len(location.url) <= MAX_URL_CHARS and is_web_url(location.url):
            found.setdefault(location.url, location)
    if is_index:
        children = [each for url, each in found.items() if not _NO_ARTICLES.search(url.lower().rpartition("/")[2])]
        return SitemapFile([], children, is_index, is_whole, fault)
    likely = addresses.articles_among(found)
    articles = [each for url, each in found.items() if each.published or url in likely]
    return SitemapFile(articles, [], is_index, is_whole, fault)


def _locations(data: bytes, tag: str, base: str) -> Iterator[Location]:
    elements = etree.iterparse(io.BytesIO(data), tag=f"{{*}}{tag}", recover=True, resolve_entities=False)
    with contextlib.suppress(etree.XMLSyntaxError):  # Not even its first tag was whole.
        for _, element in elements:
            said = _texts(element)
            news = next((_texts(child) for child in element if _name(child) == "news"), {}) if "news" in said else {}
            url = said.get("loc", "")
            url = one_line(without_login(url if "://" in url or not url else resolve(base, url)))
            yield Location(url, said.get("lastmod", ""), news.get("publication_date", ""), news.get("title", ""))
            element.clear()


def _texts(element: etree._Element) -> dict[str, str]:
    return {_name(child): (child.text or "").strip() for child in reversed(element)}


def _name(element: etree._Element) -> str:
    """Without its namespace, or the prefix of one that was never declared."""
    return str(element.tag).rpartition("}")[2].rpartition(":")[2]
