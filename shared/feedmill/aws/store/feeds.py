"""What polls read and write in DynamoDB."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from boto3.dynamodb.conditions import Attr, ConditionBase

from feedmill import times
from feedmill.aws.deadline import Deadline
from feedmill.aws.store import attributes, due, keys
from feedmill.aws.store.entries import add_entries, correct_link
from feedmill.aws.store.keys import ITEM_VERSION, Kind, feed_key
from feedmill.aws.store.subscriptions import IS_ACTIVE, DynamoSubscriptions, retired
from feedmill.model import SAVED_PAGES, Correction, Feed, Listed, Memory, NewEntry
from feedmill.settings import CLOCK_SLACK

_NOT_A_POLLS_TO_CHANGE = ("id", "url", "login", "name", "domain", "folders", "is_active", "due_at")


@dataclass(frozen=True)
class DynamoFeeds(DynamoSubscriptions):
    deadline: Deadline | None = None

    def feed(self, url: str) -> Feed | None:
        row = self.config.table.get(feed_key(keys.feed_id_of(url)))
        return attributes.read_feed(row) if row else None

    def saved_pages(self, now: datetime) -> Feed:
        """It needs no item, since nothing of it ever changes."""
        return Feed(keys.feed_id_of(SAVED_PAGES), SAVED_PAGES, is_active=False)

    def memory(self, feed: Feed) -> Memory:
        return Memory(self.config.bucket.unpack(self.config.table.get(keys.memory_key(feed.id))) or b"")

    def add_entries(self, feed: Feed, entries: Sequence[NewEntry], now: datetime) -> list[Listed]:
        return add_entries(self.config, feed, entries, now, self.deadline)

    def correct_links(self, feed: Feed, corrections: Sequence[Correction], now: datetime) -> list[Listed]:
        return list(filter(None, (correct_link(self.config, feed, correction, now) for correction in corrections)))

    def save_poll(self, feed: Feed, marks: bytes | None) -> None:
        table, row = self.config.table, attributes.feed_row(feed)
        is_from_wrong_clock = Attr("checked_at").gt(times.exact_stamp(times.now() + CLOCK_SLACK))
        is_latest: ConditionBase = Attr("checked_at").not_exists() | is_from_wrong_clock
        if row["checked_at"]:
            is_latest |= Attr("checked_at").lte(row["checked_at"])
        # The memory goes first: validators without it would hide entries that it does not yet hold.
        if marks is not None:
            memory = {"version": ITEM_VERSION, "checked_at": row["checked_at"]}
            packed = self.config.bucket.pack(f"memory/{feed.id}", marks)
            table.put(keys.memory_key(feed.id), {**memory, **packed}, is_latest)
        outcome = {name: value for name, value in row.items() if name not in _NOT_A_POLLS_TO_CHANGE}
        now = times.now()
        then = due.due_from(Kind.FEED, feed.id, feed.due_at or now) if feed.is_active else retired(feed.id)
        if feed.is_active and (feed.due_at or now) <= now:
            then |= due.UNSENT
        if feed.moved_to and (table.get(keys.moved_key(feed.moved_to)) or {}).get("feed_id") != feed.id:
            table.put(keys.moved_key(feed.moved_to), {"version": ITEM_VERSION, "feed_id": feed.id})
        if not table.update(feed_key(feed.id), {**outcome, **then}, is_latest & IS_ACTIVE):
            table.update(feed_key(feed.id), outcome, is_latest & Attr("is_active").eq(False))
