"""What a delivery says. It is read from the entry's row when it is sent, so no text is stored twice."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from uuid import uuid4

from feedmill import times
from feedmill.model import Delivery, DeliveryType, Entry, Source, Status, TextRow
from feedmill.services import Stores
from feedmill.views import EntryView, entry_view

# A receiver that always refuses word of a failure must still get the text that follows.
_TRIES_WHEN_OUTDATED = 3


@dataclass(frozen=True)
class Message:
    delivery: Delivery
    entry: EntryView


@dataclass(frozen=True)
class Refusal:
    """Why a receiver did not take a message."""

    error: str
    is_down: bool = False
    """No other message would fare better."""
    is_slow: bool = False
    """Finding that out took long."""
    wait_until: datetime | None = None


def message_for(stores: Stores, delivery: Delivery, later: Sequence[Delivery] = ()) -> Message | None:
    """None if the entry is gone, or this is no longer worth saying. `later` are the entry's next deliveries."""
    if later and delivery.type is DeliveryType.FAILED and delivery.tries >= _TRIES_WHEN_OUTDATED:
        return None
    entry, row = stores.texts.entry(delivery.entry_id), stores.texts.content(delivery.entry_id)
    if entry is None or row is None:
        return None
    feeds = [stores.feeds.feed(url) or Source(url) for url in entry.feed_urls]
    if delivery.type is not DeliveryType.READY:
        textless = replace(row, status=Status.FAILED, text=None, next_retry_at=None)  # The text may have come since.
        return Message(delivery, entry_view(entry, feeds, textless))
    view = entry_view(entry, feeds, row)
    is_taken_back = any(each.type is DeliveryType.RETRACTED for each in later)
    return Message(delivery, view) if view.text and not is_taken_back else None


def sample(destination: str) -> Message:
    now, url, text = times.now(), "https://example.org/sample", "This is a sample, sent by `feedmill deliver --test`."
    entry = Entry("0", url, url, "A sample from feedmill", published_at=now)
    row = TextRow(Status.READY, url, now, now, now, final_url=url, text=text)
    delivery = Delivery(f"msg_{uuid4().hex}", destination, entry.id, DeliveryType.READY, now, now)
    return Message(delivery, entry_view(entry, [Source("https://example.org/feed.xml", "Sample")], row))
