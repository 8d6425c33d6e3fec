"""Opens a database and its rules for reading."""

import contextlib
from collections.abc import Callable, Iterator

from feedmill.local.config import GivenPath, database_of, local_rules
from feedmill.local.store.database import Database, open_database
from feedmill.rules.lookup import Rules

Note = Callable[[str], None]


def unheard(note: str) -> None:
    pass


@contextlib.contextmanager
def for_reading(db: GivenPath, config: GivenPath) -> Iterator[tuple[Database, Rules]]:
    rules = local_rules(config, db, {})
    with open_database(database_of(db, rules)) as opened:
        yield opened, rules
