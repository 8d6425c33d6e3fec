"""`feedmill prune`: deletes old entries and crawl folders, or erases those of a feed or a host."""

import argparse
import re
from datetime import datetime
from typing import TYPE_CHECKING

from feedmill import times
from feedmill.cli import flags
from feedmill.cli.parsing import Commands, add_command
from feedmill.cli.terminal import print_json, say
from feedmill.errors import BadInput
from feedmill.local.files import user_path
from feedmill.settings import CRAWLS_DIR
from feedmill.text.humanize import counted

if TYPE_CHECKING:
    from feedmill.pipeline.pruning import PruneSelection


def add_commands(commands: Commands) -> None:
    parser = add_command(
        commands,
        "prune",
        _prune,
        "delete old entries and crawl folders, or erase a feed's or a host's text",
        details="Without --yes, it only says what it would delete. Pruned entries do not come back as new.",
        example="feedmill prune --older-than 90d\nfeedmill prune --host ledger.example --yes",
    )
    add = parser.add_argument
    add("--older-than", metavar="AGE", help="by when we first saw them: 90d, 6mo, 1y, or a date")
    add("--feed", action="append", default=[], help=f"erase the entries that no other feed lists: {flags.FEED_HELP}")
    add("--host", action="append", default=[], help="erase the entries on this host or its subdomains")
    add("--yes", action="store_true", help="really delete them")
    flags.add_db(parser, or_stack=True)
    flags.add_config(parser)
    add("--out-dir", default=CRAWLS_DIR, metavar="DIR", help="holds the crawl folders (default: %(default)s)")
    flags.add_json(parser)


def _prune(call: argparse.Namespace) -> int:
    from feedmill.local.store.clock import confirmed_time
    from feedmill.local.store.feeds import SqliteFeeds
    from feedmill.pipeline.pruning import read_choice
    from feedmill.pipeline.scope import read_scope
    from feedmill.reading.prune import find_prunable, prune

    now, out_dir, scope = times.now(), user_path(call.out_dir), read_scope(call.feed, call.host)
    if call.older_than is None and not scope:
        raise BadInput("say what to delete, by --older-than, --feed or --host")
    before = None if call.older_than is None else _cut_off(call.older_than, now)
    if call.stack:
        with flags.stack(call) as stack:
            chosen = stack.prune(read_choice(before, scope, stack.subscriptions.feeds()), say, deletes=call.yes)
        _report(call, chosen, f"the stack {call.stack}", "its bucket")
        return 0
    with flags.database(call, for_writing=call.yes) as db:
        confirmed = confirmed_time(db, now)
        # `0d` and a date mean the same by any clock.
        if before and before < now and (earlier := _cut_off(call.older_than, confirmed, now)) < before:
            before = earlier
            (say if call.json else print)(
                f"Runs paused after {confirmed:%Y-%m-%d}, or the clock has leapt. To be safe, ages count from that "
                "day until feedmill has run on two days in a row. To prune sooner, give --older-than a date."
            )
        choice = read_choice(before, scope, SqliteFeeds(db).feeds())
        chosen = prune(db, out_dir, choice, say) if call.yes else find_prunable(db, out_dir, choice)
    _report(call, chosen, str(db.path), str(out_dir))
    return 0


def _cut_off(age: str, counted_from: datetime, now: datetime | None = None) -> datetime:
    from feedmill.text.periods import read_past

    if span := re.fullmatch(r"\s*([\d.]+) *m(?: ago)?\s*", age, re.IGNORECASE):
        raise BadInput(f"--older-than {span[0]} could be {span[1]}min or {span[1]}mo")
    if (before := read_past(age, counted_from, "--older-than")) > (now or counted_from):
        raise BadInput(f"--older-than {age} is in the future; 0d deletes everything")
    return before


def _report(call: argparse.Namespace, chosen: "PruneSelection", store: str, out_dir: str) -> None:
    from feedmill.rules.secrets import safe_message

    choice = chosen.choice
    if call.json:
        counts = {"entries": len(chosen.entries), "entries_kept": chosen.kept, "entries_shared": chosen.shared}
        before = times.optional_stamp(choice.before)
        print_json({"deleted": call.yes, "before": before, **counts, "crawl_folders": chosen.crawls})
        return
    parts = [
        " or ".join(f"from {safe_message(url)}" for url in sorted(choice.feed_urls)),
        " or ".join(f"on {host}" for host in choice.hosts),
        f"from before {choice.before:%Y-%m-%d %H:%M} UTC" if choice.before else "",
    ]
    what = " and ".join(filter(None, parts))
    if not (chosen.entries or chosen.crawls or choice.is_erasing):
        print(f"Nothing in {store} or {out_dir} is {what}.")
        return
    print(f"{'Deleted' if call.yes else 'Would delete'} what is {what}:")
    print(f"  {counted(len(chosen.entries), 'entry', 'entries')} in {store}, leaving {chosen.kept:,}")
    folders = counted(len(chosen.crawls), "crawl folder")
    print(f"  their markdown in {folders}" if choice.is_erasing else f"  {folders} in {out_dir}")
    if call.stack and choice.is_erasing:
        print("  their rows in the archive, and in each copy at its next pull")
    if chosen.shared:
        print(f"Another feed also lists {counted(chosen.shared, 'entry', 'entries')}, kept unless you name it too.")
    if not call.yes:
        print("Add --yes to delete them.")
