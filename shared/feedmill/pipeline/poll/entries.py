"""Stores the entries that a poll or a backfill found, and settles those that the store already has."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from feedmill.feeds.identity import as_another_entry, heading_key
from feedmill.http_client.sites import site_of
from feedmill.model import AddResult, BodySource, Entry, Feed, Item, NewEntry, PageOverrides, Source
from feedmill.services import Stores
from feedmill.urls import address_of

Stored = list[tuple[NewEntry, AddResult]]

# Two feeds' summaries of one story differ in length, but by less than a summary and an article do.
_FULLER_BY = 1.5


def store_entries(stores: Stores, feed: Feed, entries: Sequence[NewEntry], now: datetime) -> Stored:
    """Stores each entry as due, unless its story is there already. Safe to repeat."""

    def add(entries: Sequence[NewEntry]) -> Stored:
        return list(zip(entries, stores.feeds.add_entries(feed, entries, now) if entries else [], strict=True))

    stored = add(entries)
    others = {index: other for index, pair in enumerate(stored) if (other := _another(stores, feed, *pair))}
    for index, pair in zip(others, add(list(others.values())), strict=True):
        stored[index] = pair
    return [(entry, _take_fuller_item(stores, feed, entry, added, now)) for entry, added in stored]


def home_sites(feed: Feed | Source) -> set[str]:
    """Returns the sites whose pages are the feed's own. A feed that a service hosts names its site."""
    others = (feed.site_url, feed.moved_to) if isinstance(feed, Feed) else ()
    return {site_of(address_of(url)) for url in (feed.url, *others) if url}


def _another(stores: Stores, feed: Feed, entry: NewEntry, added: AddResult) -> NewEntry | None:
    """Returns an item that reuses a link under its own key, which is the older one if release 0.2 stored it."""
    if (other := as_another_entry(entry, added, feed.url)) is None:
        return None
    older = replace(other, story_key=heading_key(entry, feed.url))
    older_id = stores.feeds.id_of(feed, older)
    return older if older_id and stores.texts.entry(older_id) else other


def _take_fuller_item(stores: Stores, feed: Feed, new: NewEntry, added: AddResult, now: datetime) -> AddResult:
    """Gives this feed's item to an entry that lacks its text, if that says more than the item it has."""
    item = new.item
    if not (added.is_replaceable and (item.body_html or item.transcript_url)):
        return added
    entry = stores.texts.entry(added.entry_id)
    if entry is None or entry.item_feed_url == feed.url or not _is_fuller(stores, item, feed, entry):
        return added
    # The first feed's guid and link go on naming the entry.
    old = entry.item
    heading = replace(
        old.heading, title=item.heading.title or entry.title, date=item.heading.date or entry.published_at
    )
    item = replace(item, heading=heading, resolved_guid=old.resolved_guid)
    story_key = entry.story_key or new.story_key  # Another tool may have stored the entry a moment ago.
    stores.feeds.replace_item(
        replace(
            entry, story_key=story_key, item=item, overrides=PageOverrides(), item_feed_url=feed.url, refetch_at=now
        )
    )
    return replace(added, is_replaced=True)


def _is_fuller(stores: Stores, item: Item, feed: Feed, entry: Entry) -> bool:
    """Whether the item is the better source of text. What others say of a link never beats its publisher's item."""
    old, old_url = entry.item, entry.item_source_url
    site = site_of(entry.url)
    was_home, is_home = site in home_sites(stores.feeds.feed(old_url) or Source(old_url)), site in home_sites(feed)
    if was_home and not is_home:
        return False
    has_article = is_home and not was_home and item.body_source is BodySource.CONTENT
    is_longer = len(item.body_html) > _FULLER_BY * len(old.body_html or old.summary)
    return has_article or is_longer or bool(item.transcript_url and not old.transcript_url)
