"""The crawl function: one call, made directly or by a batch of messages."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from feedmill import times
from feedmill.aws import events, telemetry
from feedmill.aws.config import Config
from feedmill.aws.deadline import Context, Deadline
from feedmill.aws.events import CrawlCall, Delivery
from feedmill.aws.polls import new_crawl, poll_feeds
from feedmill.aws.store.subscriptions import DynamoSubscriptions, check_length
from feedmill.aws.telemetry import log
from feedmill.aws.workplace import stack_rules
from feedmill.errors import BadInput
from feedmill.model import Json, Source
from feedmill.pipeline.snapshot import take_snapshot
from feedmill.settings import CrawlSettings

# A feed that is started just in time may still take two minutes to parse.
_RESERVE = 0.5
_THREADS = 20


def crawl(event: object, config: Config, context: Context) -> Json:
    telemetry.begin(context)
    deadline = Deadline(context, _RESERVE)
    deliveries = events.read_deliveries(event)
    if deliveries is None:
        return _answer(events.read_crawl_call(event), config, deadline)
    return events.batch_reply(_work_off(deliveries, config, deadline))


def _answer(call: CrawlCall, config: Config, deadline: Deadline) -> Json:
    sources = [Source(url) for url in call.feed_urls]
    if call.is_snapshot:
        snapshot = new_crawl(config, call.settings)
        summary = take_snapshot(snapshot, sources, stack_rules(config), is_out_of_time=deadline.is_near).summary
        log.info("snapshot taken", extra={name: summary[name] for name in ("raw_output_dir", "crawl_status")})
        return summary

    for url in call.feed_urls:
        check_length(url)
    store, now = DynamoSubscriptions(config), times.now()
    with ThreadPoolExecutor(_THREADS) as threads:
        feeds = {feed.id: feed for feed in threads.map(lambda source: store.subscribe(source, now), sources)}
    polled = poll_feeds(list(feeds.values()), call.settings, config, deadline, _THREADS, is_scheduled=False)
    for fault in polled.faults.values():
        raise fault
    return polled.summary


def _work_off(deliveries: Sequence[Delivery], config: Config, deadline: Deadline) -> list[Delivery]:
    """Returns the messages that failed. Those from dispatch make one crawl together, and any other makes its own."""
    failed, scheduled = [], {}
    for delivery in deliveries:
        try:
            call = events.read_crawl_call(events.decoded(delivery.body))
            if call.is_scheduled:
                scheduled[delivery] = call.feed_urls
            elif call.is_snapshot and deadline.is_near():
                failed.append(delivery)  # Nothing in the table would bring a snapshot back.
            else:
                _answer(call, config, deadline)
        except Exception as fault:
            _log_fault(fault, delivery)
            failed.append(delivery)
    # A message that comes again may hold the feed that brought the function down. It takes no other with it twice.
    failed += _poll_due({d: urls for d, urls in scheduled.items() if not d.is_repeat}, config, deadline, _THREADS)
    for delivery, urls in scheduled.items():
        failed += _poll_due({delivery: urls}, config, deadline, threads=1) if delivery.is_repeat else []
    return failed


def _poll_due(batches: dict[Delivery, list[str]], config: Config, deadline: Deadline, threads: int) -> list[Delivery]:
    try:
        feeds = DynamoSubscriptions(config).waiting([url for urls in batches.values() for url in urls], times.now())
        if not feeds:
            return []
        faults = poll_feeds(feeds, CrawlSettings(), config, deadline, threads, is_scheduled=True).faults
    except Exception:
        log.exception("crawl broke off")
        return list(batches)
    return [delivery for delivery, urls in batches.items() if not faults.keys().isdisjoint(urls)]


def _log_fault(fault: Exception, delivery: Delivery) -> None:
    is_bad = isinstance(fault, BadInput)
    details = {"message_id": delivery.message_id, "error": str(fault)}
    log.error("bad message" if is_bad else "crawl broke off", exc_info=not is_bad, extra=details)
