"""`feedmill feeds`: the subscriptions."""

import argparse
import contextlib
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from feedmill import times
from feedmill.cli import flags
from feedmill.cli.parsing import Commands, Handler, Parser, add_command
from feedmill.cli.terminal import print_json, print_row, say
from feedmill.rules.secrets import hide_secrets
from feedmill.text.humanize import counted
from feedmill.urls import is_source_url

if TYPE_CHECKING:
    from feedmill.model import Feed
    from feedmill.services import Subscriptions

_COLUMNS = ("url", "name", "domain", "state", "checked_at", "due_at", "error")


def add_commands(commands: Commands) -> None:
    feeds = add_command(
        commands, "feeds", None, "add, remove, list or export subscriptions", example="feedmill feeds list"
    )
    actions: Commands = feeds.add_subparsers(title="actions", metavar="ACTION", required=True)

    def add(name: str, handler: Handler, summary: str, example: str) -> Parser:
        parser = add_command(actions, name, handler, summary, example=f"feedmill feeds {name} {example}")
        flags.add_db(parser, or_stack=True)
        flags.add_config(parser)
        return parser

    adding = add("add", _add, "subscribe to feeds without polling them", "subscriptions.opml")
    adding.add_argument("sources", nargs="+", metavar="SOURCE", help=flags.SOURCE_HELP)
    removing = add("remove", _remove, "stop polling feeds, and keep their text", "https://example.org/feed.xml")
    removing.add_argument("sources", nargs="+", metavar="FEED", help=f"{flags.FEED_HELP}; or a list of feeds")
    listing = add("list", _list, "list subscriptions, tab-separated", "--json")
    listing.add_argument("--all", action="store_true", help="also removed and retired feeds")
    flags.add_json(listing)
    export = add("export", _export, "print subscriptions as OPML, without credentials", "> backup.opml")
    export.add_argument("--out", metavar="FILE", help="default: stdout")


def _add(call: argparse.Namespace) -> int:
    from feedmill.local.files import read_sources
    from feedmill.local.subscriptions import with_lists_read
    from feedmill.rules.config import Use

    sources = read_sources(call.sources)
    with _subscriptions(call, creates=True) as subscriptions:
        sources = with_lists_read(sources, subscriptions, lambda: flags.rules(call, [Use.REQUESTS]))
        added = {subscriptions.subscribe(source, times.now()).id for source in sources if is_source_url(source.url)}
    refused = [source for source in sources if not is_source_url(source.url)]
    for source in refused:
        say(f"not an http(s) URL, so not subscribed: {source.url}")
    print(f"Subscribed to {counted(len(added), 'feed')}.")
    return 1 if refused else 0


def _remove(call: argparse.Namespace) -> int:
    from feedmill.local.files import read_list_file, user_path
    from feedmill.rules.feed_names import FeedNames, UnknownFeed

    with _subscriptions(call, writes=True) as subscriptions:
        names, found = FeedNames(subscriptions.feeds()), {}
        for given in call.sources:  # All are looked up first, so that an ambiguous name removes nothing.
            is_list = os.path.exists(user_path(given)) and not os.path.isdir(user_path(given))  # noqa: PTH110, PTH112
            for name in [source.url for source in read_list_file(given)] if is_list else [given]:
                try:
                    found[names.find_one(name).url] = name
                except UnknownFeed as error:
                    say(str(error))
        removed = 0
        for url, name in found.items():
            if not subscriptions.unsubscribe(url, times.now()):
                say(f"not subscribed: {url}")
                continue
            removed += 1
            if url != name:
                say(f"{name} is {url}")
    print(f"Unsubscribed from {counted(removed, 'feed')}. Stored text is kept.")
    return 0 if removed else 1


def _list(call: argparse.Namespace) -> int:
    with _subscriptions(call) as subscriptions:
        records = (hide_secrets(_record(feed), [feed]) for feed in subscriptions.feeds() if feed.is_active or call.all)
        if call.json:
            print_json(list(records))
        else:
            print_row(_COLUMNS)
            for record in records:
                print_row(record[column] for column in _COLUMNS)
    return 0


def _export(call: argparse.Namespace) -> int:
    from feedmill.feeds.lists.opml import write_opml
    from feedmill.local.subscriptions import latest_url, shareable
    from feedmill.reading.export import atomic_output

    with _subscriptions(call) as subscriptions:
        active = [feed for feed in subscriptions.feeds() if feed.is_active]
    sources = list(map(shareable, active))
    with atomic_output(flags.out_path(call)) as out:
        out.write(write_opml(sources).decode())
    for feed, source in zip(active, sources, strict=True):
        if feed.login or source.url != latest_url(feed):
            say(f"exported without its key or password: {hide_secrets(feed.url, [feed])}")
    return 0


def _record(feed: "Feed") -> dict[str, object]:
    state = "failing" if feed.error else "ok" if feed.checked_at else "new"
    return {
        "url": feed.url,
        "name": feed.name or feed.title or "",
        "domain": feed.domain,
        "state": state if feed.is_active else "inactive",
        "checked_at": times.optional_stamp(feed.checked_at),
        "due_at": times.optional_stamp(feed.due_at) if feed.is_active else None,
        "error": feed.error,
        "moved_to": feed.moved_to,
        "folders": sorted(feed.source.folder_names),
    }


@contextlib.contextmanager
def _subscriptions(
    call: argparse.Namespace, *, creates: bool = False, writes: bool = False
) -> Iterator["Subscriptions"]:
    from feedmill.local.store.feeds import SqliteFeeds

    if call.stack:
        with flags.stack(call) as stack:
            yield stack.subscriptions
    else:
        with flags.database(call, for_crawling=creates, for_writing=writes) as db:
            yield SqliteFeeds(db)
