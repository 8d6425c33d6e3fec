"""Counting entries: by state, by cause, by host and by day. A laptop and a stack are counted by the same code."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta

from feedmill.model import EntryState, Status
from feedmill.pipeline.views import WAITING, is_put_off
from feedmill.settings import CHART_DAYS
from feedmill.text.plain import one_line
from feedmill.urls import host_of

UNTRIED = "untried"
PARTIAL = "partial"

_HOSTS_LISTED = 20
# After the colon, other codes have a detail that differs from entry to entry.
_CODES_WITH_KINDS = ("http_error", "wrong_page", "unsupported_content_type", "hidden_target", "internal_error")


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
class Tally:
    days: dict[date, int]
    whole: Counts = field(default_factory=Counts)
    hosts: defaultdict[str, Counts] = field(default_factory=lambda: defaultdict(Counts))
    notices: Counter[tuple[str, str]] = field(default_factory=Counter)
    """By host and notice."""
    to_be_retried: int = 0

    def worst_hosts(self) -> list[str]:
        troubled = sorted(host for host, counts in self.hosts.items() if any(counts.trouble))
        return sorted(troubled, key=lambda host: self.hosts[host].trouble, reverse=True)[:_HOSTS_LISTED]


def tally_entries(groups: Iterable[tuple[EntryState, int]], now: datetime) -> Tally:
    """Each state stands for so many entries."""
    tally = Tally({now.date() - timedelta(days=back): 0 for back in reversed(range(CHART_DAYS))})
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
