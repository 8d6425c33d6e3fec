"""Builds a crawl's manifest, and the summary that the caller gets."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum

from feedmill.feeds import recency
from feedmill.feeds.output.markdown import Emitted
from feedmill.model import Json, Reply, Source
from feedmill.settings import CrawlSettings
from feedmill.text.plain import one_line
from feedmill.times import iso

MANIFEST_NAME = "manifest.json"
MANIFEST_VERSION = 1

ZERO_ENTRIES = "feed has zero entries"
NO_ITEMS_IN_WINDOW = "no items in window"
NO_NEW_ITEMS = "no new items"
WRITE_MISMATCH = "agent-write-mismatch"
MANIFEST_LOST = "post-write reconciliation failed"

_FAILURES_NAMED = 5
_COUNTS = ("items_total", "items_in_window", "no_date_items", "items_skipped", "items_left")


class CrawlStatus(StrEnum):
    CLEAN = "clean"
    EMPTY = "empty"
    PARTIAL = "partial"
    FAILED = "failed"


@dataclass(frozen=True)
class FeedOutcome:
    """How the request for one feed went, and what it held. The fields are named as in the manifest."""

    http_status: int = 0
    content_type: str = ""
    feed_type: str | None = None
    bozo: bool | None = None
    bozo_exception: str | None = None
    gated: str | None = None
    items_total: int = 0
    items_in_window: int = 0
    no_date_items: int = 0
    items_dropped_dateless: int = 0
    latest_item: datetime | None = None
    error: str | None = None
    items_skipped: int = 0
    items_left: int = 0
    is_empty: bool = False
    """The error says only why there is nothing to read, and nothing has failed."""

    def empty(self, why: str) -> "FeedOutcome":
        return replace(self, error=why, is_empty=True)

    def failed(self, error: str) -> "FeedOutcome":
        return replace(self, error=error, is_empty=False)

    def plus(self, part: "FeedOutcome") -> "FeedOutcome":
        """Adds the counts of another of the source's files."""
        sums: Json = {name: getattr(self, name) + getattr(part, name) for name in _COUNTS}
        return replace(self, **sums, latest_item=max(filter(None, [self.latest_item, part.latest_item]), default=None))

    def manifest_fields(self) -> Json:
        return {
            "http_status": self.http_status,
            "content_type": self.content_type,
            "feed_type": self.feed_type,
            "bozo": self.bozo,
            "bozo_exception": self.bozo_exception,
            "gated": self.gated,
            "items_total": self.items_total,
            "items_in_window": self.items_in_window,
            "no_date_items": self.no_date_items,
            "items_dropped_dateless": self.items_dropped_dateless,
            "latest_item": iso(self.latest_item) if self.latest_item else None,
            "error": self.error,
            "items_skipped": self.items_skipped,
        }

    @property
    def status(self) -> CrawlStatus:
        if self.error is None:
            return CrawlStatus.CLEAN
        return CrawlStatus.EMPTY if self.is_empty else CrawlStatus.FAILED


def outcome_of(reply: Reply, dates: recency.Dates, days: int | None, now: datetime) -> FeedOutcome:
    return FeedOutcome(
        http_status=reply.status,
        content_type=reply.content_type,
        items_total=len(dates),
        items_in_window=len(recency.in_window(dates, range(len(dates)), days, now)),
        no_date_items=dates.count(None),
        latest_item=max(filter(None, dates), default=None),
    )


@dataclass(frozen=True)
class WrittenFile:
    name: str
    location: str
    size: int
    sha256: str


@dataclass(frozen=True)
class FeedReport:
    """One feed's part of a crawl: its outcome, and the markdown that was written."""

    source: Source
    """It holds no credentials."""
    outcome: FeedOutcome
    emitted: Emitted = field(default_factory=Emitted)
    file: WrittenFile | None = None
    items_new: int | None = None
    """A snapshot does not count these, and has None."""


@dataclass(frozen=True)
class CrawlResult:
    """A finished crawl. Both are plain JSON values."""

    manifest: Json
    summary: Json


