"""What the functions are called with, and what they send each other."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from feedmill.aws.queues import QueueMessage
from feedmill.aws.store.feeds import check_length
from feedmill.aws.store.keys import cut, feed_id_of, is_entry_id, short_name
from feedmill.aws.store.table import Row
from feedmill.errors import BadInput
from feedmill.model import Source
from feedmill.rules.secrets import hide_secrets, safe_message

EVENT_VERSION = 1

FEEDS_PER_MESSAGE = 20
# A summary of more would not fit in the 6 MB that a function may return.
MAX_FEEDS_PER_CALL = 5000
_URL_BYTES_PER_MESSAGE = 64_000
_URL_BYTES_IN_EVENT = 2000


@dataclass(frozen=True)
class CrawlCall:
    feed_urls: list[str]
    page_urls: list[str]
    options: dict[str, int]
    """The crawl settings that it gives, which count as flags."""
    is_snapshot: bool = False
    is_scheduled: bool = False
    """It names subscriptions that were due, and makes none."""
    feed_ids: Sequence[str] = ()
    """Due subscriptions whose URLs have a key, which a message must not hold."""


@dataclass(frozen=True)
class EntryEvent:
    entry_id: str
    crawl_id: str | None


@dataclass(frozen=True)
class DeliveryCall:
    """Something is due for a destination."""

    destination: str
    hops: int = 0
    """How many runs of fulltext in a row have led to it."""


def read_crawl_call(event: object) -> CrawlCall:
    # It loads the manifest and markdown, which the other two functions can start without.
    from feedmill.pipeline.crawl import at_least_one, checked_feed_urls, checked_max_items

    if not isinstance(event, dict):
        raise BadInput('feed-urls-malformed: expected an object such as {"feed_urls": ["https://example.com/feed"]}')
    _check_version(event)
    is_snapshot = _flag(event, "snapshot")
    pages = [] if event.get("page_urls") is None else _page_urls(event["page_urls"])
    ids = list(map(str, event["feed_ids"])) if isinstance(event.get("feed_ids"), list) else []
    if ids and not (_flag(event, "scheduled") and all(map(is_entry_id, ids))):
        raise BadInput("feed-urls-malformed: only dispatch sets feed_ids")
    feeds = [] if (pages or ids) and not event.get("feed_urls") else checked_feed_urls(event.get("feed_urls"))
    if len(feeds) > MAX_FEEDS_PER_CALL:
        raise BadInput(f"feed-urls-malformed: one call takes {MAX_FEEDS_PER_CALL:,} URLs, and this has {len(feeds):,}")
    if pages and is_snapshot:
        raise BadInput("page-urls-malformed: a snapshot stores nothing, so it takes no page_urls")
    for url in [] if is_snapshot else feeds:
        check_length(url)
    checks = {"days": at_least_one, "max_items_per_feed": checked_max_items, "max_body_chars": at_least_one}
    options = {name: check(name, event[name]) for name, check in checks.items() if event.get(name) is not None}
    return CrawlCall(feeds, pages, options, is_snapshot, _flag(event, "scheduled") and not (is_snapshot or pages), ids)


def read_fulltext_call(event: object) -> EntryEvent | DeliveryCall:
    if isinstance(event, dict):
        _check_version(event)
        if is_entry_id(str(event.get("entry_id"))):
            return EntryEvent(str(event["entry_id"]), event.get("crawl_id"))
        if isinstance(event.get("deliver"), str):
            hops = event.get("hops")
            return DeliveryCall(event["deliver"], hops if isinstance(hops, int) else 0)
    raise BadInput("expected an object with the entry_id of a stored entry")


def feed_messages(site: str, urls: Iterable[str]) -> Iterator[QueueMessage]:
    batches: list[list[str]] = []
    for url in urls:
        is_full = not batches or len(batches[-1]) == FEEDS_PER_MESSAGE
        if is_full or len(json.dumps([*batches[-1], url])) > _URL_BYTES_PER_MESSAGE:
            batches.append([])
        batches[-1].append(url)
    for batch in batches:
        plain = [url for url in batch if safe_message(url) == url]
        ids = [feed_id_of(url) for url in batch if url not in plain]
        event = {"version": EVENT_VERSION, "scheduled": True, "feed_urls": plain, **({"feed_ids": ids} if ids else {})}
        yield QueueMessage(site, json.dumps(event))


def entry_message(state: Row, crawl_id: str | None = None) -> QueueMessage:
    """Makes an entry's event. Only its id is needed; the rest is for whoever reads a dead letter."""
    url, feed_url = hide_secrets((state["source_url"], state["feed_url"]), [Source(state["feed_url"])])
    event = {
        "version": EVENT_VERSION,
        "entry_id": state["entry_id"],
        "url": cut(url, _URL_BYTES_IN_EVENT),
        "feed_url": cut(feed_url, _URL_BYTES_IN_EVENT),
        "crawl_id": crawl_id,
    }
    return QueueMessage(state["site"], json.dumps(event))


def delivery_message(destination: str, hops: int = 0) -> QueueMessage:
    """Makes a destination's event, in its own group, so that one function at a time calls it and no site waits."""
    event = {"version": EVENT_VERSION, "deliver": destination, **({"hops": hops} if hops else {})}
    return QueueMessage(f"deliver#{short_name(destination)}", json.dumps(event))


def _page_urls(value: object) -> list[str]:
    if not (isinstance(value, list) and value and all(isinstance(url, str) for url in value)):
        raise BadInput("page-urls-malformed: expected a non-empty JSON array of http(s) URLs")
    return value


def _check_version(event: dict[str, Any]) -> None:
    if event.get("version", EVENT_VERSION) != EVENT_VERSION:
        raise BadInput(f"this function reads events of version {EVENT_VERSION} only. Upgrade the stack.")


def _flag(event: dict[str, Any], name: str) -> bool:
    if not isinstance(event.get(name), bool | None):
        raise BadInput(f"{name} must be true or false")
    return bool(event.get(name))
