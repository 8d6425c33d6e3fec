"""Decides which items of a feed are new, and gives each new one its story key.

An item has several ids (see `item_keys`). An id that two items share counts for neither. An item is known if the
feed's memory holds any of its own ids.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from feedmill.feeds.item_keys import Bodies, ItemKeys, ids_of, keys_of, normal_guid, normal_page, without_repeats
from feedmill.feeds.memory import MAX_TRACKED, FeedMemory, Fingerprint, TrackedEntry, repeated
from feedmill.feeds.parsing.model import ParsedFeed
from feedmill.model import AddResult, Correction, Entry, Heading, Item, NewEntry
from feedmill.settings import MAX_URL_CHARS
from feedmill.text.plain import sha256
from feedmill.urls import address_of, canonical, is_web_url, url_to_ask

# A store may have cut a title.
_COMPARED_TITLE_CHARS = 100
# When more items than this have only a new `updated`, the site was rebuilt, and the older ones are passed over.
_MAX_DOUBTFUL_EDITS = 100


@dataclass(frozen=True, slots=True)
class NewItem:
    """An item that the feed has not shown before."""

    index: int
    story_key: str
    has_own_guid: bool
    shares_page: bool
    differs_only_by_ref: bool = False
    """Whether only a `ref` or `source` parameter tells its page from another entry's."""

    def as_entry(self, item: Item) -> NewEntry:
        link = item.heading.link
        links_to_enclosure = bool(link) and link == item.enclosure_url
        url = url_to_ask(link) if self.differs_only_by_ref else canonical(link)
        return NewEntry(self.story_key, item, url, self.has_own_guid, self.shares_page or links_to_enclosure)


@dataclass(frozen=True)
class EditedItem:
    """A known item that differs from the last reply's, or may."""

    spellings: list[NewItem]
    """The item under each story key that it may have been stored under."""
    is_sure: bool


@dataclass(frozen=True)
class Recognition:
    """What a reply holds that the feed's memory does not: new items, and known ones that have changed."""

    new_items: list[NewItem]
    corrections: list[Correction]
    edits: dict[int, EditedItem]
    """By index, the newest first."""
    packed_memory_without: Callable[[Iterable[int]], bytes] = field(repr=False)
    """Packs the memory with this reply added, less the items at these indexes, which so stay new or edited."""


