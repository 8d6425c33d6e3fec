"""The crawl function: answers one call, made directly or by a batch of messages.

It writes in the order that loses nothing: entries, events, manifest, and the feeds last.
"""

import secrets
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

from feedmill import times
from feedmill.aws import events, telemetry
from feedmill.aws.clients import Unfinished
from feedmill.aws.config import StackConfig
from feedmill.aws.deadline import Context, Deadline, OutOfTime
from feedmill.aws.events import CrawlCall
from feedmill.aws.inbox import Inbox, Received, records_of
from feedmill.aws.services import stack_rules, stack_services
from feedmill.aws.store import due, keys
from feedmill.aws.store.bucket import BucketFolder
from feedmill.aws.store.entries import event_attributes
from feedmill.aws.store.feeds import DynamoFeeds, DynamoSubscriptions
from feedmill.aws.store.table import Row
from feedmill.aws.telemetry import Metric, log
from feedmill.errors import BadInput, FeedmillError
from feedmill.feeds.output.manifest import MANIFEST_LOST, WRITE_MISMATCH, CrawlStatus, FeedOutcome, FeedReport
from feedmill.model import SAVED_PAGES, Feed, Json, Source
from feedmill.pipeline.crawl import OUT_OF_TIME, Crawl, feed_jobs, not_among
from feedmill.pipeline.poll.poller import Poll, Poller
from feedmill.pipeline.site_threads import Scheduler
from feedmill.pipeline.snapshot import take_snapshot
from feedmill.rules.lookup import Rules
from feedmill.services import Services
from feedmill.settings import SNAPSHOT_DAYS, CrawlSettings

# A feed that is started just in time may still take two minutes to parse.
_RESERVE = 0.5
_THREADS = 20


def crawl(event: object, config: StackConfig, context: Context) -> Json:
    telemetry.begin(context)
    deadline = Deadline(context, _RESERVE)
    if (records := records_of(event)) is None:
        return _answer(events.read_crawl_call(event), config, deadline)
    inbox = Inbox(records, config.feed_queue, config.feed_dead_letters)
    _work_off(inbox, config, deadline)
    return inbox.reply()


def _answer(call: CrawlCall, config: StackConfig, deadline: Deadline) -> Json:
    rules = stack_rules(config, call.options)
    sources = [Source(url) for url in call.feed_urls]
    if call.is_snapshot:
        return _snapshot(sources, replace(rules, defaults={**rules.defaults, "days": SNAPSHOT_DAYS}), config, deadline)
    saved = save_and_queue(call.page_urls, rules, config, deadline) if call.page_urls else {}
    return (_subscribe_and_poll(sources, rules, config, deadline) if sources else {}) | saved


def _snapshot(sources: list[Source], rules: Rules, config: StackConfig, deadline: Deadline) -> Json:
    summary = take_snapshot(new_crawl(config, rules.items), sources, rules, is_out_of_time=deadline.is_near).summary
    log.info("snapshot taken", extra={name: summary[name] for name in ("raw_output_dir", "crawl_status")})
    return summary


def _subscribe_and_poll(sources: list[Source], rules: Rules, config: StackConfig, deadline: Deadline) -> Json:
    store, now = DynamoSubscriptions(config), times.now()
    with ThreadPoolExecutor(_THREADS) as threads:
        feeds = {feed.id: feed for feed in threads.map(lambda source: store.subscribe(source, now), sources)}
    polled = poll_feeds(list(feeds.values()), rules, config, deadline, _THREADS, is_scheduled=False)
    for fault in polled.faults.values():
        raise fault
    return polled.summary


