"""Sends the deliveries that wait for a destination, and reports what is left.

The caller sees to it that two rounds for one destination never overlap.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from itertools import islice

from feedmill import times
from feedmill.deliveries import chat, webhook
from feedmill.deliveries.messages import Message, Refusal, message_for, sample
from feedmill.errors import BadInput
from feedmill.model import Delivery, DeliveryType
from feedmill.rules.values import Destination
from feedmill.services import DeliveryStore, Services, StatelessServices
from feedmill.settings import CLOCK_SLACK, MAX_PAUSE
from feedmill.urls import is_web_url

_BATCH = 1000
_FIRST_WAIT = timedelta(minutes=5)
_MAX_WAIT = timedelta(hours=1)
# A receiver may refuse one message for what it holds. So many in a row mean that it refuses all.
_MAX_REFUSALS = 3
_MAX_REFUSALS_ON_DEMAND = 50
# A brisk receiver earns the time to take any backlog, and a slow one is left for the next round.
_ROUND_SECONDS = 20.0
_SECONDS_EARNED = 0.25
# A destination that was left out of the file by mistake loses nothing if it is put back by then.
_KEPT_UNCLAIMED = timedelta(days=7)

Thread = list[Delivery]
"""One entry's deliveries, which must arrive in their order."""

OUTLET_MARK = ":"
"""Starts the stored name of a stack's own outlet, and so of no destination there."""


@dataclass(frozen=True)
class Sent:
    count: int = 0
    error: str | None = None
    """Of the last try that failed."""


def check(destination: Destination) -> None:
    """Raises `BadInput` if nothing could ever be sent there."""
    if not destination.is_webhook:
        chat.services_of(destination)
    elif not is_web_url(destination.to):
        raise BadInput(f"`to` of destination {destination.name!r} is not a valid URL", "invalid_config")
    webhook.signing_key(destination)


def send_sample(services: StatelessServices, destination: Destination) -> Sent:
    refusal = _send(services, destination, [sample(destination.name)])
    return Sent(error=refusal.error) if refusal else Sent(1)


def send_due(
    services: Services,
    destination: Destination,
    is_out_of_time: Callable[[], bool] = lambda: False,
    *,
    everything: bool = False,
) -> Sent:
    """`everything` takes in what is not due, however long the receiver needs for it."""
    return _Round(services, services.stores.deliveries, destination, is_out_of_time, everything).run()


def drop_unclaimed(store: DeliveryStore, name: str, is_out_of_time: Callable[[], bool] = lambda: False) -> None:
    """For a destination that the config no longer names."""
    for delivery in store.waiting(name):
        if is_out_of_time() or times.now() - delivery.created_at < _KEPT_UNCLAIMED:
            return
        store.remove(delivery)


@dataclass
class _Round:
    services: Services
    store: DeliveryStore
    destination: Destination
    is_out_of_time: Callable[[], bool]
    everything: bool
    sent: Sent = field(default_factory=Sent)
    refusals: int = 0
    held: set[str] = field(default_factory=set)
    """Entries with a delivery that stays, which their later ones must not overtake."""

    def run(self) -> Sent:
        began = time.monotonic()
        if self.everything:
            self.services.stores.sites.save_next_page_at(self._rest_name, times.now())
        elif not self._is_due(self.services.stores.sites.next_page_at(self._rest_name)):
            return self.sent
        for deliveries, messages in self._parcels():
            is_late = time.monotonic() - began > _ROUND_SECONDS + self.sent.count * _SECONDS_EARNED
            if self.is_out_of_time() or (is_late and not self.everything):
                break
            if messages and (refusal := _send(self.services, self.destination, messages)):
                self._put_off(deliveries, refusal)
                if refusal.is_down or self.refusals >= (_MAX_REFUSALS_ON_DEMAND if self.everything else _MAX_REFUSALS):
                    break
                continue
            for delivery in deliveries:
                self.store.remove(delivery)
            if messages:
                self.sent, self.refusals = replace(self.sent, count=self.sent.count + len(messages)), 0
        return self.sent

    def _parcels(self) -> Iterator[tuple[Sequence[Delivery], Sequence[Message]]]:
        """Messages to send as one, each time with the deliveries that they settle."""
        waiting = self.store.waiting(self.destination.name)
        while batch := list(islice(waiting, _BATCH)):
            threads = self._due_threads(batch)
            if self.destination.is_webhook:
                for thread in threads:
                    for index, delivery in enumerate(thread):
                        if delivery.entry_id not in self.held:
                            yield [delivery], self._messages(delivery, thread[index + 1 :])
            else:
                for group in [threads] if len(threads) > chat.MAX_SINGLES else [[thread] for thread in threads]:
                    messages = [message for thread in group for message in self._messages(_gist(thread))]
                    yield [delivery for thread in group for delivery in thread], messages

    def _due_threads(self, batch: list[Delivery]) -> list[Thread]:
        """The least tried go first, so that messages which are always refused hold up no others."""
        threads: dict[str, Thread] = {}
        for delivery in batch:
            if delivery.tries and not self._is_due(delivery.due_at):
                self.held.add(delivery.entry_id)
            elif delivery.entry_id not in self.held:
                threads.setdefault(delivery.entry_id, []).append(delivery)
        return sorted(threads.values(), key=lambda thread: thread[0].tries)

    def _messages(self, delivery: Delivery, later: Sequence[Delivery] = ()) -> list[Message]:
        message = message_for(self.services.stores, delivery, later)
        return [message] if message else []

    def _put_off(self, deliveries: Sequence[Delivery], refusal: Refusal) -> None:
        tries = min(delivery.tries for delivery in deliveries)
        due_at = refusal.wait_until or times.now() + min(_FIRST_WAIT * 2 ** min(tries, 16), _MAX_WAIT)
        for delivery in deliveries:
            self.held.add(delivery.entry_id)
            self.store.save(replace(delivery, tries=delivery.tries + 1, due_at=due_at, last_error=refusal.error))
        if refusal.is_slow or refusal.wait_until:
            self.services.stores.sites.save_next_page_at(self._rest_name, due_at)
        self.sent, self.refusals = replace(self.sent, error=refusal.error), self.refusals + 1

    def _is_due(self, due_at: datetime | None) -> bool:
        """A time further off than we would ever set is from a wrong clock."""
        return self.everything or due_at is None or not timedelta() < due_at - times.now() <= MAX_PAUSE + CLOCK_SLACK

    @property
    def _rest_name(self) -> str:
        """A receiver that is left alone for a while is remembered as an origin with a `Crawl-delay` is."""
        return f"deliver:{self.destination.name}"


def _gist(thread: Thread) -> Delivery:
    """A person needs only the latest word on an entry, unless a text that they saw was taken back."""
    return thread[0] if thread[0].type is DeliveryType.RETRACTED else thread[-1]


def _send(services: StatelessServices, destination: Destination, messages: Sequence[Message]) -> Refusal | None:
    if destination.is_webhook:
        return webhook.post(services, destination, *messages)
    return chat.notify(destination, messages)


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
