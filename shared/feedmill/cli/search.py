"""`feedmill search`: lists the entries that match a query."""

import argparse
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from feedmill.cli import flags
from feedmill.cli.parsing import Commands, add_command, count
from feedmill.cli.show import feeds_and_date
from feedmill.cli.terminal import Style, marked, print_json, say, styled, wrapped
from feedmill.errors import BadInput
from feedmill.settings import SEARCH_LIMIT
from feedmill.text.humanize import shown_title

if TYPE_CHECKING:
    from feedmill.reading.search.ranking import Results

_FLAG = re.compile(r"--[^\W\d_][\w-]*(=.*)?")
_QUERY_HELP = 'words, "a phrase", this OR that, -without, prefix*, (brackets), title: author: category: url:'


def add_commands(commands: Commands) -> None:
    parser = add_command(
        commands,
        "search",
        _search,
        "search titles and full text",
        details="An entry must have every word. Case and accents do not matter. With no words, it lists the newest.",
        example="feedmill search tide tables\nfeedmill search '\"spring tide\" OR neap -moon harb*' --since 7d --json",
    )
    parser.add_argument("query", nargs="*", metavar="QUERY", help=_QUERY_HELP)
    parser.add_argument("--any", action="store_true", help="rank the entries that have any of the words")
    parser.add_argument("--limit", type=count, default=SEARCH_LIMIT, metavar="N", help="0: all (default: %(default)s)")
    flags.add_db(parser, or_stack=True)
    flags.add_config(parser)
    flags.add_json(parser)
    flags.add_filters(parser, default_since="any time")


def _search(call: argparse.Namespace) -> int:
    from feedmill.reading.search.ranking import search

    query, chosen = joined_query(call.query, "search"), flags.filters(call)
    with flags.for_reading(call) as (db, _):
        results = search(db, query, chosen, call.limit, say, takes_any=call.any)
    if call.json:
        print_json([hit.as_json() for hit in results.hits])
    elif not results.hits:
        hint = "`feedmill ask` takes a question, and finds other forms of its words."
        say(f"No entry matches {query!r}. {hint}" if query.strip() else "No entries.")
    else:
        print("\n\n".join(_hits(results)))
        if results.has_more:
            say(f"These are the {'best' if query.strip() else 'newest'} {call.limit}; --limit shows more.")
    return 0


def joined_query(words: list[str], command: str) -> str:
    # Alone, `--hard` is a word to look for. Beside others it is a wrong flag, whose value would spoil the query.
    flag = next(filter(_FLAG.fullmatch, words), None)
    if flag and (words[1:] or "=" in flag):
        raise BadInput(f"{command} has no flag {flag}; if that is part of the query, put the whole query in quotes")
    return " ".join(words)


def _hits(results: "Results") -> Iterator[str]:
    margin = " " * (2 + max(len(str(hit.id)) for hit in results.hits))
    for hit in results.hits:
        title = wrapped(f"{hit.id:<{len(margin)}}{shown_title(hit.title, hit.url)}", margin)
        snippet = wrapped(margin + hit.snippet, margin) if hit.snippet != hit.title else []
        source = " · ".join(filter(None, [*feeds_and_date(hit), hit.url]))
        yield "\n".join(
            [
                *(styled(line, Style.BOLD) for line in title),
                margin + styled(source, Style.DIM),
                *(marked(line, results.finder.spans(line)) for line in snippet),
            ]
        )
