"""`feedmill status`."""

import argparse
from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import datetime
from math import ceil
from typing import TYPE_CHECKING

from feedmill import times
from feedmill.cli import flags
from feedmill.cli.parsing import Commands, add_command
from feedmill.cli.styles import Style, styled, wrapped
from feedmill.cli.terminal import print_json
from feedmill.text.plain import one_line
from feedmill.text.wording import ago

if TYPE_CHECKING:
    from feedmill.reading.status.report import Report
    from feedmill.reading.status.tally import Tally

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
    flags.add_json(parser)


def _status(call: argparse.Namespace) -> int:
    from feedmill.reading.status.report import database_status, stack_status

    now = times.now()
    if call.stack:
        with flags.stack(call) as stack:
            report = stack_status(stack.subscriptions.feeds(), stack.entry_states(), stack.queue_depths(), now)
    else:
        with flags.database(call) as db:
            report = database_status(db, now)
    if call.json:
        print_json(report.as_json())
    else:
        parts = [_feeds(report, now), _entries(report.tally), _hosts(report.tally), _queues(report.queues)]
        parts += [_chart(report.tally), _advice(report.advice)]
        print("\n\n".join(filter(None, map("\n".join, parts))))
    return 0


def _feeds(report: "Report", now: datetime) -> Iterator[str]:
    from feedmill.reading.status.health import Health

    polled = f"; last poll {ago(report.last_poll_at, now)}" if report.last_poll_at else ""
    present = {health: count for health, count in report.health_counts.items() if count}
    yield _title("Feeds") + (_counts(present) or "none") + polled
    for health in (Health.FAILING, Health.GATED, Health.QUIET):
        feeds = [each for each in report.feeds if each.health is health]
        for each in feeds[:_FEEDS_OF_A_KIND]:
            yield _label(health) + "  ".join(filter(None, [each.name, styled(one_line(each.feed.url), Style.DIM)]))
            yield from wrapped(_MARGIN + each.why, _MARGIN)
        if feeds[_FEEDS_OF_A_KIND:]:
            yield f"{_label(health)}{len(feeds) - _FEEDS_OF_A_KIND:,} more, which --json lists"


def _entries(tally: "Tally") -> Iterator[str]:
    from feedmill.reading.status.report import STATES

    retried = f" ({tally.to_be_retried:,} to be tried again)" if tally.to_be_retried else ""
    yield _title("Entries") + _counts({state: tally.states[state] for state in STATES}) + retried
    for state in STATES:
        if tally.causes[state]:
            yield _label(state) + f"\n{_MARGIN}".join(_causes(tally.causes[state]))


def _causes(causes: Counter[str]) -> list[str]:
    named = causes.most_common(_CAUSES)
    if others := causes.total() - sum(count for _, count in named):
        named.append(("other causes", others))
    width = max(len(f"{count:,}") for _, count in named)
    return [f"{count:>{width},} {cause}" for cause, count in named]


def _hosts(tally: "Tally") -> Iterator[str]:
    from feedmill.reading.status.report import STATES

    if hosts := tally.worst_hosts()[:_HOSTS]:
        width = max(len(_MARGIN), *map(len, hosts))
        yield _title("Hosts") + " " * (width + 2 - len(_MARGIN)) + "".join(f"{state:>9}" for state in STATES)
        for host in hosts:
            counts = "".join(f"{tally.states_by_host[host][state]:>9,}" for state in STATES)
            cause = "".join(f"  {cause}" for cause, _ in tally.failures_by_host[host].most_common(1))
            yield f"  {host:<{width}}{counts}{cause}"


def _queues(depths: Mapping[str, int] | None) -> Iterator[str]:
    if depths is not None:
        yield _title("Queues") + _counts({name.replace("_", " "): depth for name, depth in depths.items()})


def _chart(tally: "Tally") -> Iterator[str]:
    """From the first day with an entry."""
    most = max(tally.days.values())
    yield _title("Per day") + (
        "entries that came in (UTC)" if most else f"no entries in the last {len(tally.days)} days"
    )
    first = next((day for day, count in tally.days.items() if count), None)
    for day, count in tally.days.items():
        if first and day >= first:
            yield f"  {day:%a %d %b}  {count:>{len(f'{most:,}')},} {'█' * ceil(count / most * _BAR_CELLS)}".rstrip()


def _advice(advice: list[str]) -> Iterator[str]:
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
