"""Which items of a feed have we seen before?

An item goes by several names. A name that two items carry names neither. An item is known if the feed's memory holds
any name that is its own.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from feedmill.feeds.item_keys import (
    Bodies,
    ItemKeys,
    ReadItems,
    bare_page,
    keys_of,
    names_of,
    plain_guid,
    without_repeats,
)
from feedmill.feeds.memory import MAX_TRACES, FeedMemory, Trace, repeated
from feedmill.model import AddResult, Correction, Heading, Item, NewEntry
from feedmill.settings import MAX_URL_CHARS
from feedmill.text.plain import sha256
from feedmill.urls import address_of, canonical, is_web_url, url_to_ask

# A store may have cut a title.
_COMPARED_TITLE_CHARS = 100


@dataclass(frozen=True, slots=True)
class NewItem:
    """An item that the feed has not shown before."""

    index: int
    story_key: str
    has_own_guid: bool
    shares_page: bool
    is_named_by_tag: bool = False
    """Only `ref` or `source` tells its page from another entry's."""

    def as_entry(self, item: Item) -> NewEntry:
        link = item.heading.link
        links_to_enclosure = bool(link) and link == item.enclosure_url
        url = url_to_ask(link) if self.is_named_by_tag else canonical(link)
        return NewEntry(self.story_key, item, url, self.has_own_guid, self.shares_page or links_to_enclosure)


@dataclass(frozen=True)
class Recognition:
    new_items: list[NewItem]
    corrections: list[Correction]
    packed_memory_without: Callable[[Iterable[int]], bytes] = field(repr=False)
    """The feed's memory with this reply in it, but for the strangers at these places, which so stay strangers."""

    @property
    def packed_memory(self) -> bytes:
        return self.packed_memory_without(())


class _Reply:
    """One reply's items, set against each other and against the feed's memory."""

    def __init__(
        self, all_keys: list[ItemKeys], bodies: Bodies, memory: FeedMemory, feed_url: str, site_url: str
    ) -> None:
        self.memory, self._bodies, self._feed_url = memory, bodies, feed_url
        self._shared_guids = memory.shared("guid", [keys.guid for keys in all_keys])
        self._shared_links = memory.shared("link", [keys.link for keys in all_keys])
        self._shared_tags = memory.shared("link", [keys.tagged_link for keys in all_keys])
        self._shared_names = memory.shared("name", (name for keys in all_keys for name in self._names(keys)[1:]))
        self._crowded_pages = repeated(keys.page for keys in all_keys)
        self._crowded_addresses = repeated(keys.address for keys in all_keys)
        self._homes = {bare_page(address_of(feed_url)), bare_page(site_url)}

    def is_known(self, keys: ItemKeys) -> bool:
        names = self._own_names(keys)
        if keys.is_tagged and f"tagged\n{keys.page}" in self.memory and f"page\n{keys.address}" not in self.memory:
            # Its `ref` or `source` has changed, so a like link says nothing.
            names = [name for name in names if name in (keys.guid_name, keys.retagged_name)]
        return any(name in self.memory for name in names)

    def to_remember(self, keys: ItemKeys) -> list[str]:
        return [*self._own_names(keys), f"page\n{keys.address}", *([f"tagged\n{keys.page}"] if keys.is_tagged else [])]

    def new_item(self, keys: ItemKeys) -> NewItem:
        has_own_guid = keys.guid not in self._shared_guids
        has_rival = f"tagged\n{keys.page}" in self.memory or (
            keys.is_tagged and (keys.page in self._crowded_pages or f"page\n{keys.page}" in self.memory)
        )
        is_home = (keys.address if has_rival else keys.page) in self._homes
        is_shared = is_home or keys.address in self._crowded_addresses or f"page\n{keys.address}" in self.memory
        if is_shared or not keys.page:
            return NewItem(
                keys.index, sha256(f"{self._feed_url}\n{self._names(keys)[0]}"), has_own_guid, bool(keys.page)
            )
        key = address_story_key(keys.address) if has_rival else page_story_key(keys.page)
        return NewItem(keys.index, key, has_own_guid, shares_page=False, is_named_by_tag=has_rival)

    def trace(self, keys: ItemKeys, link: str, story_key: str) -> Trace:
        guid = "" if keys.guid in self._shared_guids else keys.guid_name
        story = "" if keys.story_name in self._shared_names else keys.story_name
        return Trace.of(guid, story, url_to_ask(link), story_key)

    def has_moved_unseen(self, keys: ItemKeys) -> bool:
        """We know it, but never saw it at this address."""
        is_at_known_page = any(f"page\n{page}" in self.memory for page in (keys.address, keys.page))
        return not is_at_known_page and self.is_known(keys)

    def has_own_page(self, keys: ItemKeys) -> bool:
        return keys.address not in self._crowded_addresses and keys.address not in self._homes

    def _own_names(self, keys: ItemKeys) -> list[str]:
        return [name for name in self._names(keys) if name not in self._shared_names]

    def _names(self, keys: ItemKeys) -> list[str]:
        has_own_guid, has_own_link = keys.guid not in self._shared_guids, keys.link not in self._shared_links
        return names_of(keys, has_own_guid, has_own_link, keys.tagged_link not in self._shared_tags, self._bodies)


