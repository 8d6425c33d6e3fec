"""`feedmill backfill`: fetches a subscription's older entries."""

import argparse
import dataclasses
from typing import TYPE_CHECKING

from feedmill import times
from feedmill.cli import flags
from feedmill.cli.parsing import Commands, add_command, positive
from feedmill.cli.terminal import print_json, say
from feedmill.text.humanize import counted

if TYPE_CHECKING:
    from feedmill.local.fulltext import SyncResult
    from feedmill.pipeline.backfill import BackfillResult


def add_commands(commands: Commands) -> None:
    parser = add_command(
        commands,
        "backfill",
        _backfill,
        "fetch a subscription's older entries",
        details="They are searched and exported, but are no news for digests or deliveries. Stop it at any time.",
        example="feedmill backfill https://example.org/feed.xml --from 2025-01-01 --limit 500",
    )
    add = parser.add_argument
    add("source", metavar="FEED", help=flags.FEED_HELP)
    add("--from", dest="since", metavar="DATE", help="nothing older than this date, or than a span such as 2y")
    # Under its own name it would pass for the setting of `sync`.
    add("--limit", dest="most", type=positive, metavar="N", help="stop after N entries that were not stored before")
    flags.add_db(parser, or_stack=True)
    flags.add_json(parser)
    flags.add_fetch(parser)


def _backfill(call: argparse.Namespace) -> int:
    from functools import partial

    from feedmill.cli.progress import shown_progress
    from feedmill.local.fulltext import fetch_entries
    from feedmill.local.services import local_services
    from feedmill.pipeline.backfill import backfill
    from feedmill.reading.source_database import refuse_config
    from feedmill.rules.config import Use
    from feedmill.text.periods import read_past

    since = None if call.since is None else read_past(call.since, times.now(), "--from")
    walk = partial(backfill, url=call.source.strip(), since=since, limit=call.most, note=say)
    if call.stack:
        refuse_config(call.config)
        with flags.stack(call) as stack, stack.services(flags.given(call)) as services:
            return _report(call, walk(services), None)
    rules = flags.rules(call, [Use.REQUESTS])
    with flags.database(call, for_writing=True) as db:
        with local_services(db, rules, say) as services:
            totals = walk(services)
        with shown_progress() as progress:
            text = fetch_entries(db, rules, list(totals.untried), progress)
    flags.update_search_index(call)
    return _report(call, totals, text)


def _report(call: argparse.Namespace, totals: "BackfillResult", text: "SyncResult | None") -> int:
    for fault in totals.faults:
        say(f"not read: {fault}")
    if call.json:
        record = {name: value for name, value in vars(totals).items() if name != "untried"}
        print_json({**record, "fulltext": text and dataclasses.asdict(text)})
    else:
        print("\n".join(_summary_lines(totals, text)))
    return 1 if totals.faults and not totals.entries_new else 0


def _summary_lines(totals: "BackfillResult", text: "SyncResult | None") -> list[str]:
    limit = "; that is the --limit, and the same command fetches the next ones" if totals.reached_limit else ""
    lines = [f"Entries   {counted(totals.entries_new, 'older entry', 'older entries')} stored{limit}"]
    reasons = {
        "skipped by a rule, or as no story": totals.skipped,
        "in other parts of the site": totals.elsewhere,
        "without a date for --from to go by": totals.undated,
        "new, and left to the next poll": totals.news,
    }
    lines += [f"Left out  {count:,} {reason}" for reason, count in reasons.items() if count]
    if text is None:
        return [*lines, "Text      the stack fetches it, after each site's news"]
    ready, failed = text.ready_new + text.ready_updated, text.failed_new + text.failed_updated
    return [*lines, f"Text      {ready:,} ready, {failed:,} failed"]
