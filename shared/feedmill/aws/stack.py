"""A deployed stack, as the commands on a laptop see it."""

import contextlib
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import datetime
from itertools import chain, islice
from operator import itemgetter

from boto3.dynamodb.conditions import Attr
from botocore import exceptions

from feedmill.aws import clients, events
from feedmill.aws.clients import chunks
from feedmill.aws.config import StackConfig, read_config
from feedmill.aws.push import Pushed, push
from feedmill.aws.queues import Queue
from feedmill.aws.services import fresh_rules, stack_services
from feedmill.aws.store import attributes, due
from feedmill.aws.store.deliveries import DynamoDeliveries
from feedmill.aws.store.feeds import DynamoFeeds, DynamoSubscriptions
from feedmill.aws.store.keys import DueKind
from feedmill.aws.store.sites import DynamoSites
from feedmill.aws.store.table import Row, key_of
from feedmill.aws.store.texts import DynamoTexts, changed_states
from feedmill.errors import BadInput, FeedmillError
from feedmill.model import EntryState, Status, StoredEntry
from feedmill.pipeline.due import is_due
from feedmill.pipeline.scope import Scope
from feedmill.rules.config import Use
from feedmill.rules.lookup import Rules
from feedmill.services import Services
from feedmill.settings import Selection
from feedmill.text.plain import one_line

_QUEUES = {
    "feeds": "FEED_QUEUE_URL",
    "entries": "ENTRY_QUEUE_URL",
    "feed_dead_letters": "FEED_DEAD_LETTER_QUEUE_URL",
    "entry_dead_letters": "ENTRY_DEAD_LETTER_QUEUE_URL",
}
_AT_ONCE = 100
_SIGN_IN_ERRORS = (
    exceptions.LoginError,
    exceptions.SSOError,
    exceptions.TokenRetrievalError,
    exceptions.CredentialRetrievalError,
)


class Stack:
    def __init__(self, values: Mapping[str, str]) -> None:
        """`values` are the stack's parameters and outputs, named as environment variables are."""
        self._config = read_config(values)
        self._queues = {name: Queue(values[variable]) for name, variable in _QUEUES.items()}
        self._reads_files = "ENABLE_EVENTS" in values  # The two came in the same release.
        self.table_name = self._config.table.name
        self.subscriptions = DynamoFeeds(self._config)
        self.texts = DynamoTexts(self._config)
        self.deliveries = DynamoDeliveries(self._config.table)
        self.sites = DynamoSites(self._config)

    def rules(self, uses: Collection[Use] = ()) -> Rules:
        """The pushed file over the parameters. With no use, no variable's value is read."""
        return fresh_rules(self._config, uses)

    def services(
        self, flags: Mapping[str, object], uses: Collection[Use] = (Use.REQUESTS,)
    ) -> AbstractContextManager[Services]:
        return stack_services(self._config, replace(self.rules(uses), flags=flags))

    def queue_depths(self) -> dict[str, int]:
        return {name: queue.depth() for name, queue in self._queues.items()}

    def entry_states(self) -> Iterator[EntryState]:
        """Every entry, in no order."""
        return map(attributes.read_entry_state, chain(changed_states(self._config.table), self._untried_states()))

    def queue_entries(
        self, selection: Selection, flags: Mapping[str, object], scope: Scope | None, now: datetime
    ) -> int:
        """Queue the failures that are due, or every entry that has been tried, and count them."""
        return queue_entries(self._config, replace(self.rules(), flags=flags), selection, scope, now)

    def push(self, data: bytes, name: str, environment: Mapping[str, str]) -> Pushed:
        pushed = push(self._config, data, name, environment)
        if not self._reads_files:
            pushed.warnings.append("This stack is from release 0.1, and ignores the file until you upgrade it.")
        return pushed

    def changes(self, since: datetime | None) -> Iterator[tuple[str, datetime]]:
        """The id of each entry that was tried since then, with the time of its last change, earliest first."""
        for state in changed_states(self._config.table, since):
            yield state["entry_id"], datetime.fromisoformat(state["changed_at"])

    def untried(self) -> Iterator[str]:
        return (state["entry_id"] for state in self._untried_states())

    def stored_entry(self, entry_id: str) -> StoredEntry | None:
        """None if it has expired, in whole or in part."""
        found, content = self.texts.as_listed(entry_id), self.texts.content(entry_id)
        if found is None or (content and content.status is Status.READY and content.text is None):
            return None
        return replace(found, content=content)

    def _untried_states(self) -> Iterator[Row]:
        """They are not in the index of changes, which saves two writes for every entry. All of them are due."""
        table = self._config.table
        waiting = chain(due.find_due(table, DueKind.ENTRY, None), due.find_due(table, DueKind.BACKFILL, None))
        for found in chunks(waiting, _AT_ONCE):
            yield from (state for state in table.get_many(map(key_of, found)).values() if "status" not in state)


