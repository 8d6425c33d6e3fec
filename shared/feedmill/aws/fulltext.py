"""The fulltext function: fetches the entries that a batch of messages names, and sends deliveries.

A message that comes again may name the page that killed the function. Its entry is then tried alone, with `open_tries`
set until the result clears it. Only an entry that is found with that mark has failed.
"""

import contextlib
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from boto3.dynamodb.conditions import Attr
from botocore.exceptions import BotoCoreError, ClientError

from feedmill import times
from feedmill.aws import events, telemetry
from feedmill.aws.config import StackConfig
from feedmill.aws.deadline import Context, Deadline
from feedmill.aws.events import DeliveryCall, EntryEvent
from feedmill.aws.inbox import Inbox, Received, records_of
from feedmill.aws.services import stack_rules, stack_services
from feedmill.aws.store import attributes, due
from feedmill.aws.store.table import Row, key_of
from feedmill.aws.store.texts import DynamoTexts
from feedmill.aws.store.tombstones import remove_late_writes
from feedmill.aws.telemetry import Metric, log
from feedmill.deliveries.kinds import destinations_of
from feedmill.deliveries.send import drop_unclaimed, send_due
from feedmill.errors import BadInput
from feedmill.model import Attempt, Entry, Failure, Json
from feedmill.pipeline.due import next_try_at
from feedmill.pipeline.fulltext.fetcher import Fetcher, Outcome, OutcomeCounts
from feedmill.pipeline.site_threads import Scheduler
from feedmill.services import Services

# An entry that is started just in time may wait for its site's turn, for its page and for its extraction.
_RESERVE = 0.5
# A batch that mixes our own message with entries leads to another such message. Lambda takes a chain of about 16 for
# a loop, and drops the batch. Past this many, deliveries wait for dispatch, which starts a new chain.
_MOST_HOPS = 8

CRASHED = "function_crashed"


def fetch_text(event: object, config: StackConfig, context: Context) -> Json:
    telemetry.begin(context)
    if (records := records_of(event)) is None:
        raise BadInput("expected a batch of messages from the entry queue, such as events/fulltext-queue.json")
    inbox = Inbox(records, config.entry_queue, config.entry_dead_letters)
    calls = inbox.read(events.read_fulltext_call)
    try:
        inbox.fail(*_work_off(calls, config, Deadline(context, _RESERVE)))
    except Exception:
        log.exception("batch broke off")
        inbox.fail(*calls)
    return inbox.reply()


def _work_off(
    calls: dict[Received, EntryEvent | DeliveryCall], config: StackConfig, deadline: Deadline
) -> list[Received]:
    """Tries the entries and sends the deliveries, and returns the messages that failed."""
    named = {message: call for message, call in calls.items() if isinstance(call, EntryEvent)}
    destinations = {call.destination for call in calls.values() if isinstance(call, DeliveryCall)}
    texts = DynamoTexts(config)
    with (
        stack_services(config, stack_rules(config), texts=texts) as services,
        ThreadPoolExecutor(len(destinations) or 1) as threads,
    ):
        rounds = [threads.submit(_deliver, name, services, deadline) for name in destinations]
        broken = EntryBatch(named, services, texts, config, deadline).work_off()
        hops = 1 + max((call.hops for call in calls.values() if isinstance(call, DeliveryCall)), default=0)
        if hops <= _MOST_HOPS:
            config.entry_queue.send(events.delivery_message(name, hops) for name in sorted(texts.destinations_due))
        for each in rounds:
            each.result()
    return [message for message, event in named.items() if event.entry_id in broken]


def _deliver(name: str, services: Services, deadline: Deadline) -> None:
    """Sends a destination what is due. This never fails its queue message, since what is left stays due."""
    try:
        if destination := next((each for each in destinations_of(services) if each.name == name), None):
            sent = send_due(services, destination, deadline.is_near)
            if sent.count or sent.error:
                log.info("delivered", extra={"destination": name, "count": sent.count, "error": sent.error})
        else:
            drop_unclaimed(services.stores.deliveries, name, deadline.is_near)
    except Exception:
        log.exception("delivery broke off", extra={"destination": name})


