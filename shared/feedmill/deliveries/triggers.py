"""Decides which messages each destination gets when an entry changes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from feedmill import times
from feedmill.deliveries.kinds import destinations_of, kind_of
from feedmill.deliveries.messages import entry_json
from feedmill.json_views import entry_view
from feedmill.model import (
    AddResult,
    Delivery,
    DeliveryType,
    Effects,
    Entry,
    Feed,
    Json,
    Message,
    PageOverrides,
    Status,
    TextRow,
)
from feedmill.rules.lookup import Feeds, is_for
from feedmill.rules.values import Destination
from feedmill.services import Services, Stores
from feedmill.text.plain import sha256
from feedmill.text.query import Document, Query, read_query
from feedmill.text.snippets import TermFinder

_ID_DIGITS = 20
_ERRORS_OF_PAUSES = ("http_error", "site_paused")
_ORDER = (DeliveryType.RETRACTED, DeliveryType.FAILED, DeliveryType.READY, DeliveryType.UPDATED)
_NO_WORDS = dict.fromkeys(["text", "summary", "commentary"])


@dataclass(frozen=True)
class DestinationNews:
    """What one change of an entry means to one destination."""

    destination: Destination
    types: list[DeliveryType]
    has_entry: bool
    """It has the entry's text from now on, and so hears of revisions."""
    matched: Json | None
    """Which words of its `match` the entry has, and where."""


def with_latest_listings(services: Services, entry: Entry) -> Entry:
    """Reads again what decides who hears of an entry, since a poll may have found it during its try."""
    latest = (services.stores.texts.entry(entry.id) if destinations_of(services) else None) or entry
    return replace(entry, listings=latest.listings, is_backfill=latest.is_backfill)


def messages_for_try(
    services: Services,
    entry: Entry,
    overrides: PageOverrides,
    before: TextRow | None,
    after: TextRow,
    *,
    is_taken_back: bool,
) -> tuple[TextRow, list[Message]]:
    """Makes the messages that a try calls for, and notes in its row which destinations have the entry."""
    if not (destinations := destinations_of(services)):
        return after, []
    feeds = services.feeds_of(entry)
    news = news_for(destinations, entry, feeds, before, after, overrides, is_taken_back=is_taken_back)
    after = replace(after, told_to=tuple(each.destination.name for each in news if each.has_entry))
    return after, _messages(services.stores, news, entry.with_overrides(overrides), after)


def deliver_missed(services: Services, entry: Entry) -> None:
    """Tells those who became concerned between the making of a try's messages and its saving.

    A try saves its row and then reads the listings. A poll saves its listing and then reads the row. So one of them
    sees what the other did.
    """
    if not any(entry.is_backfill or _is_narrow(each) for each in services.rules.config.destinations):
        return
    latest = with_latest_listings(services, entry)
    if entry.is_backfill and not latest.is_backfill:
        deliver_withheld(services, services.feeds_of(latest), entry.id)
    elif not latest.is_backfill and latest.feed_urls != entry.feed_urls:
        _tell(services, _newly_concerned(services, services.feeds_of(entry)), services.feeds_of(latest), entry.id)


def deliver_for_new_listing(services: Services, feed: Feed, listed: AddResult) -> None:
    """Tells a feed's own destinations of an entry that another feed has already had tried. Safe to repeat."""
    is_only_ours = listed.is_untried and not listed.is_replaceable
    is_wanted = any(_is_narrow(each) and is_for(each, [feed]) for each in destinations_of(services))
    entry = services.stores.texts.entry(listed.entry_id) if is_wanted and listed.entry_id and not is_only_ours else None
    if entry and not entry.is_backfill and (others := [f for f in services.feeds_of(entry) if f.url != feed.url]):
        _tell(services, _newly_concerned(services, others), [feed], entry.id)


def deliver_withheld(services: Services, feeds: Feeds, entry_id: str) -> None:
    """Tells the feeds' destinations of a try that was kept from them because it was a backfill's. Safe to repeat."""
    _tell(services, services.rules.config.destinations, feeds, entry_id)


def _newly_concerned(services: Services, earlier: Feeds) -> list[Destination]:
    return [each for each in services.rules.config.destinations if not is_for(each, earlier)]


