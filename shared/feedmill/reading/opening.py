"""A database and its rules, for one call from Python or from an agent."""

import contextlib
from collections.abc import Iterator

from feedmill.local.config import GivenPath, database_of, local_rules
from feedmill.local.store.database import Database, open_database
from feedmill.rules.book import Rules


@contextlib.contextmanager
def for_reading(db: GivenPath, config: GivenPath) -> Iterator[tuple[Database, Rules]]:
    rules = local_rules(config, db, {})
    with open_database(database_of(db, rules)) as opened:
        yield opened, rules
