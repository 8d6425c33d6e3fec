"""Opens a laptop's services, and defines how its jobs report progress."""

import contextlib
from collections.abc import Iterator

from feedmill import times
from feedmill.errors import Note, ignore_note
from feedmill.feeds.output.manifest import FeedReport
from feedmill.local.locks import RUNNING
from feedmill.local.store.clock import note_time
from feedmill.local.store.database import Database
from feedmill.local.store.deliveries import SqliteDeliveries
from feedmill.local.store.feeds import SqliteFeeds
from feedmill.local.store.sites import SqliteSites
from feedmill.local.store.texts import SqliteTexts
from feedmill.pipeline.fulltext.fetcher import Outcome
from feedmill.rules.lookup import Rules
from feedmill.services import Services, Stores, open_services


class Progress:
    """Receives a job's progress, from many threads. This base class shows none of it."""

    def note(self, line: str) -> None: ...

    def feeds_due(self, count: int) -> None: ...

    def feed_done(self, report: FeedReport) -> None: ...

    def feed_left(self) -> None:
        """Notes that a feed was left to another run."""

    def entries_due(self, more: int) -> None: ...

    def entry_done(self, outcome: Outcome) -> None: ...


def local_stores(db: Database) -> Stores:
    return Stores(SqliteFeeds(db), SqliteTexts(db), SqliteSites(db), SqliteDeliveries(db))


@contextlib.contextmanager
def local_services(db: Database, rules: Rules, note: Note = ignore_note) -> Iterator[Services]:
    with (
        db.locks.hold(RUNNING, lambda: note(f"Waiting for the pruning of {db.path} to end"), is_shared=True),
        open_services(rules, local_stores(db)) as services,
    ):
        note_time(db, times.now())
        try:
            yield services
        except KeyboardInterrupt:
            db.close()  # Requests that we abandon must not be stored as their sites' failures.
            raise
