"""`init-db`, `sync`, `fetch-entry` and `list-content`. Scripts read their output lines, so those never change."""

import argparse
import contextlib
import sys
from collections.abc import Iterator, Mapping
from dataclasses import asdict, astuple, replace
from typing import TYPE_CHECKING

from feedmill import times
from feedmill.cli import flags
from feedmill.cli.parsing import Commands, Handler, Parser, add_command
from feedmill.cli.terminal import print_row, say
from feedmill.errors import BadInput, FeedmillError
from feedmill.rules.secrets import hide_secrets
from feedmill.settings import LIST_LIMIT, Selection, TextSettings
from feedmill.text.humanize import counted
from feedmill.text.plain import one_line

if TYPE_CHECKING:
    from feedmill.local.fulltext import SyncResult
    from feedmill.pipeline.scope import Scope
    from feedmill.rules.lookup import Rules
    from feedmill.services import Services, Subscriptions, TextStore

_COLUMNS = "entry_id status chars retry next_retry_at http_status extractor fetched_at title url last_error"
_BAD_CALLS_THAT_EXIT_1 = ("invalid_max_retries", "invalid_retry_backoff_minutes")


def add_commands(commands: Commands) -> None:
    def add(name: str, handler: Handler, summary: str, example: str) -> Parser:
        parser = add_command(commands, name, handler, summary, example=f"feedmill {name} {example}")
        parser.set_defaults(is_fulltext=True)
        flags.add_db(parser, or_stack=handler is not _init_db)
        return parser

    flags.add_config(add("init-db", _init_db, "add the text table to a database of entries", "--db feedmill.db"))

    sync = add("sync", _sync, "fetch the text of entries that are untried, or due for another try", "--limit 200")
    sync.add_argument(
        "--limit",
        type=int,
        metavar="N",
        help=f"entries; 0: all (default: {Selection.limit}, or all of a --feed or --host)",
    )
    flags.add_switch(sync, "--force", "take every entry, ready ones too; with --stack, queue them")
    flags.add_switch(sync, "--only-failed", "take only failures that are due; with --stack, queue them")
    sync.add_argument("--refetch-days", type=int, metavar="N", help="also take text fetched over N days ago")
    sync.add_argument("--feed", action="append", default=[], help=f"only its entries: {flags.FEED_HELP}")
    sync.add_argument("--host", action="append", default=[], help="only pages on this host or its subdomains")
    flags.add_switch(sync, "--oldest-first", "untried entries by id, then the least recently updated")
    flags.add_switch(sync, "--fail-on-errors", "exit 1 if any entry fails")
    flags.add_fetch(sync)

    fetch = add("fetch-entry", _fetch_entry, "fetch one entry's text now, whatever its state", "--entry-id 1")
    fetch.add_argument("--entry-id", required=True, metavar="ID", help="as list-content or search shows it")
    flags.add_fetch(fetch)

    listing = add("list-content", _list_content, "list tried entries, latest update first", "--status failed")
    listing.add_argument("--status", choices=["all", "ready", "failed"], default="all", help="default: all")
    listing.add_argument("--limit", type=int, metavar="N", help=f"lines; 0: all (default: {LIST_LIMIT})")
    flags.add_config(listing)


def report(error: FeedmillError) -> int:
    is_bad_call = isinstance(error, BadInput)
    say(f"FULLTEXT_ERR reason={error.reason or ('bad_call' if is_bad_call else 'error')} detail={error}")
    return 2 if is_bad_call and error.reason not in _BAD_CALLS_THAT_EXIT_1 else 1


def _init_db(call: argparse.Namespace) -> int:
    with flags.database(call, for_writing=True) as db:
        print(f"FT_INIT_OK path={db.path}")
    return 0


def _sync(call: argparse.Namespace) -> int:
    from feedmill.cli.progress import shown_progress
    from feedmill.local.fulltext import sync
    from feedmill.pipeline.scope import read_scope

    scope = read_scope(call.feed, call.host)
    if scope and call.limit is None:
        call.limit = 0
    rules = _fetching_rules(call)
    if call.stack:
        return _queue(call, rules, scope)
    with shown_progress() as progress:
        result = sync(flags.db_path(call), rules, progress, scope)
    flags.update_search_index(call)
    if _is_read_by_a_person(scope):
        say(_in_words(result))
    _print_fields("FT_SYNC_OK", asdict(result))
    fails_on_errors = call.fail_on_errors or rules.config.settings.get("fail_on_errors")
    return 1 if fails_on_errors and (result.failed_new or result.failed_updated) else 0


