"""Subscriptions, and what their polls read and write, in DynamoDB."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from math import inf

from boto3.dynamodb.conditions import Attr, ConditionBase
from boto3.dynamodb.conditions import Key as KeyName

from feedmill import times
from feedmill.aws.config import StackConfig
from feedmill.aws.deadline import Deadline
from feedmill.aws.store import attributes, due, keys
from feedmill.aws.store.entries import add_entries, correct_link, make_news, replace_item
from feedmill.aws.store.keys import ITEM_VERSION, DueKind, cut, feed_id_of, feed_key
from feedmill.aws.store.table import ABSENT, Row
from feedmill.errors import BadInput
from feedmill.http_client.sites import site_of
from feedmill.model import SAVED_PAGES, AddResult, Correction, Entry, Feed, Memory, NewEntry, Source
from feedmill.rules.secrets import safe_message
from feedmill.settings import CLOCK_SLACK
from feedmill.text.plain import one_line
from feedmill.urls import address_of, login_of, without_login

IS_ACTIVE = Attr("is_active").eq(True)


@dataclass(frozen=True)
class DynamoSubscriptions:
    config: StackConfig

    def subscribe(self, source: Source, now: datetime) -> Feed:
        table, row = self.config.table, subscription_row(source)
        feed_id = self.id_of_url(row["url"])
        if feed_id != feed_id_of(row["url"]):  # It goes by its first URL, and credentials belong to that one.
            row = {name: value for name, value in row.items() if name not in ("url", "site", "login")}
        if not (source.listed_by and table.get(feed_key(feed_id))):
            row["listed_by"] = cut(source.listed_by) or None
        is_idle = Attr("due_at").not_exists()
        started = table.update(feed_key(feed_id), {**row, **due.due_from(DueKind.FEED, feed_id, now)}, is_idle)
        # If it was removed in between, the removal came last and stands.
        saved = started or table.update(feed_key(feed_id), row, IS_ACTIVE) or table.get(feed_key(feed_id))
        assert saved is not None
        return attributes.read_feed(saved)

    def subscribe_once(self, urls: Iterable[str], now: datetime) -> None:
        """Subscribes the feeds that have never been subscribed, so that one which was removed stays removed."""
        sources = {feed_key(feed_id_of(without_login(url))): Source(url) for url in urls}
        for key in sources.keys() - self.config.table.get_many(sources).keys():
            self.config.table.put(
                key, {**subscription_row(sources[key]), **due.due_from(DueKind.FEED, key.sk, now)}, ABSENT
            )

    def unsubscribe(self, url: str, now: datetime) -> bool:
        feed_id = self.id_of_url(without_login(url))
        return self.config.table.update(feed_key(feed_id), retired(feed_id), IS_ACTIVE) is not None

    def reschedule(self, feed: Feed, due_at: datetime) -> None:
        """Moves a feed's next poll, unless it has been sent or polled since it was read."""
        is_unchanged = Attr("sends").not_exists() & Attr("due_at").eq(times.optional_stamp(feed.due_at))
        self.config.table.update(feed_key(feed.id), {"due_at": times.stamp(due_at)}, is_unchanged)

    def feeds(self) -> Iterator[Feed]:
        """Lists uploaded feeds first, in the laptop's order, which a pulled copy then has too."""
        shards = (KeyName("pk").eq(keys.shard_name(DueKind.FEED, shard)) for shard in keys.SHARDS)
        rows = (row for shard in shards for row in self.config.table.query(shard))
        return map(attributes.read_feed, sorted(rows, key=lambda row: row.get("laptop_id", inf)))

    def waiting(self, feed_ids: Sequence[str], now: datetime) -> list[Feed]:
        """Returns those feeds of a queued batch that have been neither removed nor polled since it was sent."""
        keys = list(dict.fromkeys(map(feed_key, feed_ids)))
        found = self.config.table.get_many(keys)
        rows = [found[key] for key in keys if "due_at" in found.get(key, {})]
        return [attributes.read_feed(row) for row in rows if row.get("sends") or due.has_come(row["due_at"], now)]

    def id_of_url(self, url: str) -> str:
        """Returns the id of the feed that has this URL or has moved to it, else the id that a new one gets."""
        own, moved = feed_key(feed_id_of(url)), keys.moved_key(url)
        found = self.config.table.get_many([own, moved])
        mover = own not in found and moved in found and self.config.table.get(feed_key(found[moved]["feed_id"]))
        return str(mover["sk"]) if mover and mover.get("moved_to") == url else own.sk


