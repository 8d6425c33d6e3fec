"""Publishes messages to EventBridge."""

import json
from collections.abc import Sequence

from botocore.exceptions import BotoCoreError, ClientError

from feedmill.aws import clients, telemetry
from feedmill.aws.config import StackConfig
from feedmill.aws.store.keys import cut, text_key
from feedmill.aws.telemetry import Metric, log
from feedmill.model import Message, Refusal

DETAIL_VERSION = 1

# Ten events with every field at these bounds fit in one call.
_MAX_FIELD_BYTES = 2000
_MAX_FEEDS = 5


def publish(config: StackConfig, messages: Sequence[Message]) -> Refusal | None:
    events = [
        {"Source": "feedmill", "DetailType": each.delivery.type, "Detail": _detail(each, config)} for each in messages
    ]
    try:
        errors = [result.get("ErrorCode") for result in clients.eventbridge().put_events(Entries=events)["Entries"]]
    except (BotoCoreError, ClientError) as error:
        errors = [str(error)] * len(messages)
    if not (refused := list(filter(None, errors))):
        return None
    log.error("events refused", extra={"count": len(refused), "error": refused[0]})
    telemetry.measure({Metric.EVENTS_FAILED: len(refused)})
    accepted = frozenset(each.delivery.id for each, error in zip(messages, errors, strict=True) if not error)
    return Refusal(refused[0], is_down=True, accepted=accepted)


def _detail(message: Message, config: StackConfig) -> str:
    """Describes the entry, and names its text's item, since a text may be larger than an event."""
    entry, text_hash = message.entry, message.entry["content_hash"]
    detail = {
        "version": DETAIL_VERSION,
        "id": message.delivery.id,
        "stack": config.stack_name,
        "entry_id": message.delivery.entry_id,
        "title": cut(entry["title"], _MAX_FIELD_BYTES),
        "url": cut(entry["url"], _MAX_FIELD_BYTES),
        "feed_urls": [cut(feed["url"], _MAX_FIELD_BYTES) for feed in entry["feeds"][:_MAX_FEEDS]],
        "published_at": entry["published_at"],
        "partial": entry["partial"],
        "content_hash": text_hash,
        "table": config.table.name,
        "text_key": text_hash and text_key(message.delivery.entry_id, text_hash)._asdict(),
    }
    return json.dumps(detail, ensure_ascii=False)
