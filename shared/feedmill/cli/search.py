"""`feedmill search`, `ask` and `feedmill show`."""

import argparse
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from feedmill.cli import flags
from feedmill.cli.flags import add_filters, filters
from feedmill.cli.parsing import Commands, add_command, count, positive
from feedmill.cli.terminal import Style, marked, print_json, say, styled, wrapped
from feedmill.errors import BadInput
from feedmill.settings import ASK_LIMIT, CHARS_PER_TOKEN, SEARCH_LIMIT
from feedmill.text.wording import shown_title

if TYPE_CHECKING:
    from feedmill.local.store.records import Record
    from feedmill.reading.revisions import RevisionView
    from feedmill.reading.search.hits import Results
    from feedmill.views import EntryFacts

_FLAG = re.compile(r"--[^\W\d_][\w-]*(=.*)?")
_QUERY_HELP = 'words, "a phrase", this OR that, -without, prefix*, (brackets), title: author: category: url:'
_MARGIN = re.compile(r"\s*(?:- |\d+\. )?")


def add_commands(commands: Commands) -> None:
    search = add_command(
        commands,
        "search",
        _search,
        "search titles and full text",
        details="An entry must have every word. Case and accents do not matter. With no words, it lists the newest.",
        example="feedmill search tide tables\nfeedmill search '\"spring tide\" OR neap -moon harb*' --since 7d --json",
    )
    search.add_argument("query", nargs="*", metavar="QUERY", help=_QUERY_HELP)
    search.add_argument("--any", action="store_true", help="rank the entries that have any of the words")
    search.add_argument("--limit", type=count, default=SEARCH_LIMIT, metavar="N", help="0: all (default: %(default)s)")
    flags.add_db(search, or_stack=True)
    flags.add_config(search)
    flags.add_json(search)
    add_filters(search, default_since="any time")

    ask = add_command(
        commands,
        "ask",
        _ask,
        "print the passages that best answer a question, each with its source",
        details="The question is ordinary words, in any language. It writes no answer itself.",
        example='feedmill ask "who won at the Brit Awards?"\nfeedmill ask "why do tides lag?" --max-tokens 2000',
    )
    ask.add_argument("question", nargs="+", metavar="QUESTION")
    ask.add_argument("--limit", type=count, default=ASK_LIMIT, metavar="N", help="0: all (default: %(default)s)")
    budget_help = f"the budget, at {CHARS_PER_TOKEN} characters a token (default: no limit)"
    ask.add_argument("--max-tokens", type=positive, metavar="N", help=budget_help)
    flags.add_db(ask, or_stack=True)
    flags.add_config(ask)
    flags.add_json(ask)
    add_filters(ask, default_since="any time")

    show = add_command(commands, "show", _show, "print one article", example="feedmill show 1")
    show.add_argument("id", metavar="ENTRY", help="its id, as search and digest give it, its key or its URL")
    show.add_argument("--revisions", action="store_true", help="print what each correction changed, word by word")
    flags.add_db(show, or_stack=True)
    flags.add_config(show)
    flags.add_json(show)


def _search(call: argparse.Namespace) -> int:
    from feedmill.reading.search.hits import search

    query, chosen = _joined(call.query, "search"), filters(call)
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


def _ask(call: argparse.Namespace) -> int:
    from feedmill.reading.search.ask import best_passages

    question, chosen = _joined(call.question, "ask"), filters(call)
    with flags.for_reading(call) as (db, _):
        passages = best_passages(db, question, chosen, call.limit, call.max_tokens, say)
    if call.json:
        print_json([passage.as_json() for passage in passages])
    elif passages:
        print("".join(passage.markdown for passage in passages).rstrip("\n"))
    else:
        say(f"No passage has any of the words of {question!r}.")
    return 0


def _joined(words: list[str], command: str) -> str:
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
    from feedmill.reading.revisions import revisions_of

    with flags.for_reading(call) as (db, _):
        record = find_record(db, call.id)
        revisions = revisions_of(db, record) if call.revisions else []
    if call.json:
        print_json([each.as_json() for each in revisions] if call.revisions else record.view.as_json())
    else:
        print("\n".join(_history(revisions) if call.revisions else _article(record, flags.status_command(call))))
    return 0


def _history(revisions: Sequence["RevisionView"]) -> Iterator[str]:
    from feedmill.reading.revisions import changes

    if not revisions:
        yield "This entry has no text, and so no revisions."
    for old, new in zip([None, *revisions], revisions, strict=False):
        heading = f"Revision {new.revision}, {new.got_at:%Y-%m-%d %H:%M} UTC: {new.title}"
        yield "\n" * bool(old) + styled(heading, Style.BOLD)
        if old and old.revision + 1 < new.revision:
            yield styled(f"  Set against revision {old.revision}, since those in between are not kept.", Style.DIM)
        for label, was, now in [("Title: ", old.title, new.title), ("", old.text, new.text)] if old else []:
            for change in changes(was, now):
                removed = styled(change.removed and f"[-{change.removed}-]", Style.RED)
                added = styled(change.added and f"{{+{change.added}+}}", Style.GREEN)
                yield f"  {label}{change.before}{removed}{added}{change.after}".replace("\n", "\n  ")


def _article(record: "Record", status: str) -> Iterator[str]:
    from feedmill.reading.stored_markdown import is_markdown, without_headline

    yield from (styled(line, Style.BOLD) for line in wrapped(shown_title(record.title, record.url)))
    byline = " · ".join(filter(None, [record.author, *_source(record)]))
    enclosure = record.enclosure_url and f"Enclosure: {record.enclosure_url}"
    yield from (styled(line, Style.DIM) for line in (byline, record.cited_url, enclosure) if line)
    if record.commentary:
        yield ""
        for line in [record.commentary_credit, *record.commentary.split("\n")]:
            yield from wrapped(f"> {line}".rstrip(), "> ")
    if record.revised_at:
        yield styled(f"Corrected on {record.revised_at.date()}; --revisions shows what changed.", Style.DIM)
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