def check_length(url: str) -> None:
    if cut(url) != url:
        shown = one_line(safe_message(url))[:80]
        raise BadInput(f"feed-urls-malformed: {shown}… is over {keys.MAX_STRING_BYTES:,} bytes, or is not text")


def subscription_row(source: Source) -> Row:
    check_length(source.url)
    url = without_login(source.url)
    given = {"login": login_of(source.url), "name": cut(source.name), "domain": cut(source.domain)}
    row: Row = {
        "version": ITEM_VERSION,
        "url": url,
        "site": keys.short_name(site_of(address_of(url))),
        "is_active": True,
    }
    if source.domain:
        row["folders"] = attributes.packed_folders(source.folders) or None
    return {**row, **{name: value for name, value in given.items() if value}}


def retired(feed_id: str) -> Row:
    return {"is_active": False, **due.due_from(DueKind.FEED, feed_id, None)}


@dataclass(frozen=True)
class DynamoFeeds(DynamoSubscriptions):
    deadline: Deadline | None = None

    def feed(self, url: str) -> Feed | None:
        row = self.config.table.get(feed_key(keys.feed_id_of(url)))
        return attributes.read_feed(row) if row else None

    def saved_pages(self, now: datetime) -> Feed:
        # It needs no item, since nothing of it ever changes.
        return Feed(keys.feed_id_of(SAVED_PAGES), SAVED_PAGES, is_active=False)

    def memory(self, feed: Feed) -> Memory:
        row = self.config.table.get(keys.memory_key(feed.id)) or {}
        return Memory(self.config.bucket.unpack(row) or b"", times.read_stamp(row.get("adopted_until")))

    def add_entries(self, feed: Feed, entries: Sequence[NewEntry], now: datetime) -> list[AddResult]:
        return add_entries(self.config, feed, entries, now, self.deadline)

    def correct_links(self, feed: Feed, corrections: Sequence[Correction], now: datetime) -> list[AddResult]:
        return list(filter(None, (correct_link(self.config, feed, correction, now) for correction in corrections)))

    def id_of(self, feed: Feed, entry: NewEntry) -> str | None:
        return keys.entry_id_of(entry.story_key)

    def make_news(self, feed: Feed, entry_id: str, now: datetime) -> None:
        make_news(self.config.table, feed, entry_id, now)

    def replace_item(self, entry: Entry) -> None:
        replace_item(self.config, entry)

    def save_names(self, feed: Feed) -> None:
        row = attributes.poll_row(feed)
        names: Row = {name: row[name] for name in ("title", "site_url", "moved_to", "echoed") if name in row}
        self.config.table.update(feed_key(feed.id), names, Attr("pk").exists())

    def save_poll(self, feed: Feed, marks: bytes | None) -> None:
        table, row = self.config.table, attributes.poll_row(feed)
        is_from_wrong_clock = Attr("checked_at").gt(times.exact_stamp(times.now() + CLOCK_SLACK))
        is_latest: ConditionBase = Attr("checked_at").not_exists() | is_from_wrong_clock
        if row["checked_at"]:
            is_latest |= Attr("checked_at").lte(row["checked_at"])
        # The memory goes first: validators without it would hide entries that it does not yet hold.
        if marks is not None:
            memory = {"version": ITEM_VERSION, "checked_at": row["checked_at"]}
            packed = self.config.bucket.pack(f"memory/{feed.id}", marks)
            table.put(keys.memory_key(feed.id), {**memory, **packed}, is_latest)
        now = times.now()
        then = due.due_from(DueKind.FEED, feed.id, feed.due_at or now) if feed.is_active else retired(feed.id)
        if feed.is_active and (feed.due_at or now) <= now:
            then |= due.UNSENT
        if feed.moved_to and (table.get(keys.moved_key(feed.moved_to)) or {}).get("feed_id") != feed.id:
            table.put(keys.moved_key(feed.moved_to), {"version": ITEM_VERSION, "feed_id": feed.id})
        if not table.update(feed_key(feed.id), {**row, **then}, is_latest & IS_ACTIVE):
            table.update(feed_key(feed.id), row, is_latest & Attr("is_active").eq(False))
