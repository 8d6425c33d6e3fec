"""Writes a laptop's feeds and entries to a stack. It announces nothing, and any step can be repeated."""

from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from boto3.dynamodb.conditions import Attr

from feedmill import times
from feedmill.aws.config import StackConfig
from feedmill.aws.store import attributes, due, keys
from feedmill.aws.store.entries import item_of, list_again, new_state
from feedmill.aws.store.feeds import DynamoFeeds, subscription_row
from feedmill.aws.store.keys import ITEM_VERSION, DueKind, entry_key, feed_id_of, feed_key
from feedmill.aws.store.table import ABSENT, Key, Row
from feedmill.aws.store.texts import DynamoTexts
from feedmill.aws.store.tombstones import tombstone_key
from feedmill.aws.store.uploaded_keys import HAS_KNOWN_KEY, known_key
from feedmill.chunks import chunks
from feedmill.model import Effects, Entry, Feed, Memory, Revision, Status, TextRow
from feedmill.urls import with_login

_KEYS_AT_ONCE = 1000
# Marks a feed that waits, inactive, for its entries to be uploaded.
_ARRIVING = "is_arriving"


@dataclass(frozen=True)
class WholeEntry:
    entry: Entry
    row: TextRow | None
    past_revisions: Sequence[Revision]
    due_at: datetime | None
    old_key: bytes | None
    """The hash of its `dedupe_key`, if another tool stored it."""
    fingerprints: Sequence[str]


