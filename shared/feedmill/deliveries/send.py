"""Sends the deliveries that wait for a destination, and reports what is left.

The caller sees to it that two rounds for one destination never overlap.
"""

import random
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

from feedmill import times
from feedmill.chunks import chunks
from feedmill.deliveries.kinds import kind_of
from feedmill.deliveries.messages import read_message, sample
from feedmill.deliveries.webhook import GONE
from feedmill.http_client.sites import SiteStore
from feedmill.model import Delivery, DeliveryType, Message, Refusal
from feedmill.rules.values import Destination
from feedmill.services import DeliveryStore, Services, StatelessServices
from feedmill.settings import CLOCK_SLACK, MAX_PAUSE

_BATCH = 1000
# The wait after a refusal doubles, but stays short enough that a mended receiver soon catches up.
_FIRST_WAIT = timedelta(minutes=5)
_MAX_WAIT = timedelta(hours=1)
# A chat does not say why it refuses a list. After so many refusals in a row, we stop looking for the entry at fault.
_MAX_REFUSED_PARTS = 12
_NEVER = datetime(9000, 1, 1, tzinfo=UTC)
# A receiver that always refuses word of a failure must still get the text that follows.
_TRIES_WHEN_OUTDATED = 3
# A brisk receiver earns the time to take any backlog, and a slow one is left for the next round.
_ROUND_SECONDS = 20.0
_SECONDS_EARNED = 0.25
# A destination that was left out of the file by mistake loses nothing if it is put back by then.
_KEPT_UNCLAIMED = timedelta(days=7)

Series = list[Delivery]
"""One entry's deliveries, which must arrive in their order."""


@dataclass(frozen=True)
class Sent:
    count: int = 0
    error: str | None = None
    """Of the last try that failed."""


def check(destination: Destination) -> None:
    """Raises `BadInput` if nothing could ever be sent there."""
    kind_of(destination).check(destination)


def send_sample(services: StatelessServices, destination: Destination) -> Sent:
    refusal = kind_of(destination).send(services, destination, [sample(destination.name)])
    return Sent(error=refusal.error) if refusal else Sent(1)


def send_due(
    services: Services,
    destination: Destination,
    is_out_of_time: Callable[[], bool] = lambda: False,
    *,
    everything: bool = False,
) -> Sent:
    """Sends what is due, for a limited time. With `everything`, it sends all that waits, however long that takes."""
    return _Round(services, services.stores.deliveries, destination, is_out_of_time, everything).run()


def resume(sites: SiteStore, destination: Destination) -> None:
    """Ends the pause that a receiver asked for, even with a 410."""
    sites.save_next_page_at(_pause_name(destination), times.now())


def _pause_name(destination: Destination) -> str:
    """Names the destination in the site store, which remembers how long to leave it alone."""
    return f"deliver:{destination.name}"


def _endless_pause(destination: Destination) -> datetime:
    """Returns the time that marks a receiver as gone. It depends on the URL, so a new URL is not taken for gone."""
    return _NEVER + timedelta(seconds=zlib.crc32(destination.to.encode(errors="replace")))


