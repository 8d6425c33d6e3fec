"""What destinations are owed, in SQLite."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from feedmill.local.store.database import Database
from feedmill.model import Delivery, DeliveryType
from feedmill.times import stamp

_ROWS_PER_PAGE = 1000


@dataclass(frozen=True)
class SqliteDeliveries:
    """A `DeliveryStore`."""

    db: Database

    def waiting(self, destination: str) -> Iterator[Delivery]:
        """A page at a time: an open cursor would keep the write-ahead log from being emptied while we send."""
        page = "SELECT * FROM deliveries WHERE destination = ? AND id > ? ORDER BY id LIMIT ?"
        last = ""
        while rows := self.db.rows(page, [destination, last, _ROWS_PER_PAGE]):
            for row in rows:
                last, kind = row["id"], DeliveryType(row["type"])
                created_at, due_at = datetime.fromisoformat(row["created_at"]), datetime.fromisoformat(row["due_at"])
                yield Delivery(
                    last, destination, str(row["entry_id"]), kind, created_at, due_at, row["tries"], row["last_error"]
                )

    def destinations(self) -> list[str]:
        return [row[0] for row in self.db.rows("SELECT DISTINCT destination FROM deliveries ORDER BY 1")]

    def save(self, delivery: Delivery) -> None:
        """Nothing, if its entry has been pruned meanwhile."""
        self.db.rows(
            """INSERT OR REPLACE INTO deliveries
            (id, destination, entry_id, type, created_at, due_at, tries, last_error)
            SELECT :id, :destination, id, :type, :created_at, :due_at, :tries, :last_error
            FROM entries WHERE id = :entry_id""",
            {**vars(delivery), "created_at": stamp(delivery.created_at), "due_at": stamp(delivery.due_at)},
        )

    def remove(self, delivery: Delivery) -> None:
        self.db.rows("DELETE FROM deliveries WHERE destination = ? AND id = ?", [delivery.destination, delivery.id])
