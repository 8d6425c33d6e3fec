"""Flags that several commands share, and the settings that they make.

A flag that was not given is None, so that the config file, and then the settings' own default, can stand in.
"""

import argparse
import dataclasses
from collections.abc import Collection
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from feedmill.cli.parsing import Parser
from feedmill.cli.terminal import say
from feedmill.errors import BadInput
from feedmill.local.files import user_path
from feedmill.settings import CONFIG, CrawlSettings, Selection, TextFormat, TextSettings, WebSettings

if TYPE_CHECKING:
    from feedmill.aws.stack import Stack
    from feedmill.local.store.database import Database
    from feedmill.reading.filters import Filters
    from feedmill.rules.config import Use
    from feedmill.rules.lookup import Rules

_SETTINGS = (CrawlSettings, Selection, TextSettings, WebSettings)

FEED_HELP = "a feed's URL, name or title"
SOURCE_HELP = "the URL of a feed, a sitemap or a site; page+URL for a page of links; or a list: OPML, TSV, CSV, text"
_DB_HELP = (
    "the SQLite file, or its folder "
    "(default: $FEEDMILL_DB, $AI_RSS_DB_PATH, ./ai_rss.db if it exists, else ./feedmill.db)"
)


def add_db(parser: Parser, *, or_stack: bool = False) -> None:
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--db", metavar="PATH", help=_DB_HELP)
    if or_stack:
        group.add_argument("--stack", type=_stack_name, metavar="NAME", help="a deployed AWS stack, in place of --db")


def add_stack(parser: Parser) -> None:
    parser.add_argument("--stack", type=_stack_name, metavar="NAME", required=True, help="the deployed stack")


def _stack_name(text: str) -> str:
    if not text.strip():  # As from an unset variable. The command must not take it for no stack, and work on a file.
        raise argparse.ArgumentTypeError("the stack's name is empty")
    return text


