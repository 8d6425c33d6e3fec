"""The kinds of destination, and how they differ: webhooks, chats and a stack's event bus."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from feedmill.deliveries import chat, webhook
from feedmill.model import DeliveryType, Message, Refusal
from feedmill.rules.values import Destination
from feedmill.services import Services, StatelessServices

BUILT_IN_MARK = ":"
"""Starts the name of a destination that is a stack's own, and not in the config."""

EVENT_BUS = Destination(f"{BUILT_IN_MARK}events", to="")


@dataclass(frozen=True)
class DestinationKind:
    check: Callable[[Destination], object]
    """Raises `BadInput` if nothing could ever be sent there."""
    send: Callable[[StatelessServices, Destination, Sequence[Message]], Refusal | None]
    """Sends the messages as one request."""
    batch_size: Callable[[int], int] = lambda _: 1
    """How many entries go in one request, when so many are waiting."""
    types: tuple[DeliveryType, ...] = tuple(DeliveryType)
    """Those that it gets unless its `types` says otherwise."""
    wants_latest_only: bool = False
    """Of an entry's waiting messages."""
    mirrors_table: bool = False
    """It hears of every new text, from backfill too, and reads the text from the table."""


def _publish(services: StatelessServices, _: Destination, messages: Sequence[Message]) -> Refusal | None:
    assert isinstance(services, Services)
    assert services.event_bus
    return services.event_bus(messages)


_ALL_BUT_UPDATES = (DeliveryType.READY, DeliveryType.FAILED, DeliveryType.RETRACTED)
_WEBHOOK = DestinationKind(webhook.check, webhook.post)
_CHAT = DestinationKind(chat.services_of, chat.notify, chat.batch_size, _ALL_BUT_UPDATES, wants_latest_only=True)
_EVENTS = DestinationKind(
    check=lambda _: None,
    send=_publish,
    batch_size=lambda _: 10,
    types=(DeliveryType.READY, DeliveryType.UPDATED, DeliveryType.RETRACTED),
    wants_latest_only=True,
    mirrors_table=True,
)


def kind_of(destination: Destination) -> DestinationKind:
    return _EVENTS if destination is EVENT_BUS else _WEBHOOK if destination.is_webhook else _CHAT


def destinations_of(services: Services) -> list[Destination]:
    return [*services.rules.config.destinations, *([EVENT_BUS] if services.event_bus else [])]
