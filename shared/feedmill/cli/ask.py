"""`feedmill ask`: prints the passages that best answer a question."""

import argparse

from feedmill.cli import flags
from feedmill.cli.parsing import Commands, add_command, count, positive
from feedmill.cli.search import joined_query
from feedmill.cli.terminal import print_json, say
from feedmill.settings import ASK_LIMIT, CHARS_PER_TOKEN


def add_commands(commands: Commands) -> None:
    parser = add_command(
        commands,
        "ask",
        _ask,
        "print the passages that best answer a question, each with its source",
        details="The question is ordinary words, in any language. It writes no answer itself.",
        example='feedmill ask "who won at the Brit Awards?"\nfeedmill ask "why do tides lag?" --max-tokens 2000',
    )
    parser.add_argument("question", nargs="+", metavar="QUESTION")
    parser.add_argument("--limit", type=count, default=ASK_LIMIT, metavar="N", help="0: all (default: %(default)s)")
    budget_help = f"the budget, at {CHARS_PER_TOKEN} characters a token (default: no limit)"
    parser.add_argument("--max-tokens", type=positive, metavar="N", help=budget_help)
    flags.add_db(parser, or_stack=True)
    flags.add_config(parser)
    flags.add_json(parser)
    flags.add_filters(parser, default_since="any time")


def _ask(call: argparse.Namespace) -> int:
    from feedmill.reading.search.ask import best_passages

    question, chosen = joined_query(call.question, "ask"), flags.filters(call)
    with flags.for_reading(call) as (db, _):
        passages = best_passages(db, question, chosen, call.limit, call.max_tokens, say)
    if call.json:
        print_json([passage.as_json() for passage in passages])
    elif passages:
        print("".join(passage.markdown for passage in passages).rstrip("\n"))
    else:
        say(f"No passage has any of the words of {question!r}.")
    return 0
