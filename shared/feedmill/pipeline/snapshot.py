"""Crawls with no memory: takes what each feed holds within the window now, and stores nothing."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial

from feedmill.feeds.kinds.model import PollContext, PollResult
from feedmill.feeds.output import markdown
from feedmill.feeds.output.manifest import NO_ITEMS_IN_WINDOW, CrawlResult, FeedReport
from feedmill.http_client.sites import site_of
from feedmill.model import Feed, Source
from feedmill.pipeline.crawl import OUT_OF_TIME, Crawl, mismatched, not_among
from feedmill.pipeline.poll.source_reader import SourceReader
from feedmill.pipeline.site_threads import Scheduler
from feedmill.pipeline.worker_jobs import read_snapshot
from feedmill.rules.lookup import Rules
from feedmill.services import StatelessServices, stateless_services
from feedmill.settings import CrawlSettings
from feedmill.urls import login_of, without_login


def take_snapshot(
    crawl: Crawl,
    sources: Sequence[Source],
    rules: Rules,
    *,
    writes_manifest: bool = True,
    is_out_of_time: Callable[[], bool] = lambda: False,
) -> CrawlResult:
    """Writes each source's markdown, in a file named after the source's name if it has one, else after its URL."""
    sources, taken = list(sources), 0
    done: dict[int, FeedReport] = {}
    listed: list[Source] = []

    def take(index: int, source: Source, slug: str) -> None:
        result = (
            PollResult(OUT_OF_TIME) if is_out_of_time() else read_once(services, crawl.settings, source, crawl.started)
        )
        if result.listed and not source.listed_by:
            listed.extend(result.listed)
            if not result.list_fault:
                return
            result = PollResult(result.list_fault)
        try:
            done[index] = crawl.report(source, slug, result.outcome, [entry.item for entry in result.entries])
        except OSError:
            done[index] = mismatched(crawl.report(source, slug, result.outcome))

    with stateless_services(rules) as services:
        while taken < len(sources):  # A second round takes the feeds of those sources that are lists.
            names = markdown.unique(markdown.name_slug(s.name) if s.name else markdown.url_slug(s.url) for s in sources)
            with Scheduler(rules.web.per_host) as scheduler:
                for index in range(taken, len(sources)):
                    scheduler.add(site_of(sources[index].url), partial(take, index, sources[index], names[index]))
            taken = len(sources)
            sources += not_among(sources, listed)

    reports = [done[index] for index in sorted(done)]
    fault = None
    if writes_manifest:
        try:
            return crawl.finish(reports)
        except OSError as error:
            fault = f"the manifest could not be written: {error}"
    reports = crawl.read_back(reports)
    return crawl.result(reports, crawl.manifest(reports), None, fault)


def read_once(services: StatelessServices, settings: CrawlSettings, source: Source, now: datetime) -> PollResult:
    feed = Feed("", without_login(source.url), login_of(source.url), source.name, source.domain, source.folders)
    feed = replace(feed, listed_by=source.listed_by)
    context = PollContext(feed, services.rules.for_feed(feed), settings, now)
    result = SourceReader(services, context, job=read_snapshot).ask(feed.url).result
    by_title = services.rules.for_feed(replace(feed, title=result.title))
    if not by_title.reads_like(context.rules):
        result = SourceReader(services, replace(context, rules=by_title), job=read_snapshot).ask(feed.url).result
    return result if result.entries or result.outcome.error else PollResult(result.outcome.empty(NO_ITEMS_IN_WINDOW))
