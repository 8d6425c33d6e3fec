"""Stores what a poll found. Each step can be repeated, and an entry exists once its state does."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime

from boto3.dynamodb.conditions import Attr

from feedmill import times
from feedmill.articles.model import page_url
from feedmill.aws.config import StackConfig
from feedmill.aws.deadline import Deadline, OutOfTime
from feedmill.aws.store import attributes, due, keys
from feedmill.aws.store.keys import ITEM_VERSION, DueKind, cut, entry_id_of, entry_key
from feedmill.aws.store.table import ABSENT, Key, Row, Table
from feedmill.aws.store.tombstones import tombstone_key
from feedmill.aws.store.uploaded_keys import HAS_KNOWN_KEY, recall
from feedmill.chunks import chunks
from feedmill.http_client.sites import site_of
from feedmill.model import SAVED_PAGES, AddResult, Correction, Entry, Feed, Heading, NewEntry, Source, Status, TextRow
from feedmill.rules.secrets import hide_secrets

_FEED_ITEM_VERSION = 2  # Version 1 has no language.
_ENTRIES_AT_ONCE = 99  # With one more key, a full batch of reads.
_THREADS = 4
# The attributes that tries leave in a state. Removing them makes the entry untried again.
_OF_TRIES = [
    *attributes.content_row(TextRow(Status.FAILED, "", times.LONG_AGO, times.LONG_AGO, times.LONG_AGO)),
    *("changed_shard", "changed_at", "open_tries", "refetch_at", "edit_sign"),
]


def add_entries(
    config: StackConfig, feed: Feed, entries: Sequence[NewEntry], now: datetime, deadline: Deadline | None
) -> list[AddResult]:
    def add(entry: NewEntry, state: Row | AddResult | None) -> AddResult:
        if isinstance(state, AddResult):  # It was pruned, and only the user can bring it back.
            if feed.url != SAVED_PAGES:
                return state
            config.table.update(tombstone_key(entry.key), {"how": None}, Attr("pk").exists())
            state = None
        was_there, state = state is not None, state or _create(config, feed, entry, now)
        is_first = state["feed_url"] == feed.url
        listing = state if is_first else list_again(config.table, state, feed, now, by_backfill=entry.is_backfill)
        listed_at = listing["first_seen_at" if is_first else "listed_at"]
        is_backfill = bool(state.get("is_backfill") or listing.get("by_backfill"))
        is_polled = feed.success_at and listed_at <= times.exact_stamp(feed.success_at)
        is_known = was_there and is_first and (is_polled or is_backfill) and "item_feed_url" not in state
        lacks_text = state.get("status") != Status.READY or "partial" in state
        return AddResult(
            state["entry_id"],
            times.read_stamp(listed_at),
            "status" not in state,
            _stored_heading(config, state) if is_known else None,
            is_replaceable=lacks_text and ((was_there and is_backfill) or not is_first),
            is_backfill=is_backfill,
        )

    listed: list[AddResult] = []
    with ThreadPoolExecutor(_THREADS) as threads:
        for chunk in chunks(entries, _ENTRIES_AT_ONCE):
            if listed and deadline and deadline.is_near():
                raise OutOfTime
            keys = [entry_key(entry_id_of(entry.story_key)) for entry in chunk]
            # Reading is far cheaper than a refused write, and lets a poll that broke off catch up quickly.
            states = config.table.get_many([*keys, HAS_KNOWN_KEY])
            unknown = [entry for entry, key in zip(chunk, keys, strict=True) if key not in states]
            recalled = recall(config.table, feed, unknown) if HAS_KNOWN_KEY in states else {}
            found = (states.get(key) or recalled.get(entry.story_key) for entry, key in zip(chunk, keys, strict=True))
            listed += threads.map(add, chunk, found)
    return listed


def make_news(table: Table, feed: Feed, entry_id: str, now: datetime) -> None:
    while state := table.get(entry_key(entry_id)):
        changes: Row = {"is_backfill": None}
        if state["feed_url"] == feed.url:
            changes |= {"by_backfill": None, "first_seen_at": times.exact_stamp(now)}
        else:
            listing = {"by_backfill": None, "listed_at": times.exact_stamp(now)}
            table.update(entry_key(entry_id, keys.LISTING + feed.id), listing, Attr("pk").exists())
            changes["by_backfill"] = "is_backfill" in state or state.get("by_backfill")
        if state.get("due_shard") == keys.shard_of(DueKind.BACKFILL, entry_id):
            changes["due_shard"] = keys.shard_of(DueKind.ENTRY, entry_id)
        # The new time is for `pull` to see. The lease is for the event that the crawl is about to send.
        changes |= {"changed_at": times.exact_stamp(times.now())} if "status" in state else due.leased(0, now)
        if table.update(entry_key(entry_id), changes, Attr("revision").eq(state["revision"])):
            return


def correct_link(config: StackConfig, feed: Feed, correction: Correction, now: datetime) -> AddResult | None:
    """Gives an entry its new link, unless it has text or is not this feed's."""
    entry_id = entry_id_of(correction.story_key)
    state = config.table.get(entry_key(entry_id))
    if state is None or state["feed_url"] != feed.url or state.get("status") == Status.READY:
        return None
    if (entry := _stored(config, state)) is None:
        return None
    if entry.item.heading.link == correction.link and event_attributes(feed.url, entry).items() <= state.items():
        return None
    item = replace(entry.item, heading=replace(entry.item.heading, link=correction.link))
    entry = replace(entry, item=item, canonical_url=correction.canonical_url)
    its_item = dict([item_of(config, entry, state.get("ttl"))])
    changes = {
        **dict.fromkeys(_OF_TRIES),
        **event_attributes(feed.url, entry),
        **due.entry_due_from(state, now),
        "revision": state["revision"] + 1,
    }
    saved = config.table.update_and_put(entry_key(entry_id), changes, Attr("revision").eq(state["revision"]), its_item)
    return AddResult(entry_id, times.read_stamp(state["first_seen_at"]), is_untried=True) if saved else None


