"""Keeps the deliveries that are waiting, in DynamoDB."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from boto3.dynamodb.conditions import Attr
from boto3.dynamodb.conditions import Key as KeyName

from feedmill import times
from feedmill.aws.store import due
from feedmill.aws.store.bucket import Bucket
from feedmill.aws.store.keys import DueKind, short_name
from feedmill.aws.store.table import Key, Row, Table, key_of
from feedmill.aws.store.tombstones import is_pruned
from feedmill.model import Delivery, DeliveryType, Json, Message

_VERSION = 2
_ITEMS_PER_PAGE = 1000
# A row and its messages are one transaction, of at most 100 items and 4 MB.
_MAX_INLINE_BYTES = 30_000


@dataclass(frozen=True)
class DynamoDeliveries:
    """A `DeliveryStore`."""

    table: Table
    bucket: Bucket

    def add(self, message: Message) -> None:
        self.table.put(*message_item(self.bucket, message))

    def waiting(self, destination: str) -> Iterator[Delivery]:
        return map(_read, self.table.query(KeyName("pk").eq(_partition(destination)), page_size=_ITEMS_PER_PAGE))

    def destinations(self) -> list[str]:
        # The index has only their short names.
        samples = {found["pk"]: key_of(found) for found in due.find_due(self.table, DueKind.DELIVERY, None)}
        return sorted(row["destination"] for row in self.table.get_many(samples.values()).values())

    def entry_of(self, delivery: Delivery) -> Json | None:
        row = None if is_pruned(self.table, delivery.entry_id) else self.table.get(_key(delivery))
        data = self.bucket.unpack(row) if row and row["version"] > 1 else None
        return json.loads(data) if data else None

    def postpone(self, delivery: Delivery) -> None:
        self.table.update(_key(delivery), _progress(delivery), Attr("pk").exists())

    def remove(self, delivery: Delivery) -> None:
        self.bucket.delete_packed(self.table.delete(_key(delivery)))


def message_item(bucket: Bucket, message: Message) -> tuple[Key, Row]:
    delivery, data = message.delivery, json.dumps(message.entry, ensure_ascii=False).encode(errors="replace")
    return _key(delivery), {
        "version": _VERSION,
        "destination": delivery.destination,
        "site": short_name(delivery.destination),
        "entry_id": delivery.entry_id,
        "type": delivery.type,
        "created_at": times.stamp(delivery.created_at),
        **_progress(delivery),
        **bucket.pack(f"entries/{delivery.entry_id}/{delivery.id}", data, _MAX_INLINE_BYTES),
    }


def _progress(delivery: Delivery) -> Row:
    next_try = due.due_from(DueKind.DELIVERY, "", delivery.due_at)
    return {"tries": delivery.tries, "last_error": delivery.last_error, **next_try}


def _key(delivery: Delivery) -> Key:
    return Key(_partition(delivery.destination), delivery.id)


def _partition(destination: str) -> str:
    return f"deliveries#{short_name(destination)}"


def _read(row: Row) -> Delivery:
    created_at, due_at = datetime.fromisoformat(row["created_at"]), datetime.fromisoformat(row["due_at"])
    kind, error = DeliveryType(row["type"]), row.get("last_error")
    return Delivery(row["sk"], row["destination"], row["entry_id"], kind, created_at, due_at, row["tries"], error)
