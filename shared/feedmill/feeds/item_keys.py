"""Builds the ids by which an item is recognised: its guid, its link with its title, and so on.

Stored memories and story keys are hashes of these ids, so the spelling of one can never change.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from feedmill.feeds.memory import repeated
from feedmill.model import Heading, Item
from feedmill.text.plain import sha256
from feedmill.urls import page_of, url_to_ask, without_scheme

_PLACEHOLDER_GUIDS = {"n/a", "na", "none", "null", "nil", "undefined", "unknown", "-"}
# The text of other markup changes as we learn to read it better, and its hash must not.
_BEYOND_PARAGRAPHS = re.compile("<(?!/?p>|br>)")


@dataclass(frozen=True, slots=True)
class ItemKeys:
    """A heading, without the differences that mean nothing: scheme, letter case of the host, tracking parameters."""

    index: int
    guid: str
    page: str
    address: str
    """The page with its `ref` and `source` parameters, which may be tracking or may select the page."""
    link: str
    """The page with its fragment."""
    written_link: str
    title: str
    date: str
    digest: str
    """A hash of the body as written."""

    @property
    def has_ref(self) -> bool:
        return self.address != self.page

    @property
    def link_with_ref(self) -> str:
        return _with_fragment(self.address, self.link) if self.has_ref else ""

    @property
    def link_and_title(self) -> str:
        return f"{self.written_link}\n{self.title}"

    @property
    def link_title_date(self) -> str:
        return f"{self.link_and_title}\n{self.date}"

    @property
    def guid_id(self) -> str:
        return f"guid\n{self.guid}"

    @property
    def content_id(self) -> str:
        """Returns an id that survives a change of both link and guid. It is empty without a title, date and body."""
        return f"story\n{self.title}\n{self.date}\n{self.digest}" if self.title and self.date and self.digest else ""

    @property
    def any_ref_id(self) -> str:
        """Returns an id that survives a change of `ref` or `source`."""
        return f"retagged\n{self.link}\n{self.title}\n{self.digest or self.date}" if self.has_ref else ""


class Bodies(dict[int, str]):
    """Hashes items' bodies on demand. Reading an item whole is slow, so we do it only where headings do not tell."""

    def __init__(self, read_items: Callable[[Sequence[int]], list[Item]]) -> None:
        self._read_items = read_items

    def __missing__(self, index: int) -> str:
        from feedmill.text.blocks import literal_text  # It loads lxml, which only a worker needs.

        [item] = self._read_items([index])
        text = literal_text(item.body_html) if _BEYOND_PARAGRAPHS.search(item.body_html) else item.body
        # With no text to go by, the markup may still differ, as between two pictures.
        body = (text or item.body_html) + without_scheme(item.enclosure_url)
        return self.setdefault(index, body and sha256(body))


def keys_of(index: int, heading: Heading, digest: str) -> ItemKeys:
    page = normal_page(heading.link)
    address = without_scheme(url_to_ask(heading.link)).partition("#")[0] if "?" in heading.link else page
    link = _with_fragment(page, heading.link)
    written = heading.written_link
    written_link = link if written == heading.link else _with_fragment(normal_page(written), written)
    date = heading.date.isoformat() if heading.date else ""
    return ItemKeys(
        index,
        normal_guid(heading.guid),
        page,
        page if address == page else address,
        link,
        written_link,
        heading.title,
        date,
        digest,
    )


def ids_of(keys: ItemKeys, has_own_guid: bool, has_own_link: bool, has_own_ref: bool, bodies: Bodies) -> list[str]:
    """Returns an item's ids. No other item of the reply has the first one."""
    ids = [*_usual_ids(keys, has_own_guid, has_own_link, bodies), keys.content_id, keys.any_ref_id]
    if has_own_ref and not has_own_guid:
        ids += [
            f"titled\n{keys.link_with_ref}\n{keys.title}",
            keys.date and f"dated\n{keys.link_with_ref}\n{keys.date}",
        ]
    return list(filter(None, ids))


def _usual_ids(keys: ItemKeys, has_own_guid: bool, has_own_link: bool, bodies: Bodies) -> list[str]:
    link_title_date = [f"likeness\n{keys.link_title_date}"] if has_own_link or (keys.title and keys.date) else []
    titled = f"titled\n{keys.link}\n{keys.title}"
    if has_own_guid:
        return [keys.guid_id, *link_title_date, *([titled] if has_own_link and keys.title else [])]
    # Under a link of its own, one change is an edit. Two at once make another entry at the same address.
    if has_own_link and keys.date:
        return [titled, f"dated\n{keys.link}\n{keys.date}", *link_title_date]
    body = bodies[keys.index]
    # The dateless id also serves feeds that stamp every item with the time of the request.
    dateless = f"dateless\n{keys.link}\n{keys.title}\n{body}"
    if has_own_link:
        return [titled, f"bodied\n{keys.link}\n{body}", dateless, *link_title_date]
    return [f"whole\n{keys.link_title_date}\n{body}", dateless, *link_title_date]


def without_repeats(all_keys: Iterable[ItemKeys], bodies: Bodies) -> list[ItemKeys]:
    """Drops the later copies of an item that is listed twice, even if reposted with another guid and date."""
    all_keys = list(all_keys)
    doubled = repeated(keys.link_and_title for keys in all_keys)
    distinct: dict[object, ItemKeys] = {}
    for keys in all_keys:
        key: object = keys.index
        if keys.link_and_title in doubled:
            body = bodies[keys.index]
            # The less an item says, the more must be alike.
            has_link_and_title = bool(keys.link and keys.title)
            key = (
                keys.link_and_title,
                body,
                "" if has_link_and_title and body else keys.date,
                "" if has_link_and_title else keys.guid,
            )
        distinct.setdefault(key, keys)
    return list(distinct.values())


def normal_guid(guid: str) -> str:
    return "" if guid.lower() in _PLACEHOLDER_GUIDS else without_scheme(guid)


def normal_page(url: str) -> str:
    return page_of(url).partition("#")[0]


def _with_fragment(page: str, url: str) -> str:
    fragment = url.partition("#")[2]
    return f"{page}#{fragment}" if fragment else page
