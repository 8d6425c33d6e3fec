"""Keeps the deliveries that are waiting, in SQLite."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from feedmill.chunks import chunks
from feedmill.local.store.database import Database
from feedmill.model import Delivery, DeliveryType, Json, Message
from feedmill.times import stamp

_ROWS_PER_PAGE = 1000
# Release 0.2's have no JSON, and go first. It gave a new rowid to each that it postponed, so they go by their ids.
_ORDER = "iif(entry_json IS NULL, 0, rowid), id"


@dataclass(frozen=True)
class SqliteDeliveries:
    """A `DeliveryStore`."""

    db: Database

    def waiting(self, destination: str) -> Iterator[Delivery]:
        # Ids hold the time, which a laptop's clock may have had wrong. Rowids keep the order, but are used again.
        in_order = f"SELECT id FROM deliveries WHERE destination = ? ORDER BY {_ORDER}"
        listed: set[str] = set()
        while ids := [its_id for (its_id,) in self.db.rows(in_order, [destination]) if its_id not in listed]:
            listed.update(ids)
            # A page at a time: an open cursor would keep the write-ahead log from being emptied while we send.
            for some in chunks(ids, _ROWS_PER_PAGE):
                yield from self._page(destination, some)

    def _page(self, destination: str, ids: list[str]) -> Iterator[Delivery]:
        page = f"""SELECT id, entry_id, type, created_at, due_at, tries, last_error FROM deliveries
            WHERE id IN (SELECT value FROM json_each(?)) ORDER BY {_ORDER}"""
        for its_id, entry_id, kind, created_at, due_at, tries, last_error in self.db.rows(page, [json.dumps(ids)]):
            times = datetime.fromisoformat(created_at), datetime.fromisoformat(due_at)
            yield Delivery(its_id, destination, str(entry_id), DeliveryType(kind), *times, tries, last_error)

    def destinations(self) -> list[str]:
        return [row[0] for row in self.db.rows("SELECT DISTINCT destination FROM deliveries ORDER BY 1")]

    def add(self, message: Message) -> None:
        delivery, said = message.delivery, json.dumps(message.entry)
        # Selected from `entries`, since the entry may have been pruned meanwhile.
        self.db.rows(
            """INSERT OR IGNORE INTO deliveries (id, destination, entry_id, type, created_at, due_at, entry_json)
            SELECT :id, :destination, id, :type, :created_at, :due_at, :said FROM entries WHERE id = :entry_id""",
            vars(delivery) | {"created_at": stamp(delivery.created_at), "due_at": stamp(delivery.due_at), "said": said},
        )

    def entry_of(self, delivery: Delivery) -> Json | None:
        row = self.db.row("SELECT entry_json FROM deliveries WHERE id = ?", [delivery.id])
        return json.loads(row[0]) if row and row[0] else None

    def postpone(self, delivery: Delivery) -> None:
        values = [stamp(delivery.due_at), delivery.tries, delivery.last_error, delivery.id]
        self.db.rows("UPDATE deliveries SET due_at = ?, tries = ?, last_error = ? WHERE id = ?", values)

    def remove(self, delivery: Delivery) -> None:
        self.db.rows("DELETE FROM deliveries WHERE destination = ? AND id = ?", [delivery.destination, delivery.id])
