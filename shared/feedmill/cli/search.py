"""`feedmill search` and `feedmill show`."""

import argparse
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from feedmill.cli import flags
from feedmill.cli.flags import add_filters, filters
from feedmill.cli.parsing import Commands, add_command, count
from feedmill.cli.terminal import Style, marked, print_json, say, styled, wrapped
from feedmill.errors import BadInput
from feedmill.settings import SEARCH_LIMIT

if TYPE_CHECKING:
    from feedmill.local.store.records import Record
    from feedmill.reading.search.hits import Results
    from feedmill.views import EntryFacts

_FLAG = re.compile(r"--[a-z][a-z-]*(=.*)?")
_QUERY_HELP = 'words, "a phrase", this OR that, -without, prefix*, (brackets), title: author: category: url:'
_MARGIN = re.compile(r"\s*(?:- |\d+\. )?")


def add_commands(commands: Commands) -> None:
    search = add_command(
        commands,
        "search",
        _search,
        "search titles and full text",
        details="An entry must have every word. Case and accents do not matter.",
        example="feedmill search tide tables\nfeedmill search '\"spring tide\" OR neap -moon harb*' --since 7d --json",
    )
    search.add_argument("query", nargs="*", metavar="QUERY", help=_QUERY_HELP)
    search.add_argument("--any", action="store_true", help="rank the entries that have any of the words")
    search.add_argument("--limit", type=count, default=SEARCH_LIMIT, metavar="N", help="0: all (default: %(default)s)")
    flags.add_db(search, or_stack=True)
    flags.add_config(search)
    flags.add_json(search)
    add_filters(search, default_since="any time")

    show = add_command(commands, "show", _show, "print one article", example="feedmill show 1")
    show.add_argument("id", metavar="ENTRY", help="its id, as search and digest give it, its key or its URL")
    flags.add_db(show, or_stack=True)
    flags.add_config(show)
    flags.add_json(show)


def _search(call: argparse.Namespace) -> int:
    from feedmill.reading.search.hits import search

    # Alone, `--hard` is a word to look for. Beside others it is a wrong flag, whose value would spoil the query.
    if call.query[1:] and (flag := next(filter(_FLAG.fullmatch, call.query), None)):
        raise BadInput(f"search has no flag {flag}; if that is part of the query, put the whole query in quotes")
    query, chosen = " ".join(call.query), filters(call)
    with flags.for_reading(call) as (db, _):
        results = search(db, query, chosen, call.limit, say, takes_any=call.any)
    if call.json:
        print_json([hit.as_json() for hit in results.hits])
    elif not results.hits:
        say(
            f"No entry matches {query!r}." if query.strip() else "Name some words, as in `feedmill search tide tables`."
        )
    else:
        print("\n\n".join(_hits(results)))
        if results.has_more:
            say(f"These are the best {call.limit}; --limit shows more.")
    return 0


def _hits(results: "Results") -> Iterator[str]:
    from feedmill.text.wording import NO_TITLE

    margin = " " * (2 + max(len(str(hit.id)) for hit in results.hits))
    for hit in results.hits:
        title = wrapped(f"{hit.id:<{len(margin)}}{hit.title or NO_TITLE}", margin)
        snippet = wrapped(margin + hit.snippet, margin) if hit.snippet != hit.title else []
        source = " · ".join(filter(None, [*_source(hit), hit.url]))
        yield "\n".join(
            [
                *(styled(line, Style.BOLD) for line in title),
                margin + styled(source, Style.DIM),
                *(marked(line, results.finder.spans(line)) for line in snippet),
            ]
        )


def _show(call: argparse.Namespace) -> int:
    from feedmill.local.store.records import find_record

    with flags.for_reading(call) as (db, _):
        record = find_record(db, call.id)
    if call.json:
        print_json(record.view.as_json())
    else:
        print("\n".join(_article(record, flags.status_command(call))))
    return 0


def _article(record: "Record", status: str) -> Iterator[str]:
    from feedmill.reading.stored_markdown import is_markdown, without_headline
    from feedmill.text.wording import NO_TITLE

    yield from (styled(line, Style.BOLD) for line in wrapped(record.title or NO_TITLE))
    byline = " · ".join(filter(None, [record.author, *_source(record)]))
    enclosure = record.enclosure_url and f"Enclosure: {record.enclosure_url}"
    yield from (styled(line, Style.DIM) for line in (byline, record.cited_url, enclosure) if line)
    if record.commentary:
        yield ""
        for line in [record.commentary_credit, *record.commentary.split("\n")]:
            yield from wrapped(f"> {line}".rstrip(), "> ")
    if record.partial:
        yield ""
        yield styled(f"This text is partial; {status} says why.", Style.YELLOW)
    if not record.text:
        why = f"The page failed ({record.error})" if record.error else "The page has not been fetched yet"
        yield ""
        yield styled(why + ("; this is the feed's summary." if record.body else "."), Style.YELLOW)
    body = without_headline(record) if is_markdown(record) else record.body
    for line in ["", *body.split("\n")] if body else []:
        margin = _MARGIN.match(line)
        yield from wrapped(line, " " * (margin.end() if margin else 0))


def _source(record: "EntryFacts") -> list[str]:
    date = record.published_at or record.got_at
    return [", ".join(feed.name for feed in record.feeds), str(date.date()) if date else ""]
