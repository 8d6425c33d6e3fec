"""`feedmill export`: writes articles for other programs."""

import argparse
from pathlib import Path

from feedmill.cli import flags
from feedmill.cli.parsing import Commands, add_command
from feedmill.cli.terminal import say
from feedmill.settings import ExportFormat
from feedmill.text.humanize import counted


def add_commands(commands: Commands) -> None:
    parser = add_command(
        commands,
        "export",
        _export,
        "write articles as JSON lines, CSV, markdown files, an Atom feed, passages or WARC",
        example="feedmill export --since last >> articles.jsonl\nfeedmill export --format atom --out full.xml",
    )
    formats = [form.value for form in ExportFormat]
    parser.add_argument("--format", type=str.lower, choices=formats, help="default: as --out's suffix says, else jsonl")
    parser.add_argument("--out", metavar="PATH", help="a file, or for markdown a folder (default: stdout)")
    parser.add_argument("--with-failed", action="store_true", help="include entries without text")
    flags.add_db(parser, or_stack=True)
    flags.add_config(parser)
    flags.add_filters(parser, default_since="any time")


def _export(call: argparse.Namespace) -> int:
    from feedmill.reading.export import export, export_warc

    out, chosen = flags.out_path(call), flags.filters(call)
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