def recognise(
    headings: Sequence[Heading],
    read_items: ReadItems,
    packed_memory: bytes,
    feed_url: str,
    site_url: str,
    *,
    body_digest: Callable[[int], str] = lambda _: "",
) -> Recognition:
    memory, bodies = FeedMemory(packed_memory), Bodies(read_items)
    all_keys = _all_keys(headings, bodies, body_digest)
    reply = _Reply(all_keys, bodies, memory, feed_url, site_url)
    known = {keys.index for keys in all_keys if packed_memory and reply.is_known(keys)}
    new_items = {keys.index: reply.new_item(keys) for keys in all_keys if keys.index not in known}
    newest_first = sorted(all_keys, key=lambda keys: keys.date, reverse=True)
    old_traces, corrections = _follow_traces(reply, [keys for keys in newest_first if keys.index in known], headings)

    def packed_memory_without(indexes: Iterable[int]) -> bytes:
        left_out = set(indexes) - known
        taken = [keys for keys in newest_first if keys.index in new_items and keys.index not in left_out][:MAX_TRACES]
        traces = [reply.trace(keys, headings[keys.index].link, new_items[keys.index].story_key) for keys in taken]
        names = chain.from_iterable(reply.to_remember(keys) for keys in all_keys if keys.index not in left_out)
        return memory.packed_with(names, [trace for trace in (*traces, *old_traces) if trace.names])

    return Recognition(list(new_items.values()), corrections, packed_memory_without)


def recognise_past(
    headings: Sequence[Heading],
    read_items: ReadItems,
    packed_memory: bytes,
    feed_url: str,
    site_url: str,
    *,
    body_digest: Callable[[int], str],
) -> list[NewItem]:
    """Known items too, since a first crawl leaves some. Each keeps the key that a poll gave it, or is left out."""
    bodies = Bodies(read_items)
    all_keys = _all_keys(headings, bodies, body_digest)
    fresh, polled = (_Reply(all_keys, bodies, FeedMemory(each), feed_url, site_url) for each in (b"", packed_memory))
    story_keys = {name: trace.key.hex() for trace in polled.memory.traces for name in trace.names}
    new_items = []
    for keys in all_keys:
        new_item = fresh.new_item(keys)
        traced = next((story_keys[name] for name in polled.trace(keys, "", "").names if name in story_keys), None)
        if traced and polled.is_known(keys):
            # A trace holds only the key's start, which is what a store goes by.
            new_items.append(replace(new_item, story_key=traced + new_item.story_key[len(traced) :]))
        elif not polled.has_moved_unseen(keys):
            new_items.append(new_item)
    return new_items


def page_story_key(url: str) -> str:
    """The story key of an entry that has this page to itself."""
    return sha256(f"page\n{bare_page(url)}")


