"""`feedmill digest`, `export` and `mcp`: text for models, programs and agents."""

import argparse
import sys
from pathlib import Path

from feedmill.cli import flags
from feedmill.cli.flags import add_filters, filters
from feedmill.cli.parsing import Commands, add_command, count, positive
from feedmill.cli.terminal import print_json, say
from feedmill.errors import FeedmillError
from feedmill.settings import CHARS_PER_TOKEN, DIGEST_TOKENS, USEFUL_EXCERPT_CHARS, ExportFormat
from feedmill.text.wording import counted


def add_commands(commands: Commands) -> None:
    digest = add_command(
        commands,
        "digest",
        _digest,
        "print recent stories as one markdown document for a language model",
        details="Every story gets an excerpt before any gets long, and every feed is heard before any is heard twice.",
        example="feedmill digest --max-tokens 8000\nfeedmill digest --since last --folder science --max-per-feed 3",
    )
    budget_help = f"the budget, at {CHARS_PER_TOKEN} characters a token (default: %(default)s)"
    digest.add_argument("--max-tokens", type=positive, default=DIGEST_TOKENS, metavar="N", help=budget_help)
    digest.add_argument("--max-per-feed", type=positive, metavar="N", help="stories from one feed (default: no limit)")
    depth_help = f"the length of each excerpt (default: {USEFUL_EXCERPT_CHARS}, and more if room is left)"
    digest.add_argument("--excerpt-chars", type=count, metavar="N", help=depth_help)
    digest.add_argument("--by-folder", action="store_true", help="group the stories under their feeds' folders")
    flags.add_db(digest, or_stack=True)
    flags.add_config(digest)
    flags.add_json(digest)
    add_filters(digest, default_since="24h")

    export = add_command(
        commands,
        "export",
        _export,
        "write articles as JSON lines, CSV, markdown files, an Atom feed, passages or WARC",
        example="feedmill export --since last >> articles.jsonl\nfeedmill export --format atom --out full.xml",
    )
    formats = [form.value for form in ExportFormat]
    export.add_argument("--format", type=str.lower, choices=formats, help="default: as --out's suffix says, else jsonl")
    export.add_argument("--out", metavar="PATH", help="a file, or for markdown a folder (default: stdout)")
    export.add_argument("--with-failed", action="store_true", help="include entries without text")
    flags.add_db(export, or_stack=True)
    flags.add_config(export)
    add_filters(export, default_since="any time")

    summary = "let an agent search and read your articles, by MCP on stdio"
    serve = add_command(commands, "mcp", _serve, summary, example="feedmill mcp --db ~/feeds/feedmill.db")
    flags.add_db(serve, or_stack=True)
    flags.add_config(serve)


def _digest(call: argparse.Namespace) -> int:
    from feedmill.reading.bookmarks import Reader, bookmark_lock, move_bookmark
    from feedmill.reading.digest.document import DigestOptions, make_digest

    chosen, layout = (
        filters(call),
        DigestOptions(call.max_tokens, call.max_per_feed, call.excerpt_chars, call.by_folder),
    )
    with flags.for_reading(call) as (db, rules), bookmark_lock(db, Reader.DIGEST, chosen, say):
        digest, batch = make_digest(db, chosen, layout, rules, say)
        if call.json:
            print_json(digest.as_json())
        else:
            sys.stdout.write(digest.markdown)
        sys.stdout.flush()
        move_bookmark(db, batch)
    return 0


def _export(call: argparse.Namespace) -> int:
    from feedmill.reading.export import export, export_warc

    out, chosen = flags.out_path(call), filters(call)
    form = ExportFormat(call.format or _format_of(out))
    with flags.for_reading(call) as (db, _):
        if form is ExportFormat.WARC:
            done = export_warc(db, chosen, call.stack, out, say)
        else:
            done = export(db, chosen, form, out, say, with_failed=call.with_failed)
    if out:
        say(f"Exported {counted(done.written, 'article')} to {out}")
    if done.without_text:
        left_out = counted(done.without_text, "entry", "entries")
        say(f"Left out {left_out} without text ({flags.status_command(call)} says why).")
    if done.without_page:
        left_out = counted(done.without_page, "entry", "entries")
        say(f"Left out {left_out} with no stored page (the rule store_pages keeps them).")
    return 0


def _format_of(out: Path | None) -> ExportFormat:
    if out and out.name.lower().endswith((".warc", ".warc.gz")):
        return ExportFormat.WARC
    by_suffix = {".csv": ExportFormat.CSV, ".xml": ExportFormat.ATOM, ".atom": ExportFormat.ATOM}
    return by_suffix.get(out.suffix.lower() if out else "", ExportFormat.JSONL)


def _serve(call: argparse.Namespace) -> int:
    try:
        from feedmill.mcp.server import build_server
    except ImportError as error:
        raise FeedmillError(f"MCP is an optional extra: `pip install '.[mcp]'` in a clone ({error})") from None
    server = build_server(call.db, call.config, call.stack)  # As given, to find the config that a command would.
    # A wrong name is better told now than at the agent's first call. A first copy could outlast the agent's patience.
    with flags.stack(call) if call.stack else flags.database(call):
        pass
    server.run()
    return 0
