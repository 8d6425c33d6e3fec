"""The dispatch function: queues what is due, taking sites in turn."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from itertools import chain, islice, takewhile, zip_longest

from feedmill import times
from feedmill.aws import events, telemetry
from feedmill.aws.config import StackConfig
from feedmill.aws.deadline import Context, Deadline
from feedmill.aws.store import due
from feedmill.aws.store.feeds import DynamoSubscriptions
from feedmill.aws.store.keys import DueKind
from feedmill.aws.store.sent_feeds import SentFeeds
from feedmill.aws.store.sweep import sweep
from feedmill.aws.store.table import Row, key_of
from feedmill.aws.telemetry import Metric, log
from feedmill.chunks import chunks
from feedmill.urls import hide_logins, is_source_url

# More than two open requests can get through before the next tick.
_MOST_PER_SITE = 5000
# More than one tick has time to send. It bounds our memory.
_MOST_PER_TICK = 100_000
# Small, since news waits in the same queue behind them.
_BACKFILL_PER_SITE = 100
_BACKFILL_PER_TICK = 500
_BACKFILL_LOOKED_AT = 20_000
_LEASES_AT_ONCE = 200
_THREADS = 16
_LAST_SECONDS = 5

BySite = dict[str, list[Row]]


def dispatch(config: StackConfig, context: Context) -> dict[str, int]:
    telemetry.begin(context)
    now = times.now()
    # Finding feeds may take a quarter of the time, finding entries another, and sending gets the rest.
    feeds_found_by, entries_found_by, end = (Deadline(context, reserve, _LAST_SECONDS) for reserve in (0.75, 0.5, 0))
    DynamoSubscriptions(config).subscribe_once(_first_feeds(config.first_feeds), now)
    feeds = _by_site(due.find_due(config.table, DueKind.FEED, now), feeds_found_by)
    found = chain(due.find_due(config.table, DueKind.ENTRY, now), due.find_due(config.table, DueKind.FAULTY, now))
    entries = _by_site(found, entries_found_by)

    feed_turns = chunks(_in_turns(feeds, _MOST_PER_SITE, events.FEEDS_PER_MESSAGE), _LEASES_AT_ONCE)
    entry_turns = chunks(config.entry_queue.within_share(list(_in_turns(entries, _MOST_PER_SITE, 1))), _LEASES_AT_ONCE)
    sent = SentFeeds(config.table, now)
    queued = {"feeds_queued": 0, "entries_queued": 0}
    for some_feeds, some_entries in zip_longest(feed_turns, entry_turns):
        if end.is_near():
            break
        queued["feeds_queued"] += _send_feeds(config, some_feeds or [], sent)
        queued["entries_queued"] += _send_entries(config, some_entries or [], now)
    sent.save()

    _call_destinations(config, now, end)
    for some in chunks(_backfill(config, now, end), _LEASES_AT_ONCE):
        if not end.is_near():
            queued["entries_queued"] += _send_entries(config, some, now)

    due_times = (times.read_stamp(rows[0]["due_at"]) or now for rows in chain(feeds.values(), entries.values()))
    telemetry.measure({Metric.OVERDUE_SECONDS: int((now - min([now, *due_times])).total_seconds())})
    log.info("dispatched", extra=queued)
    if not end.is_near():
        sweep(config, now, end)
    return queued


def _first_feeds(parameter: str) -> Iterator[str]:
    # A URL may hold a comma, so only one before a space or another URL separates two.
    for url in filter(None, re.split(r"[,;]*(?:\s+|$)|[,;]+(?=(?:page\+)?https?://)", parameter)):
        if is_source_url(url):
            yield url
        else:
            log.warning("FeedUrls holds a value that is not an http(s) URL", extra={"feed_url": hide_logins(url)})


def _call_destinations(config: StackConfig, now: datetime, deadline: Deadline) -> None:
    """Queues one message for each destination that has something due. The index holds only their short names."""
    found = takewhile(lambda _: not deadline.is_near(), due.find_due(config.table, DueKind.DELIVERY, now))
    samples = config.table.get_many({row["pk"]: key_of(row) for row in found}.values())  # The last due stays longest.
    config.entry_queue.send(events.delivery_message(row["destination"]) for row in samples.values())


def _backfill(config: StackConfig, now: datetime, deadline: Deadline) -> Iterator[Row]:
    """Picks backfilled entries, but only for a queue that is nearly empty, so that they hold up little news."""
    sites = _by_site(islice(due.find_due(config.table, DueKind.BACKFILL, now), _BACKFILL_LOOKED_AT), deadline)
    room = _BACKFILL_PER_TICK - config.entry_queue.depth() if sites else 0
    return islice(_in_turns(sites, _BACKFILL_PER_SITE, 1), max(0, room))


def _by_site(found: Iterable[Row], deadline: Deadline) -> BySite:
    """Groups due work by site, and passes over a site's excess, so that it cannot hide the other sites' work."""
    sites: BySite = defaultdict(list)
    kept = 0
    for row in found:
        if kept == _MOST_PER_TICK or deadline.is_near():
            break
        if len(sites[row["site"]]) < _MOST_PER_SITE:
            sites[row["site"]].append(row)
            kept += 1
    return sites


def _in_turns(sites: BySite, share: int, per_turn: int) -> Iterator[Row]:
    waiting = [islice(rows, share) for rows in sites.values()]
    while waiting:
        turns = [(rest, list(islice(rest, per_turn))) for rest in waiting]
        yield from chain.from_iterable(turn for _, turn in turns)
        waiting = [rest for rest, turn in turns if turn]


def _leased(lease: Callable[[Row], Row | None], found: list[Row]) -> list[Row]:
    with ThreadPoolExecutor(_THREADS) as threads:
        return list(filter(None, threads.map(lease, found)))


def _send_feeds(config: StackConfig, found: list[Row], sent: SentFeeds) -> int:
    first = {key_of(row): row for row in found if sent.is_first_send(row) and sent.has_room(len(found))}
    # The index may be behind.
    unleased = [row for key, row in config.table.get_many(first).items() if row.get("due_at") == first[key]["due_at"]]
    feeds = unleased + _leased(sent.lease, [row for row in found if key_of(row) not in first])
    urls = defaultdict(list)
    for feed in feeds:
        urls[feed["site"]].append(feed["url"])
    config.feed_queue.send(chain.from_iterable(events.feed_messages(*batch) for batch in urls.items()))
    sent.note(unleased)
    return len(feeds)


def _send_entries(config: StackConfig, found: list[Row], now: datetime) -> int:
    states = _leased(lambda row: due.take_lease(config.table, row, now), found)
    config.entry_queue.send(map(events.entry_message, states))
    return len(states)
