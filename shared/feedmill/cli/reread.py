"""`feedmill reread`: makes texts anew from stored pages."""

import argparse
from dataclasses import asdict

from feedmill.cli import flags
from feedmill.cli.parsing import Commands, add_command
from feedmill.cli.terminal import print_json, say
from feedmill.text.humanize import counted


def add_commands(commands: Commands) -> None:
    parser = add_command(
        commands,
        "reread",
        _reread,
        "read stored pages again with today's rules, making no request",
        details="The rule store_pages keeps the pages. A text is replaced with no revision and no message.",
        example="feedmill reread --host news.example",
    )
    parser.add_argument("--feed", action="append", default=[], help=f"only its entries: {flags.FEED_HELP}")
    parser.add_argument("--host", action="append", default=[], help="only pages on this host or its subdomains")
    flags.add_db(parser, or_stack=True)
    flags.add_config(parser)
    flags.add_json(parser)


def _reread(call: argparse.Namespace) -> int:
    from feedmill.pipeline.scope import read_scope
    from feedmill.reading.reread import reread

    done = reread(call.db, call.config, call.stack, read_scope(call.feed, call.host), say)
    if call.json:
        print_json(asdict(done))
        return 0
    missing = counted(done.no_stored_page, "entry has", "entries have")
    print(f"{counted(done.changed, 'text')} changed, and {done.unchanged:,} did not. {missing} no stored page.")
    if done.failed:
        failed = counted(done.failed, "entry", "entries")
        print(f"The pages of {failed} gave no text, which changes nothing; `feedmill get ID --explain` says why.")
    return 0