def replace_item(config: StackConfig, entry: Entry) -> None:
    """Stores the new item and the request for a refetch together. A try that is under way loses its failure."""
    while state := config.table.get(entry_key(entry.id)):
        changes = {
            **event_attributes(state["feed_url"], entry),
            **attributes.overrides_row(replace(entry.overrides, title=entry.title)),
            "item_feed_url": entry.item_feed_url or None,
            "edits": entry.edits or None,
            "revision": state["revision"] + 1,
        }
        if entry.refetch_at:
            changes |= due.refetch(state, entry.refetch_at) | {"edit_sign": entry.edit_sign}
            if entry.refetch_at <= times.now() and not entry.is_backfill:
                changes |= due.leased(0, entry.refetch_at)  # The crawl is about to send its event.
        item = dict([item_of(config, entry, state.get("ttl"))])
        if config.table.update_and_put(entry_key(entry.id), changes, Attr("revision").eq(state["revision"]), item):
            return


def event_attributes(feed_url: str, entry: NewEntry) -> Row:
    """Returns the part of an entry's state that its event is made from."""
    url = page_url(entry.canonical_url, entry.item.heading.link)
    site = keys.short_name(site_of(url) or "no-site")
    shown = cut(hide_secrets(url, [Source(feed_url)]))
    return {"entry_id": entry_id_of(entry.story_key), "source_url": shown, "site": site, "feed_url": feed_url}


def new_state(config: StackConfig, feed_url: str, entry: NewEntry, now: datetime) -> Row:
    return {
        "version": ITEM_VERSION,
        "ttl": keys.ttl(now + config.text_retention) if config.text_retention else None,
        **event_attributes(feed_url, entry),
        "title": cut(entry.item.heading.title),
        "first_seen_at": times.exact_stamp(now),
        "revision": 0,
        "is_backfill": entry.is_backfill or None,
    }


def _create(config: StackConfig, feed: Feed, entry: NewEntry, now: datetime) -> Row:
    """Stores an entry's item, then its state. If another feed's item got there first, the state is made from that."""
    state = new_state(config, feed.url, entry, now)
    key, item = item_of(config, entry, state["ttl"])
    is_free = ABSENT | Attr("ttl").lt(keys.ttl(now))
    held = None if config.table.put(key, {**item, "feed_url": feed.url}, is_free) else config.table.get(key)
    if held and (data := config.bucket.unpack(held)):
        entry = attributes.read_entry(state, data)
        state = new_state(config, held.get("feed_url", feed.url), entry, now)
    state |= due.entry_due_from(state, now)
    if not entry.is_backfill:
        state |= due.leased(0, now)  # The crawl is about to send its event.
    return _put_unless_there(config.table, entry_key(entry.key), state)


def item_of(config: StackConfig, entry: NewEntry, ttl: int | None) -> tuple[Key, Row]:
    entry_id = entry_id_of(entry.story_key)
    packed = config.bucket.pack(f"entries/{entry_id}/item", attributes.encode_item(entry))
    return entry_key(entry_id, keys.ITEM), {"version": _FEED_ITEM_VERSION, "ttl": ttl, **packed}


def _stored(config: StackConfig, state: Row) -> Entry | None:
    data = config.bucket.unpack(config.table.get(entry_key(state["entry_id"], keys.ITEM)))
    return attributes.read_entry(state, data) if data else None


def _stored_heading(config: StackConfig, state: Row) -> Heading | None:
    entry = _stored(config, state)
    return replace(entry.item.heading, link="", written_link="") if entry and not entry.item.is_bare_link else None


def list_again(table: Table, state: Row, feed: Feed, now: datetime, *, by_backfill: bool = False) -> Row:
    """Lists another feed's entry for this feed too, and returns the listing as it was first made."""
    entry_id = state["entry_id"]
    listing = {"version": ITEM_VERSION, "ttl": state.get("ttl"), "feed_url": feed.url}
    listing |= {"listed_at": times.exact_stamp(now), "by_backfill": by_backfill or None}
    key = entry_key(entry_id, keys.LISTING + feed.id)
    listing = _put_unless_there(table, key, listing)
    stamp = times.stamp(times.now())
    # The new time and the feed's id are for `pull` to see.
    mark = {"has_listings": True, "last_listed_by": feed.id}
    if not table.update(entry_key(entry_id), {**mark, "changed_at": stamp}, Attr("changed_at").lt(stamp)):
        table.update(entry_key(entry_id), mark, Attr("pk").exists())
    return listing


def _put_unless_there(table: Table, key: Key, row: Row) -> Row:
    return row if table.put(key, row, ABSENT) else table.get(key) or row