def _work_off(inbox: Inbox, config: StackConfig, deadline: Deadline) -> None:
    """Answers a batch of messages. Those from dispatch make one crawl together, and any other makes its own."""
    scheduled = {}
    for message, call in inbox.read(events.read_crawl_call).items():
        try:
            if call.is_scheduled:
                scheduled[message] = [*map(keys.feed_id_of, call.feed_urls), *call.feed_ids]
            elif (call.is_snapshot or call.page_urls) and deadline.is_near():
                inbox.fail(message)  # Nothing in the table would bring it back.
            else:
                _answer(call, config, deadline)
        except BadInput as error:
            inbox.refuse(message, error)
        except Exception:
            log.exception("crawl broke off", extra={"message_id": message.id})
            inbox.fail(message)
    # A message that comes again may hold the feed that brought the function down. It takes no other with it twice.
    fresh = {message: ids for message, ids in scheduled.items() if not message.is_repeat}
    inbox.fail(*_poll_due(fresh, config, deadline, _THREADS))
    for message, ids in scheduled.items():
        if message.is_repeat:
            inbox.fail(*_poll_due({message: ids}, config, deadline, threads=1))


def _poll_due(
    batches: dict[Received, list[str]], config: StackConfig, deadline: Deadline, threads: int
) -> list[Received]:
    """Polls those feeds of the batches that are still due, and returns the messages that failed."""
    try:
        feeds = DynamoSubscriptions(config).waiting([each for ids in batches.values() for each in ids], times.now())
        if not feeds:
            return []
        faults = poll_feeds(feeds, stack_rules(config), config, deadline, threads, is_scheduled=True).faults
    except Exception:
        log.exception("crawl broke off")
        return list(batches)
    failed = set(map(keys.feed_id_of, faults))
    return [message for message, ids in batches.items() if not failed.isdisjoint(ids)]


def save_and_queue(urls: Sequence[str], rules: Rules, config: StackConfig, deadline: Deadline) -> Json:
    from feedmill.pipeline.single_pages import save_pages  # Few calls name pages, and it slows a cold start.

    try:
        with stack_services(config, rules, deadline) as services:
            saved = save_pages(services, urls, times.now())
    except OutOfTime:
        raise FeedmillError("There was no time to save all the pages. Call again: none is saved twice.") from None
    untried = [event_attributes(SAVED_PAGES, entry) for entry, listed in saved if listed.is_untried]
    queued = send_events(config, untried, None)
    entry_ids = [listed.entry_id or None for _, listed in saved]
    return {"entry_ids": entry_ids, "pages_queued": queued, "pages_due_later": len(untried) - queued}


@dataclass(frozen=True)
class Polled:
    summary: Json
    """Empty if nothing was written."""
    faults: dict[str, Exception]
    """Storage's faults and our own, by the URL of the feed that they left unsaved."""


def new_crawl(config: StackConfig, settings: CrawlSettings) -> Crawl:
    now = times.now()
    prefix = f"crawls/{now:%Y/%m/%d}/{now:%Y%m%dT%H%M%SZ}-{secrets.token_hex(4)}"
    return Crawl(BucketFolder(config.bucket, prefix), settings, now)


def poll_feeds(
    feeds: Sequence[Feed],
    rules: Rules,
    config: StackConfig,
    deadline: Deadline,
    threads: int,
    *,
    is_scheduled: bool,
) -> Polled:
    work = _Work(new_crawl(config, rules.items), config, deadline)
    feeds, done = list(feeds), 0
    with stack_services(config, rules, deadline) as services:
        while done < len(feeds):  # A second round polls the feeds of those sources that are lists.
            with Scheduler(rules.web.per_host, threads) as scheduler:
                for _, feed, slug, site in islice(feed_jobs(feeds), done, None):
                    scheduler.add(site, partial(work.poll, services, feed, slug, is_named=not is_scheduled))
            done = len(feeds)
            feeds += not_among(feeds, [feed for poll in work.polls.values() for feed in poll.listed])
    work.send_events()

    reports = [
        work.report(feed, slug)
        for _, feed, slug, _ in feed_jobs(feeds)
        # The scheduled feeds that were not polled will be in a later crawl.
        if (work.polls[feed].is_reported if feed in work.polls else not is_scheduled)
    ]
    has_news = any(report.outcome.status is not CrawlStatus.EMPTY for report in reports)
    summary = work.write_manifest(reports) if has_news or not is_scheduled else {}

    with Scheduler(rules.web.per_host, threads) as scheduler:
        for feed in feeds:
            scheduler.add(feed.id, partial(work.save, feed))
    work.measure()
    return Polled(summary, work.faults)


