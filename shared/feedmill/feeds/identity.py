"""Which items of a feed have we seen before?

An item goes by several names. A name that two items carry names neither. An item is known if the feed's memory holds
any name that is its own.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from feedmill.feeds.item_keys import Bodies, Face, ReadItems, bare_page, face_of, names_of, plain_guid, without_repeats
from feedmill.feeds.memory import MAX_TRACES, FeedMemory, Trace, repeated
from feedmill.model import Correction, Heading, Item, Listed, NewEntry
from feedmill.settings import MAX_URL_CHARS
from feedmill.text.plain import sha256
from feedmill.urls import address_of, canonical, is_web_url, url_to_ask

# A store may have cut a title.
_COMPARED_TITLE_CHARS = 100


@dataclass(frozen=True, slots=True)
class Stranger:
    """An item that the feed has not shown before."""

    place: int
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
    strangers: list[Stranger]
    corrections: list[Correction]
    marks_without: Callable[[Iterable[int]], bytes] = field(repr=False)
    """The feed's memory with this reply in it, but for the strangers at these places, which so stay strangers."""

    @property
    def marks(self) -> bytes:
        return self.marks_without(())


class _Reply:
    """One reply's items, set against each other and against the feed's memory."""

    def __init__(self, faces: list[Face], bodies: Bodies, memory: FeedMemory, feed_url: str, site_url: str) -> None:
        self.memory, self._bodies, self._feed_url = memory, bodies, feed_url
        self._shared_guids = memory.shared("guid", [face.guid for face in faces])
        self._shared_links = memory.shared("link", [face.link for face in faces])
        self._shared_tags = memory.shared("link", [face.tagged_link for face in faces])
        self._shared_names = memory.shared("name", (name for face in faces for name in self._names(face)[1:]))
        self._crowded_pages = repeated(face.page for face in faces)
        self._crowded_addresses = repeated(face.address for face in faces)
        self._homes = {bare_page(address_of(feed_url)), bare_page(site_url)}

    def is_known(self, face: Face) -> bool:
        names = self._own_names(face)
        if face.is_tagged and f"tagged\n{face.page}" in self.memory and f"page\n{face.address}" not in self.memory:
            # Its `ref` or `source` has changed, so a like link says nothing.
            names = [name for name in names if name in (face.guid_name, face.retagged_name)]
        return any(name in self.memory for name in names)

    def to_remember(self, face: Face) -> list[str]:
        return [*self._own_names(face), f"page\n{face.address}", *([f"tagged\n{face.page}"] if face.is_tagged else [])]

    def stranger(self, face: Face) -> Stranger:
        has_own_guid = face.guid not in self._shared_guids
        has_rival = f"tagged\n{face.page}" in self.memory or (
            face.is_tagged and (face.page in self._crowded_pages or f"page\n{face.page}" in self.memory)
        )
        is_home = (face.address if has_rival else face.page) in self._homes
        is_shared = is_home or face.address in self._crowded_addresses or f"page\n{face.address}" in self.memory
        if is_shared or not face.page:
            return Stranger(
                face.place, sha256(f"{self._feed_url}\n{self._names(face)[0]}"), has_own_guid, bool(face.page)
            )
        key = address_story_key(face.address) if has_rival else page_story_key(face.page)
        return Stranger(face.place, key, has_own_guid, shares_page=False, is_named_by_tag=has_rival)

    def trace(self, face: Face, link: str, story_key: str) -> Trace:
        guid = "" if face.guid in self._shared_guids else face.guid_name
        story = "" if face.story_name in self._shared_names else face.story_name
        return Trace.of(guid, story, url_to_ask(link), story_key)

    def has_moved_unseen(self, face: Face) -> bool:
        """We know it, but never saw it at this address."""
        is_at_known_page = any(f"page\n{page}" in self.memory for page in (face.address, face.page))
        return not is_at_known_page and self.is_known(face)

    def has_own_page(self, face: Face) -> bool:
        return face.address not in self._crowded_addresses and face.address not in self._homes

    def _own_names(self, face: Face) -> list[str]:
        return [name for name in self._names(face) if name not in self._shared_names]

    def _names(self, face: Face) -> list[str]:
        has_own_guid, has_own_link = face.guid not in self._shared_guids, face.link not in self._shared_links
        return names_of(face, has_own_guid, has_own_link, face.tagged_link not in self._shared_tags, self._bodies)


