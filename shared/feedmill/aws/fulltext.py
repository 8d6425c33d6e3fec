"""The fulltext function: tries the entries that a batch of messages names, and sends what destinations are owed."""

from concurrent.futures import ThreadPoolExecutor

from feedmill.aws import events, telemetry
from feedmill.aws.config import Config
from feedmill.aws.deadline import Context, Deadline
from feedmill.aws.events import DeliveryCall, EntryEvent
from feedmill.aws.messages import Inbox, Received, records_of
from feedmill.aws.rules import stack_rules
from feedmill.aws.store.texts import DynamoTexts
from feedmill.aws.telemetry import log
from feedmill.aws.tries import Tries
from feedmill.aws.workplace import stack_workplace
from feedmill.errors import BadInput
from feedmill.model import Json
from feedmill.pipeline.workplace import Workplace

# An entry that is started just in time may wait for its site's turn, for its page and for its extraction.
_RESERVE = 0.5


def fetch_text(event: object, config: Config, context: Context) -> Json:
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


def _work_off(calls: dict[Received, EntryEvent | DeliveryCall], config: Config, deadline: Deadline) -> list[Received]:
    """Returns the messages that failed."""
    named = {message: call for message, call in calls.items() if isinstance(call, EntryEvent)}
    destinations = {call.destination for call in calls.values() if isinstance(call, DeliveryCall)}
    texts = DynamoTexts(config)
    with (
        stack_workplace(config, stack_rules(config), texts=texts) as workplace,
        ThreadPoolExecutor(len(destinations) or 1) as threads,
    ):
        rounds = [threads.submit(_deliver, name, workplace, config, deadline) for name in destinations]
        broken = Tries(named, workplace, texts, config, deadline).work_off()
        config.entry_queue.send(map(events.delivery_message, sorted(texts.owed_to)))
        for each in rounds:
            each.result()
    return [message for message, event in named.items() if event.entry_id in broken]


def _deliver(name: str, workplace: Workplace, config: Config, deadline: Deadline) -> None:
    """Its message never fails: what is left stays due."""
    from feedmill.aws.delivering import deliver

    try:
        deliver(name, workplace, config, deadline)
    except Exception:
        log.exception("delivery broke off", extra={"destination": name})
