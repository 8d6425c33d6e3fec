"""A stack's workplace."""

from contextlib import AbstractContextManager

from feedmill.aws.config import Config
from feedmill.aws.deadline import Deadline
from feedmill.aws.store.deliveries import DynamoDeliveries
from feedmill.aws.store.feeds import DynamoFeeds
from feedmill.aws.store.sites import DynamoSites
from feedmill.aws.store.texts import DynamoTexts
from feedmill.pipeline.workplace import Stores, Workplace, open_workplace
from feedmill.rules.book import Rules, as_flags


def stack_rules(config: Config) -> Rules:
    return Rules(defaults=as_flags(config.web, config.text))


def stack_workplace(
    config: Config, rules: Rules, deadline: Deadline | None = None
) -> AbstractContextManager[Workplace]:
    return open_workplace(
        rules,
        Stores(DynamoFeeds(config, deadline), DynamoTexts(config), DynamoSites(config), DynamoDeliveries(config.table)),
    )
