"""Exports entries for other programs, one at a time."""

import contextlib
import csv
import io
import json
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from textwrap import indent
from typing import TextIO, TypeVar

from feedmill import times
from feedmill.errors import BadInput, Note, ignore_note
from feedmill.feeds.output.markdown import url_slug
from feedmill.json_views import EntryView, View
from feedmill.local.files import replacing
from feedmill.local.store.database import Database
from feedmill.local.store.records import Record, read_records, read_views
from feedmill.local.store.texts import UNTRIED_IDS
from feedmill.model import Json
from feedmill.reading.atom import write_atom
from feedmill.reading.bookmarks import Batch, Reader, bookmark_lock, move_bookmark, take_batch
from feedmill.reading.filters import Filters, conditions
from feedmill.reading.passages import passages_of
from feedmill.rules.secrets import safe_message
from feedmill.settings import ExportFormat, TextFormat
from feedmill.text.escaping import csv_cell, markdown_article, markdown_body, markdown_line
from feedmill.text.humanize import shown_title
from feedmill.text.plain import one_line

V = TypeVar("V", bound=EntryView)

_CSV_COLUMNS = (
    *("id", "title", "url", "feed", "feed_url", "domain", "author", "published_at", "got_at", "language"),
    *("categories", "enclosure_url", "summary", "text", "status", "error", "partial", "final_url", "content_hash"),
    *("commentary", "commentary_author", "folders", "key"),
)


def export_batch(db: Database, filters: Filters, note: Note = ignore_note, *, with_untried: bool) -> Batch:
    """Picks the entries to export. An untried entry has no time to go by, so `--since` leaves it out."""
    batch = take_batch(db, Reader.EXPORT, filters, note)
    if not with_untried or filters.since or filters.since_last:
        return batch
    where = conditions(db, filters)
    untried = f"SELECT id AS entry_id FROM entries WHERE id IN ({UNTRIED_IDS})"
    rows = db.rows(f"SELECT entry_id FROM ({untried}) WHERE {where.sql} ORDER BY 1", where.parameters)
    return replace(batch, entry_ids=list(dict.fromkeys([*batch.entry_ids, *(entry_id for (entry_id,) in rows)])))


@contextlib.contextmanager
def atomic_output(path: Path | None) -> Iterator[TextIO]:
    """Opens stdout, or a file that replaces the old one only once it is complete."""
    if path is None:
        yield sys.stdout
        sys.stdout.flush()
    elif path.exists() and not path.is_file():  # A pipe or a device must not be replaced.
        with path.open("w", encoding="utf-8", newline="") as stream:
            yield stream
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path.resolve()) as file:
            text = io.TextIOWrapper(file, encoding="utf-8", newline="", write_through=True)
            yield text
            text.detach()  # Or it would close the file before that is synced.


@dataclass
class Exported:
    written: int = 0
    without_text: int = 0
    """Left out."""
    without_page: int = 0
    """Left out of a WARC file."""


def export(
    db: Database, filters: Filters, form: ExportFormat, out: Path | None, note: Note = ignore_note, *, with_failed: bool
) -> Exported:
    """Writes the entries. Atom includes failed ones, so that a subscriber misses no story."""
    _check(out, form)
    done = Exported()

    def wanted(entries: Iterable[V]) -> Iterator[V]:
        for entry in entries:
            if entry.text or with_failed or form is ExportFormat.ATOM:
                done.written += 1
                yield entry
            else:
                done.without_text += 1

    with bookmark_lock(db, Reader.EXPORT, filters, note):
        batch = export_batch(db, filters, note, with_untried=with_failed)
        records = wanted(read_records(db, batch.entry_ids[::-1] if form is ExportFormat.ATOM else batch.entry_ids))
        if out and form is ExportFormat.MARKDOWN:
            _write_markdown(records, out)
        else:
            with atomic_output(out) as stream:
                if form is ExportFormat.ATOM:
                    write_atom(records, stream, feed_title(filters), times.now())
                elif form is ExportFormat.CSV:
                    _write_csv(records, stream)
                elif form is ExportFormat.PASSAGES:
                    _write_jsonl(chain.from_iterable(map(passages_of, records)), stream)
                else:
                    _write_jsonl(wanted(read_views(db, batch.entry_ids)), stream)
        move_bookmark(db, batch)
    return done


