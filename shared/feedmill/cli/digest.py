"""`feedmill digest`: prints recent stories as one document."""

import argparse
import sys

from feedmill.cli import flags
from feedmill.cli.parsing import Commands, add_command, count, positive
from feedmill.cli.terminal import print_json, say
from feedmill.settings import CHARS_PER_TOKEN, DIGEST_TOKENS, USEFUL_EXCERPT_CHARS


def add_commands(commands: Commands) -> None:
    parser = add_command(
        commands,
        "digest",
        _digest,
        "print recent stories as one markdown document for a language model",
        details="Every story gets an excerpt before any gets long, and every feed is heard before any is heard twice.",
        example="feedmill digest --max-tokens 8000\nfeedmill digest --since last --folder science --max-per-feed 3",
    )
    budget_help = f"the budget, at {CHARS_PER_TOKEN} characters a token (default: %(default)s)"
    parser.add_argument("--max-tokens", type=positive, default=DIGEST_TOKENS, metavar="N", help=budget_help)
    parser.add_argument("--max-per-feed", type=positive, metavar="N", help="stories from one feed (default: no limit)")
    depth_help = f"the length of each excerpt (default: {USEFUL_EXCERPT_CHARS}, and more if room is left)"
    parser.add_argument("--excerpt-chars", type=count, metavar="N", help=depth_help)
    parser.add_argument("--by-folder", action="store_true", help="group the stories under their feeds' folders")
    flags.add_db(parser, or_stack=True)
    flags.add_config(parser)
    flags.add_json(parser)
    flags.add_filters(parser, default_since="24h")


def _digest(call: argparse.Namespace) -> int:
    from feedmill.reading.bookmarks import Reader, bookmark_lock, move_bookmark
    from feedmill.reading.digest.document import DigestOptions, make_digest

    chosen = flags.filters(call)
    layout = DigestOptions(call.max_tokens, call.max_per_feed, call.excerpt_chars, call.by_folder)
    with flags.for_reading(call) as (db, rules), bookmark_lock(db, Reader.DIGEST, chosen, say):
        digest, batch = make_digest(db, chosen, layout, rules, say)
        if call.json:
            print_json(digest.as_json())
        else:
            sys.stdout.write(digest.markdown)
        sys.stdout.flush()
        move_bookmark(db, batch)
    return 0