def drop_unclaimed(store: DeliveryStore, name: str, is_out_of_time: Callable[[], bool] = lambda: False) -> None:
    """Drops the old deliveries of a destination that the config no longer names."""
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
        began, sites = time.monotonic(), self.services.stores.sites
        if self.everything:
            resume(sites, self.destination)
        paused_until = sites.next_page_at(_pause_name(self.destination))
        if paused_until == _endless_pause(self.destination) or not self._is_due(paused_until):
            return self.sent
        for deliveries, messages in self._requests():
            is_late = time.monotonic() - began > _ROUND_SECONDS + self.sent.count * _SECONDS_EARNED
            if self.is_out_of_time() or (is_late and not self.everything):
                break
            refusal = kind_of(self.destination).send(self.services, self.destination, messages) if messages else None
            left = {each.delivery.entry_id for each in messages if refusal and each.delivery.id not in refusal.accepted}
            for delivery in deliveries:
                if delivery.entry_id not in left:
                    self.store.remove(delivery)
                    self.held.discard(delivery.entry_id)
            self.sent = replace(self.sent, count=self.sent.count + len(messages) - len(left))
            if refusal:
                self._postpone([each for each in deliveries if each.entry_id in left], refusal)
                if refusal.is_down:
                    break
            elif messages:
                self.refusals = 0
        return self.sent

    def _requests(self) -> Iterator[tuple[Sequence[Delivery], Sequence[Message]]]:
        """Yields the messages of each request, with the deliveries that they settle."""
        kind = kind_of(self.destination)
        for batch in self._due_series():
            if kind.wants_latest_only:
                for group in chunks(batch, kind.batch_size(len(batch))):
                    yield from self._together(group, is_for_people=not kind.mirrors_table)
                continue
            for series in batch:
                for index, delivery in enumerate(series):
                    if delivery.entry_id not in self.held:
                        is_outdated = _is_outdated(delivery, series[index + 1 :])
                        yield [delivery], [] if is_outdated else self._messages([delivery])

    def _together(self, group: list[Series], is_for_people: bool) -> Iterator[tuple[list[Delivery], list[Message]]]:
        """Yields one request for several entries. If it is refused for a second time, its halves follow."""
        latest = (_latest(series, is_for_people=is_for_people) for series in group)
        yield [delivery for series in group for delivery in series], self._messages(latest)
        left = [series for series in group if series[0].entry_id in self.held]
        if len(left) > 1 and left[0][0].tries:
            mixed, middle = random.sample(left, len(left)), len(left) // 2
            for half in (mixed[:middle], mixed[middle:]):
                if self.refusals < _MAX_REFUSED_PARTS:
                    yield from self._together(half, is_for_people)

    def _due_series(self) -> Iterator[list[Series]]:
        """Groups due deliveries by entry, in batches. The least tried go first, so the refused hold up no others."""
        tried: dict[str, Series] = {}
        for batch in chunks(self.store.waiting(self.destination.name), _BATCH):
            untried: dict[str, Series] = {}
            for delivery in batch:
                entry_id = delivery.entry_id
                if delivery.tries and not self._is_due(delivery.due_at):
                    self.held.add(entry_id)
                elif entry_id not in self.held:
                    is_tried = entry_id in tried or (delivery.tries and entry_id not in untried)
                    (tried if is_tried else untried).setdefault(entry_id, []).append(delivery)
            yield list(untried.values())
        yield from chunks(sorted(tried.values(), key=lambda series: series[0].tries), _BATCH)

    def _messages(self, deliveries: Iterable[Delivery]) -> list[Message]:
        return list(filter(None, (read_message(self.services.stores, delivery) for delivery in deliveries)))

    def _postpone(self, deliveries: Sequence[Delivery], refusal: Refusal) -> None:
        tries = min(delivery.tries for delivery in deliveries)
        due_at = refusal.wait_until or times.now() + min(_FIRST_WAIT * 2 ** min(tries, 16), _MAX_WAIT)
        for delivery in deliveries:
            self.held.add(delivery.entry_id)
            self.store.postpone(replace(delivery, tries=delivery.tries + 1, due_at=due_at, last_error=refusal.error))
        # One message may be the cause of a timeout, so the others do not wait as long as it does.
        paused_until = refusal.wait_until or (times.now() + _FIRST_WAIT if refusal.is_slow else None)
        if paused_until := _endless_pause(self.destination) if refusal.error == GONE else paused_until:
            self.services.stores.sites.save_next_page_at(_pause_name(self.destination), paused_until)
        self.sent, self.refusals = replace(self.sent, error=refusal.error), self.refusals + 1

    def _is_due(self, due_at: datetime | None) -> bool:
        return self.everything or due_at is None or times.has_come(due_at, times.now(), MAX_PAUSE + CLOCK_SLACK)


def _latest(series: Series, *, is_for_people: bool) -> Delivery:
    """Picks an entry's latest message. People must hear first of all that a text which they saw was taken back."""
    if is_for_people and series[0].type is DeliveryType.RETRACTED:
        return series[0]
    is_first_word = series[-1].type is DeliveryType.UPDATED and any(each.type is DeliveryType.READY for each in series)
    return replace(series[-1], type=DeliveryType.READY) if is_first_word else series[-1]


def _is_outdated(delivery: Delivery, later: Sequence[Delivery]) -> bool:
    """Whether the entry's later messages have made this one not worth sending."""
    if delivery.type is DeliveryType.FAILED:
        return bool(later) and delivery.tries >= _TRIES_WHEN_OUTDATED
    return delivery.type is DeliveryType.READY and any(each.type is DeliveryType.RETRACTED for each in later)


@dataclass(frozen=True)
class Backlog:
    name: str
    waiting: int
    oldest_at: datetime | None = None
    error: str | None = None
    """Of a try that failed. None if none of those that wait has been tried."""


def backlogs(store: DeliveryStore) -> list[Backlog]:
    """Reports each destination for which something is waiting, whether the config still names it or not."""
    return [found for name in store.destinations() if (found := backlog(store, name)).waiting]


def backlog(store: DeliveryStore, name: str) -> Backlog:
    count, oldest_at = 0, None
    failed: Delivery | None = None
    for delivery in store.waiting(name):
        count += 1
        oldest_at = oldest_at or delivery.created_at
        if delivery.last_error:
            failed = max(delivery, failed or delivery, key=lambda each: (each.last_error == GONE, each.due_at))
    return Backlog(name, count, oldest_at, failed.last_error if failed else None)