def _is_read_by_a_person(scope: "Scope | None") -> bool:
    """Whether to add a sentence. The old tools' scripts give no --feed or --host, and cron would mail it."""
    return bool(scope) or sys.stderr.isatty()


def _in_words(result: "SyncResult") -> str:
    counts = {
        "got a text": result.ready_new,
        "changed": result.ready_updated,
        "did not change": result.ready_unchanged,
        "kept the stored text": result.ready_retained,
        "failed": result.failed_new + result.failed_updated,
    }
    outcomes = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    return f"Tried {counted(result.checked, 'entry', 'entries')}: {outcomes}." if outcomes else "No entry was tried."


def _fetching_rules(call: argparse.Namespace) -> "Rules":
    """Returns the rules for `sync` and `fetch-entry`, which by default try three times whatever the cause."""
    from feedmill.rules.config import Use

    rules = flags.rules(call, [] if call.stack else [Use.REQUESTS], max_retries=TextSettings.max_retries)
    rules.check()
    return rules


def _flags_for_a_stack(call: argparse.Namespace, rules: "Rules") -> dict[str, object]:
    """Returns the settings of the flags and of `--config`. Its rules do not count: a stack has the pushed ones."""
    return {**(rules.config.settings if call.config else {}), **rules.flags}


def _queue(call: argparse.Namespace, rules: "Rules", scope: "Scope | None") -> int:
    selection = rules.settings(Selection)
    if not (selection.only_failed or selection.force):
        raise BadInput("a stack fetches new entries by itself; with --stack, sync takes --only-failed or --force")
    with flags.stack(call) as stack:
        queued = stack.queue_entries(selection, _flags_for_a_stack(call, rules), scope, times.now())
    if _is_read_by_a_person(scope):
        say(f"Queued {counted(queued, 'entry', 'entries')} for the stack to fetch.")
    _print_fields("FT_SYNC_OK", {"queued": queued})
    return 0


def _fetch_entry(call: argparse.Namespace) -> int:
    from feedmill.model import Article, State, Status
    from feedmill.pipeline.fulltext.fetcher import fetch_now

    with _services(call) as services:
        outcome = fetch_now(services, call.entry_id.strip())
    result = outcome.attempt.result
    fields = {
        "entry_id": outcome.entry_id,
        "state": outcome.state,
        "status": Status.READY if isinstance(result, Article) else Status.FAILED,
        "http_status": outcome.attempt.http_status or "",
        "extractor": result.extractor,
        "chars": len(result.text) if isinstance(result, Article) else 0,
        "error": "" if isinstance(result, Article) else result.error,
    }
    _print_fields("FT_FETCH_OK", fields)
    return 1 if outcome.state in (State.FAILED_NEW, State.FAILED_UPDATED) else 0


def _list_content(call: argparse.Namespace) -> int:
    from feedmill.json_views import plain_title
    from feedmill.model import Status

    limit = LIST_LIMIT if call.limit is None else Selection(limit=call.limit).limit  # The config's is for `sync`.
    with _texts(call) as (texts, subscriptions):
        print_row(_COLUMNS.split())
        lines = texts.content_lines(None if call.status == "all" else Status(call.status), limit)
        for line in hide_secrets(list(lines), subscriptions.feeds()):
            print_row(astuple(replace(line, title=plain_title(line.title or ""))))
    return 0


@contextlib.contextmanager
def _services(call: argparse.Namespace) -> Iterator["Services"]:
    from feedmill.local.services import local_services

    rules = _fetching_rules(call)
    if call.stack:
        with flags.stack(call) as stack, stack.services(_flags_for_a_stack(call, rules)) as services:
            yield services
    else:
        with flags.database(call, for_writing=True) as db, local_services(db, rules, say) as services:
            yield services


@contextlib.contextmanager
def _texts(call: argparse.Namespace) -> Iterator[tuple["TextStore", "Subscriptions"]]:
    from feedmill.local.store.feeds import SqliteFeeds
    from feedmill.local.store.texts import SqliteTexts

    if call.stack:
        with flags.stack(call) as stack:
            yield stack.texts, stack.subscriptions
    else:
        with flags.database(call) as db:
            yield SqliteTexts(db), SqliteFeeds(db)


def _print_fields(label: str, fields: Mapping[str, object]) -> None:
    print(one_line(" ".join([label, *(f"{name}={value}" for name, value in fields.items())])))
