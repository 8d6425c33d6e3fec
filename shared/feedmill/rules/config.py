"""A config file, once it has been read and checked."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from feedmill.model import Feed, Source
from feedmill.rules.values import Destination
from feedmill.urls import address_of, is_web_url, page_of


@dataclass(frozen=True)
class Rule:
    """A `[[rule]]` table. It is for what passes each kind of target that it has. Of several of a kind, any will do."""

    label: str
    """Its place and its targets, as the file has them."""
    hosts: tuple[str, ...] = ()
    feeds: tuple[str, ...] = field(default=(), repr=False)
    folders: tuple[str, ...] = ()
    allows_http: bool = False
    """One of its targets is written with `http://`."""
    values: Mapping[str, Any] = field(default_factory=dict, repr=False)
    is_built_in: bool = False


@dataclass(frozen=True)
class Config:
    settings: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """The top level, by the names of the flags."""
    rules: tuple[Rule, ...] = ()
    destinations: tuple[Destination, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The value of each `${NAME}` that was filled in."""


def is_chosen(feed: Feed | Source, feeds: tuple[str, ...], folders: tuple[str, ...]) -> bool:
    """Whether it passes a table's `feed` and `folder`. One that the table lacks lets every feed pass."""
    if feeds and not named_url(feed, feeds):
        return False
    source = feed.source if isinstance(feed, Feed) else feed
    return not folders or not set(map(_plain, folders)).isdisjoint(map(_plain, source.folder_names))


def named_url(feed: Feed | Source, names: tuple[str, ...]) -> str | None:
    """The feed's URL that one of the names stands for: its own, or the one that it has moved to."""
    wanted = set(map(_plain, names))
    if _plain(feed.url) in wanted or _plain(feed.name) in wanted:  # Not its title, which a stranger writes.
        return feed.url
    moved_to = feed.moved_to if isinstance(feed, Feed) else None
    return moved_to if moved_to and _plain(moved_to) in wanted else None


@lru_cache(maxsize=4096)
def _plain(name: str) -> str:
    name = address_of(name.strip())
    return " ".join((page_of(name) if is_web_url(name) else name).casefold().split()).removeprefix("www.").rstrip("/")
