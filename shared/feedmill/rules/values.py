"""The values that rules give to one request, feed, page or destination."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta
from enum import StrEnum

from feedmill.model import DeliveryType
from feedmill.settings import USER_AGENT, TextSettings
from feedmill.urls import is_on_host


@dataclass(frozen=True)
class Access:
    """What one request may reach, and which headers it sends."""

    is_trusted: bool = False
    """It may reach a private address."""
    user_agent: str = USER_AGENT
    ignore_robots: bool = False
    headers: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    """From rules, and perhaps secret."""
    hide: Callable[[str], str] = field(default=str, repr=False, compare=False)
    """Takes secrets out of what a server echoes."""


AccessTo = Callable[[str], Access]
"""Gives the access for a URL. It is called again after each redirect."""


@dataclass(frozen=True)
class ItemFilter:
    """One rule's queries. None leaves an earlier rule's in force, and an empty one cancels it."""

    skip: str | None = None
    keep: str | None = None
    hosts: tuple[str, ...] = ()
    """If there are any, it is only for items that link there."""


@dataclass(frozen=True)
class FeedRules:
    item_filters: tuple[ItemFilter, ...] = ()
    every: timedelta | None = None
    links: str | None = None
    """A selector for a listing page's story links."""
    weight: int = 1

    def reads_like(self, other: "FeedRules") -> bool:
        """Whether both take the same items from a source."""
        return (self.item_filters, self.links) == (other.item_filters, other.links)

    def queries_for(self, link: str) -> tuple[str, str]:
        """Returns the `skip` and `keep` queries for an item with this link. Either may be empty."""
        latest_first = [each for each in reversed(self.item_filters) if not each.hosts or is_on_host(link, *each.hosts)]
        skip = next((each.skip for each in latest_first if each.skip is not None), "")
        keep = next((each.keep for each in latest_first if each.keep is not None), "")
        return skip, keep


class TextSource(StrEnum):
    AUTO = "auto"
    FEED = "feed"
    PAGE = "page"


@dataclass(frozen=True)
class PageRules:
    """How a page is read. It holds no secret, and can go to a worker."""

    settings: TextSettings = TextSettings()
    asks_for_format: bool = False
    """A flag or the config names `settings.text_format`. If not, a row keeps the format that it has."""
    asks_for_retries: bool = False
    """`settings.max_retries` holds for every cause. If not, a cause that may pass gets more tries."""
    text: TextSource = TextSource.AUTO
    select: str | None = None
    drop: tuple[str, ...] = ()
    follow: str | None = None
    images: bool = False
    pdf: bool = True
    store_pages: bool | None = None
    """None if no rule says. Then a page is stored if the one that led to it is."""
    applied: tuple[str, ...] = ()
    """A line on each rule that applied, for a person."""


@dataclass(frozen=True)
class Destination:
    """A `[[deliver]]` table, which says where to send entries, and which ones."""

    name: str
    to: str = field(repr=False)
    secret: str | None = field(default=None, repr=False)
    match: str | None = None
    feeds: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()
    types: tuple[DeliveryType, ...] = ()
    """The messages that it wants. If it names none, its kind decides."""

    @property
    def is_webhook(self) -> bool:
        return self.to.lower().startswith(("http://", "https://"))
