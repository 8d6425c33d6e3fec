"""A laptop's workplace."""

import contextlib
from collections.abc import Callable, Iterator

from feedmill import times
from feedmill.local.lanes import RUNNING
from feedmill.local.store.clock import note_time
from feedmill.local.store.database import Database
from feedmill.local.store.deliveries import SqliteDeliveries
from feedmill.local.store.feeds import SqliteFeeds
from feedmill.local.store.sites import SqliteSites
from feedmill.local.store.texts import SqliteTexts
from feedmill.pipeline.workplace import Stores, Workplace, open_workplace
from feedmill.rules.book import Rules


@contextlib.contextmanager
def local_workplace(db: Database, rules: Rules, note: Callable[[str], None] = lambda _: None) -> Iterator[Workplace]:
    stores = Stores(SqliteFeeds(db), SqliteTexts(db), SqliteSites(db), SqliteDeliveries(db))
    with (
        db.locks.hold(RUNNING, lambda: note(f"Waiting for the pruning of {db.path} to end"), is_shared=True),
        open_workplace(rules, stores) as workplace,
    ):
        note_time(db, times.now())
        try:
            yield workplace
        except KeyboardInterrupt:
            db.close()  # Requests that we abandon must not be stored as their sites' failures.
            raise