class _Matcher:
    """Compares one reply's items with each other and with the feed's memory."""

    def __init__(
        self, all_keys: list[ItemKeys], bodies: Bodies, memory: FeedMemory, feed_url: str, site_url: str
    ) -> None:
        self.memory, self._bodies, self._feed_url = memory, bodies, feed_url
        self._shared_guids = memory.shared("guid", [keys.guid for keys in all_keys])
        self._shared_links = memory.shared("link", [keys.link for keys in all_keys])
        self._shared_refs = memory.shared("link", [keys.link_with_ref for keys in all_keys])
        self._shared_ids = memory.shared("name", (id_ for keys in all_keys for id_ in self._ids(keys)[1:]))
        self._repeated_pages = repeated(keys.page for keys in all_keys)
        self._repeated_addresses = repeated(keys.address for keys in all_keys)
        self._homes = {normal_page(address_of(feed_url)), normal_page(site_url)}

    def is_known(self, keys: ItemKeys) -> bool:
        ids = self._own_ids(keys)
        if keys.has_ref and f"tagged\n{keys.page}" in self.memory and f"page\n{keys.address}" not in self.memory:
            # Its `ref` or `source` has changed, so a match by link proves nothing.
            ids = [id_ for id_ in ids if id_ in (keys.guid_id, keys.any_ref_id)]
        return any(id_ in self.memory for id_ in ids)

    def to_remember(self, keys: ItemKeys) -> list[str]:
        return [*self._own_ids(keys), f"page\n{keys.address}", *([f"tagged\n{keys.page}"] if keys.has_ref else [])]

    def new_item(self, keys: ItemKeys) -> NewItem:
        has_own_guid = keys.guid not in self._shared_guids
        differs_only_by_ref = f"tagged\n{keys.page}" in self.memory or (
            keys.has_ref and (keys.page in self._repeated_pages or f"page\n{keys.page}" in self.memory)
        )
        is_home = (keys.address if differs_only_by_ref else keys.page) in self._homes
        is_shared = is_home or keys.address in self._repeated_addresses or f"page\n{keys.address}" in self.memory
        if is_shared or not keys.page:
            return self.new_item_without_page(keys)
        key = address_story_key(keys.address) if differs_only_by_ref else page_story_key(keys.page)
        return NewItem(keys.index, key, has_own_guid, shares_page=False, differs_only_by_ref=differs_only_by_ref)

    def new_item_without_page(self, keys: ItemKeys) -> NewItem:
        key = sha256(f"{self._feed_url}\n{self._ids(keys)[0]}")
        return NewItem(keys.index, key, keys.guid not in self._shared_guids, shares_page=bool(keys.page))

    def track(self, keys: ItemKeys, link: str = "", story_key: str = "") -> TrackedEntry:
        guid = "" if keys.guid in self._shared_guids else keys.guid_id
        if not guid and keys.link in self._shared_links and keys.title and keys.date:
            guid = f"likeness\n{keys.link_title_date}"  # Its story key is made from a body, which an edit changes.
        story = "" if keys.content_id in self._shared_ids else keys.content_id
        return TrackedEntry.of(guid, story, url_to_ask(link), story_key)

    def has_moved_unseen(self, keys: ItemKeys) -> bool:
        """Whether the item is known, but was never seen at this address."""
        is_at_known_page = any(f"page\n{page}" in self.memory for page in (keys.address, keys.page))
        return not is_at_known_page and self.is_known(keys)

    def has_own_page(self, keys: ItemKeys) -> bool:
        return keys.address not in self._repeated_addresses and keys.address not in self._homes

    def _own_ids(self, keys: ItemKeys) -> list[str]:
        return [id_ for id_ in self._ids(keys) if id_ not in self._shared_ids]

    def _ids(self, keys: ItemKeys) -> list[str]:
        has_own_guid, has_own_link = keys.guid not in self._shared_guids, keys.link not in self._shared_links
        return ids_of(keys, has_own_guid, has_own_link, keys.link_with_ref not in self._shared_refs, self._bodies)


def recognise(feed: ParsedFeed, packed_memory: bytes, feed_url: str) -> Recognition:
    """Sets a reply's items against the feed's memory."""
    memory, bodies, headings = FeedMemory(packed_memory), Bodies(feed.items), feed.whole_headings
    all_keys = _all_keys(feed, bodies)
    matcher = _Matcher(all_keys, bodies, memory, feed_url, feed.site_url)
    known = {keys.index for keys in all_keys if packed_memory and matcher.is_known(keys)}
    new_items = {keys.index: matcher.new_item(keys) for keys in all_keys if keys.index not in known}
    newest_first = sorted(all_keys, key=lambda keys: keys.date, reverse=True)
    known_keys = [keys for keys in newest_first if keys.index in known]
    still_tracked, corrections = _track_links(matcher, known_keys, headings)

    fingerprints = {keys.index: _fingerprint(keys, *feed.edit_signs(keys.index)) for keys in all_keys}
    edits = {}
    if edited := _edited(known_keys, fingerprints, memory):
        fresh = _Matcher(all_keys, bodies, FeedMemory(b""), feed_url, feed.site_url)
        story_keys = {id_: each.key.hex() for each in still_tracked for id_ in each.ids}
        for keys in edited:
            as_new = fresh.new_item(keys)
            tracked = _under_tracked_key(as_new, matcher.track(keys), story_keys)
            spellings = [tracked or as_new, matcher.new_item_without_page(keys)]
            edits[keys.index] = EditedItem(spellings, is_sure=bool(memory.fingerprints))

    def packed_memory_without(indexes: Iterable[int]) -> bytes:
        unread = set(indexes)
        left_out = unread - known
        taken = [keys for keys in newest_first if keys.index in new_items and keys.index not in left_out][:MAX_TRACKED]
        tracked = [matcher.track(keys, headings[keys.index].link, new_items[keys.index].story_key) for keys in taken]
        ids = chain.from_iterable(matcher.to_remember(keys) for keys in all_keys if keys.index not in left_out)
        read = {fingerprint for index, fingerprint in fingerprints.items() if index not in unread}
        return memory.packed_with(ids, [each for each in (*tracked, *still_tracked) if each.ids], read)

    return Recognition(list(new_items.values()), corrections, edits, packed_memory_without)


