"""Entries of which a sitemap or a listing page gives little more than the link."""

from feedmill.feeds.identity import page_story_key
from feedmill.model import Heading, Item, NewEntry
from feedmill.urls import canonical


def bare_item(heading: Heading) -> Item:
    return Item(heading, resolved_guid=heading.guid, is_bare_link=True)


def bare_entry(item: Item) -> NewEntry:
    link = item.heading.link
    return NewEntry(page_story_key(link), item, canonical(link), has_own_guid=True, shares_page=False)
