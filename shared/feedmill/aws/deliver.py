"""What the fulltext function does for a destination: a receiver from the pushed file, or EventBridge."""

import json
from collections.abc import Sequence

from botocore.exceptions import BotoCoreError, ClientError

from feedmill import times
from feedmill.aws import clients, telemetry
from feedmill.aws.clients import chunks
from feedmill.aws.config import StackConfig
from feedmill.aws.deadline import Deadline
from feedmill.aws.store.keys import EVENT_BUS, cut, text_key
from feedmill.aws.telemetry import Metric, log
from feedmill.deliveries.messages import Message, message_for
from feedmill.deliveries.send import drop_unclaimed, send_due
from feedmill.model import Delivery
from feedmill.services import Services

DETAIL_VERSION = 1

_EVENTS_PER_CALL = 10
# Ten events with every field at these bounds fit in one call.
_MAX_FIELD_BYTES = 2000
_MAX_FEEDS = 5


def deliver(name: str, services: Services, config: StackConfig, deadline: Deadline) -> None:
    destination = next((each for each in services.rules.config.destinations if each.name == name), None)
    if destination:
        sent = send_due(services, destination, deadline.is_near)
        if sent.count or sent.error:
            log.info("delivered", extra={"destination": name, "count": sent.count, "error": sent.error})
    elif name == EVENT_BUS and config.sends_events:
        _publish(services, config, deadline)
    else:
        drop_unclaimed(services.stores.deliveries, name, deadline.is_near)


def _publish(services: Services, config: StackConfig, deadline: Deadline) -> None:
    """What EventBridge does not take stays due, and the next tick brings it back."""
    stores = services.stores
    for chunk in chunks(stores.deliveries.waiting(EVENT_BUS), _EVENTS_PER_CALL):
        if deadline.is_near():
            return
        refused = _put_events(list(filter(None, (message_for(stores, delivery) for delivery in chunk))), config)
        for delivery in chunk:
            if delivery not in refused:
                stores.deliveries.remove(delivery)
        if refused:
            log.error("events refused", extra={"count": len(refused), "error": next(iter(refused.values()))})
            telemetry.measure({Metric.EVENTS_FAILED: len(refused)})
            return


def _put_events(messages: Sequence[Message], config: StackConfig) -> dict[Delivery, str]:
    """Returns those that were refused, and why."""
    events = [
        {"Source": "feedmill", "DetailType": each.delivery.type, "Detail": _detail(each, config)} for each in messages
    ]
    try:
        results = clients.eventbridge().put_events(Entries=events)["Entries"] if events else []
    except (BotoCoreError, ClientError) as error:
        return {message.delivery: str(error) for message in messages}
    pairs = zip(messages, results, strict=True)
    return {message.delivery: result["ErrorCode"] for message, result in pairs if result.get("ErrorCode")}


def _detail(message: Message, config: StackConfig) -> str:
    """It names the text's item, since a text may be larger than an event."""
    entry = message.entry
    detail = {
        "version": DETAIL_VERSION,
        "id": message.delivery.id,
        "stack": config.stack_name,
        "entry_id": entry.id,
        "title": cut(entry.title, _MAX_FIELD_BYTES),
        "url": cut(entry.url, _MAX_FIELD_BYTES),
        "feed_urls": [cut(feed.url, _MAX_FIELD_BYTES) for feed in entry.feeds[:_MAX_FEEDS]],
        "published_at": times.optional_stamp(entry.published_at),
        "partial": entry.partial,
        "content_hash": entry.content_hash,
        "table": config.table.name,
        "text_key": text_key(message.delivery.entry_id, entry.content_hash or "")._asdict(),
    }
    return json.dumps(detail, ensure_ascii=False)
