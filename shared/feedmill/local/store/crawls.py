"""A crawl's folder on disk, and its journal in the database until its manifest is written.

A feed's report is saved together with its memory. So whenever a run dies, the next one can close its crawl, and each
entry is in exactly one manifest's markdown: the dead crawl's if its feed was saved, else the next one's.
"""

import contextlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from feedmill import times
from feedmill.feeds.output.manifest import MANIFEST_NAME, CrawlResult, FeedOutcome, FeedReport, WrittenFile
from feedmill.feeds.output.markdown import Emitted
from feedmill.local.files import replacing
from feedmill.local.store.database import Database
from feedmill.model import Source
from feedmill.pipeline.crawl import Crawl
from feedmill.settings import CrawlSettings

# Sorts by time, and is the crawl's own even if two begin in one second.
CRAWL_FOLDER_NAME = "%Y%m%dT%H%M%SZ-%f"
_SETTINGS = ("days", "max_items_per_feed", "max_body_chars")


@dataclass(frozen=True)
class DiskFolder:
    """A `Folder`, at an absolute path that exists."""

    path: Path
    is_durable: bool = True
    """A file is on the disk before a manifest or a feed's memory can say that it was written."""

    @property
    def location(self) -> str:
        return str(self.path)

    def write(self, name: str, data: bytes) -> str:
        with replacing(self.path / name, is_durable=self.is_durable) as file:
            file.write(data)
        return str(self.path / name)

    def read(self, name: str) -> bytes | None:
        try:
            return (self.path / name).read_bytes()
        except OSError:
            return None


def crawl_folder(out_dir: Path, started: datetime) -> Path:
    return out_dir.absolute() / started.strftime(CRAWL_FOLDER_NAME)


def crawl_folders(out_dir: Path) -> Iterator[tuple[Path, datetime]]:
    """Yields each folder that has a crawl's name, with the time when that crawl began."""
    for folder in sorted(out_dir.iterdir()) if out_dir.is_dir() else ():
        with contextlib.suppress(ValueError):
            if not folder.is_symlink():
                yield folder, datetime.strptime(folder.name, CRAWL_FOLDER_NAME).replace(tzinfo=UTC)


@contextlib.contextmanager
def open_crawl(db: Database, out_dir: Path, settings: CrawlSettings) -> Iterator[Crawl]:
    """Starts a crawl's folder and journal, and holds a lock that tells other runs that it is alive."""
    started = times.now()
    path = crawl_folder(out_dir, started)
    with db.locks.hold(f"crawl {path}"):
        row = [str(path), times.stamp(started), json.dumps({name: getattr(settings, name) for name in _SETTINGS})]
        db.rows("INSERT INTO open_crawls VALUES (?, ?, ?)", row)
        db.rows("INSERT OR IGNORE INTO crawl_dirs VALUES (?)", [str(path.parent)])
        path.mkdir(parents=True)
        yield Crawl(DiskFolder(path), settings, started)


def note_report(db: Database, crawl: Crawl, index: int, report: FeedReport) -> None:
    db.rows("INSERT INTO open_crawl_reports VALUES (?, ?, ?)", [crawl.folder.location, index, _encode_report(report)])


def close_crawl(db: Database, crawl: Crawl) -> CrawlResult | None:
    """Writes the manifest and drops the journal. A crawl that polled no feed leaves no folder."""
    folder, result = crawl.folder.location, None
    if reports := list(_reports(db, folder)):
        result = crawl.finish(reports)
    else:
        with contextlib.suppress(OSError):  # The user has put something there.
            Path(folder).rmdir()
    db.rows("DELETE FROM open_crawls WHERE folder = ?", [folder])
    return result


def close_broken_crawls(db: Database) -> Iterator[str]:
    """Closes the crawls of runs that died, and yields the folders that got their manifest."""
    for folder, started_at, settings in db.rows("SELECT folder, started_at, settings FROM open_crawls"):
        with db.locks.if_free(f"crawl {folder}") as is_broken:
            path = Path(folder)
            if is_broken and path.is_dir() and not (path / MANIFEST_NAME).exists():
                kept = {report.file.name for report in _reports(db, folder) if report.file}
                for file in [*path.glob("*.md"), *path.glob(".*.partial")]:
                    if file.name not in kept:
                        file.unlink()
                started = times.read_stamp(started_at) or times.now()
                if close_crawl(db, Crawl(DiskFolder(path), CrawlSettings(**json.loads(settings)), started)):
                    yield folder
            elif is_broken:
                db.rows("DELETE FROM open_crawls WHERE folder = ?", [folder])


def _reports(db: Database, folder: str) -> Iterator[FeedReport]:
    for (text,) in db.rows("SELECT report FROM open_crawl_reports WHERE folder = ? ORDER BY place", [folder]):
        yield _decode_report(text)


def _encode_report(report: FeedReport) -> str:
    source, outcome, emitted, file = report.source, report.outcome, report.emitted, report.file
    record = {
        "source": {"url": source.url, "name": source.name, "domain": source.domain, "folders": source.folders},
        "findings": {
            **outcome.manifest_fields(),
            "latest_item": times.optional_stamp(outcome.latest_item),
            "items_left": outcome.items_left,
            "is_empty": outcome.is_empty,
        },
        "emitted": {
            "items": emitted.items,
            "full_items": emitted.full_items,
            "body_sources": emitted.body_sources,
            "est_tokens": emitted.est_tokens,
        },
        "file": file and {"name": file.name, "location": file.location, "size": file.size, "sha256": file.sha256},
        "items_new": report.items_new,
    }
    return json.dumps(record)


def _decode_report(text: str) -> FeedReport:
    record = json.loads(text)
    outcome = record["findings"]
    return FeedReport(
        Source(**record["source"]),
        FeedOutcome(**{**outcome, "latest_item": times.read_stamp(outcome["latest_item"])}),
        Emitted(**record["emitted"]),
        record["file"] and WrittenFile(**record["file"]),
        record["items_new"],
    )
