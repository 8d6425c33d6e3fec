"""`feedmill prune`: deletes old entries and crawl folders."""

import argparse
import re

from feedmill import times
from feedmill.cli import flags
from feedmill.cli.parsing import Commands, add_command
from feedmill.cli.terminal import print_json, say
from feedmill.errors import BadInput
from feedmill.local.files import user_path
from feedmill.settings import CRAWLS_DIR
from feedmill.text.wording import counted


def add_commands(commands: Commands) -> None:
    parser = add_command(
        commands,
        "prune",
        _prune,
        "delete old entries and crawl folders",
        details="Without --yes, it only says what it would delete. Pruned entries do not come back as new.",
        example="feedmill prune --older-than 90d\nfeedmill prune --older-than 90d --yes",
    )
    add = parser.add_argument
    add("--older-than", required=True, metavar="AGE", help="by when we first saw them: 90d, 6mo, 1y, or a date")
    add("--yes", action="store_true", help="really delete them")
    flags.add_db(parser)
    flags.add_config(parser)
    add("--out-dir", default=CRAWLS_DIR, metavar="DIR", help="holds the crawl folders (default: %(default)s)")
    flags.add_json(parser)


def _prune(call: argparse.Namespace) -> int:
    from feedmill.local.store.clock import confirmed_time
    from feedmill.reading.prune import find_old, prune
    from feedmill.text.periods import read_past

    now, out_dir = times.now(), user_path(call.out_dir)
    if span := re.fullmatch(r"\s*([\d.]+) *m(?: ago)?\s*", call.older_than, re.IGNORECASE):
        raise BadInput(f"--older-than {span[0]} could be {span[1]}min or {span[1]}mo")
    before = read_past(call.older_than, now, "--older-than")
    if before > now:
        raise BadInput(f"--older-than {call.older_than} is in the future; 0d deletes everything")
    with flags.database(call, for_writing=call.yes) as db:
        confirmed = confirmed_time(db, now)
        # `0d` and a date mean the same by any clock.
        if before < now and (earlier := read_past(call.older_than, confirmed, "--older-than")) < before:
            before = earlier
            (say if call.json else print)(
                f"The clock has leapt from {confirmed:%Y-%m-%d} to {now:%Y-%m-%d}, so ages count from the first date "
                "until runs on two days confirm it. To prune sooner, give --older-than a date."
            )
        old = prune(db, out_dir, before, say) if call.yes else find_old(db, out_dir, before)

    if call.json:
        folders = [str(crawl.folder) for crawl in old.crawls]
        entries = {"entries": len(old.entry_ids), "entries_kept": old.entries_kept}
        print_json({"deleted": call.yes, "before": times.stamp(before), **entries, "crawl_folders": folders})
    elif not old.entry_ids and not old.crawls:
        print(f"Nothing in {db.path} or {out_dir} is from before {before:%Y-%m-%d %H:%M} UTC.")
    else:
        print(f"{'Deleted' if call.yes else 'Would delete'} what is from before {before:%Y-%m-%d %H:%M} UTC:")
        print(f"  {counted(len(old.entry_ids), 'entry', 'entries')} in {db.path}, leaving {old.entries_kept:,}")
        print(f"  {counted(len(old.crawls), 'crawl folder')} in {out_dir}")
        if not call.yes:
            print("Add --yes to delete them.")
    return 0
