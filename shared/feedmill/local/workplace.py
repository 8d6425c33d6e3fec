"""A laptop's workplace."""

from contextlib import AbstractContextManager

from feedmill.local.store.database import Database
from feedmill.local.store.feeds import SqliteFeeds
from feedmill.local.store.sites import SqliteSites
from feedmill.local.store.texts import SqliteTexts
from feedmill.pipeline.workplace import Stores, Workplace, open_workplace
from feedmill.rules.book import Rules


def local_workplace(db: Database, rules: Rules) -> AbstractContextManager[Workplace]:
    return open_workplace(rules, Stores(SqliteFeeds(db), SqliteTexts(db), SqliteSites(db)))
