"""`feedmill pull`: copies a stack into a database."""

import argparse
import dataclasses

from feedmill.cli import flags
from feedmill.cli.parsing import Commands, add_command
from feedmill.cli.terminal import print_json, say
from feedmill.text.humanize import counted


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