def address_story_key(address: str) -> str:
    """The story key of an entry that only its `ref` or `source` tells from another. `address` has no scheme."""
    return sha256(f"address\n{address}")


def _all_keys(headings: Sequence[Heading], bodies: Bodies, body_digest: Callable[[int], str]) -> list[ItemKeys]:
    return without_repeats((keys_of(n, heading, body_digest(n)) for n, heading in enumerate(headings)), bodies)


def _follow_traces(
    reply: _Reply, known: Sequence[ItemKeys], headings: Sequence[Heading]
) -> tuple[list[Trace], list[Correction]]:
    """The known items' traces, brought up to date, and the links that have changed."""
    remembered = reply.memory.traces or _traces_of_version_1(reply, known, headings)
    by_name = {name: trace for trace in remembered for name in trace.names}
    traces: dict[bytes, Trace] = {}
    corrections = []
    for keys in known:
        names = reply.trace(keys, "", "").names
        old = next((by_name[name] for name in names if name in by_name), None)
        if old and old.key not in traces:
            link = headings[keys.index].link
            traces[old.key] = new = reply.trace(keys, link, old.key.hex())
            if new.link != old.link and is_web_url(link) and len(link) <= MAX_URL_CHARS and reply.has_own_page(keys):
                corrections.append(Correction(old.key.hex(), link, canonical(link)))
    return list(traces.values()), corrections


def _traces_of_version_1(reply: _Reply, known: Sequence[ItemKeys], headings: Sequence[Heading]) -> list[Trace]:
    """It kept none, but a page's key can be worked out. It took a proxy's link where we now take the original."""
    traces = []
    for keys in known[:MAX_TRACES] if reply.memory.version == 1 else ():
        heading = headings[keys.index]
        shown = [link for link in (heading.link, heading.written_link) if f"page\n{bare_page(link)}" in reply.memory]
        if keys.page and shown and reply.has_own_page(keys):
            traces.append(reply.trace(keys, shown[0], page_story_key(shown[0])))
    return traces


def as_another_entry(entry: NewEntry, listed: AddResult, feed_url: str) -> NewEntry | None:
    """The entry under a key of its own, if the store took it for an earlier item at the same address."""
    earlier, heading = listed.earlier, entry.item.heading
    if earlier is None or entry.item.is_bare_link or not _is_another_item(entry, earlier):
        return None
    key = sha256(f"{feed_url}\nagain\n{entry.story_key}\n{plain_guid(heading.guid)}\n{heading.title}\n{_time(heading)}")
    # Stores also look an entry up by its guid, and with none by its page.
    has_own_guid = entry.has_own_guid and not _has_guid(entry.item, earlier.guid)
    return replace(entry, story_key=key, has_own_guid=has_own_guid, shares_page=entry.shares_page or not has_own_guid)


def _is_another_item(entry: NewEntry, earlier: Heading) -> bool:
    """More of its guid, title and date must differ than agree. A guid that is more than the link outweighs the rest."""
    heading = entry.item.heading
    if earlier == Heading():  # It is pruned, and all that the store knows is that its guid was another.
        return entry.has_own_guid
    pairs = [
        (heading.title[:_COMPARED_TITLE_CHARS], earlier.title[:_COMPARED_TITLE_CHARS]),
        (_time(heading), _time(earlier)),
    ]
    differences = [ours != theirs for ours, theirs in pairs if ours and theirs]
    if entry.has_own_guid and plain_guid(earlier.guid):
        is_same_guid = _has_guid(entry.item, earlier.guid)
        if is_same_guid and bare_page(heading.guid) != bare_page(heading.link):
            return False
        differences.append(not is_same_guid)
    return differences.count(True) > differences.count(False)


def _has_guid(item: Item, guid: str) -> bool:
    return plain_guid(guid) in (plain_guid(item.heading.guid), plain_guid(item.resolved_guid))


def _time(heading: Heading) -> str:
    return heading.date.isoformat(timespec="seconds") if heading.date else ""
