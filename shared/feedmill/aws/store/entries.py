"""Stores what a poll found. Each step can be repeated, and an entry exists once its state does."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

from boto3.dynamodb.conditions import Attr

from feedmill import times
from feedmill.aws.batches import chunks
from feedmill.aws.config import Config
from feedmill.aws.deadline import Deadline, OutOfTime
from feedmill.aws.store import attributes, due, keys
from feedmill.aws.store.keys import ITEM_VERSION, Kind, cut, entry_id_of, entry_key
from feedmill.aws.store.table import ABSENT, Key, Row, Table
from feedmill.model import Feed, Listed, NewEntry
from feedmill.pipeline.fulltext import page_url
from feedmill.web.domains import site_of

_ENTRIES_AT_ONCE = 100
_THREADS = 4


def add_entries(
    config: Config, feed: Feed, entries: Sequence[NewEntry], now: datetime, deadline: Deadline | None
) -> list[Listed]:
    def add(entry: NewEntry, state: Row | None) -> Listed:
        state = state or _create(config, feed, entry, now)
        listed_at = state["first_seen_at"] if state["feed_url"] == feed.url else _list(config.table, state, feed, now)
        return Listed(state["entry_id"], times.read_stamp(listed_at), "status" not in state)

    listed: list[Listed] = []
    with ThreadPoolExecutor(_THREADS) as threads:
        for chunk in chunks(entries, _ENTRIES_AT_ONCE):
            if listed and deadline and deadline.is_near():
                raise OutOfTime
            keys = [entry_key(entry_id_of(entry.story_key)) for entry in chunk]
            # Reading is far cheaper than a refused write, and lets a poll that broke off catch up quickly.
            states = config.table.get_many(keys)
            listed += threads.map(add, chunk, map(states.get, keys))
    return listed


def introduction(feed: Feed, entry: NewEntry) -> Row:
    """The part of an entry's state that its event is made from."""
    url = page_url(entry.canonical_url, entry.item.heading.link)
    site = keys.short_name(site_of(url) or "no-site")
    return {"entry_id": entry_id_of(entry.story_key), "source_url": cut(url), "site": site, "feed_url": feed.url}


def _create(config: Config, feed: Feed, entry: NewEntry, now: datetime) -> Row:
    entry_id = entry_id_of(entry.story_key)
    common = {"version": ITEM_VERSION, "ttl": config.text_retention and keys.ttl(now + config.text_retention)}
    packed = config.bucket.pack(f"entries/{entry_id}/item", attributes.encode_entry(entry))
    config.table.put(entry_key(entry_id, keys.ITEM), {**common, **packed})
    state = {
        **common,
        **introduction(feed, entry),
        "title": cut(entry.item.heading.title),
        "first_seen_at": times.exact_stamp(now),
        "revision": 0,
        **due.due_from(Kind.ENTRY, entry_id, now),
        **due.leased(0, now),  # The crawl is about to send its event.
    }
    return _put_unless_there(config.table, entry_key(entry_id), state)


def _list(table: Table, state: Row, feed: Feed, now: datetime) -> str:
    """List another feed's entry for this feed too, and say when that was first done."""
    entry_id = state["entry_id"]
    listing = {"version": ITEM_VERSION, "ttl": state.get("ttl"), "feed_url": feed.url}
    key = entry_key(entry_id, keys.LISTING + feed.id)
    listed_at: str = _put_unless_there(table, key, {**listing, "listed_at": times.exact_stamp(now)})["listed_at"]
    stamp = times.stamp(times.now())
    table.update(entry_key(entry_id), {"changed_at": stamp}, Attr("changed_at").lt(stamp))  # So that `pull` sees it.
    return listed_at


def _put_unless_there(table: Table, key: Key, row: Row) -> Row:
    return row if table.put(key, row, ABSENT) else table.get(key) or row
