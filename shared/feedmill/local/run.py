"""The main job on a laptop: poll feeds, and fetch text while that goes on."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from feedmill import times
from feedmill.feeds.output.manifest import CrawlResult
from feedmill.local.crawl import crawl
from feedmill.local.deliver import check_destinations, deliver_due
from feedmill.local.fulltext import SyncResult, text_work
from feedmill.local.services import Progress, local_services
from feedmill.local.store import crawls
from feedmill.local.store.database import open_database
from feedmill.local.store.due import select
from feedmill.local.store.feeds import SqliteFeeds
from feedmill.model import Feed, Source
from feedmill.rules.lookup import Rules
from feedmill.settings import Selection
from feedmill.urls import is_source_url


@dataclass(frozen=True)
class RunResult:
    crawl: CrawlResult | None
    """None if no feed was due."""
    text: SyncResult
    next_due_at: datetime | None
    """When a feed is next due. None if there is no subscription."""
    waiting: int = 0
    """Entries that stay due, because their site asks us to wait or another run is at it."""


def run(
    path: Path, sources: Sequence[Source], *, poll_all: bool, out_dir: Path, rules: Rules, progress: Progress
) -> RunResult:
    check_destinations(rules)
    with open_database(path, for_crawling=True) as db, local_services(db, rules, progress.note) as services:
        store, result = SqliteFeeds(db), None
        for folder in crawls.close_broken_crawls(db):
            progress.note(f"Wrote the manifest of an interrupted crawl in {folder}")
        named = _named_feeds(store, sources, poll_all)
        due = [] if sources or poll_all else store.due(times.now())
        with text_work(db, services, progress, is_run=True) as work:
            if named or due:
                result = crawl(db, services, named, due, out_dir, work, progress)
            work.begin(select(db, Selection(), rules, times.now()))
            work.take_in_what_others_left()
        deliver_due(db, services, progress.note)
        return RunResult(result, work.result(), store.next_due_at(), work.waiting)


def _named_feeds(store: SqliteFeeds, sources: Sequence[Source], poll_all: bool) -> list[Feed | Source]:
    """A source that is no URL stays a source: it is reported, and not subscribed."""
    now = times.now()
    with store.db.transaction():
        feeds = [store.subscribe(source, now) if is_source_url(source.url) else source for source in sources]
    feeds += store.due(None) if poll_all else []
    return list({feed.id if isinstance(feed, Feed) else feed.url: feed for feed in feeds}.values())
