"""Queues entries that the stack would not try again by itself."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import islice
from operator import itemgetter

from boto3.dynamodb.conditions import Attr

from feedmill.aws import events
from feedmill.aws.batches import chunks
from feedmill.aws.config import Config
from feedmill.aws.store import attributes, due
from feedmill.aws.store.subscriptions import DynamoSubscriptions
from feedmill.aws.store.table import Row, key_of
from feedmill.aws.store.texts import DynamoTexts, changed_states
from feedmill.pipeline.due import is_due
from feedmill.pipeline.scope import Scope
from feedmill.rules.book import Rules
from feedmill.settings import Selection

_AT_ONCE = 100


def queue_entries(config: Config, rules: Rules, selection: Selection, scope: Scope | None, now: datetime) -> int:
    states: Iterable[Row] = changed_states(config.table, backwards=not selection.oldest_first)
    if selection.only_failed:
        failures = (state for state in states if is_due(attributes.read_entry_state(state), rules, now))
        states = sorted(failures, key=itemgetter("retry_count"))
    if scope:
        is_chosen, texts = scope.test(list(DynamoSubscriptions(config).feeds())), DynamoTexts(config)
        states = (state for state in states if is_chosen(_feed_urls(state, texts), state["source_url"]))
    return _queue(config, list(islice(states, selection.limit or None)), now)


def _feed_urls(state: Row, texts: DynamoTexts) -> Sequence[str]:
    entry = texts.entry(state["entry_id"]) if state.get("has_listings") else None
    return entry.feed_urls if entry else [state["feed_url"]]


def _queue(config: Config, chosen: list[Row], now: datetime) -> int:
    """What a site has beyond its share of the queue is left due, and dispatch sends it."""
    share = config.entry_queue.site_share(len(chosen))
    queued: Counter[str] = Counter()
    for chunk in chunks(chosen, _AT_ONCE):
        messages = []
        for state in chunk:
            is_sent = queued[state["site"]] < share
            changes = {**due.entry_due_from(state, now), **(due.leased(0, now) if is_sent else {})}
            is_unchanged = Attr("revision").eq(state["revision"])
            if config.table.update(key_of(state), {**changes, "next_retry_at": None}, is_unchanged):
                queued[state["site"]] += 1
                messages += [events.entry_message(state)] if is_sent else []
        config.entry_queue.send(messages)
    return queued.total()
