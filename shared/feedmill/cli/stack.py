"""The commands that copy from and to a stack: `pull` and `upload`."""

import argparse
import dataclasses

from feedmill.cli import flags
from feedmill.cli.parsing import Commands, add_command
from feedmill.cli.terminal import print_json, say
from feedmill.text.wording import counted


def add_commands(commands: Commands) -> None:
    parser = add_command(
        commands,
        "pull",
        _pull,
        "copy what is new in an AWS stack into SQLite",
        example="feedmill pull --stack feedmill --db news.db",
    )
    flags.add_stack(parser)
    flags.add_db(parser)
    flags.add_config(parser)
    flags.add_json(parser)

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


def _pull(call: argparse.Namespace) -> int:
    from feedmill.reading.pull import pull

    with flags.stack(call) as stack, flags.database(call, for_crawling=True) as db:
        result = pull(stack, db, say)
    flags.update_search_index(call)
    if call.json:
        print_json({"db": str(db.path), **dataclasses.asdict(result)})
    else:
        entries = counted(result.entries_new, "new entry", "new entries")
        print(f"Pulled {entries} and {counted(result.texts, 'text')} of {counted(result.feeds, 'feed')} into {db.path}")
    return 0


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
