"""A batch of messages as Lambda hands it over, and what becomes of those that fail."""

import contextlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from botocore.exceptions import BotoCoreError, ClientError

from feedmill.aws.clients import Unfinished
from feedmill.aws.queues import Queue, QueueMessage
from feedmill.aws.telemetry import log
from feedmill.errors import BadInput
from feedmill.model import Json

T = TypeVar("T")

# A failed message holds up its whole site, so its first waits are short. Together they outlast a brief outage.
_WAITS_SECONDS = (10, 30, 60, 120)


@dataclass(frozen=True)
class Received:
    id: str
    body: str
    receipt: str
    group: str
    count: int
    """How often it has been received, this time included."""

    @property
    def is_repeat(self) -> bool:
        return self.count > 1


class Inbox:
    def __init__(self, records: list[Json], queue: Queue, dead_letters: Queue | None) -> None:
        self._messages = list(map(_received, records))
        self._queue = queue
        self._dead_letters = dead_letters
        self._failed: set[Received] = set()

    def read(self, reader: Callable[[object], T]) -> dict[Received, T]:
        """Reads what each message asks for. One that the reader refuses is set aside."""
        asked = {}
        for message in self._messages:
            try:
                asked[message] = reader(_decoded(message.body))
            except BadInput as error:
                self.refuse(message, error)
        return asked

    def fail(self, *messages: Received) -> None:
        self._failed.update(messages)

    def refuse(self, message: Received, error: BadInput) -> None:
        """Makes a message a dead letter at once, since no further try could read it."""
        log.error("bad message", extra={"message_id": message.id, "error": str(error)})
        with contextlib.suppress(BotoCoreError, ClientError, Unfinished):
            if self._dead_letters:
                self._dead_letters.send([QueueMessage(message.group, message.body)])
                return
        self.fail(message)

    def reply(self) -> Json:
        """Reports the failed messages. Lambda advises failing a FIFO group's later ones too, but we need no order."""
        failed = {message.id: message for message in self._messages if message in self._failed}
        for message in failed.values():
            with contextlib.suppress(BotoCoreError, ClientError):  # It then waits for the queue's own timeout.
                self._queue.return_after(message.receipt, _WAITS_SECONDS[min(message.count, len(_WAITS_SECONDS)) - 1])
        return {"batchItemFailures": [{"itemIdentifier": message_id} for message_id in failed]}


def records_of(event: object) -> list[Json] | None:
    """Returns an event's queue messages, or None if it is not from a queue."""
    records = event.get("Records") if isinstance(event, dict) else None
    return records if isinstance(records, list) else None


def _received(record: Json) -> Received:
    attributes = record.get("attributes", {})
    group, count = attributes.get("MessageGroupId", "no-site"), int(attributes.get("ApproximateReceiveCount", 1))
    return Received(record["messageId"], record["body"], record.get("receiptHandle", ""), group, count)


def _decoded(body: str) -> object:
    """Decodes a body as JSON, or leaves it as it is, for the reader to refuse in its own words."""
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return body
