"""Decides which messages each destination gets when an entry changes."""

from collections.abc import Sequence

from feedmill import times
from feedmill.model import AddResult, Delivery, DeliveryType, Entry, Feed, Status, TextRow
from feedmill.rules.lookup import Feeds, is_for
from feedmill.rules.values import Destination
from feedmill.services import Services
from feedmill.text.plain import sha256
from feedmill.text.query import read_query
from feedmill.views import entry_view, is_put_off

_ID_DIGITS = 20
_PAUSES = ("http_error:", "site_paused:")
_ORDER = (DeliveryType.RETRACTED, DeliveryType.FAILED, DeliveryType.READY)


def deliveries_for(
    destinations: Sequence[Destination],
    entry: Entry,
    feeds: Feeds,
    before: TextRow | None,
    after: TextRow,
    *,
    is_taken_back: bool = False,
) -> list[Delivery]:
    """`entry` has its credits applied. `is_taken_back` says that the text in `before` was a wall."""
    chosen = [destination for destination in destinations if is_for(destination, feeds)]
    if entry.is_backfill or not chosen:
        return []
    old, new = entry_view(entry, feeds, before), entry_view(entry, feeds, after)
    old_words, new_words = old.document(), new.document()
    is_taken_back = bool(old.text) and (is_taken_back or not new.text)
    is_made_whole = old.partial and not new.partial and old.text != new.text

    deliveries = []
    for destination in chosen:
        query = read_query(destination.match) if destination.match else None
        had_text = bool(old.text) and (query is None or query.matches(old_words))
        is_match = query is None or query.matches(new_words)
        is_owed = {
            DeliveryType.RETRACTED: had_text and is_taken_back,
            DeliveryType.FAILED: is_match and _has_failed(after) and not _has_failed(before),
            DeliveryType.READY: is_match and new.text and (not had_text or is_taken_back or is_made_whole),
        }
        deliveries += [new_delivery(destination.name, entry.id, kind, after) for kind in is_owed if is_owed[kind]]
    return deliveries


def new_delivery(destination: str, entry_id: str, kind: DeliveryType, row: TextRow) -> Delivery:
    """Ids sort by time, and a retraction comes before what replaces the text."""
    when = row.updated_at
    digest = sha256("\n".join([destination, entry_id, kind, row.source_url, row.text_hash or "", times.stamp(when)]))
    its_id = f"msg_{when:%Y%m%d%H%M%S%f}{_ORDER.index(kind)}{digest[:_ID_DIGITS]}"
    return Delivery(its_id, destination, entry_id, kind, created_at=when, due_at=when)


def _has_failed(row: TextRow | None) -> bool:
    """A page that only waits for its turn, or for our network, has not. A site's pause may never end."""
    if row is None or row.status is not Status.FAILED:
        return False
    return (row.last_error or "").startswith(_PAUSES) or not is_put_off(row.retry_count, row.next_retry_at)


def deliver_for_new_listing(services: Services, feed: Feed, listed: AddResult) -> None:
    """For an entry that is news in this feed. Safe to repeat while it waits."""
    stores = services.stores
    narrow = [
        each for each in services.rules.config.destinations if (each.feeds or each.folders) and is_for(each, [feed])
    ]
    if not narrow or listed.is_untried or not listed.entry_id:
        return
    entry, row = stores.texts.entry(listed.entry_id), stores.texts.content(listed.entry_id)
    if entry and row:
        others = [other for other in services.feeds_of(entry) if other.url != feed.url]
        unaware = [each for each in narrow if others and not is_for(each, others)]
        for delivery in deliveries_for(unaware, entry, [feed], None, row):
            stores.deliveries.save(delivery)
