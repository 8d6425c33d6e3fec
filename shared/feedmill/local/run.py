"""The main job on a laptop: poll feeds, and fetch text while that goes on."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

from feedmill import times
from feedmill.feeds.output import slugs
from feedmill.feeds.output.manifest import CrawlResult, Findings
from feedmill.local.fulltext import SyncResult, TextWork, text_work
from feedmill.local.progress import Progress
from feedmill.local.store import journal
from feedmill.local.store.database import Database, open_database
from feedmill.local.store.feeds import SqliteFeeds
from feedmill.model import Feed, Source
from feedmill.pipeline.polling import Poller
from feedmill.pipeline.scheduler import Scheduler
from feedmill.rules.book import Rules
from feedmill.settings import Selection, WebSettings
from feedmill.urls import host_of, is_web_url
from feedmill.web.domains import site_of
from feedmill.web.errors import invalid_url


@dataclass(frozen=True)
class RunResult:
    crawl: CrawlResult | None
    """None if no feed was due."""
    text: SyncResult
    next_due_at: datetime | None
    """When a feed is next due. None if there is no subscription."""


def run(
    path: Path,
    sources: Sequence[Source],
    *,
    poll_all: bool,
    out_dir: Path,
    rules: Rules,
    progress: Progress,
) -> RunResult:
    with open_database(path, for_crawling=True) as db:
        store = SqliteFeeds(db)
        result = None
        with text_work(db, rules, progress) as work:
            for folder in journal.close_broken_crawls(db):
                progress.note(f"Wrote the manifest of an interrupted crawl in {folder}")
            if feeds := _feeds_to_poll(store, sources, poll_all):
                poller = Poller(journal.open_crawl(db, out_dir, rules.items), work.workplace)
                _poll(db, poller, feeds, work, rules.web, progress)
                result = journal.close_crawl(db, poller.crawl)
            work.begin(Selection(limit=0))
        return RunResult(result, work.result(), store.next_due_at())


def _feeds_to_poll(store: SqliteFeeds, sources: Sequence[Source], poll_all: bool) -> list[Feed | Source]:
    """A source that is no URL stays a source: it is reported, and not subscribed."""
    now = times.now()
    with store.db.transaction():
        feeds = [store.subscribe(source, now) if is_web_url(source.url) else source for source in sources]
    if poll_all or not sources:
        feeds += store.due(None if poll_all else now)
    return list({feed.id if isinstance(feed, Feed) else feed.url: feed for feed in feeds}.values())


def _poll(
    db: Database, poller: Poller, feeds: list[Feed | Source], work: TextWork, web: WebSettings, progress: Progress
) -> None:
    feed_hosts = {host_of(feed.url) for feed in feeds}

    def poll(place: int, feed: Feed, slug: str) -> None:
        done = poller.poll(feed, slug)
        with db.transaction():
            poller.workplace.stores.feeds.save_poll(done.feed, done.marks)
            journal.note_report(db, poller.crawl, place, done.report)
        progress.feed_done(done.report)
        if done.feed.checked_at != feed.checked_at:
            work.fetcher.note_request(feed.url, was_answered=bool(done.feed.http_status))
        for entry, listed in done.entries:
            host = host_of(entry.canonical_url)
            # A page on another feed's host waits for the end of the crawl: that feed may list it, and so vouch for it.
            if listed.is_untried and (host == host_of(feed.url) or host not in feed_hosts):
                work.begin_early(int(listed.entry_id), entry.canonical_url)

    def refuse(place: int, source: Source) -> None:
        report = poller.crawl.report(source, "", Findings(error=invalid_url(source.url).description), items_new=0)
        journal.note_report(db, poller.crawl, place, report)
        progress.feed_done(report)

    progress.feeds_due(len(feeds))
    names = slugs.unique(slugs.url_slug(feed.url) for feed in feeds)
    with Scheduler(web.per_host) as scheduler:
        for place, (feed, slug) in enumerate(zip(feeds, names, strict=True)):
            job = partial(poll, place, feed, slug) if isinstance(feed, Feed) else partial(refuse, place, feed)
            scheduler.add(site_of(feed.url), job)
