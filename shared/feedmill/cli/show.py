"""`feedmill show`: prints one article, or its revisions."""

import argparse
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from feedmill.cli import flags
from feedmill.cli.parsing import Commands, add_command
from feedmill.cli.terminal import Style, print_json, styled, wrapped
from feedmill.text.error_wording import explained
from feedmill.text.humanize import shown_title

if TYPE_CHECKING:
    from feedmill.json_views import EntryFacts
    from feedmill.local.store.records import Record
    from feedmill.reading.revisions import RevisionView

_MARGIN = re.compile(r"\s*(?:- |\d+\. )?")


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "show", _show, "print one article", example="feedmill show 1")
    parser.add_argument("id", metavar="ENTRY", help="its id, as search and digest give it, its key or its URL")
    parser.add_argument("--revisions", action="store_true", help="print what each correction changed, word by word")
    flags.add_db(parser, or_stack=True)
    flags.add_config(parser)
    flags.add_json(parser)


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
    byline = " · ".join(filter(None, [record.author, *feeds_and_date(record)]))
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
        why = f"No text: {explained(record.error)}" if record.error else "The page has not been fetched yet"
        yield ""
        yield styled(why + ("; this is the feed's summary." if record.body else "."), Style.YELLOW)
    body = without_headline(record) if is_markdown(record) else record.body
    for line in ["", *body.split("\n")] if body else []:
        margin = _MARGIN.match(line)
        yield from wrapped(line, " " * (margin.end() if margin else 0))


def feeds_and_date(record: "EntryFacts") -> list[str]:
    date = record.published_at or record.got_at
    return [", ".join(feed.name for feed in record.feeds), str(date.date()) if date else ""]
