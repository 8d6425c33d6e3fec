"""The crawl with no memory: what each feed holds within the window, now."""

from collections.abc import Callable, Sequence
from functools import partial

from feedmill.feeds.output import slugs
from feedmill.feeds.output.manifest import CrawlResult, FeedReport, Findings
from feedmill.feeds.replies import Snapshot, read_snapshot
from feedmill.model import Source
from feedmill.pipeline.crawl import OUT_OF_TIME, Crawl, mismatched, refusal, unreadable
from feedmill.pipeline.scheduler import Scheduler
from feedmill.pipeline.workers import JobFailed, in_worker
from feedmill.pipeline.workplace import BareWorkplace, bare_workplace
from feedmill.rules.book import Rules
from feedmill.settings import MAX_FEED_SECONDS
from feedmill.web.domains import site_of
from feedmill.web.errors import FetchError


def take_snapshot(
    crawl: Crawl,
    sources: Sequence[Source],
    rules: Rules,
    *,
    writes_manifest: bool = True,
    is_out_of_time: Callable[[], bool] = lambda: False,
) -> CrawlResult:
    """A source's file is named after its name if it has one, else after its URL."""
    names = slugs.unique(slugs.name_slug(s.name) if s.name else slugs.url_slug(s.url) for s in sources)
    done: dict[int, FeedReport] = {}

    def take(place: int) -> None:
        source, slug = sources[place], names[place]
        snapshot = Snapshot(OUT_OF_TIME) if is_out_of_time() else _fetch(workplace, crawl, source)
        try:
            done[place] = crawl.report(source, slug, snapshot.findings, snapshot.items)
        except OSError:
            done[place] = mismatched(crawl.report(source, slug, snapshot.findings))

    with bare_workplace(rules) as workplace, Scheduler(rules.web.per_host) as scheduler:
        for place, source in enumerate(sources):
            scheduler.add(site_of(source.url), partial(take, place))

    reports = [done[place] for place in range(len(sources))]
    fault = None
    if writes_manifest:
        try:
            return crawl.finish(reports)
        except OSError as error:
            fault = f"the manifest could not be written: {error}"
    reports = crawl.read_back(reports)
    return crawl.result(reports, crawl.manifest(reports), None, fault)


def _fetch(workplace: BareWorkplace, crawl: Crawl, source: Source) -> Snapshot:
    try:
        reply = workplace.client.get_feed(source.url, workplace.rules.access([source]))
    except FetchError as error:
        return Snapshot(Findings(error=error.description))
    if refused := refusal(reply):
        return Snapshot(refused)
    try:
        return in_worker(MAX_FEED_SECONDS, read_snapshot, reply, crawl.settings, crawl.started)
    except JobFailed as failure:
        return Snapshot(unreadable(reply, failure))
