"""Delivering on a laptop: every destination at once, so that none holds up another."""

from collections.abc import Callable
from functools import partial

from feedmill.deliveries.send import Sent, check, drop_unclaimed, send_due, send_sample
from feedmill.errors import Note
from feedmill.local.locks import STUCK, LockTimeout
from feedmill.local.store.database import Database
from feedmill.pipeline.site_threads import Scheduler
from feedmill.rules.lookup import Rules
from feedmill.rules.values import Destination
from feedmill.services import Services, stateless_services
from feedmill.text.humanize import counted


def check_destinations(rules: Rules) -> None:
    for destination in rules.config.destinations:
        check(destination)


def deliver_due(db: Database, services: Services, note: Note) -> None:
    """Sends what is due, at the end of a run. A destination to which another run is sending is left to that one."""

    def send(destination: Destination) -> Sent:
        with db.locks.if_free(_lock_name(destination)) as is_ours:
            if is_ours:
                return send_due(services, destination)
        db.locks.passed_over.add(_lock_name(destination))
        return Sent()

    store = services.stores.deliveries
    for name in set(store.destinations()) - {each.name for each in services.rules.config.destinations}:
        drop_unclaimed(store, name)
    for name, sent in _to_each(services.rules, send).items():
        if sent.count:
            note(f"Sent {counted(sent.count, 'delivery', 'deliveries')} to {name}")
        if sent.error:
            note(f"Could not deliver to {name} ({sent.error}); a later run tries again")


def deliver_all(db: Database, services: Services, note: Note) -> dict[str, Sent]:
    def send(destination: Destination) -> Sent:
        on_wait = partial(note, f"Waiting for a run that sends to {destination.name}")
        try:
            with db.locks.hold(_lock_name(destination), on_wait):
                return send_due(services, destination, everything=True)
        except LockTimeout:
            return Sent(error=STUCK)

    return _to_each(services.rules, send)


def deliver_samples(rules: Rules) -> dict[str, Sent]:
    with stateless_services(rules) as services:
        return _to_each(rules, partial(send_sample, services))


def _to_each(rules: Rules, send: Callable[[Destination], Sent]) -> dict[str, Sent]:
    """Sends to every destination at once, and returns the results by name, in the config's order."""
    results = {destination.name: Sent() for destination in rules.config.destinations}

    def job(destination: Destination) -> None:
        results[destination.name] = send(destination)

    with Scheduler(per_host=1) as scheduler:
        for destination in rules.config.destinations:
            scheduler.add(destination.name, partial(job, destination))
    return results


def _lock_name(destination: Destination) -> str:
    return f"deliver {destination.name}"
