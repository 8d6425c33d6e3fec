"""Checks a config file for a stack, and stores it there."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from datetime import datetime
from difflib import unified_diff

from botocore.exceptions import BotoCoreError, ClientError

from feedmill import times
from feedmill.aws.clients import Unfinished
from feedmill.aws.config import StackConfig
from feedmill.aws.services import forget_rules
from feedmill.aws.store import attributes, due, pushed_config
from feedmill.aws.store.feeds import DynamoSubscriptions
from feedmill.aws.store.pushed_config import PushedFile
from feedmill.aws.store.sites import DynamoSites
from feedmill.aws.store.texts import changed_states
from feedmill.deliveries import send
from feedmill.deliveries.kinds import BUILT_IN_MARK
from feedmill.errors import BadInput
from feedmill.pipeline.due import next_poll_at, next_try_at
from feedmill.rules.config import Config
from feedmill.rules.load import read_config
from feedmill.rules.lookup import Rules
from feedmill.rules.written_secrets import without_secrets

# A text and what is owed for it are one transaction, of at most 100 items. A destination may be owed two.
_MAX_DESTINATIONS = 40


@dataclass(frozen=True)
class Pushed:
    """What a push stores, and how that differs from what the stack has. It holds no variable's value."""

    rules: int
    destinations: list[str]
    destinations_removed: list[str]
    variables: list[str]
    variables_added: list[str]
    variables_changed: list[str]
    variables_kept: list[str]
    """They are unset here, and keep the stack's value."""
    variables_removed: list[str]
    diff: list[str]
    warnings: list[str]


Approve = Callable[[Pushed], bool]
"""Sees what will change, and says whether to go on."""


def push(config: StackConfig, data: bytes, name: str, environment: Mapping[str, str], approve: Approve) -> Pushed:
    """Replaces the stack's file and values, wholly or not at all."""
    before = pushed_config.read_file(config.table)
    # Listed before the switch, these cannot be the values of a push that comes after ours.
    stale = pushed_config.read_parameters(config.stack_name)
    old_text, old_values, old = _present(before, stale)
    given = {key: value for key, value in environment.items() if value.strip()}

    warnings: list[str] = []
    read_config(data, name, old_values | given, warn=warnings.append)  # Its errors name the lines as they are written.
    text, written = without_secrets(data)
    given |= written
    new = read_config(text.encode(), name, old_values | given)
    rules, old_rules = Rules(new, defaults=config.settings), Rules(old, defaults=config.settings)
    _refuse_what_a_stack_cannot_do(rules, name)
    if rules.web.allow_private_hosts != config.settings.get("allow_private_hosts", False):
        warnings.append(f"{name}: ignoring allow_private_hosts, which only the parameter AllowPrivateHosts sets")

    values, names = new.variables, [each.name for each in new.destinations]
    kept = sorted(values.keys() - given.keys())
    if moved := [each for each in kept if new.recipients[each] != old.recipients.get(each)]:
        problem = f"{moved[0]} is not set here, and this file changes the hosts or destinations that it goes to"
        raise BadInput(f"{name}: {problem}. Set it, and push again.", "invalid_config")
    retries = {(each.text.max_retries, each.asks_for_retries) for each in (rules, old_rules)}
    needs_revival = len(retries) > 1 or bool(before and before.needs_revival)
    path = pushed_config.new_path(config.stack_name)
    file = PushedFile(name, text.encode(), path, tuple(sorted(values)), needs_revival)
    pushed_config.check(file, values)
    pushed = Pushed(
        rules=len(new.rules),
        destinations=names,
        destinations_removed=[each.name for each in old.destinations if each.name not in names],
        variables=sorted(values),
        variables_added=sorted(values.keys() - old_values.keys()),
        variables_changed=sorted(key for key, value in values.items() if old_values.get(key, value) != value),
        variables_kept=kept,
        variables_removed=sorted(old_values.keys() - values.keys()),
        diff=list(unified_diff(old_text.splitlines(), text.splitlines(), config.stack_name, name, lineterm="")),
        warnings=warnings,
    )
    if approve(pushed):
        pushed_config.save_file(config.table, file, values, before)
        forget_rules()
        try:
            _follow_up(config, file, rules, stale)
        except (BotoCoreError, ClientError, Unfinished) as error:
            warnings.append(f"The push took effect, but tidying up after it failed ({error}). Push again to finish.")
    return pushed


def pushed_text(config: StackConfig) -> str:
    return _present(pushed_config.read_file(config.table), {})[0]


def _present(file: PushedFile | None, parameters: Mapping[str, str]) -> tuple[str, dict[str, str], Config]:
    """Returns the stack's text, values and config. Release 0.2 left written secrets in the text."""
    if file is None:
        return "", {}, Config()
    without_values = read_config(file.data, file.name, {}, uses=())
    text, values = without_secrets(file.data)
    values |= {name: parameters[file.path + name] for name in file.variables if file.path + name in parameters}
    try:
        return text, values, read_config(text.encode(), file.name, values, uses=())
    except BadInput:  # A value that was changed by hand must not block the push that mends it.
        return text, values, without_values


def _follow_up(config: StackConfig, file: PushedFile, rules: Rules, stale: Collection[str]) -> None:
    """Does what the new file calls for. Any later push finishes what this leaves undone."""
    for destination in rules.config.destinations:
        send.resume(DynamoSites(config), destination)
    _reschedule_feeds(config, rules, times.now())
    if file.needs_revival:
        _revive_entries(config, rules, times.now())
        pushed_config.note_revival(config.table, file)
    pushed_config.remove_parameters(stale)


def _refuse_what_a_stack_cannot_do(rules: Rules, name: str) -> None:
    if len(rules.config.destinations) > _MAX_DESTINATIONS:
        raise BadInput(f"{name}: a stack takes at most {_MAX_DESTINATIONS} destinations", "invalid_config")
    for destination in rules.config.destinations:
        if not destination.is_webhook:
            problem = f"{destination.name} has an Apprise URL, and a stack delivers only to http(s) URLs"
            raise BadInput(f"{name}: {problem}. Push a copy of the file without it.", "invalid_config")
        if destination.name.startswith(BUILT_IN_MARK):
            raise BadInput(f"{name}: on a stack, the name {destination.name} may not start with :", "invalid_config")
        send.check(destination)


def _reschedule_feeds(config: StackConfig, rules: Rules, now: datetime) -> None:
    """Moves the polls whose `every` has changed, since dispatch goes by stored times alone."""
    subscriptions, sites = DynamoSubscriptions(config), DynamoSites(config)
    for feed in subscriptions.feeds():
        if feed.is_active and feed.due_at:
            due_at = next_poll_at(feed, rules, sites, now)
            if times.stamp(due_at) != times.stamp(max(feed.due_at, now)):
                subscriptions.reschedule(feed, due_at)


def _revive_entries(config: StackConfig, rules: Rules, now: datetime) -> None:
    """Makes entries due again that a higher `max_retries` gives more tries."""
    for state in changed_states(config.table):
        if "due_at" not in state and (due_at := next_try_at(attributes.read_content(state), None, rules, now)):
            due.reschedule(config.table, state, due_at)
