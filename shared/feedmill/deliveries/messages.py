"""Makes and reads what a delivery says: the entry as it was when the delivery was made."""

from dataclasses import replace
from uuid import uuid4

from feedmill import times
from feedmill.json_views import entry_view
from feedmill.model import Delivery, DeliveryType, Entry, Heading, Item, Json, Message, Source, Status, TextRow
from feedmill.services import Stores


def entry_json(stores: Stores, entry: Entry, row: TextRow, kind: DeliveryType) -> Json:
    """Describes the entry for a message. Word of a failure or a retraction has no text."""
    if kind in (DeliveryType.FAILED, DeliveryType.RETRACTED):
        row = replace(row, status=Status.FAILED, text=None, next_retry_at=None)
    return entry_view(entry, [stores.feeds.feed(url) or Source(url) for url in entry.feed_urls], row).as_json()


def read_message(stores: Stores, delivery: Delivery) -> Message | None:
    """Reads a delivery's message. One that release 0.2 stored is made from the row, or is None if that is gone."""
    if said := stores.deliveries.entry_of(delivery):
        return Message(delivery, said)
    entry, row = stores.texts.entry(delivery.entry_id), stores.texts.content(delivery.entry_id)
    if entry is None or row is None or (delivery.type is DeliveryType.READY and not row.text):
        return None
    return Message(delivery, entry_json(stores, entry, row, delivery.type))


def sample(destination: str) -> Message:
    now, url, text = times.now(), "https://example.org/sample", "This is a sample, sent by `feedmill deliver --test`."
    entry = Entry("0" * 64, Item(Heading(link=url, title="A sample from feedmill", date=now)), url, id="0")
    row = TextRow(Status.READY, url, now, now, now, final_url=url, text=text)
    delivery = Delivery(f"msg_{uuid4().hex}", destination, entry.id, DeliveryType.READY, now, now)
    return Message(delivery, entry_view(entry, [Source("https://example.org/feed.xml", "Sample")], row).as_json())
