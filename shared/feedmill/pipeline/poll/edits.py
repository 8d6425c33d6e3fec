"""Makes entries due again when their feed has edited them. The full-text stage decides whether the text changed."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime

from feedmill.articles.revisions import refetch_time
from feedmill.feeds.identity import is_same_item
from feedmill.model import AddResult, Edit, EditSign, Entry, Feed, Item, NewEntry, TextRow
from feedmill.pipeline.poll.entries import Stored
from feedmill.services import Stores
from feedmill.text.changes import is_edited
from feedmill.urls import is_web_url, page_of


def store_edits(stores: Stores, feed: Feed, edits: Iterable[Edit], now: datetime) -> Stored:
    """Stores the edited items, and returns the entries that are due now. Safe to repeat."""
    found = [(edit, *pair) for edit in edits if (pair := _stored_entry(stores, feed, edit))]
    stamps = Counter(new.item.updated_at for _, new, _ in found)
    due: Stored = []
    for edit, new, entry in found:
        is_its_item = entry.item_source_url == feed.url
        has_new_words = is_its_item and _has_new_words(entry.item, new.item, edit.is_sure)
        updated_at = new.item.updated_at
        if has_new_words:
            sign = EditSign.CLEAR
        elif is_its_item and updated_at not in (None, entry.item.updated_at, entry.item.heading.date):
            sign = EditSign.CLEAR if stamps[updated_at] == 1 else EditSign.DOUBTFUL
        elif not is_its_item and edit.is_sure:  # We keep only one feed's item, so there is none to compare with.
            sign = EditSign.DOUBTFUL
        else:
            continue
        if has_new_words or entry.edit_sign not in (sign, EditSign.CLEAR):
            row = stores.texts.content(entry.id)
            due_at = refetch_time(entry, row, now, has_new_words=has_new_words)
            edited = _with_item(entry, new, row) if is_its_item else entry
            edited = replace(edited, refetch_at=due_at, edit_sign=sign, edits=entry.edits + has_new_words)
            stores.feeds.replace_item(edited)
            due += [(edited, AddResult(entry.id, None, False, is_replaced=True))] if due_at == now else []
    return due


def refetch_if_older(stores: Stores, entry: Entry, row: TextRow, item: Item, now: datetime) -> None:
    """Asks for a refetch if a backfill got the text before the item's date. No later poll would show that edit."""
    if row.text and not entry.refetch_at and (item.updated_at or item.heading.date or row.fetched_at) > row.fetched_at:
        stores.feeds.replace_item(replace(entry, refetch_at=now, edit_sign=EditSign.DOUBTFUL))


def _stored_entry(stores: Stores, feed: Feed, edit: Edit) -> tuple[NewEntry, Entry] | None:
    for new in edit.spellings:
        entry_id = stores.feeds.id_of(feed, new)
        entry = stores.texts.entry(entry_id) if entry_id else None
        if entry and feed.url in entry.feed_urls and (entry.feed_urls[0] != feed.url or is_same_item(new, entry)):
            return new, entry
    return None


def _with_item(entry: Entry, new: NewEntry, row: TextRow | None) -> Entry:
    """Gives an entry its edited item. It keeps its guid and date, and shows its old title until it has the new text."""
    old, said = entry.item, new.item.heading
    has_moved = is_web_url(said.link) and not entry.shares_page and page_of(said.link) != page_of(entry.url)
    heading = replace(old.heading, title=said.title or old.heading.title, link=said.link if has_moved else entry.url)
    return replace(
        entry,
        item=replace(new.item, heading=heading, resolved_guid=old.resolved_guid),
        canonical_url=new.canonical_url if has_moved else entry.canonical_url,
        overrides=replace(entry.overrides, title=(entry.title or None) if row and row.text else None),
    )


def _has_new_words(old: Item, new: Item, is_sure: bool) -> bool:
    """Whether the title or the body differs by more than noise, or a transcript has come."""
    if new.heading.title and is_edited(old.heading.title, new.heading.title):
        return True
    if old.summary and not old.body_html:  # Another tool stored it: no body, and the summary in its own way.
        return is_sure
    if is_edited(old.summary, new.summary) or (new.transcript_url and not old.transcript_url):
        return True
    from feedmill.text.blocks import html_to_text  # It loads lxml, which most polls need only in a worker.

    return old.body_html != new.body_html and is_edited(html_to_text(old.body_html), html_to_text(new.body_html))
