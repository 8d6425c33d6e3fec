"""Counting entries: by state, by cause, by host and by day. A laptop and a stack are counted by the same code."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta

from feedmill import times
from feedmill.local.store.database import Database
from feedmill.local.store.records import LONG_AGO
from feedmill.local.store.texts import UNTRIED_IDS, text_of
from feedmill.model import EntryState, Status
from feedmill.settings import CHART_DAYS
from feedmill.text.plain import one_line
from feedmill.times import read_stamp
from feedmill.urls import host_of
from feedmill.views import WAITING, is_put_off

UNTRIED = "untried"
PARTIAL = "partial"

_HOSTS_LISTED = 20
# After the colon, other codes have a detail that differs from entry to entry.
_CODES_WITH_KINDS = ("http_error", "wrong_page", "unsupported_content_type", "hidden_target", "internal_error")

_LATEST_ENTRIES = 20
_ORIGIN = "substr({0}, 1, 7 + instr(substr({0}, 9) || '/', '/'))".format("coalesce(nullif(canonical_url, ''), url)")
# Another tool's table may not say when an entry came.
_DAY = "substr(coalesce(first_seen_at, (SELECT got_at FROM text_log WHERE entry_id = e.id)), 1, 10)"
# Nearly all rows are ready and have no more to say. Their columns lie behind their texts, so we leave them unread.
_NOTABLE_IDS = """SELECT entry_id FROM entry_content WHERE status = 'failed'
    UNION SELECT entry_id FROM entry_content WHERE partial_cause IS NOT NULL OR notice IS NOT NULL"""


@dataclass
class Counts:
    states: Counter[str] = field(default_factory=Counter)
    """A partial text is counted as ready too."""
    causes: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """For each state but ready."""

    @property
    def total(self) -> int:
        return self.states.total() - self.states[PARTIAL]

    @property
    def trouble(self) -> tuple[int, int]:
        return self.states[Status.FAILED], self.states[WAITING]


@dataclass
class EntryTally:
    days: dict[date, int]
    whole: Counts = field(default_factory=Counts)
    hosts: defaultdict[str, Counts] = field(default_factory=lambda: defaultdict(Counts))
    notices: Counter[tuple[str, str]] = field(default_factory=Counter)
    """By host and notice."""
    to_be_retried: int = 0

    def worst_hosts(self) -> list[str]:
        troubled = sorted(host for host, counts in self.hosts.items() if any(counts.trouble))
        return sorted(troubled, key=lambda host: self.hosts[host].trouble, reverse=True)[:_HOSTS_LISTED]


def tally_entries(groups: Iterable[tuple[EntryState, int]], now: datetime) -> EntryTally:
    """Each state stands for so many entries."""
    tally = EntryTally({now.date() - timedelta(days=back): 0 for back in reversed(range(CHART_DAYS))})
    for entry, count in groups:
        host = one_line(host_of(entry.url)) or "(no link)"
        for state, cause in _states(entry):
            for counts in (tally.whole, tally.hosts[host]):
                counts.states[state] += count
                if cause:
                    counts.causes[state][cause] += count
            if state == Status.FAILED and entry.next_retry_at:
                tally.to_be_retried += count
        if entry.notice:
            tally.notices[host, one_line(entry.notice)] += count
        if entry.first_seen_at.date() in tally.days:
            tally.days[entry.first_seen_at.date()] += count
    return tally


def _states(entry: EntryState) -> list[tuple[str, str]]:
    """Each with its cause."""
    if entry.status is None:
        return [(WAITING, UNTRIED)]
    if entry.status is Status.READY:
        return [(Status.READY, ""), *([(PARTIAL, _cause(entry.partial))] if entry.partial else [])]
    is_waiting = is_put_off(entry.retry_count, entry.next_retry_at, entry.last_error)
    return [(WAITING if is_waiting else Status.FAILED, _cause(entry.last_error or ""))]


def _cause(stored: str) -> str:
    code, _, kind = one_line(stored).partition(":")
    return f"{code}:{kind}" if code in _CODES_WITH_KINDS and kind else code or "unknown"


def entry_groups(db: Database) -> Iterator[tuple[EntryState, int]]:
    """Entries of one origin, day and state, and their number. All days before the chart's count as one."""
    before_chart = (times.now() - timedelta(days=CHART_DAYS)).date().isoformat()
    for origin, day, is_untried, status, error, tries, partial, notice, _, retry_at, count in db.stream(
        f"""SELECT {_ORIGIN}, max({_DAY}, ?), e.id IN ({UNTRIED_IDS}), status, last_error, retry_count,
            partial_cause, notice, next_retry_at IS NULL, max(next_retry_at), count(*)
        FROM whole_entries e LEFT JOIN entry_content ON entry_id = CASE WHEN e.id IN ({_NOTABLE_IDS}) THEN e.id END
        GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9""",
        [before_chart],
    ):
        state = EntryState(
            id="",
            url=text_of(origin),
            first_seen_at=read_stamp(day) or LONG_AGO,
            status=None if is_untried else Status.FAILED if status == Status.FAILED else Status.READY,
            last_error=text_of(error),
            retry_count=tries or 0,
            next_retry_at=read_stamp(retry_at),
            partial=partial,
            notice=notice,
        )
        yield state, count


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
