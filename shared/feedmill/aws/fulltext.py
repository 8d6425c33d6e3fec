"""The fulltext function: tries the entries that a batch of events names.

A try is counted in `open_tries` before its fetch, and its result clears the count. So an entry that is found with a
try open was there when a function died. It is then tried alone, and only if that kills the function too has it failed.
"""

import contextlib
from collections.abc import Sequence
from functools import partial
from typing import Any

from boto3.dynamodb.conditions import Attr, ConditionBase
from botocore.exceptions import BotoCoreError, ClientError

from feedmill import times
from feedmill.articles.rows import after_attempt
from feedmill.aws import events, telemetry
from feedmill.aws.config import Config
from feedmill.aws.deadline import Context, Deadline
from feedmill.aws.events import Delivery, EntryEvent
from feedmill.aws.store import due
from feedmill.aws.store.keys import entry_key
from feedmill.aws.store.table import Row, key_of
from feedmill.aws.telemetry import Metric, log
from feedmill.aws.workplace import stack_rules, stack_workplace
from feedmill.errors import BadInput
from feedmill.model import Attempt, Entry, Failure
from feedmill.pipeline.fulltext import Fetcher, Outcome
from feedmill.pipeline.scheduler import Scheduler
from feedmill.pipeline.workplace import Workplace
from feedmill.version import VERSION

CRASHED = "function_crashed"

# An entry that is started just in time may wait for its site's turn, for its page and for its extraction.
_RESERVE = 0.5


def fetch_text(event: object, config: Config, context: Context) -> dict[str, Any]:
    telemetry.begin(context)
    deliveries = events.read_deliveries(event)
    if deliveries is None:
        raise BadInput("expected a batch of messages from the entry queue, such as events/fulltext-queue.json")
    named: dict[Delivery, EntryEvent] = {}
    for delivery in deliveries:
        try:
            named[delivery] = events.read_entry_event(events.decoded(delivery.body))
        except BadInput as error:
            log.error("bad message", extra={"message_id": delivery.message_id, "error": str(error)})
    with stack_workplace(config, stack_rules(config)) as workplace:
        broken = _Batch(list(named.values()), workplace, config, Deadline(context, _RESERVE)).work_off()
    return events.batch_reply(d for d in deliveries if d not in named or named[d].entry_id in broken)


def _is_wanted(state: Row) -> bool:
    """A repeated or late event finds its entry done, or not yet due again."""
    if "next_retry_at" in state and state.get("faulty_release", VERSION) == VERSION:
        return due.has_come(state["next_retry_at"], times.now())
    return "due_at" in state and state["due_at"] != VERSION


def _crashes(state: Row) -> int:
    """How many of its latest tries ended with the function's death."""
    return int(state.get("open_tries", 0)) + (state.get("last_error") == CRASHED)


class _Batch:
    def __init__(self, named: Sequence[EntryEvent], workplace: Workplace, config: Config, deadline: Deadline) -> None:
        self._config = config
        self._deadline = deadline
        self._texts = workplace.stores.texts
        self._fetcher = Fetcher(workplace, self._note_outcome)
        self._crawl_ids = {event.entry_id: event.crawl_id for event in named}
        self._states: dict[str, Row] = {}
        self._open: set[str] = set()
        self._broken: set[str] = set()
        self._outcomes: list[Outcome] = []

    def work_off(self) -> set[str]:
        """Returns the ids of the entries that met a fault of storage or of ours."""
        entries: list[Entry | None] = []  # None if it has expired.
        for entry_id in self._crawl_ids:
            try:
                if (state := self._config.table.get(entry_key(entry_id))) and _is_wanted(state):
                    self._states[entry_id] = state
                    entries.append(self._texts.entry(entry_id))
            except Exception as fault:
                self._note_fault(entry_id, fault)
        suspects = [entry for entry in entries if entry and _crashes(self._states[entry.id])]
        self._try_together([entry for entry in entries if entry and entry not in suspects])
        for entry in suspects:
            self._try_together([entry])
        self._measure()
        return self._broken

    def _try_together(self, entries: Sequence[Entry]) -> None:
        with Scheduler(self._config.web.per_host) as scheduler:
            for entry in entries:
                scheduler.add(self._states[entry.id]["site"], partial(self._try, entry))
        try:
            self._fetcher.finish()
        except Exception as fault:
            for entry_id in self._open - self._broken:
                self._note_fault(entry_id, fault)

    def _try(self, entry: Entry) -> None:
        entry_id, state, table = entry.id, self._states[entry.id], self._config.table
        try:
            if _crashes(state) > 1:
                self._record_crashes(state)
            elif self._deadline.is_near():
                due.give_back(table, key_of(state), times.now())
            else:
                self._open.add(entry_id)
                if table.update(key_of(state), {"open_tries": state.get("open_tries", 0) + 1}, _is_still(state)):
                    self._fetcher.fetch(entry, self._deadline.time())
                else:
                    self._open.remove(entry_id)
        except Exception as fault:
            self._note_fault(entry_id, fault)

    def _record_crashes(self, state: Row) -> None:
        entry_id, attempt = state["entry_id"], Attempt(state["source_url"], Failure(CRASHED))
        row = self._texts.content(entry_id)
        for _ in range(state["open_tries"] - 1):
            row = after_attempt(row, attempt, self._config.text, times.now())[0]
        self._fetcher.record(entry_id, row, attempt)

    def _note_outcome(self, outcome: Outcome) -> None:
        self._open.discard(outcome.entry_id)
        self._outcomes.append(outcome)
        result = outcome.attempt.result
        details = {"state": outcome.state, "error": result.error if isinstance(result, Failure) else None}
        log.info("entry tried", extra={**self._names(outcome.entry_id), **details})

    def _note_fault(self, entry_id: str, fault: Exception) -> None:
        log.error("try broke off", exc_info=fault, extra=self._names(entry_id))
        self._broken.add(entry_id)
        if entry_id in self._open and isinstance(fault, BotoCoreError | ClientError):
            state = self._states[entry_id]
            # Storage is at fault and not the page, so the try is taken back, if storage lets us.
            with contextlib.suppress(BotoCoreError, ClientError):
                changes = {"open_tries": state.get("open_tries")}
                self._config.table.update(key_of(state), changes, Attr("revision").eq(state["revision"]))

    def _names(self, entry_id: str) -> dict[str, str | None]:
        state = self._states.get(entry_id, {})
        names = {"entry_id": entry_id, "url": state.get("source_url"), "feed_url": state.get("feed_url")}
        return {"crawl_id": self._crawl_ids.get(entry_id), **names}

    def _measure(self) -> None:
        """Waiting for a site is neither a try nor a failure."""
        results = [outcome.attempt.result for outcome in self._outcomes]
        tries = [result for result in results if not isinstance(result, Failure) or _counts(result)]
        failures = sum(isinstance(result, Failure) for result in tries)
        telemetry.measure({Metric.ENTRIES_TRIED: len(tries), Metric.ENTRIES_FAILED: failures})


def _counts(failure: Failure) -> bool:
    return failure.wait_until is None or failure.is_unreachable


def _is_still(state: Row) -> ConditionBase:
    tries = Attr("open_tries")
    return Attr("revision").eq(state["revision"]) & (
        tries.eq(state["open_tries"]) if "open_tries" in state else tries.not_exists()
    )
