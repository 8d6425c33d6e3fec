"""Counting entries: by state, by cause, by host and by day."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta

from feedmill.local.store.database import Database
from feedmill.local.store.records import IS_PUT_OFF, WAITING, text_of
from feedmill.local.store.texts import UNTRIED_IDS
from feedmill.model import EntryState, Status
from feedmill.settings import CHART_DAYS
from feedmill.text.plain import one_line
from feedmill.times import read_stamp
from feedmill.urls import host_of

UNTRIED = "untried"

_HOSTS_LISTED = 20
# After the colon, other codes have a detail that differs from entry to entry.
_CODES_WITH_KINDS = ("http_error", "wrong_page", "unsupported_content_type")
_ORIGIN = "substr({0}, 1, 7 + instr(substr({0}, 9) || '/', '/'))".format
_LATEST_ENTRIES = 20


@dataclass
class Tally:
    days: dict[date, int]
    states: Counter[str] = field(default_factory=Counter)
    causes: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """For the states that are not ready."""
    states_by_host: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    failures_by_host: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    to_be_retried: int = 0

    def add(self, state: str, host: str, cause: str, count: int = 1) -> None:
        self.states[state] += count
        self.states_by_host[host][state] += count
        if state != Status.READY:
            self.causes[state][cause] += count
        if state == Status.FAILED:
            self.failures_by_host[host][cause] += count

    def add_failure(self, host: str, error: str, is_put_off: bool, is_retried: bool, count: int = 1) -> None:
        """An entry whose site asked us to wait has not failed."""
        code, _, kind = one_line(error).partition(":")
        cause = f"{code}:{kind}" if code in _CODES_WITH_KINDS else code or "unknown"
        self.add(WAITING if is_put_off else Status.FAILED, host, cause, count)
        self.to_be_retried += count * (is_retried and not is_put_off)

    def add_day(self, time: datetime | None, count: int = 1) -> None:
        if time and time.date() in self.days:
            self.days[time.date()] += count

    def worst_hosts(self) -> list[str]:
        trouble = {host: (count[Status.FAILED], count[WAITING]) for host, count in self.states_by_host.items()}
        troubled = sorted(host for host in trouble if any(trouble[host]))
        return sorted(troubled, key=trouble.__getitem__, reverse=True)[:_HOSTS_LISTED]


def tally_states(states: Iterable[EntryState], now: datetime) -> Tally:
    tally = _empty(now)
    for entry in states:
        host = _host(entry.url)
        tally.add_day(entry.first_seen_at)
        if entry.status is Status.FAILED:
            is_retried = entry.next_retry_at is not None
            tally.add_failure(host, entry.last_error or "", is_retried and not entry.retry_count, is_retried)
        else:
            tally.add(entry.status or WAITING, host, UNTRIED)
    return tally


def tally_database(db: Database, now: datetime) -> Tally:
    """Ready entries are nearly all of them, so those are counted in indexes alone."""
    tally = _empty(now)
    origins: defaultdict[str, set[str]] = defaultdict(set)
    for origin, day, count in db.stream(
        f"""SELECT {_ORIGIN("coalesce(canonical_url, url)")}, substr(first_seen_at, 1, 10), count(*) FROM whole_entries
        WHERE id IN ({UNTRIED_IDS}) GROUP BY 1, 2"""
    ):
        origins[_host(origin)].add(origin)
        tally.add(WAITING, _host(origin), UNTRIED, count)
        tally.add_day(read_stamp(day), count)
    for origin, error, is_put_off, is_retried, count in db.stream(
        f"""SELECT {_ORIGIN("coalesce(canonical_url, url)")}, last_error,
            {IS_PUT_OFF}, next_retry_at IS NOT NULL, count(*)
        FROM entry_content CROSS JOIN entries ON entries.id = entry_id WHERE status = 'failed' GROUP BY 1, 2, 3, 4"""
    ):
        origins[_host(origin)].add(origin)
        tally.add_failure(_host(origin), text_of(error), is_put_off, is_retried, count)

    tally.states[Status.READY] = _count(db, "entries") - tally.states.total()
    for host in tally.worst_hosts():
        # `0` is the character after `/`.
        on_origin = "entries WHERE canonical_url >= ?1 || '/' AND canonical_url < ?1 || '0'"
        total = sum(_count(db, on_origin, origin) for origin in origins[host])
        tally.states_by_host[host][Status.READY] = max(0, total - tally.states_by_host[host].total())
    for day in tally.days:
        tally.days[day] += _count(db, "text_log WHERE got_at >= ? AND got_at < ?", str(day), str(day + timedelta(1)))
    return tally


def latest_entry_at(db: Database, feed_id: str) -> datetime | None:
    """By the feed's own dates, so that a feed which died years before we subscribed is seen to be quiet."""
    newest = f"ORDER BY 1 DESC LIMIT {_LATEST_ENTRIES}"
    ((latest,),) = db.rows(
        f"""SELECT max(CASE WHEN published_at GLOB '????-??-??T*' THEN published_at ELSE first_seen_at END)
        FROM whole_entries WHERE id IN (
            SELECT * FROM (SELECT id FROM whole_entries WHERE first_feed_id = ?1 {newest})
            UNION ALL SELECT * FROM (SELECT id FROM whole_entries WHERE last_feed_id = ?1 {newest})
            UNION ALL SELECT * FROM (SELECT entry_id FROM feed_entries WHERE feed_id = ?1 {newest}))""",
        [int(feed_id)],
    )
    return read_stamp(latest)


def _empty(now: datetime) -> Tally:
    return Tally({now.date() - timedelta(days=back): 0 for back in reversed(range(CHART_DAYS))})


def _count(db: Database, rows: str, *parameters: object) -> int:
    return int(db.rows(f"SELECT count(*) FROM {rows}", parameters)[0][0])


def _host(url: object) -> str:
    return one_line(host_of(text_of(url))) or "(no link)"
