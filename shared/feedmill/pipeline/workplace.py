"""What a side hands to the stages: its rules, its one client, and its stores."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

from feedmill.model import SAVED_PAGES, Entry, Feed, Source
from feedmill.pipeline.deliveries.ports import DeliveryStore
from feedmill.pipeline.ports import FeedStore, TextStore
from feedmill.rules.book import Rules
from feedmill.web.client import Client
from feedmill.web.ports import SiteStore

_REMEMBERED_FEEDS = 1024


@dataclass(frozen=True)
class Stores:
    feeds: FeedStore
    texts: TextStore
    sites: SiteStore
    deliveries: DeliveryStore


@dataclass(frozen=True)
class BareWorkplace:
    """For a job that remembers nothing."""

    rules: Rules
    client: Client


@dataclass(frozen=True)
class Workplace(BareWorkplace):
    stores: Stores

    def feeds_of(self, entry: Entry) -> list[Feed | Source]:
        """As the rules need them. A page that was saved by itself counts as its own feed."""
        return [Source(entry.url) if url == SAVED_PAGES else self._feed(url) or Source(url) for url in entry.feed_urls]

    @cached_property
    def _feed(self) -> Callable[[str], Feed | None]:
        return lru_cache(_REMEMBERED_FEEDS)(self.stores.feeds.feed) if self.rules.needs_whole_feeds else lambda _: None


@contextlib.contextmanager
def open_workplace(rules: Rules, stores: Stores) -> Iterator[Workplace]:
    with Client(rules.web, stores.sites) as client:
        yield Workplace(rules, client, stores)


@contextlib.contextmanager
def bare_workplace(rules: Rules) -> Iterator[BareWorkplace]:
    with Client(rules.web, None) as client:
        yield BareWorkplace(rules, client)
