"""The crawl stage on a laptop. Each feed is saved as soon as it is done, with its line in the journal."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from feedmill.feeds.output.manifest import CrawlResult, FeedOutcome
from feedmill.http_client.errors import invalid_url
from feedmill.local.fulltext import TextWork
from feedmill.local.locks import STUCK, LockTimeout, SiteLocks
from feedmill.local.services import Progress
from feedmill.local.store import crawls
from feedmill.local.store.database import Database
from feedmill.model import Feed, Source
from feedmill.pipeline.crawl import feed_jobs, not_among
from feedmill.pipeline.poll.poller import Poll, Poller
from feedmill.pipeline.site_threads import Scheduler
from feedmill.services import Services
from feedmill.urls import host_of


def crawl(
    db: Database,
    services: Services,
    named: Sequence[Feed | Source],
    due: Sequence[Feed],
    out_dir: Path,
    work: TextWork,
    progress: Progress,
) -> CrawlResult | None:
    """Polls the feeds. One that is only due is left to another run that is at its site; None means that all were.

    A source that is no URL is only reported.
    """
    feeds = [*named, *due]
    progress.feeds_due(len(feeds))
    with crawls.open_crawl(db, out_dir, services.rules.items) as opened:
        polls, done = _Polls(db, Poller(opened, services), work, progress, set(), []), 0
        while done < len(feeds):  # A second round polls the feeds of those sources that are lists.
            polls.feed_hosts.update(host_of(feed.url) for feed in feeds)
            scheduler = Scheduler(services.rules.web.per_host)
            with SiteLocks(db.locks, scheduler) as site_locks, scheduler:
                for index, feed, slug, site in islice(feed_jobs(feeds), done, None):
                    if not isinstance(feed, Feed):
                        polls.refuse(index, feed, invalid_url(feed.url).description)
                    elif len(named) <= index < len(named) + len(due):
                        site_locks.add(
                            "feeds", site, partial(polls.poll, index, feed, slug, is_named=False), polls.leave
                        )
                    else:
                        scheduler.add(site, partial(polls.poll, index, feed, slug, is_named=True))
            done = len(feeds)
            feeds += not_among(feeds, polls.listed)
            if done < len(feeds):
                progress.feeds_due(len(feeds))
        return crawls.close_crawl(db, opened)


@dataclass(frozen=True)
class _Polls:
    db: Database
    poller: Poller
    work: TextWork
    progress: Progress
    feed_hosts: set[str]
    listed: list[Feed]

    def poll(self, index: int, selected: Feed, slug: str, *, is_named: bool) -> None:
        try:
            self._poll(index, selected, slug, is_named)
        except LockTimeout:
            self.refuse(index, selected.source, f"Locked: {STUCK}")

    def _poll(self, index: int, selected: Feed, slug: str, is_named: bool) -> None:
        store = self.poller.services.stores.feeds
        with self.db.locks.hold(f"feed {selected.id}"):
            feed = store.feed(selected.url) or selected
            if feed.due_at != selected.due_at and not is_named:  # Another run has polled it since.
                self.leave()
                return
            done = self.poller.poll(feed, slug, is_named=is_named)
            with self.db.transaction():
                store.save_poll(done.feed, done.marks)
                if done.is_reported:
                    crawls.note_report(self.db, self.poller.crawl, index, done.report)
        self.listed.extend(done.listed)
        if done.is_reported:
            self.progress.feed_done(done.report)
        else:
            self.leave()
        self._begin_pages(feed, done)

    def leave(self) -> None:
        self.progress.feed_left()

    def refuse(self, index: int, source: Source, error: str) -> None:
        report = self.poller.crawl.report(source, "", FeedOutcome(error=error), items_new=0)
        crawls.note_report(self.db, self.poller.crawl, index, report)
        self.progress.feed_done(report)

    def _begin_pages(self, feed: Feed, done: Poll) -> None:
        if done.feed.checked_at != feed.checked_at:
            self.work.fetcher.note_request(feed.url, was_answered=bool(done.feed.http_status))
        for entry, listed in done.entries:
            host = host_of(entry.canonical_url)
            # A page on another feed's host waits for the end of the crawl: that feed may list it, and so vouch for it.
            if listed.is_due and (host == host_of(feed.url) or host not in self.feed_hosts):
                self.work.begin_early(int(listed.entry_id))