def _tell(services: Services, destinations: Sequence[Destination], feeds: Feeds, entry_id: str) -> None:
    """Sends an entry's stored row as news to those of the destinations that are for the feeds and lack it."""
    stores = services.stores
    entry = stores.texts.entry(entry_id) if destinations else None
    if entry and (row := stores.texts.content(entry_id)):
        entry = replace(entry, is_backfill=False)
        news = news_for([each for each in destinations if each.name not in row.told_to], entry, feeds, None, row)
        messages = _messages(stores, news, entry, row)
        if told := [each.destination.name for each in news if each.has_entry]:
            stores.texts.save_content(entry_id, replace(row, told_to=(*row.told_to, *told)), Effects(messages=messages))
        else:  # A failed row is not saved again, since its retry may be ending just now.
            for message in messages:
                stores.deliveries.add(message)


def news_for(
    destinations: Sequence[Destination],
    entry: Entry,
    feeds: Feeds,
    before: TextRow | None,
    after: TextRow,
    overrides: PageOverrides = PageOverrides(),
    *,
    is_taken_back: bool = False,
) -> list[DestinationNews]:
    """Decides what each destination hears of a change of row. `is_taken_back` says that the old text was a wall."""
    chosen = [
        each for each in destinations if is_for(each, feeds) and (kind_of(each).mirrors_table or not entry.is_backfill)
    ]
    if not chosen:
        return []
    old, new = entry_view(entry, feeds, before), entry_view(entry.with_overrides(overrides), feeds, after)
    old_words = old.document().without_markup(before.text_format if before else None)
    new_words = new.document().without_markup(after.text_format)
    is_taken_back = bool(old.text) and (is_taken_back or not new.text)
    is_revised = bool(old.text) and new.revision > old.revision
    is_first_text = not old.text or is_taken_back or (old.partial and not new.partial and old.text != new.text)

    news = []
    for destination in chosen:
        kind, query = kind_of(destination), read_query(destination.match) if destination.match else None
        is_match = query is None or query.matches(new_words)
        had_entry = bool(before and old.text) and (
            destination.name in after.told_to
            or (_is_unrecorded(destination, entry, before) and (query is None or query.matches(old_words)))
        )
        is_replaced = kind.mirrors_table and old.text != new.text and not is_revised
        is_ready = is_match and bool(new.text) and (is_first_text or is_replaced or (is_revised and not had_entry))
        is_called_for = {
            DeliveryType.RETRACTED: had_entry and is_taken_back,
            DeliveryType.FAILED: is_match and _has_failed(after) and not _has_failed(before),
            DeliveryType.READY: is_ready,
            DeliveryType.UPDATED: had_entry and is_revised,
        }
        types = [each for each in _ORDER if is_called_for[each] and each in (destination.types or kind.types)]
        matched = _matched(query, new_words) if query and is_match and types else None
        news.append(DestinationNews(destination, types, is_ready or (had_entry and not is_taken_back), matched))
    return news


def _matched(query: Query, document: Document) -> Json:
    """Names the words that the entry has, with their places, and quotes its text where most of them stand."""
    found = {term: places for term in query.terms if (places := term.places(document))}
    in_text = [term for term, places in found.items() if {"text", "commentary"} & set(places)]
    snippet = TermFinder(in_text).snippet(f"{document.body}\n\n{document.commentary}") if in_text else None
    return {"terms": [{"words": term.text, "in": places} for term, places in found.items()], "snippet": snippet}


def _is_unrecorded(destination: Destination, entry: Entry, row: TextRow | None) -> bool:
    """Whether it may have had the entry though the row does not say so: from release 0.2, or by a later listing."""
    return row is None or row.reading is None or (_is_narrow(destination) and len(entry.listings) > 1)


def _is_narrow(destination: Destination) -> bool:
    return bool(destination.feeds or destination.folders)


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


def _messages(stores: Stores, news: Sequence[DestinationNews], entry: Entry, row: TextRow) -> list[Message]:
    said = {kind: entry_json(stores, entry, row, kind) for kind in {kind for each in news for kind in each.types}}
    return [
        Message(
            _new_delivery(each.destination.name, entry.id, kind, row),
            said[kind]
            | (_NO_WORDS if kind_of(each.destination).mirrors_table else {})
            | ({"matched": each.matched} if each.matched and kind is not DeliveryType.RETRACTED else {}),
        )
        for each in news
        for kind in each.types
    ]
