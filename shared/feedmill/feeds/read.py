"""Tells whether a reply is a sitemap, a listing page, a list or a feed, and reads it as that. This runs in a worker."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from feedmill.feeds.kinds import feed, list_as_source, listing, sitemap
from feedmill.feeds.kinds.model import LIST_OF_FEEDS, BackfillPage, PollContext, PollResult
from feedmill.feeds.kinds.sitemap import SitemapScan
from feedmill.feeds.kinds.sitemap_xml import is_sitemap
from feedmill.model import Reply
from feedmill.urls import is_listing


@dataclass(frozen=True)
class _Kind:
    fits: Callable[[Reply, str], bool]
    poll: Callable[[Reply, PollContext], PollResult | SitemapScan]
    snapshot: Callable[[Reply, PollContext], PollResult | SitemapScan]
    backfill: Callable[[Reply, PollContext, datetime | None, int], BackfillPage]


_KINDS = (
    _Kind(lambda reply, _: is_sitemap(reply.body), sitemap.begin_scan, sitemap.begin_scan, sitemap.backfill),
    _Kind(lambda _, source_url: is_listing(source_url), listing.poll, listing.poll, listing.backfill),
    _Kind(
        list_as_source.is_list, list_as_source.poll, list_as_source.poll, lambda *_: BackfillPage(fault=LIST_OF_FEEDS)
    ),
    _Kind(lambda *_: True, feed.poll, feed.snapshot, feed.backfill),
)


def read_poll(reply: Reply, context: PollContext) -> PollResult | SitemapScan:
    return _kind_of(reply, context).poll(reply, context)


def read_snapshot(reply: Reply, context: PollContext) -> PollResult | SitemapScan:
    return _kind_of(reply, context).snapshot(reply, context)


def read_backfill(reply: Reply, context: PollContext, since: datetime | None, start: int) -> BackfillPage:
    return _kind_of(reply, context).backfill(reply, context, since, start)


def _kind_of(reply: Reply, context: PollContext) -> _Kind:
    return next(kind for kind in _KINDS if kind.fits(reply, context.feed.url))
