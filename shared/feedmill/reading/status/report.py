"""Is it working?"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime

from feedmill.local.store.database import Database
from feedmill.local.store.feeds import SqliteFeeds
from feedmill.local.store.records import WAITING
from feedmill.model import EntryState, Feed, Json, Status
from feedmill.reading.status.advice import advise
from feedmill.reading.status.health import FeedHealth, Health, health_of, is_of_interest
from feedmill.reading.status.tally import Tally, latest_entry_at, tally_database, tally_states
from feedmill.times import optional_stamp

STATES = (Status.READY.value, WAITING, Status.FAILED.value)


@dataclass(frozen=True)
class Report:
    feeds: list[FeedHealth]
    """The worst first."""
    tally: Tally
    queues: Mapping[str, int] | None
    advice: list[str]

    @property
    def last_poll_at(self) -> datetime | None:
        return max(filter(None, (each.feed.checked_at for each in self.feeds)), default=None)

    @property
    def health_counts(self) -> dict[str, int]:
        return {health.value: sum(each.health is health for each in self.feeds) for health in reversed(Health)}

    def as_json(self) -> Json:
        tally = self.tally
        problems = [_feed_json(each) for each in self.feeds if each.health not in (Health.HEALTHY, Health.NEW)]
        return {
            "last_poll_at": optional_stamp(self.last_poll_at),
            "feeds": {"total": len(self.feeds), **self.health_counts, "problems": problems},
            "entries": {
                "total": tally.states.total(),
                **{state: tally.states[state] for state in STATES},
                "to_be_retried": tally.to_be_retried,
                "waiting_by_cause": dict(tally.causes[WAITING].most_common()),
                "failed_by_cause": dict(tally.causes[Status.FAILED].most_common()),
                "by_host": [_host_json(host, tally) for host in tally.worst_hosts()],
                "per_day": {str(day): count for day, count in tally.days.items()},
            },
            **({} if self.queues is None else {"queues": dict(self.queues)}),
            "advice": self.advice,
        }


def database_status(db: Database, now: datetime) -> Report:
    feeds, tally = list(SqliteFeeds(db).feeds()), tally_database(db, now)
    return _report(feeds, lambda feed: latest_entry_at(db, feed.id), tally, None, now)


def stack_status(
    feeds: Iterable[Feed], entries: Iterable[EntryState], queues: Mapping[str, int], now: datetime
) -> Report:
    return _report(feeds, lambda feed: feed.new_entry_at, tally_states(entries, now), queues, now)


def _report(
    feeds: Iterable[Feed],
    latest: Callable[[Feed], datetime | None],
    tally: Tally,
    queues: Mapping[str, int] | None,
    now: datetime,
) -> Report:
    healths = [health_of(feed, latest(feed), now) for feed in feeds if is_of_interest(feed, now)]
    healths.sort(key=lambda each: (list(Health).index(each.health), -each.feed.failures))
    return Report(healths, tally, queues, advise(healths, tally, queues, now))


def _feed_json(each: FeedHealth) -> Json:
    return {
        "url": each.feed.url,
        "name": each.name,
        "state": each.health.value,
        "why": each.why,
        "failures": each.feed.failures,
        "last_success_at": optional_stamp(each.feed.success_at),
    }


def _host_json(host: str, tally: Tally) -> Json:
    counts = {state: tally.states_by_host[host][state] for state in STATES}
    return {"host": host, **counts, "failed_by_cause": dict(tally.failures_by_host[host].most_common())}
