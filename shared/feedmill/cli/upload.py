"""`feedmill upload`: copies a database into a stack."""

import argparse
import dataclasses

from feedmill.cli import flags
from feedmill.cli.parsing import Commands, add_command
from feedmill.cli.terminal import print_json, say
from feedmill.text.humanize import counted


def add_commands(commands: Commands) -> None:
    parser = add_command(
        commands,
        "upload",
        _upload,
        "copy subscriptions, entries and text from SQLite into an AWS stack",
        details="The file is not changed. If it is stopped, run it again.",
        example="feedmill upload --db feedmill.db --stack feedmill",
    )
    flags.add_stack(parser)
    flags.add_db(parser)
    flags.add_config(parser)
    flags.add_json(parser)


def _upload(call: argparse.Namespace) -> int:
    from feedmill.upload import upload

    with flags.stack(call) as stack, flags.database(call, as_copy=True) as db:
        result = upload(db, stack, say)
    if call.json:
        print_json({"db": str(db.path), "stack": call.stack, **dataclasses.asdict(result)})
        return 0
    feeds = counted(result.feeds, "feed")
    print(f"The stack {call.stack} has the {feeds} ({result.feeds_new:,} new) of {db.path},", end=" ")
    entries = counted(result.entries, "entry", "entries")
    print(f"and its {entries} ({result.entries_new:,} new, {result.entries_updated:,} updated).")
    say("Stop this machine's runs, or both will deliver.")
    say(f"If you have not pushed your config yet, run `feedmill push --stack {call.stack}`.")
    return 0
