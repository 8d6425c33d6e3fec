"""`feedmill status`: prints what works, what fails, and what to do."""

import argparse
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from itertools import dropwhile
from math import ceil
from typing import TYPE_CHECKING

from feedmill import times
from feedmill.cli import flags
from feedmill.cli.parsing import Commands, add_command
from feedmill.cli.terminal import Style, print_json, styled, wrapped
from feedmill.text.error_wording import explained
from feedmill.text.humanize import ago
from feedmill.text.plain import one_line

if TYPE_CHECKING:
    from feedmill.reading.status.report import EntryCounts, StatusReport

_STATES = ("ready", "waiting", "failed")
_MARGIN = " " * 11
_FEEDS_OF_A_KIND = 5
_HOSTS = 5
_CAUSES = 6
_BAR_CELLS = 30
_COLOURS = {"healthy": Style.GREEN, "ready": Style.GREEN, "failing": Style.RED, "failed": Style.RED, "gated": Style.RED}


def add_commands(commands: Commands) -> None:
    parser = add_command(
        commands,
        "status",
        _status,
        "say whether feeds and text are coming in, what fails, and what to do",
        example="feedmill status\nfeedmill status --stack feedmill --json",
    )
    flags.add_db(parser, or_stack=True)
    flags.add_config(parser)
    flags.add_json(parser)


def _status(call: argparse.Namespace) -> int:
    from feedmill.reading.status.report import database_status, stack_status

    if call.stack:
        with flags.stack(call) as stack:
            rules = flags.rules(call) if call.config else stack.rules()
            report = stack_status(stack, rules)
    else:
        rules = flags.rules(call)
        with flags.database(call) as db:
            report = database_status(db, rules)
    if call.json:
        print_json(report.as_json())
    else:
        parts = [_feeds(report), _entries(report.entries), _hosts(report.entries), _deliveries(report)]
        parts += [_queues(report.queues), _chart(report.entries.per_day), _advice(report.advice)]
        print("\n\n".join(filter(None, map("\n".join, parts))))
    return 0


def _feeds(report: "StatusReport") -> Iterator[str]:
    from feedmill.reading.status.health import Health

    polled = f"; last poll {ago(report.last_poll_at, times.now())}" if report.last_poll_at else ""
    counts = {health.value: count for health in reversed(Health) if (count := getattr(report.feeds, health))}
    yield _title("Feeds") + (_counts(counts) or "none") + polled
    for health in Health:
        feeds = [each for each in report.feeds.problems if each.state == health]
        for each in feeds[:_FEEDS_OF_A_KIND]:
            yield _label(health) + "  ".join(filter(None, [each.name, styled(one_line(each.url), Style.DIM)]))
            yield from wrapped(_MARGIN + each.why, _MARGIN)
        if feeds[_FEEDS_OF_A_KIND:]:
            yield f"{_label(health)}{len(feeds) - _FEEDS_OF_A_KIND:,} more, which --json lists"


def _entries(entries: "EntryCounts") -> Iterator[str]:
    retried = f" ({entries.to_be_retried:,} to be tried again)" if entries.to_be_retried else ""
    yield _title("Entries") + _counts({state: getattr(entries, state) for state in _STATES}) + retried
    details = {"partial": entries.partial_by_host, "waiting": entries.waiting_by_cause}
    for state, counts in {**details, "failed": entries.failed_by_cause}.items():
        if counts:
            yield _label(state) + f"\n{_MARGIN}".join(_commonest(counts))


def _commonest(counts: Mapping[str, int]) -> list[str]:
    named = list(counts.items())[:_CAUSES]
    if others := sum(counts.values()) - sum(count for _, count in named):
        named.append(("others", others))
    width = max(len(f"{count:,}") for _, count in named)
    return [f"{count:>{width},} {explained(name)}" for name, count in named]


def _hosts(entries: "EntryCounts") -> Iterator[str]:
    if hosts := entries.by_host[:_HOSTS]:
        width = max(len(_MARGIN), *(len(each.host) for each in hosts))
        yield _title("Hosts") + " " * (width + 2 - len(_MARGIN)) + "".join(f"{state:>9}" for state in _STATES)
        for each in hosts:
            counts = "".join(f"{getattr(each, state):>9,}" for state in _STATES)
            yield f"  {each.host:<{width}}{counts}  {next(iter(each.failed_by_cause), '')}".rstrip()


def _deliveries(report: "StatusReport") -> Iterator[str]:
    if report.deliveries:
        yield _title("Deliveries") + f"{sum(each.waiting for each in report.deliveries):,} waiting"
    for each in report.deliveries:
        oldest = f", the oldest from {ago(each.oldest_at, times.now())}" if each.oldest_at else ""
        yield f"{_label('behind')}{each.name}: {each.waiting:,}{oldest}"


def _queues(depths: Mapping[str, int] | None) -> Iterator[str]:
    if depths is not None:
        yield _title("Queues") + _counts({name.replace("_", " "): depth for name, depth in depths.items()})


def _chart(days: Mapping[str, int]) -> Iterator[str]:
    """Draws the entries of each day as bars, from the first day that has any."""
    most = max(days.values())
    yield _title("Per day") + ("entries that came in (UTC)" if most else f"no entries in the last {len(days)} days")
    for day, count in dropwhile(lambda pair: not pair[1], days.items()):
        bar = "█" * ceil(count / most * _BAR_CELLS)
        yield f"  {date.fromisoformat(day):%a %d %b}  {count:>{len(f'{most:,}')},} {bar}".rstrip()


def _advice(advice: Sequence[str]) -> Iterator[str]:
    yield _title("To do").rstrip() if advice else _title("To do") + "nothing"
    for line in advice:
        yield from wrapped(f"  - {line}", "    ")


def _title(text: str) -> str:
    return styled(text, Style.BOLD) + _MARGIN[len(text) :]


def _label(state: str) -> str:
    return "  " + styled(state, _COLOURS.get(state, Style.YELLOW)) + _MARGIN[len(state) + 2 :]


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(
        styled(f"{count:,} {name}", _COLOURS[name]) if count and name in _COLOURS else f"{count:,} {name}"
        for name, count in counts.items()
    )