class EntryBatch:
    """Tries the entries that one batch of messages names."""

    def __init__(
        self,
        named: Mapping[Received, EntryEvent],
        services: Services,
        texts: DynamoTexts,
        config: StackConfig,
        deadline: Deadline,
    ) -> None:
        self._table = config.table
        self._bucket = config.bucket
        self._deadline = deadline
        self._texts = texts
        self._rules = services.rules
        self._fetcher = Fetcher(services, self._note_outcome)
        self._crawl_ids = {event.entry_id: event.crawl_id for event in named.values()}
        self._repeats = {event.entry_id for message, event in named.items() if message.is_repeat}
        self._states: dict[str, Row] = {}
        self._open: set[str] = set()
        self._broken: set[str] = set()
        self._tally = OutcomeCounts()

    def work_off(self) -> set[str]:
        """Tries those that are due, and returns the ids of the entries that met a fault of storage or of ours."""
        entries = []
        for entry_id in self._crawl_ids:
            try:
                if (found := self._texts.entry_with_state(entry_id)) and self._is_due(*found):
                    entries.append(found[0])
                    self._states[entry_id] = found[1]
                elif not found and entry_id in self._repeats:  # Its last try may have died before it cleared up.
                    remove_late_writes(self._table, self._bucket, entry_id)
            except Exception as fault:
                self._note_fault(entry_id, fault)
        self._try_together([entry for entry in entries if not self._is_suspect(entry.id)])
        for entry in entries:
            if self._is_suspect(entry.id):
                self._try_together([entry])
        tally = self._tally
        telemetry.measure({Metric.ENTRIES_TRIED: tally.ready + tally.failed, Metric.ENTRIES_FAILED: tally.failed})
        return self._broken

    def _is_due(self, entry: Entry, state: Row) -> bool:
        """Whether to try the entry. An event may be late or repeated, or the rules may have changed since."""
        now = times.now()
        due_at = next_try_at(attributes.read_content(state), entry.refetch_at, self._rules, now)
        if due_at != now and "sends" in state:
            due.reschedule(self._table, state, due_at)
        # Without a due time it was given up, and only a push or a sync brings it back.
        return due_at == now and "due_at" in state

    def _is_suspect(self, entry_id: str) -> bool:
        state = self._states[entry_id]
        return entry_id in self._repeats or "open_tries" in state or state.get("last_error") == CRASHED

    def _try_together(self, entries: Sequence[Entry]) -> None:
        with Scheduler(self._rules.web.per_host) as scheduler:
            for entry in entries:
                scheduler.add(self._states[entry.id]["site"], partial(self._try, entry))
        try:
            self._fetcher.finish()
        except Exception as fault:
            for entry_id in self._open - self._broken:
                self._note_fault(entry_id, fault)

    def _try(self, entry: Entry) -> None:
        state = self._states[entry.id]
        try:
            if "open_tries" in state:
                crash = Attempt(state["source_url"], Failure(CRASHED))
                self._fetcher.record(entry, crash)
            elif self._deadline.is_near():
                due.give_back(self._table, key_of(state), times.now())
            else:
                self._open.add(entry.id)
                if not self._is_suspect(entry.id) or self._mark(state, 1):
                    self._fetcher.fetch(entry, self._deadline.time())
        except Exception as fault:
            self._note_fault(entry.id, fault)

    def _mark(self, state: Row, open_tries: int | None) -> bool:
        """Sets or clears `open_tries`, and returns False if a result has come since the state was read."""
        is_unchanged = Attr("revision").eq(state["revision"])
        return self._table.update(key_of(state), {"open_tries": open_tries}, is_unchanged) is not None

    def _note_outcome(self, outcome: Outcome) -> None:
        self._open.discard(outcome.entry_id)
        self._tally.add(outcome)
        result = outcome.attempt.result
        details = {"state": outcome.state, "error": result.error if isinstance(result, Failure) else None}
        log.info("entry tried", extra={**self._names(outcome.entry_id), **details})

    def _note_fault(self, entry_id: str, fault: Exception) -> None:
        log.error("try broke off", exc_info=fault, extra=self._names(entry_id))
        self._broken.add(entry_id)
        if entry_id in self._open and self._is_suspect(entry_id):
            with contextlib.suppress(BotoCoreError, ClientError):  # The function lives, so the page has not killed it.
                self._mark(self._states[entry_id], None)

    def _names(self, entry_id: str) -> dict[str, str | None]:
        state = self._states.get(entry_id, {})
        names = {"entry_id": entry_id, "url": state.get("source_url"), "feed_url": state.get("feed_url")}
        return {"crawl_id": self._crawl_ids.get(entry_id), **names}