def open_stack(name: str) -> Stack:
    try:
        described = clients.cloudformation().describe_stacks(StackName=name)["Stacks"][0]
    except exceptions.ClientError as error:
        if error.response["Error"]["Code"] != "ValidationError":
            raise
        region = clients.cloudformation().meta.region_name
        raise BadInput(
            f"There is no stack named {one_line(name)} in {region}. Check the name, AWS_PROFILE and AWS_DEFAULT_REGION."
        ) from None
    values = {given["ParameterKey"]: given["ParameterValue"] for given in described.get("Parameters", [])}
    values |= {output["OutputKey"]: output["OutputValue"] for output in described.get("Outputs", [])}
    values["PowertoolsServiceName"] = described["StackName"]
    try:
        return Stack({re.sub(r"(?<=.)(?=[A-Z])", "_", key).upper(): value for key, value in values.items()})
    except KeyError:
        raise BadInput(
            f"{one_line(name)} is not a feedmill stack, or is not fully deployed: it is {described['StackStatus']}."
        ) from None


@contextlib.contextmanager
def explained() -> Iterator[None]:
    """Turns boto3's errors into ours, with what to do about them."""
    try:
        yield
    except exceptions.NoRegionError:
        raise BadInput("No AWS region is set. Set AWS_DEFAULT_REGION, or a region in your AWS profile.") from None
    except (exceptions.NoCredentialsError, exceptions.PartialCredentialsError):
        raise BadInput("No AWS credentials were found. Set AWS_PROFILE, or run `aws configure`.") from None
    except exceptions.ProfileNotFound as error:
        raise BadInput(f"{error}. Check AWS_PROFILE.") from None
    except exceptions.MissingDependencyException:
        raise BadInput("A profile from `aws login` needs one more package: pip install 'botocore[crt]'") from None
    except _SIGN_IN_ERRORS as error:
        advice = "Sign in again, as with `aws login` or `aws sso login`."
        raise FeedmillError(f"Your AWS sign-in did not work: {one_line(str(error))} {advice}") from None
    except exceptions.ClientError as error:
        code, advice = error.response["Error"].get("Code", ""), "Try again later."
        if "AccessDenied" in code:
            advice = "Use a profile with the permissions that docs/deploying.md lists."
        elif re.search("Token|Signature|UnrecognizedClient|InvalidAccessKey", code):
            advice = "Your AWS credentials are wrong or have expired: sign in again."
        raise FeedmillError(f"AWS refused: {one_line(str(error))} {advice}") from None
    except exceptions.BotoCoreError as error:
        advice = "Check your network, your AWS sign-in and AWS_ENDPOINT_URL."
        raise FeedmillError(f"AWS could not be reached: {one_line(str(error))}. {advice}") from None


def queue_entries(config: StackConfig, rules: Rules, selection: Selection, scope: Scope | None, now: datetime) -> int:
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


def _queue(config: StackConfig, chosen: list[Row], now: datetime) -> int:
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
