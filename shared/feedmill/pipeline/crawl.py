"""Checks a crawl's arguments, and writes its markdown files and manifest. Snapshots and polls both use it."""

import contextlib
import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, TypeVar

from feedmill import times
from feedmill.errors import BadInput
from feedmill.feeds.output import manifest, markdown
from feedmill.feeds.output.manifest import CrawlResult, FeedOutcome, FeedReport, WrittenFile
from feedmill.http_client.sites import site_of
from feedmill.model import Feed, Item, Json, Source
from feedmill.rules.secrets import hide_secrets, refuse_hidden_key, safe_message
from feedmill.settings import CrawlSettings
from feedmill.text.plain import one_line
from feedmill.urls import address_of, is_source_url

if TYPE_CHECKING:  # It loads the HTTP client, which checking the arguments does not need.
    from feedmill.services import Folder

OUT_OF_TIME = FeedOutcome(error="OutOfTime: the crawl had to end before this feed was done")

AnyFeed = TypeVar("AnyFeed", bound=Feed | Source)

_SHOWN_CHARS = 200


@dataclass(frozen=True)
class Crawl:
    folder: "Folder"
    settings: CrawlSettings
    started: datetime

    def report(
        self,
        source: Source,
        slug: str,
        outcome: FeedOutcome,
        items: Sequence[Item] = (),
        *,
        items_new: int | None = None,
    ) -> FeedReport:
        """Writes the items, if there are any, to `{slug}.md`, and returns the feed's report."""
        outcome, items = hide_secrets((outcome, items), [source])
        source = Source(safe_message(source.url), safe_message(source.name) or slug, source.domain)
        if not items:
            return FeedReport(source, outcome, items_new=items_new)
        data, emitted = markdown.render(source, outcome.feed_type, items, self.settings, self.started)
        name = f"{slug}.md"
        file = WrittenFile(name, self.folder.write(name, data), len(data), hashlib.sha256(data).hexdigest())
        return FeedReport(source, outcome, emitted, file, items_new)

    def finish(self, reports: Sequence[FeedReport]) -> CrawlResult:
        """Checks the written files, writes the manifest, and checks that too."""
        reports = self.read_back(reports)
        document = self.manifest(reports)
        path = self.folder.write(manifest.MANIFEST_NAME, manifest.encode(document).encode())
        return self.result(reports, document, path, self._fault_in_manifest(document))

    def read_back(self, reports: Sequence[FeedReport]) -> list[FeedReport]:
        """Fails the report of each feed whose file does not hold what we wrote."""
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
    return FeedReport(report.source, report.outcome.failed(manifest.WRITE_MISMATCH), items_new=report.items_new)


def feed_jobs(feeds: Sequence[AnyFeed]) -> Iterator[tuple[int, AnyFeed, str, str]]:
    """Yields each feed with its index before it, and its file's slug and its site after it."""
    names = markdown.unique(markdown.url_slug(feed.url) for feed in feeds)
    for index, (feed, slug) in enumerate(zip(feeds, names, strict=True)):
        yield index, feed, slug, site_of(address_of(feed.url))


def not_among(feeds: Sequence[Feed | Source], listed: Sequence[AnyFeed]) -> list[AnyFeed]:
    """Returns the listed feeds that a crawl does not have yet, each once."""
    urls = {feed.url for feed in feeds}
    return list({feed.url: feed for feed in listed if feed.url not in urls}.values())


def checked_feed_urls(value: object) -> list[str]:
    """Returns a crawl's URLs, or raises with the error code that the command and the Lambda function share."""
    if not isinstance(value, list) or not value:
        raise BadInput(f"feed-urls-malformed: expected a non-empty JSON array of http(s) URLs, got {_shown(value)}")
    for url in value:
        if not isinstance(url, str) or not is_source_url(url.strip()):
            raise BadInput(f"feed-urls-malformed: {_shown(url)} is not an absolute http(s) URL")
    return [refuse_hidden_key(url.strip()) for url in value]


def checked_max_items(name: str, value: object) -> int:
    try:
        return at_least_one(name, value)
    except BadInput as error:
        raise BadInput(f"max-items-zero: {error}") from None


def at_least_one(name: str, value: object) -> int:
    """Returns the value if it is a positive integer. `name` is the flag or field, for the error."""
    if isinstance(value, bool) or not isinstance(value, int) or value < 1:
        raise BadInput(f"{name} must be an integer of 1 or more, got {_shown(value)}")
    return value


def _shown(value: object) -> str:
    return one_line(safe_message(json.dumps(value, ensure_ascii=False, default=str)))[:_SHOWN_CHARS]
