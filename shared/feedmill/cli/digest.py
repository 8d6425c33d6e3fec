"""`feedmill digest`, `export` and `mcp`: text for models, programs and agents."""

import argparse
import sys
from pathlib import Path

from feedmill import times
from feedmill.cli import flags
from feedmill.cli.filters import add_filters, filters
from feedmill.cli.parsing import Commands, add_command, positive
from feedmill.cli.terminal import print_json, say
from feedmill.errors import FeedmillError
from feedmill.settings import CHARS_PER_TOKEN, DIGEST_TOKENS, ExportFormat
from feedmill.text.wording import counted


def add_commands(commands: Commands) -> None:
    digest = add_command(
        commands,
        "digest",
        _digest,
        "print recent stories as one markdown document for a language model",
        details="Every story gets an excerpt before any gets long, and every feed is heard before any is heard twice.",
        example="feedmill digest --max-tokens 8000\nfeedmill digest --since last --domain science --max-per-feed 3",
    )
    budget_help = f"the budget, at {CHARS_PER_TOKEN} characters a token (default: %(default)s)"
    digest.add_argument("--max-tokens", type=positive, default=DIGEST_TOKENS, metavar="N", help=budget_help)
    digest.add_argument("--max-per-feed", type=positive, metavar="N", help="stories from one feed (default: no limit)")
    flags.add_db(digest)
    flags.add_json(digest)
    add_filters(digest, default_since="24h")

    export = add_command(
        commands,
        "export",
        _export,
        "write articles as JSON lines, CSV, markdown files or an Atom feed",
        example="feedmill export --since last >> articles.jsonl\nfeedmill export --format atom --out full.xml",
    )
    formats = [form.value for form in ExportFormat]
    export.add_argument("--format", type=str.lower, choices=formats, help="default: as --out's suffix says, else jsonl")
    export.add_argument("--out", metavar="PATH", help="a file, or for markdown a folder (default: stdout)")
    flags.add_db(export)
    add_filters(export, default_since="any time")

    summary = "serve search, show, digest and status to an agent, by MCP on stdio"
    flags.add_db(add_command(commands, "mcp", _serve, summary, example="feedmill mcp --db ~/feeds/feedmill.db"))


def _digest(call: argparse.Namespace) -> int:
    from feedmill.reading.bookmarks import move_bookmark
    from feedmill.reading.digest.document import make_digest

    chosen = filters(call)
    with flags.database(call) as db:
        digest = make_digest(db, chosen, call.max_tokens, call.max_per_feed, times.now(), say)
        if call.json:
            print_json(digest.as_json())
        else:
            sys.stdout.write(digest.markdown)
        sys.stdout.flush()
        move_bookmark(db, digest.batch, digest.delivered)
    return 0


def _export(call: argparse.Namespace) -> int:
    from feedmill.reading.export.formats import export

    out, chosen = flags.out_path(call), filters(call)
    with flags.database(call) as db:
        done = export(db, chosen, ExportFormat(call.format or _format_of(out)), out, times.now(), say)
    if out:
        say(f"Exported {counted(done.written, 'article')} to {out}")
    if done.without_text:
        say(f"Left out {counted(done.without_text, 'entry', 'entries')} without text (`feedmill status` says why).")
    return 0


def _format_of(out: Path | None) -> ExportFormat:
    by_suffix = {".csv": ExportFormat.CSV, ".xml": ExportFormat.ATOM, ".atom": ExportFormat.ATOM}
    return by_suffix.get(out.suffix.lower() if out else "", ExportFormat.JSONL)


def _serve(call: argparse.Namespace) -> int:
    try:
        from feedmill.mcp.server import build_server
    except ImportError as error:
        raise FeedmillError(f"MCP is an optional extra: `pip install '.[mcp]'` in a clone ({error})") from None
    with flags.database(call) as db:  # A wrong path is better told now than at the agent's first call.
        path = db.path
    build_server(path).run()
    return 0
