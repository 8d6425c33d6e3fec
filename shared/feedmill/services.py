"""What a side gives to the stages: its rules, its HTTP client and its stores.

`local` and `aws` each implement all the store protocols, safe to call from many threads.
"""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Protocol

from feedmill.http_client.client import Client
from feedmill.http_client.sites import SiteStore
from feedmill.model import (
    SAVED_PAGES,
    AddResult,
    ContentLine,
    Correction,
    Delivery,
    Effects,
    Entry,
    Feed,
    Json,
    Memory,
    Message,
    NewEntry,
    Refusal,
    Revision,
    Source,
    Status,
    TextRow,
)
from feedmill.rules.lookup import Rules

_REMEMBERED_FEEDS = 1024

EventBus = Callable[[Sequence[Message]], Refusal | None]
"""Publishes a few messages as events."""


class Folder(Protocol):
    """Where one crawl's files go."""

    @property
    def location(self) -> str:
        """An absolute path or an `s3://` URI."""

    def write(self, name: str, data: bytes) -> str:
        """Write a file whole or not at all, and return its path or URI."""

    def read(self, name: str) -> bytes | None:
        """Read a file, or return None if there is none."""


class Subscriptions(Protocol):
    def subscribe(self, source: Source, now: datetime) -> Feed:
        """Add the feed, or make it active again. A name, domain or login that the source lacks is kept."""

    def unsubscribe(self, url: str, now: datetime) -> bool:
        """Stop polling the feed and keep all it gave. False if there was no such subscription."""

    def feeds(self) -> Iterator[Feed]:
        """List every feed, inactive ones too."""


class FeedStore(Subscriptions, Protocol):
    def feed(self, url: str) -> Feed | None:
        """Find a feed by its own URL, without credentials."""

    def saved_pages(self, now: datetime) -> Feed:
        """Return the feed `SAVED_PAGES`, which is never due, and which `feeds` leaves out."""

    def memory(self, feed: Feed) -> Memory: ...

    def add_entries(self, feed: Feed, entries: Sequence[NewEntry], now: datetime) -> list[AddResult]:
        """Store each entry as due, unless its story is there already, and list it for this feed. Safe to repeat.

        `now` is when the poll began.
        """

    def correct_links(self, feed: Feed, corrections: Sequence[Correction], now: datetime) -> list[AddResult]:
        """Give their new link to the entries that this feed gave first and that have no text, and return those.

        They are untried again.
        """

    def id_of(self, feed: Feed, entry: NewEntry) -> str | None:
        """Return the id that this entry has, or would have, if it is stored."""

    def make_news(self, feed: Feed, entry_id: str, now: datetime) -> None:
        """Make a backfilled entry news, which this feed lists from now on."""

    def replace_item(self, entry: Entry) -> None:
        """Store all that a feed can change in an entry: its item, link and overrides, and its request for a refetch."""

    def save_names(self, feed: Feed) -> None:
        """Save the feed's `title`, `site_url`, `moved_to` and `echoed`, ahead of the rest of its poll."""

    def save_poll(self, feed: Feed, marks: bytes | None) -> None:
        """Save a poll's outcome, with the feed's new memory if that changed. Never revives an unsubscribed feed."""


class TextStore(Protocol):
    def entry(self, entry_id: str) -> Entry | None: ...

    def content(self, entry_id: str) -> TextRow | None:
        """Return the entry's row with its text, or None if it has not been tried."""

    def save_content(self, entry_id: str, content: TextRow, effects: Effects = Effects()) -> None: ...

    def past_revisions(self, entry_id: str) -> list[Revision]:
        """List the revisions before the one in the entry's row, oldest first."""

    def checkpoint(self, entry_id: str) -> bytes | None:
        """Return what a try that had to wait has stored for the next one."""

    def save_checkpoint(self, entry_id: str, data: bytes | None) -> None:
        """Replace that, or delete it for None."""

    def stored_pages(self, entry_id: str) -> bytes | None:
        """Return the entry's pages, as `StoredPages.encode` made them."""

    def save_stored_pages(self, entry_id: str, data: bytes) -> None: ...

    def claim_text(self, fingerprint: str, entry_id: str) -> str | None:
        """Claim a fingerprint (64 hex digits), and return another entry that has claimed it, if any has."""

    def content_lines(self, status: Status | None, limit: int) -> Iterator[ContentLine]:
        """List the rows, latest update first. A limit of 0 means all."""


class DeliveryStore(Protocol):
    def add(self, message: Message) -> None:
        """Store a delivery with what it says, in place of any with its id."""

    def waiting(self, destination: str) -> Iterator[Delivery]:
        """List a destination's deliveries, due or not, in the order in which they were made."""

    def destinations(self) -> list[str]:
        """Name the destinations for which something is waiting."""

    def entry_of(self, delivery: Delivery) -> Json | None:
        """Return what a delivery says. Release 0.2 stored its deliveries without that."""

    def postpone(self, delivery: Delivery) -> None:
        """Store a delivery's new tries, due time and error."""

    def remove(self, delivery: Delivery) -> None: ...


@dataclass(frozen=True)
class Stores:
    feeds: FeedStore
    texts: TextStore
    sites: SiteStore
    deliveries: DeliveryStore


@dataclass(frozen=True)
class StatelessServices:
    """What a job needs if it stores nothing."""

    rules: Rules
    client: Client


@dataclass(frozen=True)
class Services(StatelessServices):
    stores: Stores
    event_bus: EventBus | None = None
    """A stack's, if it sends events."""

    def feeds_of(self, entry: Entry) -> list[Feed | Source]:
        """Returns an entry's feeds as the rules need them. A page that was saved by itself counts as its own feed."""
        return [Source(entry.url) if url == SAVED_PAGES else self._feed(url) or Source(url) for url in entry.feed_urls]

    @cached_property
    def _feed(self) -> Callable[[str], Feed | None]:
        is_needed = self.rules.needs_whole_feeds or self.rules.trusts_feed_hosts  # Trust depends on `listed_by`.
        return lru_cache(_REMEMBERED_FEEDS)(self.stores.feeds.feed) if is_needed else lambda _: None


@contextlib.contextmanager
def open_services(rules: Rules, stores: Stores, event_bus: EventBus | None = None) -> Iterator[Services]:
    with Client(rules.web, stores.sites) as client:
        yield Services(rules, client, stores, event_bus)


@contextlib.contextmanager
def stateless_services(rules: Rules) -> Iterator[StatelessServices]:
    with Client(rules.web, None) as client:
        yield StatelessServices(rules, client)
