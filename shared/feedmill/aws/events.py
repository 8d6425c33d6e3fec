"""What the functions are called with, and what they send each other."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from feedmill.aws.queues import Message
from feedmill.aws.store.keys import cut, is_entry_id
from feedmill.aws.store.table import Row
from feedmill.errors import BadInput
from feedmill.pipeline import calls
from feedmill.settings import SNAPSHOT_DAYS, CrawlSettings

EVENT_VERSION = 1

FEEDS_PER_MESSAGE = 20
# A summary of more would not fit in the 6 MB that a function may return.
MAX_FEEDS_PER_CALL = 5000
_URL_BYTES_PER_MESSAGE = 64_000
_URL_BYTES_IN_EVENT = 2000


@dataclass(frozen=True)
class Delivery:
    """A message as Lambda hands it over."""

    message_id: str
    body: str
    is_repeat: bool


@dataclass(frozen=True)
class CrawlCall:
    feed_urls: list[str]
    settings: CrawlSettings
    is_snapshot: bool = False
    is_scheduled: bool = False
    """It names subscriptions that were due, and makes none."""


@dataclass(frozen=True)
class EntryEvent:
    entry_id: str
    crawl_id: str | None


def read_deliveries(event: object) -> list[Delivery] | None:
    """None if the event is not from a queue."""
    if not isinstance(event, dict) or not isinstance(event.get("Records"), list):
        return None
    return [
        Delivery(
            record["messageId"], record["body"], int(record.get("attributes", {}).get("ApproximateReceiveCount", 1)) > 1
        )
        for record in event["Records"]
    ]


def batch_reply(failed: Iterable[Delivery]) -> dict[str, Any]:
    """Only these come back. Lambda advises failing a FIFO group's later messages too, but we need no order."""
    message_ids = dict.fromkeys(delivery.message_id for delivery in failed)
    return {"batchItemFailures": [{"itemIdentifier": message_id} for message_id in message_ids]}


def decoded(body: str) -> object:
    """The body as JSON, or as it is, for the reader to refuse in its own words."""
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return body


def read_crawl_call(event: object) -> CrawlCall:
    if not isinstance(event, dict):
        raise BadInput('feed-urls-malformed: expected an object such as {"feed_urls": ["https://example.com/feed"]}')
    _check_version(event)
    urls = calls.feed_urls(event.get("feed_urls"))
    if len(urls) > MAX_FEEDS_PER_CALL:
        raise BadInput(f"feed-urls-malformed: one call takes {MAX_FEEDS_PER_CALL:,} URLs, and this has {len(urls):,}")
    is_snapshot, usual = _flag(event, "snapshot"), CrawlSettings()
    given = {**vars(usual), "days": SNAPSHOT_DAYS if is_snapshot else None}
    given.update((name, event[name]) for name in vars(usual) if event.get(name) is not None)
    settings = CrawlSettings(
        days=None if given["days"] is None else calls.at_least_one("days", given["days"]),
        max_items_per_feed=calls.max_items("max_items_per_feed", given["max_items_per_feed"]),
        max_body_chars=calls.at_least_one("max_body_chars", given["max_body_chars"]),
    )
    return CrawlCall(urls, settings, is_snapshot, _flag(event, "scheduled") and not is_snapshot)


def read_entry_event(event: object) -> EntryEvent:
    if not isinstance(event, dict) or not is_entry_id(str(event.get("entry_id"))):
        raise BadInput("expected an object with the entry_id of a stored entry")
    _check_version(event)
    return EntryEvent(str(event["entry_id"]), event.get("crawl_id"))


def feed_messages(site: str, urls: Iterable[str]) -> Iterator[Message]:
    batches: list[list[str]] = []
    for url in urls:
        is_full = not batches or len(batches[-1]) == FEEDS_PER_MESSAGE
        if is_full or len(json.dumps([*batches[-1], url])) > _URL_BYTES_PER_MESSAGE:
            batches.append([])
        batches[-1].append(url)
    for batch in batches:
        yield Message(site, json.dumps({"version": EVENT_VERSION, "scheduled": True, "feed_urls": batch}))


def entry_message(state: Row, crawl_id: str | None = None) -> Message:
    """Only the id is needed. The rest is for whoever reads a dead letter."""
    event = {
        "version": EVENT_VERSION,
        "entry_id": state["entry_id"],
        "url": cut(state["source_url"], _URL_BYTES_IN_EVENT),
        "feed_url": cut(state["feed_url"], _URL_BYTES_IN_EVENT),
        "crawl_id": crawl_id,
    }
    return Message(state["site"], json.dumps(event))


def _check_version(event: dict[str, Any]) -> None:
    if event.get("version", EVENT_VERSION) != EVENT_VERSION:
        raise BadInput(f"this function reads events of version {EVENT_VERSION} only. Upgrade the stack.")


def _flag(event: dict[str, Any], name: str) -> bool:
    if not isinstance(event.get(name), bool | None):
        raise BadInput(f"{name} must be true or false")
    return bool(event.get(name))