def export_warc(db: Database, filters: Filters, stack: str | None, out: Path | None, note: Note) -> Exported:
    """Writes the entries' stored pages, also those that gave no text. A stack's are read from its bucket."""
    from feedmill.reading.reread import page_source
    from feedmill.reading.warc import write_warc

    _check(out, ExportFormat.WARC)
    with bookmark_lock(db, Reader.EXPORT, filters, note), page_source(db, stack) as pages_of:
        batch = export_batch(db, filters, note, with_untried=False)
        with atomic_output(out) as stream:
            if stream.isatty():
                raise BadInput("WARC is not for a terminal; name a file with --out, such as pages.warc.gz")
            written = write_warc(filter(None, map(pages_of, read_records(db, batch.entry_ids))), stream.buffer)
        move_bookmark(db, batch)
    return Exported(written, without_page=len(batch.entry_ids) - written)


def _check(out: Path | None, form: ExportFormat) -> None:
    if form is ExportFormat.MARKDOWN:
        if out is None or (out.exists() and not out.is_dir()):
            raise BadInput("markdown is a file per article; name a folder for them with --out")
    elif out and out.is_dir():
        raise BadInput(f"--out {out} is a folder; {form} goes to a file")


def feed_title(filters: Filters) -> str:
    about = ", ".join([*filters.feeds, *filters.folders, *filters.match, *(f"not {each}" for each in filters.exclude)])
    return safe_message(one_line(f"feedmill: {about or 'all feeds'}"))


def _write_jsonl(views: Iterable[View], out: TextIO) -> None:
    encoder = json.JSONEncoder(ensure_ascii=False, check_circular=False)
    out.writelines(encoder.encode(view.as_json()) + "\n" for view in views)


def _write_csv(records: Iterable[Record], out: TextIO) -> None:
    # All in quotes, so that a spreadsheet which splits at semicolons finds no cell within a cell.
    writer = csv.writer(out, quoting=csv.QUOTE_ALL, lineterminator="\n")
    writer.writerow(_CSV_COLUMNS)
    for record in records:
        fields = _flat(record)
        writer.writerow(_cell(fields[column]) for column in _CSV_COLUMNS)


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return json.dumps(value)
    return csv_cell(", ".join(value) if isinstance(value, list) else value)


def _write_markdown(records: Iterable[Record], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for record in records:
        fields = _flat(record)
        # A JSON value on one line is YAML too, whatever it holds.
        front_matter = "".join(
            f"{name}: {json.dumps(fields[name], ensure_ascii=False)}\n"
            for name in _CSV_COLUMNS
            if fields[name] and name not in ("summary", "text", "commentary")
        )
        with atomic_output(folder / _file_name(record)) as file:
            file.write(f"---\n{front_matter}---\n\n{_article(record)}\n")


def _article(record: Record) -> str:
    """Returns the entry as markdown. A comment goes before the text, which may end within a code fence."""
    text = markdown_article(record.body, keeps_images=record.text_format is TextFormat.MARKDOWN)
    # Text that was stored as markdown opens with its own headline.
    heading, _, text = text.partition("\n") if text.startswith("# ") else (_heading(record), "", text)
    comment = record.commentary and markdown_body(f"{record.commentary_credit}\n\n{record.commentary}")
    return "\n\n".join(filter(None, [heading, indent(comment or "", "> ", lambda _: True), text.lstrip("\n")]))


def _heading(record: Record) -> str:
    return f"# {markdown_line(shown_title(record.title, record.url))}"


def _file_name(record: Record) -> str:
    date = record.published_at or record.got_at
    slug = url_slug(record.title if any(map(str.isalnum, record.title)) else "untitled").rstrip("-")
    return f"{date.date() if date else 'undated'}-{slug}-{record.id}.md"


def _flat(record: Record) -> Json:
    """Returns the entry's fields, with its first feed as plain columns."""
    first = record.feeds[0] if record.feeds else None
    feed = {"feed": first and first.name, "feed_url": first and first.url, "domain": first and first.domain}
    return {**record.view.as_json(), **feed, "folders": list(first.folders if first else ())}
