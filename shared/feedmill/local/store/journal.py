"""A crawl's progress, kept in the database until its manifest is written.

A feed's report is saved together with its memory. So whenever a run dies, the next one can close its crawl, and each
entry is in exactly one manifest's markdown: the dead crawl's if its feed was saved, else the next one's.
"""

import contextlib
import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from feedmill import times
from feedmill.feeds.output.manifest import MANIFEST_NAME, CrawlResult, FeedReport, Findings, WrittenFile
from feedmill.feeds.output.markdown import Emitted
from feedmill.local.store.database import Database
from feedmill.local.store.folder import DiskFolder, crawl_folder
from feedmill.model import Source
from feedmill.pipeline.crawl import Crawl
from feedmill.settings import CrawlSettings


def open_crawl(db: Database, out_dir: Path, settings: CrawlSettings) -> Crawl:
    started = times.now()
    path = crawl_folder(out_dir, started)
    db.rows("INSERT INTO open_crawls VALUES (?, ?, ?)", [str(path), times.stamp(started), json.dumps(asdict(settings))])
    path.mkdir(parents=True)
    return Crawl(DiskFolder(path), settings, started)


def note_report(db: Database, crawl: Crawl, place: int, report: FeedReport) -> None:
    record = {
        **vars(report),
        "findings": {**vars(report.findings), "latest_item": times.optional_stamp(report.findings.latest_item)},
    }
    db.rows(
        "INSERT INTO open_crawl_reports VALUES (?, ?, ?)",
        [crawl.folder.location, place, json.dumps(record, default=vars)],
    )


def close_crawl(db: Database, crawl: Crawl) -> CrawlResult:
    result = crawl.finish(list(_reports(db, crawl.folder.location)))
    db.rows("DELETE FROM open_crawls WHERE folder = ?", [crawl.folder.location])
    return result


def close_broken_crawls(db: Database) -> list[str]:
    """Call only while holding `sole_run`. Returns the folders that got their manifest."""
    closed = []
    for folder, started_at, settings in db.rows("SELECT folder, started_at, settings FROM open_crawls"):
        path, reports = Path(folder), list(_reports(db, folder))
        if path.is_dir() and not (path / MANIFEST_NAME).exists():
            kept = {report.file.name for report in reports if report.file}
            for file in [*path.glob("*.md"), *path.glob(".*.partial")]:
                if file.name not in kept:
                    file.unlink()
            if reports:
                started = times.read_stamp(started_at) or times.now()
                Crawl(DiskFolder(path), CrawlSettings(**json.loads(settings)), started).finish(reports)
                closed.append(folder)
            else:
                with contextlib.suppress(OSError):  # The user has put something there.
                    path.rmdir()
        db.rows("DELETE FROM open_crawls WHERE folder = ?", [folder])
    return closed


def _reports(db: Database, folder: str) -> Iterator[FeedReport]:
    for (text,) in db.stream("SELECT report FROM open_crawl_reports WHERE folder = ? ORDER BY place", [folder]):
        record = json.loads(text)
        findings = record["findings"]
        yield FeedReport(
            Source(**record["source"]),
            Findings(**{**findings, "latest_item": times.read_stamp(findings["latest_item"])}),
            Emitted(**record["emitted"]),
            record["file"] and WrittenFile(**record["file"]),
            record["items_new"],
        )
