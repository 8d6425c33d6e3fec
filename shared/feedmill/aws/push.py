"""Checks a config file for a stack, and stores it there."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from feedmill import times
from feedmill.aws.config import StackConfig
from feedmill.aws.services import forget_rules
from feedmill.aws.store import pushed_config
from feedmill.aws.store.feeds import DynamoSubscriptions
from feedmill.deliveries import send
from feedmill.deliveries.send import OUTLET_MARK
from feedmill.errors import BadInput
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
    removed = pushed_config.save_file(config.table, file, values)
    forget_rules()
    if any("every" in rule.values for rule in rules.config.rules):
        _hasten_feeds(DynamoSubscriptions(config), rules, times.now())
    names = [each.name for each in rules.config.destinations]
    return Pushed(len(rules.config.rules), names, list(file.variables), removed, warnings)


def _refuse_what_a_stack_cannot_do(rules: Rules, name: str) -> None:
    if len(rules.config.destinations) > _MAX_DESTINATIONS:
        raise BadInput(f"{name}: a stack takes at most {_MAX_DESTINATIONS} destinations", "invalid_config")
    for destination in rules.config.destinations:
        if not destination.is_webhook:
            problem = f"{destination.name} has an Apprise URL, and a stack delivers only to http(s) URLs"
            raise BadInput(f"{name}: {problem}. Push a copy of the file without it.", "invalid_config")
        if destination.name.startswith(OUTLET_MARK):
            raise BadInput(f"{name}: on a stack, the name {destination.name} may not start with :", "invalid_config")
        send.check(destination)


def _hasten_feeds(subscriptions: DynamoSubscriptions, rules: Rules, now: datetime) -> None:
    """Or a new `every` would start only after the feed's next poll, which may be half a day off."""
    for feed in subscriptions.feeds():
        every = rules.for_feed(feed).every
        if every and feed.checked_at and feed.due_at and not feed.failures and feed.checked_at + every < feed.due_at:
            subscriptions.hasten(feed, max(now, feed.checked_at + every))
