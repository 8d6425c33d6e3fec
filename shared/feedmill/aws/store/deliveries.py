"""What destinations are owed, in DynamoDB."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from boto3.dynamodb.conditions import Key as KeyName

from feedmill import times
from feedmill.aws.store import due
from feedmill.aws.store.keys import ITEM_VERSION, DueKind, short_name
from feedmill.aws.store.table import Key, Row, Table, key_of
from feedmill.model import Delivery, DeliveryType

_ITEMS_PER_PAGE = 1000


@dataclass(frozen=True)
class DynamoDeliveries:
    """A `DeliveryStore`."""

    table: Table

    def waiting(self, destination: str) -> Iterator[Delivery]:
        return map(_read, self.table.query(KeyName("pk").eq(_partition(destination)), page_size=_ITEMS_PER_PAGE))

    def destinations(self) -> list[str]:
        """The index has only their short names."""
        samples = {found["pk"]: key_of(found) for found in due.find_due(self.table, DueKind.DELIVERY, None)}
        return sorted(row["destination"] for row in self.table.get_many(samples.values()).values())

    def save(self, delivery: Delivery) -> None:
        self.table.put(*delivery_item(delivery))

    def remove(self, delivery: Delivery) -> None:
        self.table.delete(Key(_partition(delivery.destination), delivery.id))


def delivery_item(delivery: Delivery) -> tuple[Key, Row]:
    return Key(_partition(delivery.destination), delivery.id), {
        "version": ITEM_VERSION,
        "destination": delivery.destination,
        "site": short_name(delivery.destination),
        "entry_id": delivery.entry_id,
        "type": delivery.type,
        "created_at": times.stamp(delivery.created_at),
        "tries": delivery.tries,
        "last_error": delivery.last_error,
        **due.due_from(DueKind.DELIVERY, "", delivery.due_at),
    }


def _partition(destination: str) -> str:
    return f"deliveries#{short_name(destination)}"


def _read(row: Row) -> Delivery:
    created_at, due_at = datetime.fromisoformat(row["created_at"]), datetime.fromisoformat(row["due_at"])
    kind, error = DeliveryType(row["type"]), row.get("last_error")
    return Delivery(row["sk"], row["destination"], row["entry_id"], kind, created_at, due_at, row["tries"], error)