def add_json(parser: Parser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_config(parser: Parser) -> None:
    parser.add_argument(
        "--config",
        metavar="FILE",
        help=f"settings and rules, as TOML or JSON (default: {CONFIG} beside the database, or here); flags win over it",
    )


def add_web(parser: Parser) -> None:
    group = parser.add_argument_group("requests")
    add = group.add_argument
    add("--timeout", type=float, metavar="SECONDS", help=f"for a whole request (default: {WebSettings.timeout})")
    add("--per-host", type=int, metavar="N", help=f"requests open to one site (default: {WebSettings.per_host})")
    add("--user-agent", metavar="TEXT", help="default: a browser's, ending in feedmill/VERSION")
    add_switch(group, "--allow-private-hosts", "follow links and redirects to private addresses")


def add_fetch(parser: Parser) -> None:
    add_config(parser)
    add_web(parser)
    group = parser.add_argument_group("text")
    add = group.add_argument
    add("--text-format", type=TextFormat, choices=list(TextFormat), help="default: text")
    add("--max-bytes", type=int, metavar="N", help=f"largest page (default: {WebSettings.max_bytes})")
    add("--min-chars", type=int, metavar="N", help=f"shortest text (default: {TextSettings.min_chars})")
    add(
        "--max-retries",
        type=int,
        metavar="N",
        help=f"tries an entry gets; 0: no limit (default: {TextSettings.max_retries}; more if a site is down)",
    )
    add(
        "--retry-backoff-minutes",
        type=int,
        metavar="N",
        help=f"first wait after a failure, doubled each time (default: {TextSettings.retry_backoff_minutes})",
    )
    add_switch(group, "--disable-trafilatura", "take all of a page's text, with no extraction")
    add_switch(group, "--ignore-robots", "do not read robots.txt")


def add_switch(group: argparse._ActionsContainer, flag: str, help_text: str) -> None:
    group.add_argument(flag, action="store_true", default=None, help=help_text)


def given(call: argparse.Namespace) -> dict[str, object]:
    """Returns the settings that were given as flags."""
    names = {each.name for kind in _SETTINGS for each in dataclasses.fields(kind)}
    return {name: value for name, value in vars(call).items() if name in names and value is not None}


def rules(call: argparse.Namespace, uses: Collection["Use"] = (), **defaults: object) -> "Rules":
    """Returns the call's flags on top of its config. A bad value is refused here, before anything is opened."""
    from feedmill.local.config import local_rules

    config, db, has_database = getattr(call, "config", None), getattr(call, "db", None), hasattr(call, "db")
    found = local_rules(config, db, given(call), uses, defaults=defaults, has_database=has_database, warn=say)
    if uses:
        found.check()
    if has_database:
        call.db = db or found.config.settings.get("db")
    call.has_read_config = True
    return found


def pushed_rules(call: argparse.Namespace, uses: Collection["Use"]) -> "Rules":
    """Returns the call's flags on top of its stack's config."""
    from feedmill.reading.source_database import refuse_config

    refuse_config(call.config)
    with stack(call) as opened:
        found = dataclasses.replace(opened.rules(uses), flags=given(call))
    found.check()
    return found


def db_path(call: argparse.Namespace) -> Path:
    from feedmill.local.store.database import database_path

    if not hasattr(call, "has_read_config"):
        rules(call)
    return database_path(call.db)


def database(call: argparse.Namespace, **mode: bool) -> AbstractContextManager["Database"]:
    """Opens `--db`, in one of `open_database`'s modes."""
    from feedmill.local.store.database import open_database

    return open_database(db_path(call), **mode)


def for_reading(call: argparse.Namespace) -> AbstractContextManager[tuple["Database", "Rules"]]:
    """Opens `--db`, or an up-to-date copy of `--stack`."""
    from feedmill.reading import source_database

    return source_database.for_reading(call.db, call.config, call.stack, say)


def status_command(call: argparse.Namespace) -> str:
    """Returns the `status` command for a hint, with the call's stack."""
    return f"`feedmill status --stack {call.stack}`" if call.stack else "`feedmill status`"


def update_search_index(call: argparse.Namespace) -> None:
    """Updates the indexes after a command has stored text, so that the next query need not wait."""
    with database(call) as db:
        if db.row("SELECT 1 FROM sqlite_master WHERE name = 'search_texts'"):  # Or the import would be in vain.
            from feedmill.reading.search.index import catch_up_if_built

            catch_up_if_built(db, say)


def out_path(call: argparse.Namespace) -> Path | None:
    """Returns the path of `--out`, or None for stdout."""
    out = None if call.out in (None, "-") else user_path(call.out)
    if out and out.exists() and not call.stack and (db := db_path(call)).exists() and out.samefile(db):
        raise BadInput(f"--out {out} is the database itself")
    return out


def stack(call: argparse.Namespace) -> AbstractContextManager["Stack"]:
    from feedmill.reading.source_database import reach_stack

    return reach_stack(call.stack)


def add_filters(parser: Parser, *, default_since: str) -> None:
    group = parser.add_argument_group("filters (all but the times may be repeated)")
    since_help = f"text that we got since then: 24h, 7d, a date, or last (default: {default_since})"
    group.add_argument("--since", metavar="WHEN", help=since_help)
    group.add_argument("--until", metavar="WHEN", help="text that we got before then")
    for flag, metavar, help_text in (
        ("--feed", "FEED", FEED_HELP),
        ("--folder", "NAME", "a list's third column, or an OPML folder with those within it"),
        ("--match", "QUERY", "only entries that match this search query"),
        ("--exclude", "QUERY", "no entries that match this search query"),
        ("--language", "CODE", "only entries in this language, such as en or de"),
    ):
        group.add_argument(flag, action="append", default=[], metavar=metavar, help=help_text)
    _let_queries_start_with_a_dash(parser)


def filters(call: argparse.Namespace) -> "Filters":
    from feedmill.reading.filters import FilterArguments, read_filters

    return read_filters(**{name: getattr(call, name) for name in FilterArguments.__annotations__})


def _let_queries_start_with_a_dash(parser: Parser) -> None:
    """Makes the parser take only the whole name of a flag for a flag. argparse has no public way to say so."""
    as_flag = parser._parse_optional

    def as_flag_or_query(argument: str) -> Any:
        return as_flag(argument) if argument.partition("=")[0] in parser._option_string_actions else None

    parser._parse_optional = as_flag_or_query  # type: ignore[method-assign,assignment]