def recognise_for_backfill(feed: ParsedFeed, packed_memory: bytes, feed_url: str) -> list[NewItem]:
    """Gives every item a story key, even a known one, since a first crawl remembers more items than it stores.

    A known item keeps the key that a poll gave it, and is left out if that key cannot be found.
    """
    bodies = Bodies(feed.items)
    all_keys = _all_keys(feed, bodies)
    fresh = _Matcher(all_keys, bodies, FeedMemory(b""), feed_url, feed.site_url)
    polled = _Matcher(all_keys, bodies, FeedMemory(packed_memory), feed_url, feed.site_url)
    story_keys = {id_: each.key.hex() for each in polled.memory.tracked for id_ in each.ids}
    new_items = []
    for keys in all_keys:
        new_item = fresh.new_item(keys)
        if polled.is_known(keys) and (tracked := _under_tracked_key(new_item, polled.track(keys), story_keys)):
            new_items.append(tracked)
        elif not polled.has_moved_unseen(keys):
            new_items.append(new_item)
    return new_items


def page_story_key(url: str) -> str:
    """Returns the story key of an entry that has this page to itself."""
    return sha256(f"page\n{normal_page(url)}")


def address_story_key(address: str) -> str:
    """Returns the story key of an entry that only `ref` or `source` tells from another. `address` has no scheme."""
    return sha256(f"address\n{address}")


def _all_keys(feed: ParsedFeed, bodies: Bodies) -> list[ItemKeys]:
    listed = (keys_of(index, heading, feed.body_digest(index)) for index, heading in enumerate(feed.whole_headings))
    return without_repeats(listed, bodies)


def _fingerprint(keys: ItemKeys, other_bodies: str, updated: str) -> Fingerprint:
    return Fingerprint.of(f"{keys.title}\n{keys.digest}\n{other_bodies}", updated)


def _edited(known: Sequence[ItemKeys], fingerprints: dict[int, Fingerprint], memory: FeedMemory) -> list[ItemKeys]:
    """Picks the known items whose fingerprint is new. With an older memory, any of the latest may be edited."""
    changed = [keys for keys in known if fingerprints[keys.index] not in memory.fingerprints]
    old_words = {each.words for each in memory.fingerprints}
    return [
        keys
        for rank, keys in enumerate(changed)
        if rank < _MAX_DOUBTFUL_EDITS or (old_words and fingerprints[keys.index].words not in old_words)
    ]


def _under_tracked_key(item: NewItem, its: TrackedEntry, story_keys: dict[bytes, str]) -> NewItem | None:
    """Gives the item the story key that a poll gave it. Only its start is remembered, and stores compare no more."""
    start = next((story_keys[id_] for id_ in its.ids if id_ in story_keys), None)
    return replace(item, story_key=start + item.story_key[len(start) :]) if start else None


def _track_links(
    matcher: _Matcher, known: Sequence[ItemKeys], headings: Sequence[Heading]
) -> tuple[list[TrackedEntry], list[Correction]]:
    """Updates the tracked entries from the known items, and returns them with the links that have changed."""
    remembered = matcher.memory.tracked or _tracked_in_version_1(matcher, known, headings)
    by_id = {id_: each for each in remembered for id_ in each.ids}
    tracked: dict[bytes, TrackedEntry] = {}
    corrections = []
    for keys in known:
        ids = matcher.track(keys).ids
        old = next((by_id[id_] for id_ in ids if id_ in by_id), None)
        if old and old.key not in tracked:
            link = headings[keys.index].link
            tracked[old.key] = new = matcher.track(keys, link, old.key.hex())
            has_moved = new.link != old.link and is_web_url(link) and len(link) <= MAX_URL_CHARS
            if has_moved and matcher.has_own_page(keys):
                corrections.append(Correction(old.key.hex(), link, canonical(link)))
    return list(tracked.values()), corrections


