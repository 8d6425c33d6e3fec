"""What is waiting for each destination, for `status`."""

from dataclasses import dataclass
from datetime import datetime

from feedmill.model import Delivery
from feedmill.pipeline.deliveries.ports import DeliveryStore

OUTLET_MARK = ":"
"""Starts the stored name of a stack's own outlet, and so of no destination there."""


@dataclass(frozen=True)
class Backlog:
    name: str
    waiting: int
    oldest_at: datetime | None = None
    error: str | None = None
    """Of a try that failed. None if none of those that wait has been tried."""


def backlogs(store: DeliveryStore) -> list[Backlog]:
    """Only of destinations for which something is waiting, whether the config still names them or not."""
    return [found for name in store.destinations() if (found := backlog(store, name)).waiting]


def backlog(store: DeliveryStore, name: str) -> Backlog:
    count, oldest_at = 0, None
    failed: Delivery | None = None
    for delivery in store.waiting(name):
        count += 1
        oldest_at = oldest_at or delivery.created_at
        if delivery.last_error and (failed is None or delivery.due_at >= failed.due_at):
            failed = delivery
    return Backlog(name, count, oldest_at, failed.last_error if failed else None)
