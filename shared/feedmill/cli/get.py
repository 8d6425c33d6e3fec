"""`feedmill get`: prints, explains or saves the text of single pages."""

import argparse
import contextlib
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from feedmill.cli import flags
from feedmill.cli.parsing import Commands, add_command
from feedmill.cli.terminal import say
from feedmill.errors import BadInput
from feedmill.text.error_wording import explained
from feedmill.text.plain import one_line

if TYPE_CHECKING:
    from feedmill.local.single_pages import Got, UrlOrFile
    from feedmill.pipeline.single_pages import Explanation, PageText
    from feedmill.rules.lookup import Rules

_SHOWN_CHARS = 100
_ID_OR_KEY = re.compile(r"#?\d+|[0-9a-fA-F]{24}")


def add_commands(commands: Commands) -> None:
    parser = add_command(
        commands,
        "get",
        _get,
        "print the text of pages, or save them as entries",
        details="It needs no database and writes nothing, unless you give --save. It exits 1 if a page gave no text.",
        example="feedmill get https://example.org/story --explain\nfeedmill get reading-list.txt --save",
    )
    add = parser.add_argument
    what = (
        "the URL of a page, a list of URLs, a saved HTML file or PDF, or the id or key of an entry with a stored page"
    )
    add("sources", nargs="+", metavar="SOURCE", help=what)
    add("--json", action="store_true", help="print a line of JSON for each page")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--explain", action="store_true", help="show the rules that applied, and each block as kept or dropped")
    mode("--save", action="store_true", help="store the pages as entries, each only once")
    flags.add_db(parser, or_stack=True)
    flags.add_fetch(parser)


def _get(call: argparse.Namespace) -> int:
    from feedmill.local.single_pages import get_pages, read_wanted
    from feedmill.rules.config import Use

    names = [each for each in call.sources if _ID_OR_KEY.fullmatch(each) and not Path(each).exists()]
    if not (call.save or call.db or names):
        del call.db  # So that the config is looked for here.
    uses = tuple(Use) if call.save else (Use.REQUESTS,)
    rules = flags.rules(call, uses) if call.stack is None else flags.pushed_rules(call, uses)
    if call.save:
        return _save(call, read_wanted(call.sources), rules)
    stored = dict(_stored(call, names, rules))
    wanted = {source: read_wanted([source]) for source in call.sources if source not in stored}
    order = [(source, each) for source in call.sources for each in wanted.get(source, [source])]
    fetched = get_pages([each for source, each in order if source in wanted], rules, explains=call.explain)
    has_failed = False
    for index, (source, _) in enumerate(order):
        got = stored.get(source) or next(fetched)
        has_failed |= got.page.text is None
        _say_troubles(got.page)
        if call.json:
            print(json.dumps({**asdict(got.page), **(asdict(got.explanation) if got.explanation else {})}), flush=True)
        elif shown := _shown(got):
            heading = f"{chr(10) if index else ''}==> {one_line(got.page.url)} <==\n" if len(order) > 1 else ""
            print(heading + shown, flush=True)
    next(fetched, None)  # It closes its connections.
    return int(has_failed)


def _stored(call: argparse.Namespace, names: Sequence[str], rules: "Rules") -> Iterator[tuple[str, "Got"]]:
    """Reads the sources that are entries with stored pages. A URL is looked up only to be explained."""
    from feedmill.local.config import database_of
    from feedmill.local.single_pages import Got
    from feedmill.local.store.database import has_stored_pages
    from feedmill.pipeline.single_pages import explanation, page_text
    from feedmill.urls import is_web_url

    db = getattr(call, "db", None)
    takes_urls = call.explain and (rules.stores_pages if call.stack else has_stored_pages(database_of(db, rules)))
    for source in call.sources:
        if source in names or (takes_urls and is_web_url(source)):
            from feedmill.reading.reread import read_stored

            if found := read_stored(source, db, call.stack, rules, say):
                yield source, Got(page_text(found), explanation(found) if call.explain else None)


def _say_troubles(page: "PageText") -> None:
    for label, trouble in (("no text", page.error), ("partial", page.partial_cause), ("notice", page.notice)):
        if trouble:
            say(f"{label}: {page.url}: {explained(trouble)}")


def _shown(got: "Got") -> str | None:
    return "\n".join(map(one_line, _explained(got.page, got.explanation))) if got.explanation else got.page.text


def _explained(page: "PageText", explanation: "Explanation") -> list[str]:
    from feedmill.text.plain import cut

    result = page.error or f"{len(page.text or ''):,} characters, by {page.extractor}"
    return [
        f"Page: {page.final_url or page.url}",
        *(f"Rule: {rule}" for rule in explanation.rules or ["none applied"]),
        f"Text: {result}",
        "",
        *(
            f"{'kept' if block.kept else 'dropped'} | {block.selector} | {cut(block.text, _SHOWN_CHARS)}"
            for block in explanation.blocks
        ),
    ]


def _save(call: argparse.Namespace, wanted: Sequence["UrlOrFile"], rules: "Rules") -> int:
    from feedmill.cli.progress import shown_progress
    from feedmill.local.single_pages import save, save_to_stack
    from feedmill.rules.config import Use
    from feedmill.urls import is_web_url

    if files := [each for each in wanted if not isinstance(each, str)]:
        raise BadInput(f"--save takes URLs, and {files[0]} is a saved page")
    urls = [str(each) for each in wanted if is_web_url(str(each))]
    for line in wanted:
        if not is_web_url(str(line)):
            say(f"not saved: {line} is not a valid http(s) URL")
    counts = Counter[str]()
    with shown_progress() as progress, contextlib.ExitStack() as held:
        if call.stack:
            services = held.enter_context(held.enter_context(flags.stack(call)).services(rules.flags, tuple(Use)))
            results = save_to_stack(services, urls, progress)
        else:
            results = save(flags.db_path(call), urls, rules, progress)
        for saved in results:
            counts.update(
                ["new" if saved.is_new else "known", "ready" if saved.page.text else "without"]
                if saved.id
                else ["known"]
            )
            if call.json:
                entry_id = (saved.id if call.stack else int(saved.id)) if saved.id else None
                print(json.dumps({"id": entry_id, "key": saved.key, **asdict(saved.page)}))
    if not call.stack:
        flags.update_search_index(call)
    if not call.json:
        retrier = "the stack" if call.stack else "`feedmill run`"
        hint = f" ({flags.status_command(call)} says why, and {retrier} tries again)" if counts["without"] else ""
        print(f"Entries   {counts['new']:,} new, {counts['known']:,} known")
        print(f"Text      {counts['ready']:,} ready, {counts['without']:,} without{hint}")
        print(f"Stack     {call.stack}" if call.stack else f"Database  {flags.db_path(call)}")
    return int(bool(counts["without"]) or len(urls) < len(wanted))
