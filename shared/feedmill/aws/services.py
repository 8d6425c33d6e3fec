"""Opens a stack's services. Its rules are the pushed file, over the stack's parameters."""

from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from feedmill import times
from feedmill.aws import event_bus
from feedmill.aws.config import StackConfig
from feedmill.aws.deadline import Deadline
from feedmill.aws.store import pushed_config
from feedmill.aws.store.deliveries import DynamoDeliveries
from feedmill.aws.store.feeds import DynamoFeeds
from feedmill.aws.store.sites import DynamoSites
from feedmill.aws.store.table import Table
from feedmill.aws.store.texts import DynamoTexts
from feedmill.rules import config as file_config
from feedmill.rules.config import Use
from feedmill.rules.lookup import Rules
from feedmill.services import Services, Stores, open_services

# With a function's start and its first requests, a change is at work within five minutes.
_FRESH_FOR = timedelta(minutes=4)

_kept: dict[Table, tuple[datetime, file_config.Config]] = {}


def stack_rules(config: StackConfig, flags: Mapping[str, object] | None = None) -> Rules:
    """Returns the rules for a function, which reads the pushed file only every few minutes."""
    now, kept = times.now(), _kept.get(config.table)
    if kept is None or not kept[0] <= now < kept[0] + _FRESH_FOR:
        kept = _kept[config.table] = now, _read(config.table, tuple(Use))
    return Rules(kept[1], flags or {}, config.settings)


def fresh_rules(config: StackConfig, uses: Collection[Use]) -> Rules:
    """Reads the rules now. With no use, no variable's value is read."""
    return Rules(_read(config.table, uses), defaults=config.settings)


def forget_rules() -> None:
    _kept.clear()


def _read(table: Table, uses: Collection[Use]) -> file_config.Config:
    file, values = pushed_config.read_with_values(table) if uses else (pushed_config.read_file(table), {})
    if file is None:
        return file_config.Config()
    from feedmill.rules.load import read_config

    read = read_config(file.data, file.name, values, uses)
    # Whoever may push a file may not thereby open the stack's network.
    return replace(read, settings={key: it for key, it in read.settings.items() if key != "allow_private_hosts"})


def stack_services(
    config: StackConfig, rules: Rules, deadline: Deadline | None = None, texts: DynamoTexts | None = None
) -> AbstractContextManager[Services]:
    feeds, deliveries = DynamoFeeds(config, deadline), DynamoDeliveries(config.table, config.bucket)
    stores = Stores(feeds, texts or DynamoTexts(config), DynamoSites(config), deliveries)
    return open_services(rules, stores, partial(event_bus.publish, config) if config.sends_events else None)
