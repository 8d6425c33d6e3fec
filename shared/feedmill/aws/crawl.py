"""The crawl function: one call, made directly or by a batch of messages."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from feedmill import times
from feedmill.aws import events, telemetry
from feedmill.aws.config import Config
from feedmill.aws.deadline import Context, Deadline
from feedmill.aws.events import CrawlCall
from feedmill.aws.messages import Inbox, Received, records_of
from feedmill.aws.pages import save_and_queue
from feedmill.aws.polls import new_crawl, poll_feeds
from feedmill.aws.rules import stack_rules
from feedmill.aws.store.subscriptions import DynamoSubscriptions
from feedmill.aws.telemetry import log
from feedmill.errors import BadInput
from feedmill.model import Json, Source
from feedmill.pipeline.snapshot import take_snapshot
from feedmill.rules.book import Rules
from feedmill.settings import SNAPSHOT_DAYS

# A feed that is started just in time may still take two minutes to parse.
_RESERVE = 0.5
_THREADS = 20


def crawl(event: object, config: Config, context: Context) -> Json:
    telemetry.begin(context)
    deadline = Deadline(context, _RESERVE)
    if (records := records_of(event)) is None:
        return _answer(events.read_crawl_call(event), config, deadline)
    inbox = Inbox(records, config.feed_queue, config.feed_dead_letters)
    _work_off(inbox, config, deadline)
    return inbox.reply()


def _answer(call: CrawlCall, config: Config, deadline: Deadline) -> Json:
    rules = stack_rules(config, call.options)
    sources = [Source(url) for url in call.feed_urls]
    if call.is_snapshot:
        return _snapshot(sources, replace(rules, defaults={**rules.defaults, "days": SNAPSHOT_DAYS}), config, deadline)
    saved = save_and_queue(call.page_urls, rules, config, deadline) if call.page_urls else {}
    return (_subscribe_and_poll(sources, rules, config, deadline) if sources else {}) | saved


def _snapshot(sources: list[Source], rules: Rules, config: Config, deadline: Deadline) -> Json:
    summary = take_snapshot(new_crawl(config, rules.items), sources, rules, is_out_of_time=deadline.is_near).summary
    log.info("snapshot taken", extra={name: summary[name] for name in ("raw_output_dir", "crawl_status")})
    return summary


def _subscribe_and_poll(sources: list[Source], rules: Rules, config: Config, deadline: Deadline) -> Json:
    store, now = DynamoSubscriptions(config), times.now()
    with ThreadPoolExecutor(_THREADS) as threads:
        feeds = {feed.id: feed for feed in threads.map(lambda source: store.subscribe(source, now), sources)}
    polled = poll_feeds(list(feeds.values()), rules, config, deadline, _THREADS, is_scheduled=False)
    for fault in polled.faults.values():
        raise fault
    return polled.summary


def _work_off(inbox: Inbox, config: Config, deadline: Deadline) -> None:
    """The messages from dispatch make one crawl together, and any other makes its own."""
    scheduled = {}
    for message, call in inbox.read(events.read_crawl_call).items():
        try:
            if call.is_scheduled:
                scheduled[message] = call.feed_urls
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
    fresh = {message: urls for message, urls in scheduled.items() if not message.is_repeat}
    inbox.fail(*_poll_due(fresh, config, deadline, _THREADS))
    for message, urls in scheduled.items():
        if message.is_repeat:
            inbox.fail(*_poll_due({message: urls}, config, deadline, threads=1))


def _poll_due(batches: dict[Received, list[str]], config: Config, deadline: Deadline, threads: int) -> list[Received]:
    """Returns the messages that failed."""
    try:
        feeds = DynamoSubscriptions(config).waiting([url for urls in batches.values() for url in urls], times.now())
        if not feeds:
            return []
        faults = poll_feeds(feeds, stack_rules(config), config, deadline, threads, is_scheduled=True).faults
    except Exception:
        log.exception("crawl broke off")
        return list(batches)
    return [message for message, urls in batches.items() if not faults.keys().isdisjoint(urls)]
