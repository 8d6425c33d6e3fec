"""The flags that choose entries."""

import argparse
from typing import TYPE_CHECKING, Any

from feedmill.cli.parsing import Parser

if TYPE_CHECKING:
    from feedmill.reading.filters import Filters


def add_filters(parser: Parser, *, default_since: str) -> None:
    group = parser.add_argument_group("filters (all but --since may be repeated)")
    since_help = f"text that we got since then: 24h, 7d, a date, or last (default: {default_since})"
    group.add_argument("--since", metavar="WHEN", help=since_help)
    for names, metavar, help_text in (
        ("--feed", "FEED", "a feed's URL, name or title"),
        ("--folder --domain", "NAME", "a list's third column, or an OPML folder with those within it"),
        ("--match", "QUERY", "only entries that match this search query"),
        ("--exclude", "QUERY", "no entries that match this search query"),
    ):
        group.add_argument(*names.split(), action="append", default=[], metavar=metavar, help=help_text)
    _let_queries_start_with_a_dash(parser)


def filters(call: argparse.Namespace) -> "Filters":
    from feedmill.reading.filters import read_filters

    return read_filters(since=call.since, feed=call.feed, folder=call.folder, match=call.match, exclude=call.exclude)


def _let_queries_start_with_a_dash(parser: Parser) -> None:
    """Only the whole name of a flag is a flag. argparse has no public way to say so."""
    as_flag = parser._parse_optional

    def as_flag_if_known(argument: str) -> Any:
        return as_flag(argument) if argument.partition("=")[0] in parser._option_string_actions else None

    parser._parse_optional = as_flag_if_known  # type: ignore[method-assign,assignment]
