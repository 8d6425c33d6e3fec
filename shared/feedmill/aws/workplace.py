"""A stack's workplace."""

from contextlib import AbstractContextManager

from feedmill.aws.config import Config
from feedmill.aws.deadline import Deadline
from feedmill.aws.store.deliveries import DynamoDeliveries
from feedmill.aws.store.feeds import DynamoFeeds
from feedmill.aws.store.sites import DynamoSites
from feedmill.aws.store.texts import DynamoTexts
from feedmill.pipeline.workplace import Stores, Workplace, open_workplace
from feedmill.rules.book import Rules


def stack_workplace(
    config: Config, rules: Rules, deadline: Deadline | None = None, texts: DynamoTexts | None = None
) -> AbstractContextManager[Workplace]:
    feeds, deliveries = DynamoFeeds(config, deadline), DynamoDeliveries(config.table)
    return open_workplace(rules, Stores(feeds, texts or DynamoTexts(config), DynamoSites(config), deliveries))