def recognise(
    headings: Sequence[Heading],
    read_items: ReadItems,
    marks: bytes,
    feed_url: str,
    site_url: str,
    *,
    body_digest: Callable[[int], str] = lambda _: "",
) -> Recognition:
    memory, bodies = FeedMemory(marks), Bodies(read_items)
    faces = _faces(headings, bodies, body_digest)
    reply = _Reply(faces, bodies, memory, feed_url, site_url)
    known = {face.place for face in faces if marks and reply.is_known(face)}
    strangers = {face.place: reply.stranger(face) for face in faces if face.place not in known}
    newest_first = sorted(faces, key=lambda face: face.date, reverse=True)
    old_traces, corrections = _follow_traces(reply, [face for face in newest_first if face.place in known], headings)

    def marks_without(places: Iterable[int]) -> bytes:
        left_out = set(places) - known
        taken = [face for face in newest_first if face.place in strangers and face.place not in left_out][:MAX_TRACES]
        traces = [reply.trace(face, headings[face.place].link, strangers[face.place].story_key) for face in taken]
        names = chain.from_iterable(reply.to_remember(face) for face in faces if face.place not in left_out)
        return memory.packed_with(names, [trace for trace in (*traces, *old_traces) if trace.names])

    return Recognition(list(strangers.values()), corrections, marks_without)


def recognise_past(
    headings: Sequence[Heading],
    read_items: ReadItems,
    marks: bytes,
    feed_url: str,
    site_url: str,
    *,
    body_digest: Callable[[int], str],
) -> list[Stranger]:
    """Known items too, since a first crawl leaves some. Each keeps the key that a poll gave it, or is left out."""
    bodies = Bodies(read_items)
    faces = _faces(headings, bodies, body_digest)
    fresh, polled = (_Reply(faces, bodies, FeedMemory(each), feed_url, site_url) for each in (b"", marks))
    keys = {name: trace.key.hex() for trace in polled.memory.traces for name in trace.names}
    strangers = []
    for face in faces:
        stranger = fresh.stranger(face)
        traced = next((keys[name] for name in polled.trace(face, "", "").names if name in keys), None)
        if traced and polled.is_known(face):
            # A trace holds only the key's start, which is what a store goes by.
            strangers.append(replace(stranger, story_key=traced + stranger.story_key[len(traced) :]))
        elif not polled.has_moved_unseen(face):
            strangers.append(stranger)
    return strangers


def page_story_key(url: str) -> str:
    """The story key of an entry that has this page to itself."""
    return sha256(f"page\n{bare_page(url)}")


def address_story_key(address: str) -> str:
    """The story key of an entry that only its `ref` or `source` tells from another. `address` has no scheme."""
    return sha256(f"address\n{address}")


def _faces(headings: Sequence[Heading], bodies: Bodies, body_digest: Callable[[int], str]) -> list[Face]:
    return without_repeats((face_of(n, heading, body_digest(n)) for n, heading in enumerate(headings)), bodies)


def _follow_traces(
    reply: _Reply, known: Sequence[Face], headings: Sequence[Heading]
) -> tuple[list[Trace], list[Correction]]:
    """The known items' traces, brought up to date, and the links that have changed."""
    remembered = reply.memory.traces or _traces_of_version_1(reply, known, headings)
    by_name = {name: trace for trace in remembered for name in trace.names}
    traces: dict[bytes, Trace] = {}
    corrections = []
    for face in known:
        names = reply.trace(face, "", "").names
        old = next((by_name[name] for name in names if name in by_name), None)
        if old and old.key not in traces:
            link = headings[face.place].link
            traces[old.key] = new = reply.trace(face, link, old.key.hex())
            if new.link != old.link and is_web_url(link) and len(link) <= MAX_URL_CHARS and reply.has_own_page(face):
                corrections.append(Correction(old.key.hex(), link, canonical(link)))
    return list(traces.values()), corrections


def _traces_of_version_1(reply: _Reply, known: Sequence[Face], headings: Sequence[Heading]) -> list[Trace]:
    """It kept none, but a page's key can be worked out. It took a proxy's link where we now take the original."""
    traces = []
    for face in known[:MAX_TRACES] if reply.memory.version == 1 else ():
        heading = headings[face.place]
        shown = [link for link in (heading.link, heading.written_link) if f"page\n{bare_page(link)}" in reply.memory]
        if face.page and shown and reply.has_own_page(face):
            traces.append(reply.trace(face, shown[0], page_story_key(shown[0])))
    return traces


def as_another_entry(entry: NewEntry, listed: Listed, feed_url: str) -> NewEntry | None:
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
