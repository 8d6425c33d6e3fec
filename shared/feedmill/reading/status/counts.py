"""Counts entries by state, by cause, by host and by day. A laptop and a stack are counted by the same code."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta

from feedmill import times
from feedmill.json_views import WAITING
from feedmill.local.store.database import Database
from feedmill.local.store.from_rows import read_text_row, text_of
from feedmill.local.store.texts import UNTRIED_IDS
from feedmill.model import OUR_BUG, EntryState, Status, TextRow
from feedmill.pipeline.due import next_try_at
from feedmill.rules.lookup import Rules
from feedmill.settings import CHART_DAYS
from feedmill.text.plain import one_line
from feedmill.times import LONG_AGO, read_stamp
from feedmill.urls import host_of

UNTRIED = "untried"
PARTIAL = "partial"

_HOSTS_LISTED = 20
# After the colon, other codes have a detail that differs from entry to entry.
_CODES_WITH_KINDS = ("http_error", "wrong_page", "unsupported_content_type", "hidden_target", OUR_BUG)
# Why a part is missing, where a refetch alone cannot bring it.
_LASTING_LACKS = ("broken_pdf", "robots_disallowed", "too_large")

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
    """Adds up groups of entries, each given as a state and a number."""
    tally = EntryTally({now.date() - timedelta(days=back): 0 for back in reversed(range(CHART_DAYS))})
    for entry, count in groups:
        host = one_line(host_of(entry.url)) or "(no link)"
        for state, cause in _states(entry.row):
            for counts in (tally.whole, tally.hosts[host]):
                counts.states[state] += count
                if cause:
                    counts.causes[state][cause] += count
            if state == Status.FAILED and entry.will_be_tried:
                tally.to_be_retried += count
        if entry.row and entry.row.notice:
            tally.notices[host, one_line(entry.row.notice)] += count
        if entry.first_seen_at.date() in tally.days:
            tally.days[entry.first_seen_at.date()] += count
    return tally


def _states(row: TextRow | None) -> list[tuple[str, str]]:
    """Returns the states that an entry counts under, each with its cause."""
    if row is None:
        return [(WAITING, UNTRIED)]
    if row.status is Status.READY:
        return [(Status.READY, ""), *([(PARTIAL, _cause(row.partial))] if row.partial else [])]
    return [(WAITING if row.is_waiting else Status.FAILED, _cause(row.last_error or ""))]


def _cause(stored: str) -> str:
    code, _, kind = one_line(stored).partition(":")
    if code.startswith("missing_") and (lack := kind.partition(":")[0]) in _LASTING_LACKS:
        return f"{code}:{lack}"
    return f"{code}:{kind}" if code in _CODES_WITH_KINDS and kind else code or "unknown"


def entry_groups(db: Database, rules: Rules) -> Iterator[tuple[EntryState, int]]:
    """Groups the entries by origin, day and state, and counts each group. Days before the chart's count as one."""
    now = times.now()
    for group in db.stream(
        f"""SELECT {_ORIGIN} AS origin, max({_DAY}, ?) AS day,
            CASE WHEN e.id NOT IN ({UNTRIED_IDS}) THEN coalesce(status, 'ready') END AS status,
            last_error, retry_count, partial_cause, notice, is_final, faulty_release, next_retry_at IS NULL,
            CASE WHEN e.id IN (SELECT entry_id FROM refetches) THEN 1 END AS is_requested,
            max(next_retry_at) AS next_retry_at, count(*) AS count
        FROM whole_entries e LEFT JOIN entry_content ON entry_id = CASE WHEN e.id IN ({_NOTABLE_IDS}) THEN e.id END
        GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11""",
        [(now - timedelta(days=CHART_DAYS)).date().isoformat()],
    ):
        row = read_text_row(group)
        will_be_tried = next_try_at(row, now if group["is_requested"] else None, rules, now) is not None
        first_seen_at = read_stamp(group["day"]) or LONG_AGO
        yield EntryState(text_of(group["origin"]), first_seen_at, row, will_be_tried), group["count"]


def latest_entry_at(db: Database, feed_id: str) -> datetime | None:
    """Returns the date that the feed gave its latest entry, so that one which died years ago is seen to be quiet."""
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
