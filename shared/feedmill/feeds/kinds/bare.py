"""Entries of which a sitemap or a listing page gives little more than the link."""

from collections.abc import Collection
from dataclasses import replace
from urllib.parse import urlsplit

from feedmill.feeds.identity import page_story_key
from feedmill.model import Heading, Item, NewEntry
from feedmill.urls import canonical, is_web_url

Spelling = tuple[str, bool]
"""A link's host, and whether its path ends in a slash."""


def bare_item(heading: Heading) -> Item:
    return Item(heading, resolved_guid=heading.guid, is_bare_link=True)


def bare_entry(item: Item) -> NewEntry:
    link = item.heading.link
    return NewEntry(page_story_key(link), item, canonical(link), has_own_guid=True, shares_page=False)


def spelling_of(link: str) -> Spelling | None:
    """None for a home page, which has only one."""
    parts = urlsplit(link if is_web_url(link) else "")
    return (parts.netloc.lower(), parts.path.endswith("/")) if parts.path.strip("/") else None


def respelled(entry: NewEntry, spellings: Collection[Spelling]) -> NewEntry:
    """Under the key that it has in a source which spells all its links to that site one way."""
    parts = urlsplit(entry.item.heading.link)
    bare_host, path = parts.netloc.lower().removeprefix("www."), parts.path.rstrip("/")
    ways = [(host, slash) for host in (bare_host, f"www.{bare_host}") for slash in (False, True)]
    used = [way for way in ways if way in spellings]
    if len(used) != 1:
        return entry
    host, has_slash = used[0]
    path = parts.path if "." in path.rpartition("/")[2] else path + "/" * has_slash
    return replace(entry, story_key=page_story_key(parts._replace(netloc=host, path=path).geturl()))
