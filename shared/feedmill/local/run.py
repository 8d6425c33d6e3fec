"""The main job on a laptop: poll feeds, and fetch text while that goes on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from feedmill import times
from feedmill.feeds.output.manifest import CrawlResult
from feedmill.local.crawl import crawl
from feedmill.local.deliver import check_destinations, deliver_due
from feedmill.local.fulltext import SyncResult, text_work
from feedmill.local.locks import STUCK
from feedmill.local.services import Progress, local_services
from feedmill.local.store import crawls
from feedmill.local.store.database import Database, open_database
from feedmill.local.store.due import select
from feedmill.local.store.feeds import SqliteFeeds
from feedmill.local.store.sites import SqliteSites
from feedmill.model import Feed, Source
from feedmill.pipeline.due import next_poll_at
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
        now = times.now()
        due = [] if sources or poll_all else [feed for feed, time in _next_polls(db, rules, now) if time == now]
        with text_work(db, services, progress, is_run=True) as work:
            if named or due:
                result = crawl(db, services, named, due, out_dir, work, progress)
            work.begin(select(db, Selection(), rules, times.now()))
            work.fetch_latecomers()
        deliver_due(db, services, progress.note)
        if db.locks.has_left_work_stuck():
            progress.note(f"Left some work: {STUCK}")
        next_due_at = min((time for _, time in _next_polls(db, rules, times.now())), default=None)
        return RunResult(result, work.result(), next_due_at and next_due_at.replace(microsecond=0), work.waiting)


def is_poll_due(db: Database, rules: Rules) -> bool:
    now = times.now()
    return any(time == now for _, time in _next_polls(db, rules, now))


def _next_polls(db: Database, rules: Rules, now: datetime) -> Iterator[tuple[Feed, datetime]]:
    sites = SqliteSites(db)
    return ((feed, next_poll_at(feed, rules, sites, now)) for feed in SqliteFeeds(db).feeds() if feed.is_active)


def _named_feeds(store: SqliteFeeds, sources: Sequence[Source], poll_all: bool) -> list[Feed | Source]:
    """Subscribes the sources, and returns the feeds to poll. One that is no URL stays a source, to be reported."""
    now = times.now()
    with store.db.transaction():
        feeds = [store.subscribe(source, now) if is_source_url(source.url) else source for source in sources]
    feeds += [feed for feed in store.feeds() if feed.is_active] if poll_all else []
    return list({feed.id if isinstance(feed, Feed) else feed.url: feed for feed in feeds}.values())
