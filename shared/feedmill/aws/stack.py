"""A deployed stack, as the commands on a laptop see it."""

import contextlib
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import datetime
from itertools import chain, islice
from operator import itemgetter

from boto3.dynamodb.conditions import Attr
from botocore import exceptions

from feedmill import times
from feedmill.aws import clients, events, prune
from feedmill.aws.config import StackConfig, read_config
from feedmill.aws.push import Approve, Pushed, push, pushed_text
from feedmill.aws.queues import Queue
from feedmill.aws.services import fresh_rules, stack_services
from feedmill.aws.store import attributes, due
from feedmill.aws.store.deliveries import DynamoDeliveries
from feedmill.aws.store.feeds import DynamoFeeds
from feedmill.aws.store.keys import DueKind, entry_key
from feedmill.aws.store.sites import DynamoSites
from feedmill.aws.store.table import Row, key_of
from feedmill.aws.store.texts import DynamoTexts, changed_states
from feedmill.chunks import chunks
from feedmill.errors import BadInput, FeedmillError, Note
from feedmill.model import Entry, EntryState, Status, TextRow
from feedmill.pipeline.due import is_due, next_try_at
from feedmill.pipeline.pruning import PruneFlags, PruneSelection
from feedmill.pipeline.scope import Scope
from feedmill.rules.config import Use
from feedmill.rules.lookup import Rules
from feedmill.services import Services
from feedmill.settings import Selection
from feedmill.text.plain import one_line, sha256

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
    def __init__(self, values: Mapping[str, str], arn: str = "") -> None:
        """Opens the stores. `values` are the stack's parameters and outputs, named as environment variables are."""
        self.config = read_config(values)
        self._queues = {name: Queue(values[variable]) for name, variable in _QUEUES.items()}
        self.arn = arn
        self.name = self.config.stack_name
        self.table_name = self.config.table.name
        self.subscriptions = DynamoFeeds(self.config)
        self.texts = DynamoTexts(self.config)
        self.deliveries = DynamoDeliveries(self.config.table, self.config.bucket)
        self.sites = DynamoSites(self.config)

    def rules(self, uses: Collection[Use] = ()) -> Rules:
        """Reads the pushed file, over the parameters. With no use, no variable's value is read."""
        return fresh_rules(self.config, uses)

    def services(
        self, flags: Mapping[str, object], uses: Collection[Use] = (Use.REQUESTS,)
    ) -> AbstractContextManager[Services]:
        return stack_services(self.config, replace(self.rules(uses), flags=flags))

    def queue_depths(self) -> dict[str, int]:
        return {name: queue.depth() for name, queue in self._queues.items()}

    def entry_states(self, rules: Rules) -> Iterator[EntryState]:
        """Lists every entry, in no order."""
        now = times.now()
        for state in self._all_states():
            row, first_seen_at = attributes.read_content(state), datetime.fromisoformat(state["first_seen_at"])
            due_at = next_try_at(row, attributes.read_refetch_at(state), rules, now)
            yield EntryState(state["source_url"], first_seen_at, row, due_at is not None and "due_at" in state)

    def entry_ids(self, scope: Scope | None) -> Iterator[str]:
        states = self._in_scope(self._all_states(), scope)
        # All are read first, since an entry that changes moves to the index's end.
        return iter(dict.fromkeys(state["entry_id"] for state in states))

    def queue_entries(
        self, selection: Selection, flags: Mapping[str, object], scope: Scope | None, now: datetime
    ) -> int:
        """Queues the failures that are due, or every entry that has been tried, and counts them."""
        rules = replace(self.rules(), flags=flags)
        states: Iterable[Row] = changed_states(self.config.table, backwards=not selection.oldest_first)
        if selection.only_failed:
            failures = (state for state in states if is_due(attributes.read_content(state), None, rules, now))
            states = sorted(failures, key=itemgetter("retry_count"))
        chosen = islice(self._in_scope(states, scope), selection.limit or None)
        return _queue(self.config, list(chosen), now)

    def push(self, data: bytes, name: str, environment: Mapping[str, str], approve: Approve = lambda _: True) -> Pushed:
        return push(self.config, data, name, environment, approve)

    def pushed_text(self) -> str:
        return pushed_text(self.config)

    def changes(self, since: datetime | None) -> Iterator[tuple[str, str, datetime]]:
        """Lists each entry that has changed since then, with its mark and the time of that change, earliest first."""
        for state in changed_states(self.config.table, since):
            yield state["entry_id"], self._mark(state), datetime.fromisoformat(state["changed_at"])

    def untried(self) -> Iterator[tuple[str, str, None]]:
        return ((state["entry_id"], self._mark(state), None) for state in self._untried_states())

    def stored_entry(self, entry_id: str) -> tuple[Entry, TextRow | None] | None:
        """Reads an entry and its row, or returns None if it has expired, in whole or in part."""
        found, content = self.texts.entry_with_state(entry_id), self.texts.content(entry_id)
        if found is None or (content and content.status is Status.READY and content.text is None):
            return None
        return found[0], content

    def prune(self, choice: PruneFlags, note: Note, *, deletes: bool) -> PruneSelection:
        return prune.prune(self.config, choice, note, deletes=deletes)

    def prunings(self) -> Iterator[tuple[str, PruneFlags]]:
        return prune.prunings(self.config.table)

    def tombstones(self) -> dict[str, str]:
        return prune.tombstones(self.config.table)

    def missing(self, entry_ids: Sequence[str]) -> set[str]:
        states = self.config.table.get_many(map(entry_key, entry_ids))
        return {each for each in entry_ids if entry_key(each) not in states}

    def _mark(self, state: Row) -> str:
        """Returns a hash that changes whenever the entry does."""
        return sha256(repr((self.arn, sorted(state.items()))))[:16]

    def _in_scope(self, states: Iterable[Row], scope: Scope | None) -> Iterator[Row]:
        is_wanted = scope and scope.test(self.subscriptions.feeds())
        for state in states:
            entry = self.texts.entry(state["entry_id"]) if scope and scope.feeds and state.get("has_listings") else None
            feed_urls = entry.feed_urls if entry else [state["feed_url"]]
            if not is_wanted or is_wanted(feed_urls, state["source_url"], state.get("final_url", "")):
                yield state

    def _all_states(self) -> Iterator[Row]:
        return chain(changed_states(self.config.table), self._untried_states())

    def _untried_states(self) -> Iterator[Row]:
        """Finds the untried entries in the due index. Keeping them out of the index of changes saves two writes."""
        table = self.config.table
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
        return Stack(
            {re.sub(r"(?<=.)(?=[A-Z])", "_", key).upper(): value for key, value in values.items()}, described["StackId"]
        )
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


def _queue(config: StackConfig, chosen: list[Row], now: datetime) -> int:
    """Asks for each entry to be fetched again, and queues those within their site's share. Dispatch sends the rest."""
    sent_now, count = {state["entry_id"] for state in config.entry_queue.within_share(chosen)}, 0
    for chunk in chunks(chosen, _AT_ONCE):
        messages = []
        for state in chunk:
            is_sent = state["entry_id"] in sent_now
            changes = due.refetch(state, now) | (due.leased(0, now) if is_sent else {})
            if config.table.update(key_of(state), changes, Attr("revision").eq(state["revision"])):
                count += 1
                messages += [events.entry_message(state)] if is_sent else []
        config.entry_queue.send(messages)
    return count