def send_events(config: StackConfig, states: Sequence[Row], crawl_id: str | None) -> int:
    """Queues the entries that are within their site's share, and counts them. Dispatch sends the rest."""
    queued = config.entry_queue.within_share(states)
    config.entry_queue.send(events.entry_message(state, crawl_id) for state in queued)
    return len(queued)


class _Work:
    def __init__(self, crawl: Crawl, config: StackConfig, deadline: Deadline) -> None:
        self._crawl = crawl
        self._crawl_id = crawl.folder.location.rpartition("/")[2]
        self._config = config
        self._deadline = deadline
        self._store = DynamoFeeds(config, deadline)
        self._due: dict[str, Row] = {}
        self.polls: dict[Feed, Poll] = {}
        self.faults: dict[str, Exception] = {}

    def poll(self, services: Services, feed: Feed, slug: str, *, is_named: bool) -> None:
        if self._deadline.is_near():
            return
        try:
            poll = Poller(self._crawl, services).poll(feed, slug, is_named=is_named)
        except OutOfTime:
            return
        except Exception as fault:
            self._note_fault(feed, fault)
            return
        for entry, listed in poll.entries:
            if listed.is_due and not entry.is_backfill:
                self._due.setdefault(listed.entry_id, event_attributes(feed.url, entry))
        self.polls[feed] = replace(poll, entries=[])
        outcome = poll.report.outcome
        details = {"status": outcome.status, "items_new": poll.report.items_new, "error": outcome.error}
        log.info("feed polled", extra={"crawl_id": self._crawl_id, "feed_url": feed.url, **details})

    def send_events(self) -> None:
        send_events(self._config, list(self._due.values()), self._crawl_id)

    def report(self, feed: Feed, slug: str) -> FeedReport:
        if feed in self.polls:
            return self.polls[feed].report
        fault = self.faults.get(feed.url)
        outcome = FeedOutcome(error=f"StorageError: {type(fault).__name__}") if fault else OUT_OF_TIME
        return self._crawl.report(feed.source, slug, outcome, items_new=0)

    def write_manifest(self, reports: Sequence[FeedReport]) -> Json:
        """Writes the manifest. A feed whose file did not read back is left unsaved, so a later crawl writes it."""
        result = self._crawl.finish(reports)
        unwritten = {record["url"] for record in result.manifest["feeds"] if record["error"] == WRITE_MISMATCH}
        has_manifest = not result.summary.get("diagnostic", "").startswith(MANIFEST_LOST)
        for feed, poll in self.polls.items():
            if poll.report.source.url in unwritten or not has_manifest:
                self._note_fault(feed, Unfinished(f"{WRITE_MISMATCH}: {poll.report.source.url}"))
        return result.summary

    def save(self, feed: Feed) -> None:
        try:
            if feed.url in self.faults:
                return
            if poll := self.polls.get(feed):
                self._store.save_poll(poll.feed, poll.marks)
            else:
                due.give_back(self._config.table, keys.feed_key(feed.id), times.now())
        except Exception as fault:
            self._note_fault(feed, fault)

    def measure(self) -> None:
        reports = [poll.report for poll in self.polls.values()]
        telemetry.measure(
            {
                Metric.FEEDS_POLLED: len(reports),
                Metric.FEEDS_FAILED: sum(report.outcome.status is CrawlStatus.FAILED for report in reports),
                Metric.ENTRIES_FOUND: sum(report.items_new or 0 for report in reports),
            }
        )

    def _note_fault(self, feed: Feed, fault: Exception) -> None:
        log.error("poll broke off", exc_info=fault, extra={"crawl_id": self._crawl_id, "feed_url": feed.url})
        self.faults[feed.url] = fault
