"""Which items of a feed have we seen before?

An item goes by several names: its guid, its link with its title, and so on. A name that two items carry names
neither. An item is known if the feed's memory holds any name that is its own.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from feedmill.feeds.memory import FeedMemory, repeated
from feedmill.model import Heading, Item, NewEntry
from feedmill.text.plain import sha256
from feedmill.urls import canonical, page_of, without_scheme

_PLACEHOLDER_GUIDS = {"n/a", "na", "none", "null", "nil", "undefined", "unknown", "-"}

ReadItems = Callable[[Sequence[int]], list[Item]]


@dataclass(frozen=True)
class Stranger:
    """An item that the feed has not shown before."""

    place: int
    story_key: str
    has_own_guid: bool
    shares_page: bool

    def as_entry(self, item: Item) -> NewEntry:
        link = item.heading.link
        links_to_enclosure = bool(link) and link == item.enclosure_url
        return NewEntry(
            self.story_key, item, canonical(link), self.has_own_guid, self.shares_page or links_to_enclosure
        )


@dataclass(frozen=True)
class Recognition:
    strangers: list[Stranger]
    marks: bytes
    """The feed's memory, with this reply in it."""


@dataclass(frozen=True)
class _Face:
    """A heading, less the differences that mean nothing: scheme, letter case of the host, tracking parameters."""

    place: int
    guid: str
    page: str
    link: str
    written_link: str
    title: str
    date: str

    @property
    def billing(self) -> str:
        return f"{self.written_link}\n{self.title}"

    @property
    def likeness(self) -> str:
        return f"{self.billing}\n{self.date}"


def recognise(
    headings: Sequence[Heading], read_items: ReadItems, marks: bytes, feed_url: str, site_url: str
) -> Recognition:
    memory = FeedMemory(marks)
    bodies = _Bodies(read_items)
    faces = _without_repeats([_face(place, heading) for place, heading in enumerate(headings)], bodies)
    shared_guids = memory.shared("guid", [face.guid for face in faces])
    shared_links = memory.shared("link", [face.link for face in faces])
    own = [(face.guid not in shared_guids, face.link not in shared_links) for face in faces]
    bodies.load(face.place for face, (guid, link) in zip(faces, own, strict=True) if not (guid or (link and face.date)))
    names = [_names(face, *either, bodies) for face, either in zip(faces, own, strict=True)]
    shared_names = memory.shared("name", [name for item_names in names for name in item_names[1:]])
    crowded_pages = repeated(face.page for face in faces) | {_page(feed_url), _page(site_url)}

    strangers = []
    for face, (has_own_guid, _), item_names in zip(faces, own, names, strict=True):
        known = [memory.note(name) for name in item_names if name not in shared_names]
        has_shown_page = memory.note(f"page\n{face.page}")
        if not any(known):
            shares_page = bool(face.page) and (has_shown_page or face.page in crowded_pages)
            has_own_page = face.page and not shares_page
            story_key = page_story_key(face.page) if has_own_page else sha256(f"{feed_url}\n{item_names[0]}")
            strangers.append(Stranger(face.place, story_key, has_own_guid, shares_page))
    return Recognition(strangers, memory.packed())


def page_story_key(url: str) -> str:
    """The story key of an entry that has this page to itself."""
    return sha256(f"page\n{_page(url)}")


def _names(face: _Face, has_own_guid: bool, has_own_link: bool, bodies: "_Bodies") -> list[str]:
    """The item's names. The first is one that no other item of the reply carries."""
    likeness = [f"likeness\n{face.likeness}"] if has_own_link or (face.title and face.date) else []
    titled = f"titled\n{face.link}\n{face.title}"
    if has_own_guid:
        return [f"guid\n{face.guid}", *likeness, *([titled] if has_own_link and face.title else [])]
    # Under a link of its own, one change is an edit. Two at once make another entry at the same address.
    if has_own_link and face.date:
        return [titled, f"dated\n{face.link}\n{face.date}", *likeness]
    body = bodies[face.place]
    # The dateless name also serves feeds that stamp every item with the time of the request.
    dateless = f"dateless\n{face.link}\n{face.title}\n{body}"
    if has_own_link:
        return [titled, f"bodied\n{face.link}\n{body}", dateless, *likeness]
    return [f"whole\n{face.likeness}\n{body}", dateless, *likeness]


def _without_repeats(faces: list[_Face], bodies: "_Bodies") -> list[_Face]:
    """An item that is listed twice is one item, also if it was posted again with another guid and date."""
    twins = repeated(face.billing for face in faces)
    bodies.load(face.place for face in faces if face.billing in twins)
    distinct: dict[tuple[str, ...], _Face] = {}
    for face in faces:
        body = bodies[face.place] if face.billing in twins else ""
        # The less an item says, the more must be alike.
        is_named = bool(face.link and face.title)
        key = (face.billing, body, "" if is_named and body else face.date, "" if is_named else face.guid)
        distinct.setdefault(key, face)
    return list(distinct.values())


class _Bodies(dict[int, str]):
    """Hashes of items' bodies. Reading an item whole is slow, so we do it only where headings do not tell."""

    def __init__(self, read_items: ReadItems) -> None:
        self._read_items = read_items

    def load(self, places: Iterable[int]) -> None:
        if missing := [place for place in places if place not in self]:
            for place, item in zip(missing, self._read_items(missing), strict=True):
                # With no text to go by, the markup may still differ, as between two pictures.
                body = (item.body or item.body_html) + without_scheme(item.enclosure_url)
                self[place] = body and sha256(body)


def _face(place: int, heading: Heading) -> _Face:
    guid = "" if heading.guid.lower() in _PLACEHOLDER_GUIDS else without_scheme(heading.guid)
    page = _page(heading.link)
    link = _with_fragment(page, heading.link)
    is_as_written = heading.written_link == heading.link
    written_link = link if is_as_written else _with_fragment(_page(heading.written_link), heading.written_link)
    return _Face(place, guid, page, link, written_link, heading.title, heading.date.isoformat() if heading.date else "")


def _page(url: str) -> str:
    return page_of(url).partition("#")[0]


def _with_fragment(page: str, url: str) -> str:
    fragment = url.partition("#")[2]
    return f"{page}#{fragment}" if fragment else page