def _tracked_in_version_1(
    matcher: _Matcher, known: Sequence[ItemKeys], headings: Sequence[Heading]
) -> list[TrackedEntry]:
    """Rebuilds the tracked entries that a version 1 memory lacks. It held a proxy's link, not the original."""
    tracked = []
    for keys in known[:MAX_TRACKED] if matcher.memory.version == 1 else ():
        heading = headings[keys.index]
        shown = [
            link for link in (heading.link, heading.written_link) if f"page\n{normal_page(link)}" in matcher.memory
        ]
        if keys.page and shown and matcher.has_own_page(keys):
            tracked.append(matcher.track(keys, shown[0], page_story_key(shown[0])))
    return tracked


def as_another_entry(entry: NewEntry, added: AddResult, feed_url: str) -> NewEntry | None:
    """Gives the entry a key of its own if the store mistook it for an earlier item at its address, or returns None."""
    earlier, heading = added.earlier, entry.item.heading
    if earlier is None or entry.item.is_bare_link or not _is_another_item(entry, earlier):
        return None
    # Stores also look an entry up by its guid, and with none by its page.
    has_own_guid = entry.has_own_guid and not _has_guid(entry.item, earlier.guid)
    # With a guid, it is the key that it has when one reply lists both items.
    key = sha256(f"{feed_url}\n{keys_of(0, heading, '').guid_id}") if has_own_guid else heading_key(entry, feed_url)
    shares_page = entry.shares_page or entry.is_backfill or not has_own_guid
    return replace(entry, story_key=key, has_own_guid=has_own_guid, shares_page=shares_page)


def heading_key(entry: NewEntry, feed_url: str) -> str:
    """Returns the key of an item that reuses a link and has no guid of its own. Release 0.2 always gave it."""
    heading = entry.item.heading
    return sha256(
        f"{feed_url}\nagain\n{entry.story_key}\n{normal_guid(heading.guid)}\n{heading.title}\n{_time(heading)}"
    )


def is_same_item(new: NewEntry, stored: Entry) -> bool:
    """Whether a known item is the one that this entry was made from, and not another at the same address."""
    heading, earlier = new.item.heading, stored.item.heading
    has_other_guid = new.has_own_guid and normal_guid(earlier.guid) and not _has_guid(new.item, earlier.guid)
    return not has_other_guid or heading.title == earlier.title


def _is_another_item(entry: NewEntry, earlier: Heading) -> bool:
    """Whether more of guid, title and date differ than agree. An equal guid overrules that, unless it is the link."""
    heading = entry.item.heading
    if earlier == Heading():  # It is pruned, and all that the store knows is that its guid was another.
        return entry.has_own_guid
    pairs = [
        (heading.title[:_COMPARED_TITLE_CHARS], earlier.title[:_COMPARED_TITLE_CHARS]),
        (_time(heading), _time(earlier)),
    ]
    differences = [ours != theirs for ours, theirs in pairs if ours and theirs]
    if entry.has_own_guid and normal_guid(earlier.guid):
        is_same_guid = _has_guid(entry.item, earlier.guid)
        if is_same_guid and normal_page(heading.guid) != normal_page(heading.link):
            return False
        differences.append(not is_same_guid)
    return differences.count(True) > differences.count(False)


def _has_guid(item: Item, guid: str) -> bool:
    return normal_guid(guid) in (normal_guid(item.heading.guid), normal_guid(item.resolved_guid))


def _time(heading: Heading) -> str:
    return heading.date.isoformat(timespec="seconds") if heading.date else ""
