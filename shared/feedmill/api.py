"""The Python API. Import these names from `feedmill` itself."""

import os
from collections.abc import Iterable

from feedmill import times
from feedmill.feeds.output.manifest import CrawlResult
from feedmill.local import fulltext
from feedmill.local.files import user_path
from feedmill.local.fulltext import SyncResult
from feedmill.local.progress import Progress
from feedmill.local.run import RunResult
from feedmill.local.run import run as run_locally
from feedmill.local.sources import read_sources
from feedmill.local.store.database import database_path
from feedmill.local.store.folder import DiskFolder
from feedmill.model import Source
from feedmill.pipeline import calls
from feedmill.pipeline.crawl import Crawl
from feedmill.pipeline.snapshot import take_snapshot
from feedmill.rules.book import Rules, as_flags
from feedmill.settings import CRAWLS_DIR, SNAPSHOT_DAYS, CrawlSettings, Selection, TextSettings, WebSettings

__all__ = ["CrawlResult", "RunResult", "SyncResult", "crawl", "run", "sync"]

_Path = str | os.PathLike[str]


def crawl(
    feed_urls: Iterable[str],
    out_dir: _Path,
    *,
    items: CrawlSettings = CrawlSettings(days=SNAPSHOT_DAYS),
    web: WebSettings = WebSettings(),
) -> CrawlResult:
    """Write a snapshot of the feeds to `out_dir`, as `feedmill crawl` does."""
    urls = calls.feed_urls([feed_urls] if isinstance(feed_urls, str) else list(feed_urls))
    folder = user_path(out_dir)
    folder.mkdir(parents=True, exist_ok=True)
    snapshot = Crawl(DiskFolder(folder), items, times.now())
    return take_snapshot(snapshot, [Source(url) for url in urls], Rules(flags=as_flags(web), trusts_feed_hosts=True))


def sync(
    db: _Path | None = None,
    *,
    entries: Selection = Selection(),
    web: WebSettings = WebSettings(),
    text: TextSettings = TextSettings(),
) -> SyncResult:
    """Fetch the text of stored entries, as `feedmill sync` does."""
    return fulltext.sync(
        database_path(db), Rules(flags=as_flags(entries, web, text), trusts_feed_hosts=True), Progress()
    )


def run(
    sources: _Path | Iterable[_Path] = (),
    *,
    db: _Path | None = None,
    out_dir: _Path = CRAWLS_DIR,
    poll_all: bool = False,
    items: CrawlSettings = CrawlSettings(),
    web: WebSettings = WebSettings(),
    text: TextSettings = TextSettings(),
) -> RunResult:
    """Subscribe, poll and fetch text, as `feedmill run` does."""
    return run_locally(
        database_path(db),
        read_sources(
            os.fspath(source) for source in ([sources] if isinstance(sources, str | os.PathLike) else sources)
        ),
        poll_all=poll_all,
        out_dir=user_path(out_dir),
        rules=Rules(flags=as_flags(items, web, text), trusts_feed_hosts=True),
        progress=Progress(),
    )
