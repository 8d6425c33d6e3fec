"""Checks a config file for a stack, and stores it there."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from feedmill import times
from feedmill.aws.config import StackConfig
from feedmill.aws.services import forget_rules, fresh_rules
from feedmill.aws.store import attributes, due, pushed_config
from feedmill.aws.store.feeds import DynamoSubscriptions
from feedmill.aws.store.sites import DynamoSites
from feedmill.aws.store.texts import changed_states
from feedmill.deliveries import send
from feedmill.deliveries.kinds import BUILT_IN_MARK
from feedmill.errors import BadInput
from feedmill.pipeline.due import next_poll_at, next_try_at
from feedmill.rules.load import read_config
from feedmill.rules.lookup import Rules

# A text and what is owed for it are one transaction, of at most 100 items. A destination may be owed two.
_MAX_DESTINATIONS = 40


@dataclass(frozen=True)
class Pushed:
    rules: int
    destinations: list[str]
    variables: list[str]
    variables_removed: list[str]
    warnings: list[str]


def push(config: StackConfig, data: bytes, name: str, environment: Mapping[str, str]) -> Pushed:
    warnings: list[str] = []
    rules = Rules(read_config(data, name, environment, warn=warnings.append), defaults=config.settings)
    _refuse_what_a_stack_cannot_do(rules, name)
    if rules.web.allow_private_hosts != config.settings.get("allow_private_hosts", False):
        warnings.append(f"{name}: ignoring allow_private_hosts, which only the parameter AllowPrivateHosts sets")
    values = rules.config.variables
    file = pushed_config.PushedFile(name, data, f"/feedmill/{config.stack_name}/", tuple(sorted(values)))
    before = fresh_rules(config, uses=())
    removed = pushed_config.save_file(config.table, file, values)
    forget_rules()
    for destination in rules.config.destinations:
        send.resume(DynamoSites(config), destination)
    _reschedule_feeds(config, rules, times.now())
    if (before.text.max_retries, before.asks_for_retries) != (rules.text.max_retries, rules.asks_for_retries):
        _revive_entries(config, rules, times.now())
    names = [each.name for each in rules.config.destinations]
    return Pushed(len(rules.config.rules), names, list(file.variables), removed, warnings)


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
