"""One crawl: its folder, its files and its manifest. Snapshots and polls both write through it."""

import contextlib
import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar

from feedmill import times
from feedmill.feeds.output import manifest, markdown
from feedmill.feeds.output.manifest import CrawlResult, FeedOutcome, FeedReport, WrittenFile
from feedmill.model import Feed, Item, Json, Source
from feedmill.services import Folder
from feedmill.settings import CrawlSettings
from feedmill.urls import address_of, hide_logins
from feedmill.web.sites import site_of

OUT_OF_TIME = FeedOutcome(error="OutOfTime: the crawl had to end before this feed was done")

AnyFeed = TypeVar("AnyFeed", bound=Feed | Source)


@dataclass(frozen=True)
class Crawl:
    folder: Folder
    settings: CrawlSettings
    started: datetime

    def report(
        self,
        source: Source,
        slug: str,
        findings: FeedOutcome,
        items: Sequence[Item] = (),
        *,
        items_new: int | None = None,
    ) -> FeedReport:
        """Write the items, if there are any, to `{slug}.md`."""
        source = Source(hide_logins(source.url), hide_logins(source.name) or slug, source.domain)
        if not items:
            return FeedReport(source, findings, items_new=items_new)
        data, emitted = markdown.render(source, findings.feed_type, items, self.settings, self.started)
        name = f"{slug}.md"
        file = WrittenFile(name, self.folder.write(name, data), len(data), hashlib.sha256(data).hexdigest())
        return FeedReport(source, findings, emitted, file, items_new)

    def finish(self, reports: Sequence[FeedReport]) -> CrawlResult:
        """Read the files back, write the manifest and read that back."""
        reports = self.read_back(reports)
        document = self.manifest(reports)
        path = self.folder.write(manifest.MANIFEST_NAME, manifest.encode(document).encode())
        return self.result(reports, document, path, self._fault_in_manifest(document))

    def read_back(self, reports: Sequence[FeedReport]) -> list[FeedReport]:
        return [report if self._is_whole(report.file) else mismatched(report) for report in reports]

    def manifest(self, reports: Sequence[FeedReport]) -> Json:
        return manifest.manifest(reports, self.settings, self.folder.location, self.started, times.now())

    def result(
        self, reports: Sequence[FeedReport], document: Json, path: str | None, fault: str | None = None
    ) -> CrawlResult:
        return CrawlResult(document, manifest.summary(reports, self.settings, self.folder.location, path, fault))

    def _is_whole(self, file: WrittenFile | None) -> bool:
        # By hash, so that a file left by an earlier crawl cannot pass for this one's.
        return file is None or hashlib.sha256(self.folder.read(file.name) or b"").hexdigest() == file.sha256

    def _fault_in_manifest(self, document: Json) -> str | None:
        with contextlib.suppress(ValueError):
            if json.loads(self.folder.read(manifest.MANIFEST_NAME) or b"") == document:
                return None
        return f"{manifest.MANIFEST_NAME} is missing or not whole"


def mismatched(report: FeedReport) -> FeedReport:
    return FeedReport(report.source, report.findings.failed(manifest.WRITE_MISMATCH), items_new=report.items_new)


def feed_jobs(feeds: Sequence[AnyFeed]) -> Iterator[tuple[int, AnyFeed, str, str]]:
    names = markdown.unique(markdown.url_slug(feed.url) for feed in feeds)
    for index, (feed, slug) in enumerate(zip(feeds, names, strict=True)):
        yield index, feed, slug, site_of(address_of(feed.url))
