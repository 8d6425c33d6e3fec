"""What deliveries need from storage. `TextStore.save_content` adds to the same store."""

from collections.abc import Iterator
from typing import Protocol

from feedmill.model import Delivery


class DeliveryStore(Protocol):
    def waiting(self, destination: str) -> Iterator[Delivery]:
        """Due or not, in the order of their ids, read as they are asked for."""

    def destinations(self) -> list[str]:
        """Those for which something is waiting."""

    def save(self, delivery: Delivery) -> None:
        """Add it, or replace the one with its id."""

    def remove(self, delivery: Delivery) -> None: ...
