"""Builds the status report of a database or a stack. The attributes are the JSON's keys."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Protocol

from feedmill import times
from feedmill.deliveries.kinds import BUILT_IN_MARK
from feedmill.deliveries.send import Backlog, backlogs
from feedmill.json_views import WAITING, View
from feedmill.local.store.database import Database
from feedmill.local.store.deliveries import SqliteDeliveries
from feedmill.local.store.feeds import SqliteFeeds
from feedmill.model import EntryState, Feed, Json, Status
from feedmill.reading.status.advice import StatusFacts, advise
from feedmill.reading.status.counts import PARTIAL, Counts, EntryTally, entry_groups, latest_entry_at, tally_entries
from feedmill.reading.status.health import FeedHealth, Health, health_of, is_of_interest
from feedmill.reading.status.stack_advice import for_a_stack
from feedmill.rules.lookup import Rules
from feedmill.rules.secrets import hide_secrets
from feedmill.services import DeliveryStore, Subscriptions


@dataclass(frozen=True)
class FeedProblem(View):
    url: str
    name: str
    state: str
    why: str
    failures: int
    last_success_at: datetime | None


@dataclass(frozen=True)
class FeedCounts(View):
    total: int
    healthy: int
    new: int
    waiting: int
    quiet: int
    gated: int
    failing: int
    problems: tuple[FeedProblem, ...]
    """The worst first."""


@dataclass(frozen=True)
class HostCounts(View):
    host: str
    ready: int
    waiting: int
    failed: int
    failed_by_cause: Mapping[str, int]


@dataclass(frozen=True)
class EntryCounts(View):
    total: int
    ready: int
    waiting: int
    failed: int
    partial: int
    """Of the ready ones."""
    to_be_retried: int
    waiting_by_cause: Mapping[str, int]
    failed_by_cause: Mapping[str, int]
    partial_by_cause: Mapping[str, int]
    partial_by_host: Mapping[str, int]
    by_host: tuple[HostCounts, ...]
    per_day: Mapping[str, int]


@dataclass(frozen=True)
class StatusReport(View):
    last_poll_at: datetime | None
    feeds: FeedCounts
    entries: EntryCounts
    deliveries: tuple[Backlog, ...]
    """The destinations that are behind."""
    queues: Mapping[str, int] | None
    """A stack's."""
    advice: tuple[str, ...]

    def as_json(self) -> Json:
        return {key: value for key, value in super().as_json().items() if key != "queues" or value}


class StackSource(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def subscriptions(self) -> Subscriptions: ...

    @property
    def deliveries(self) -> DeliveryStore: ...

    def entry_states(self, rules: Rules) -> Iterable[EntryState]: ...

    def queue_depths(self) -> Mapping[str, int]: ...


def database_status(db: Database, rules: Rules) -> StatusReport:
    feeds = SqliteFeeds(db).feeds()
    return _report(
        feeds, lambda feed: latest_entry_at(db, feed.id), entry_groups(db, rules), SqliteDeliveries(db), None, rules
    )


def stack_status(stack: StackSource, rules: Rules) -> StatusReport:
    feeds, entries = stack.subscriptions.feeds(), ((entry, 1) for entry in stack.entry_states(rules))
    report = _report(feeds, lambda feed: feed.new_entry_at, entries, stack.deliveries, stack.queue_depths(), rules)
    return replace(report, advice=tuple(for_a_stack(line, stack.name) for line in report.advice))


def _report(
    feeds: Iterable[Feed],
    latest: Callable[[Feed], datetime | None],
    entries: Iterable[tuple[EntryState, int]],
    deliveries: DeliveryStore,
    queues: Mapping[str, int] | None,
    rules: Rules,
) -> StatusReport:
    now = times.now()
    healths = [health_of(feed, latest(feed), now) for feed in list(feeds) if is_of_interest(feed, now)]
    healths.sort(key=lambda each: (list(Health).index(each.health), -each.feed.failures))
    found = StatusFacts(healths, tally_entries(entries, now), backlogs(deliveries), queues, rules, now)
    behind = tuple(replace(each, name=each.name.removeprefix(BUILT_IN_MARK)) for each in found.backlogs)
    last_poll_at = max(filter(None, (each.feed.checked_at for each in healths)), default=None)
    counts = _feed_counts(healths), _entry_counts(found.tally)
    report = StatusReport(last_poll_at, *counts, behind, queues, tuple(advise(found)))
    return hide_secrets(report, [each.feed for each in healths])


def _feed_counts(healths: list[FeedHealth]) -> FeedCounts:
    problems = tuple(
        FeedProblem(each.feed.url, each.name, each.health.value, each.why, each.feed.failures, each.feed.success_at)
        for each in healths
        if each.health not in (Health.HEALTHY, Health.NEW)
    )
    counts = Counter(each.health for each in healths)
    return FeedCounts(total=len(healths), problems=problems, **{health.value: counts[health] for health in Health})


def _entry_counts(tally: EntryTally) -> EntryCounts:
    whole = tally.whole
    partial_by_host = +Counter({host: counts.states[PARTIAL] for host, counts in sorted(tally.hosts.items())})
    return EntryCounts(
        whole.total,
        *_states(whole),
        partial=whole.states[PARTIAL],
        to_be_retried=tally.to_be_retried,
        waiting_by_cause=_causes(whole, WAITING),
        failed_by_cause=_causes(whole, Status.FAILED),
        partial_by_cause=_causes(whole, PARTIAL),
        partial_by_host=dict(partial_by_host.most_common()),
        by_host=tuple(
            HostCounts(host, *_states(tally.hosts[host]), _causes(tally.hosts[host], Status.FAILED))
            for host in tally.worst_hosts()
        ),
        per_day={str(day): count for day, count in tally.days.items()},
    )


def _states(counts: Counts) -> tuple[int, int, int]:
    return counts.states[Status.READY], counts.states[WAITING], counts.states[Status.FAILED]


def _causes(counts: Counts, state: str) -> dict[str, int]:
    return dict(counts.causes[state].most_common())
