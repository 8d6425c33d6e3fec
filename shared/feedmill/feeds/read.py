"""One reply from a source's server, read by the kind of source that it is. These functions run in a worker."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from feedmill.feeds.kinds import feed, listing, sitemap
from feedmill.feeds.kinds.model import News, Past, PollContext
from feedmill.feeds.kinds.sitemap import SitemapScan
from feedmill.feeds.kinds.sitemap_xml import is_sitemap
from feedmill.model import Reply
from feedmill.urls import is_listing


@dataclass(frozen=True)
class _Kind:
    fits: Callable[[Reply, str], bool]
    news: Callable[[Reply, PollContext], News | SitemapScan]
    snapshot: Callable[[Reply, PollContext], News | SitemapScan]
    past: Callable[[Reply, PollContext, datetime | None, int], Past]


_KINDS = (
    _Kind(lambda reply, _: is_sitemap(reply.body), sitemap.begin_scan, sitemap.begin_scan, sitemap.past),
    _Kind(lambda _, source_url: is_listing(source_url), listing.news, listing.news, listing.past),
    _Kind(lambda *_: True, feed.news, feed.snapshot, feed.past),
)


def read_news(reply: Reply, context: PollContext) -> News | SitemapScan:
    return _kind_of(reply, context).news(reply, context)


def read_snapshot(reply: Reply, context: PollContext) -> News | SitemapScan:
    return _kind_of(reply, context).snapshot(reply, context)


def read_past(reply: Reply, context: PollContext, since: datetime | None, start: int) -> Past:
    return _kind_of(reply, context).past(reply, context, since, start)


def _kind_of(reply: Reply, context: PollContext) -> _Kind:
    return next(kind for kind in _KINDS if kind.fits(reply, context.feed.url))
