"""Decides which messages each destination gets when an entry changes."""

from collections.abc import Sequence
from dataclasses import replace

from feedmill import times
from feedmill.deliveries.kinds import destinations_of, kind_of
from feedmill.deliveries.messages import entry_json
from feedmill.model import AddResult, Delivery, DeliveryType, Entry, Feed, Message, Status, TextRow
from feedmill.rules.lookup import Feeds, is_for
from feedmill.rules.values import Destination
from feedmill.services import Services, Stores
from feedmill.text.plain import sha256
from feedmill.text.query import read_query
from feedmill.views import entry_view

_ID_DIGITS = 20
_ERRORS_OF_PAUSES = ("http_error", "site_paused")
_ORDER = (DeliveryType.RETRACTED, DeliveryType.FAILED, DeliveryType.READY)
_NO_WORDS = dict.fromkeys(["text", "summary", "commentary"])


def messages_for_try(
    services: Services, entry: Entry, before: TextRow | None, after: TextRow, *, is_taken_back: bool
) -> list[Message]:
    """Makes the messages that a try calls for. `entry` has the try's overrides."""
    if not (destinations := destinations_of(services)):
        return []
    latest = services.stores.texts.entry(entry.id) or entry  # Another feed may list it by now.
    entry = replace(entry, listings=latest.listings)
    feeds = services.feeds_of(entry)
    deliveries = deliveries_for(destinations, entry, feeds, before, after, is_taken_back=is_taken_back)
    return _messages(services.stores, destinations, deliveries, entry, after)


def deliver_for_new_listing(services: Services, feed: Feed, listed: AddResult) -> None:
    """Tells a feed's own destinations of an entry that another feed has already had tried. Safe to repeat."""
    stores, destinations = services.stores, destinations_of(services)
    narrow = [each for each in destinations if (each.feeds or each.folders) and is_for(each, [feed])]
    if not narrow or listed.is_untried or not listed.entry_id:
        return
    entry, row = stores.texts.entry(listed.entry_id), stores.texts.content(listed.entry_id)
    if entry and row:
        others = [other for other in services.feeds_of(entry) if other.url != feed.url]
        unaware = [each for each in narrow if others and not is_for(each, others)]
        for message in _messages(stores, unaware, deliveries_for(unaware, entry, [feed], None, row), entry, row):
            stores.deliveries.add(message)


def deliveries_for(
    destinations: Sequence[Destination],
    entry: Entry,
    feeds: Feeds,
    before: TextRow | None,
    after: TextRow,
    *,
    is_taken_back: bool = False,
) -> list[Delivery]:
    """Decides what each destination hears of a change of row. `is_taken_back` says that the old text was a wall."""
    chosen = [
        each for each in destinations if is_for(each, feeds) and (kind_of(each).mirrors_table or not entry.is_backfill)
    ]
    if not chosen:
        return []
    old, new = entry_view(entry, feeds, before), entry_view(entry, feeds, after)
    old_words, new_words = old.document(), new.document()
    is_taken_back = bool(old.text) and (is_taken_back or not new.text)
    is_made_whole = old.partial and not new.partial

    deliveries = []
    for destination in chosen:
        kind, query = kind_of(destination), read_query(destination.match) if destination.match else None
        had_text = bool(old.text) and (query is None or query.matches(old_words))
        is_match = query is None or query.matches(new_words)
        is_told_again = is_taken_back or (old.text != new.text and (is_made_whole or kind.mirrors_table))
        is_called_for = {
            DeliveryType.RETRACTED: had_text and is_taken_back,
            DeliveryType.FAILED: is_match and _has_failed(after) and not _has_failed(before),
            DeliveryType.READY: is_match and new.text and (not had_text or is_told_again),
        }
        types = [each for each in _ORDER if is_called_for[each] and each in kind.types]
        deliveries += [_new_delivery(destination.name, entry.id, each, after) for each in types]
    return deliveries


def _has_failed(row: TextRow | None) -> bool:
    """Whether a try has failed, as `entry.failed` means it. A site's pause counts, since it may never end."""
    if row is None or row.status is Status.READY:
        return False
    return bool(row.retry_count) or not row.is_waiting or row.error_code in _ERRORS_OF_PAUSES


def _new_delivery(destination: str, entry_id: str, kind: DeliveryType, row: TextRow) -> Delivery:
    """Makes a delivery whose id sorts by time, with a retraction before what replaces the text."""
    when = row.updated_at
    digest = sha256("\n".join([destination, entry_id, kind, row.source_url, row.text_hash or "", times.stamp(when)]))
    its_id = f"msg_{when:%Y%m%d%H%M%S%f}{_ORDER.index(kind)}{digest[:_ID_DIGITS]}"
    return Delivery(its_id, destination, entry_id, kind, created_at=when, due_at=when)


def _messages(
    stores: Stores, destinations: Sequence[Destination], deliveries: Sequence[Delivery], entry: Entry, row: TextRow
) -> list[Message]:
    said = {kind: entry_json(stores, entry, row, kind) for kind in {each.type for each in deliveries}}
    mirrors = {each.name for each in destinations if kind_of(each).mirrors_table}
    return [Message(each, said[each.type] | (_NO_WORDS if each.destination in mirrors else {})) for each in deliveries]