def manifest(
    reports: Sequence[FeedReport], settings: CrawlSettings, out_dir: str, started: datetime, ended: datetime
) -> Json:
    errored = sum(report.outcome.error is not None for report in reports)
    return {
        "version": MANIFEST_VERSION,
        "fetched_at": iso(started),
        "window_days": settings.days,
        "max_items_per_feed": settings.max_items_per_feed,
        "max_body_chars": settings.max_body_chars,
        "out_dir": out_dir,
        "elapsed_sec": round((ended - started).total_seconds(), 2),
        "feeds": [_feed_record(report) for report in reports],
        "totals": {
            "feeds": len(reports),
            "ok": len(reports) - errored,
            "errored": errored,
            "gated": sum(report.outcome.gated is not None for report in reports),
            "bozo_recovered": sum(bool(report.outcome.bozo and report.emitted.items) for report in reports),
            "items_emitted": sum(report.emitted.items for report in reports),
            "est_tokens": sum(report.emitted.est_tokens for report in reports),
            "items_skipped": sum(report.outcome.items_skipped for report in reports),
            **_poll_counts(reports),
        },
    }


def encode(document: Json) -> str:
    """Returns JSON in pure ASCII, so that no terminal or locale can misread it."""
    return json.dumps(document, indent=2) + "\n"


def summary(
    reports: Sequence[FeedReport],
    settings: CrawlSettings,
    out_dir: str | None,
    manifest_path: str | None,
    manifest_fault: str | None = None,
) -> Json:
    outputs = [_output_record(report) for report in reports]
    failed = [output for output in outputs if output["crawl_status"] == CrawlStatus.FAILED]
    verdict: Json = {"crawl_status": CrawlStatus.CLEAN.value}
    if manifest_fault:
        diagnostic = f"{MANIFEST_LOST}: {manifest_fault}"
        verdict = {"crawl_status": CrawlStatus.FAILED.value, "diagnostic": one_line(diagnostic)}
    elif failed:
        status = CrawlStatus.FAILED if len(failed) == len(outputs) else CrawlStatus.PARTIAL
        named = "; ".join(f"{output['feed_url']}: {output['diagnostic']}" for output in failed[:_FAILURES_NAMED])
        diagnostic = f"{len(failed)} of {len(outputs)} feeds failed: {named}"
        verdict = {"crawl_status": status.value, "diagnostic": one_line(diagnostic)}
    return {
        "raw_output_dir": out_dir,
        "manifest_path": manifest_path,
        "char_count": sum(output["char_count"] for output in outputs),
        "item_count": sum(output["item_count"] for output in outputs),
        **_poll_counts(reports),
        **verdict,
        "window_days": settings.days,
        "per_source_outputs": outputs,
    }


def _poll_counts(reports: Sequence[FeedReport]) -> Json:
    """Returns the counts that only a poll has. For a snapshot there are none."""
    counts = [report.items_new for report in reports if report.items_new is not None]
    left = sum(report.outcome.items_left for report in reports)
    return {"items_new": sum(counts), "items_left": left} if counts else {}


def _feed_record(report: FeedReport) -> Json:
    emitted = report.emitted
    return {
        "name": report.source.name,
        "url": report.source.url,
        "domain": report.source.domain,
        **report.outcome.manifest_fields(),
        **_poll_counts([report]),
        "items_emitted": emitted.items,
        "full_items": emitted.full_items,
        "body_sources": emitted.body_sources,
        "est_tokens": emitted.est_tokens,
        "out_file": report.file.location if report.file else None,
    }


def _output_record(report: FeedReport) -> Json:
    status, left = report.outcome.status, _poll_counts([report]).get("items_left")
    return {
        "feed_url": report.source.url,
        "raw_output_path": report.file.location if report.file else None,
        "item_count": report.emitted.items,
        "char_count": report.file.size if report.file else 0,
        "est_tokens": report.emitted.est_tokens,
        **({"items_left": left} if left else {}),
        "crawl_status": status.value,
        **({"diagnostic": report.outcome.gated or report.outcome.error} if status is CrawlStatus.FAILED else {}),
    }