class Uploader:
    def __init__(self, config: StackConfig, threads: Executor) -> None:
        self._config = config
        self._table = config.table
        self._threads = threads
        self._feeds = DynamoFeeds(config)
        self._texts = DynamoTexts(config)

    def url_of(self, feed: Feed) -> str:
        """Returns the URL under which the stack has the feed, or will. It may know the feed by another address."""
        subscription_row(feed.source)  # So that a URL which a stack cannot hold is refused before any write.
        for url in filter(None, [feed.url, feed.moved_to]):
            if row := self._table.get(feed_key(self._feeds.id_of_url(url))):
                return str(row["url"])
        return feed.url

    def announce(self, feed: Feed, url: str) -> None:
        """Stores what a feed's entries need if they are fetched or archived before it comes: names, trust, secrets."""
        key, polled = feed_key(feed_id_of(url)), attributes.poll_row(feed)
        if (held := self._table.get(key)) is None:
            names = {name: polled.get(name) for name in ("title", "site_url", "moved_to", "echoed")}
            self._table.put(key, _subscription(feed) | names | {"is_active": False, _ARRIVING: True}, ABSENT)
        elif not set(feed.echoed) <= set(echoed := attributes.read_feed(held).echoed):
            both = attributes.poll_row(replace(feed, echoed=tuple(dict.fromkeys([*echoed, *feed.echoed]))))
            self._table.update(key, {"echoed": both["echoed"]}, Attr("pk").exists())

    def put_pruned(self, hashes: Iterable[bytes]) -> None:
        self._table.put(HAS_KNOWN_KEY, {"version": ITEM_VERSION})
        for chunk in chunks(map(known_key, hashes), _KEYS_AT_ONCE):
            missing = set(chunk) - self._table.get_many(chunk).keys()
            list(self._threads.map(lambda key: self._table.put(key, {"version": ITEM_VERSION}), missing))

    def put_entries(self, batch: Sequence[WholeEntry]) -> list[str]:
        """Writes entries, and says of each whether it is `new`, `updated` or `kept` as the stack has it."""
        asked = (key(each.entry.key) for each in batch for key in (entry_key, tombstone_key))
        states, now = self._table.get_many(asked), times.now()

        def put(index: int, whole: WholeEntry) -> str:
            if "how" in states.get(tombstone_key(whole.entry.key), {}):
                return "kept"
            # Pull and the archive go by `changed_at`, so it is the present, in the order of the laptop's export.
            state = states.get(entry_key(whole.entry.key))
            if state is None and self._create(whole, now + timedelta(microseconds=index)):
                return "new"
            state = state or self._table.get(entry_key(whole.entry.key))
            return "updated" if state and self._merge(whole, state) else "kept"

        return list(self._threads.map(put, range(len(batch)), batch))

    def put_feed(self, feed: Feed, url: str, memory: Memory) -> bool:
        """Subscribes a feed with its memory, and says whether it is new. One that the stack has gains what it lacks."""
        feed_id, now = feed_id_of(url), times.now()
        held = self._table.get(feed_key(feed_id))
        row = _subscription(feed) | attributes.poll_row(feed)
        if memory.marks or memory.adopted_until:
            packed = self._config.bucket.pack(f"memory/{feed_id}-uploaded", memory.marks)
            adopted = {"version": 2, "adopted_until": times.stamp(memory.adopted_until)} if memory.adopted_until else {}
            checked_at = times.exact_stamp(feed.checked_at or times.LONG_AGO)
            is_later = ABSENT | Attr("checked_at").lt(checked_at) if memory.marks else ABSENT
            marks = {"version": ITEM_VERSION, "checked_at": checked_at, **packed, **adopted}
            self._table.put(keys.memory_key(feed_id), marks, is_later)
        if held is None or (_ARRIVING in held and not held["is_active"]):
            if feed.moved_to:
                self._table.put(keys.moved_key(feed.moved_to), {"version": ITEM_VERSION, "feed_id": feed_id}, ABSENT)
            due_from = due.due_from(DueKind.FEED, feed_id, (feed.due_at or now) if feed.is_active else None)
            row |= {**due_from, "is_active": feed.is_active}
            return self._table.put(feed_key(feed_id), row, ABSENT | Attr("is_active").eq(False))
        lacking = {"name", "title", "laptop_id", *(() if "domain" in held else ("domain", "folders"))}
        lacking |= {"login"} if url == feed.url else set()  # Credentials belong to their own URL.
        if (gains := {name: row[name] for name in lacking - held.keys() if row.get(name)}) or _ARRIVING in held:
            self._table.update(feed_key(feed_id), {**gains, _ARRIVING: None}, Attr("pk").exists())
        return False

    def _create(self, whole: WholeEntry, now: datetime) -> bool:
        """Writes an entry's state last, since the entry exists once that does."""
        entry, row = whole.entry, whole.row
        first, *later = entry.listings
        state = new_state(self._config, first.feed_url, entry, now)
        state |= {
            "first_seen_at": times.exact_stamp(first.listed_at),
            **attributes.overrides_row(replace(entry.overrides, title=entry.title)),
            **due.entry_due_from(state, whole.due_at, row.faulty_release if row else None),
            "refetch_at": entry.refetch_at and times.exact_stamp(entry.refetch_at),
            "edit_sign": entry.edit_sign,
            "edits": entry.edits or None,
            "item_feed_url": entry.item_feed_url or None,
            "has_listings": bool(later) or None,
        }
        self._table.put(*item_of(self._config, entry, state["ttl"]))
        for listing in later:
            listed = {"feed_url": listing.feed_url, "listed_at": times.exact_stamp(listing.listed_at)}
            self._table.put(
                _listing_key(entry, listing.feed_url), {"version": ITEM_VERSION, "ttl": state["ttl"], **listed}
            )
        if whole.old_key:
            self._table.put(known_key(whole.old_key), {"version": ITEM_VERSION, "entry_id": entry.key})
        if row:
            self._texts.save_texts(state, row, whole.past_revisions)
            state |= attributes.content_row(row)
            state |= {"changed_shard": keys.shard_of(DueKind.ENTRY, entry.key), "changed_at": times.exact_stamp(now)}
        for fingerprint in whole.fingerprints:
            self._texts.claim_text(fingerprint, entry.key)
        return self._table.put(entry_key(entry.key), state, ABSENT)

    def _merge(self, whole: WholeEntry, state: Row) -> bool:
        """Adds the entry's other feeds, and its row if that is the better one. Says whether it was."""
        entry, row = whole.entry, whole.row
        for listing in entry.listings:
            is_listed = listing.feed_url == state["feed_url"] or (
                "has_listings" in state and self._table.get(_listing_key(entry, listing.feed_url))
            )
            if not is_listed:
                list_again(self._table, state, Feed(feed_id_of(listing.feed_url), listing.feed_url), listing.listed_at)
        if row is None or not _is_better(row, state):
            return False
        if entry.edits > state.get("edits", 0) or (entry.item_feed_url and "item_feed_url" not in state):
            # The feed's memory comes along, so no poll would bring the item that this text goes with.
            self._feeds.replace_item(replace(entry, id=entry.key))
        self._texts.content(entry.key)  # `save_content` writes only over the row that this reads.
        if not _is_better(row, state := self._table.get(entry_key(entry.key)) or state):
            return False
        revision = state.get("text_revision", 1)
        past = whole.past_revisions if row.revision > revision else ()
        row = replace(row, updated_at=times.now(), revision=max(row.revision, revision))
        self._texts.save_content(entry.key, row, Effects(entry.overrides, past_revisions=past))
        return True


def _subscription(feed: Feed) -> Row:
    row = subscription_row(replace(feed.source, url=with_login(feed.url, feed.login)))
    return row | {"listed_by": keys.cut(feed.listed_by) or None, "laptop_id": int(feed.id)}


def _listing_key(entry: Entry, feed_url: str) -> Key:
    return entry_key(entry.key, keys.LISTING + feed_id_of(feed_url))


def _is_better(ours: TextRow, state: Row) -> bool:
    """Whether the laptop's row replaces the stack's. Text beats a failure, a whole text a part, and then the later."""
    theirs = attributes.read_content(state)
    if theirs is None or ours.status is not Status.READY:
        return theirs is None
    is_later = ours.fetched_at > theirs.fetched_at
    if theirs.status is not Status.READY:
        return is_later or theirs.created_at != ours.created_at  # Or else it has taken this very text back.
    is_other = ours.text_hash != state.get("content_hash") or ours.revision > theirs.revision
    return is_other and is_later and not (ours.partial and not theirs.partial)
