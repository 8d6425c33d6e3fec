"""A crawl's feeds, each with its place, its file's name and its site."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from feedmill.feeds.output import slugs
from feedmill.model import Feed, Source
from feedmill.urls import address_of
from feedmill.web.domains import site_of

AnyFeed = TypeVar("AnyFeed", bound=Feed | Source)


def turns(feeds: Sequence[AnyFeed]) -> Iterator[tuple[int, AnyFeed, str, str]]:
    names = slugs.unique(slugs.url_slug(feed.url) for feed in feeds)
    for place, (feed, slug) in enumerate(zip(feeds, names, strict=True)):
        yield place, feed, slug, site_of(address_of(feed.url))
