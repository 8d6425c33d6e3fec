"""Runs the full-text stage on a laptop."""

import contextlib
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from itertools import islice
from pathlib import Path

from feedmill import times
from feedmill.articles.model import page_url
from feedmill.http_client.sites import site_of
from feedmill.local.locks import STUCK, SiteLocks
from feedmill.local.services import Progress, local_services
from feedmill.local.store.database import Database, open_database
from feedmill.local.store.due import requested, select, untried
from feedmill.local.store.feeds import SqliteFeeds
from feedmill.local.store.from_rows import text_of
from feedmill.local.store.texts import SqliteTexts
from feedmill.pipeline.due import is_due
from feedmill.pipeline.fulltext.fetcher import Fetcher, Outcome, OutcomeCounts
from feedmill.pipeline.scope import Scope
from feedmill.pipeline.site_threads import Scheduler
from feedmill.rules.lookup import Rules
from feedmill.services import Services
from feedmill.settings import MAX_CRAWL_DELAY_SLEEP, Selection
from feedmill.text.humanize import counted

_SECONDS_BETWEEN_LOOKS = 1.0
# How long a run sleeps for sites with a long `Crawl-delay`. It then ends before one every ten minutes starts.
_PATIENCE = timedelta(minutes=9)


@dataclass(frozen=True)
class SyncResult:
    """How many entries were tried, and what that did to their rows."""

    checked: int = 0
    ready_new: int = 0
    ready_updated: int = 0
    ready_unchanged: int = 0
    ready_retained: int = 0
    failed_new: int = 0
    failed_updated: int = 0


class TextWork:
    """Fetches entries in the background. It leaves a site that another run is at to that run."""

    def __init__(
        self,
        db: Database,
        services: Services,
        scheduler: Scheduler,
        site_locks: SiteLocks,
        progress: Progress,
        is_run: bool,
    ) -> None:
        self.fetcher = Fetcher(services, self._count)
        self.left: list[int] = []
        self._db = db
        self._rules = services.rules
        self._texts = SqliteTexts(db)
        self._scheduler = scheduler
        self._site_locks = site_locks
        self._progress = progress
        self._begun: set[int] = set()
        self._tally = OutcomeCounts()
        self._postponed: set[str] = set()
        self._is_run = is_run
        self._patient_until = times.now() + _PATIENCE
        self._lock = threading.Lock()

    def begin_early(self, entry_id: int) -> None:
        """Starts on an entry that has only just been stored, perhaps by two feeds at once."""
        self._begin(entry_id, *self._texts.link(entry_id), is_forced=False)

    def begin(self, entry_ids: Iterable[int], *, is_forced: bool = False) -> None:
        """Starts on entries in order, with backfill last. Unless forced, it passes over one that is no longer due."""
        past = []
        for entry_id in entry_ids:
            canonical_url, url, is_backfill = self._texts.link(entry_id)
            if is_backfill:
                past.append(entry_id)
            else:
                self._scheduler.wait_for_capacity()
                self._begin(entry_id, canonical_url, url, is_backfill, is_forced)
        for entry_id in past:
            self._scheduler.wait_for_capacity()
            self._begin(entry_id, *self._texts.link(entry_id), is_forced)

    def fetch_latecomers(self) -> None:
        """Fetches what became due meanwhile: entries that another run stored or let go of, and replaced items."""
        self._scheduler.wait()
        self._begun.difference_update(again := requested(self._db))
        self.begin([*self._take_back_left(), *untried(self._db), *again])
        self._scheduler.wait()

    def wait_for_other_runs(self, *, is_forced: bool = False) -> None:
        """Waits until every entry that was begun is done, by us or by them. If they are stuck, it stays due."""
        self._scheduler.wait()
        if self.left:
            self._progress.note("Waiting for another run, which is at the same sites")
        began = time.monotonic()
        while self.left:
            if not self._site_locks.is_worth_waiting(began):
                self._progress.note(f"Left {counted(len(self.left), 'entry', 'entries')}: {STUCK}")
                return
            time.sleep(_SECONDS_BETWEEN_LOOKS)
            self.begin(self._take_back_left(), is_forced=is_forced)
            self._scheduler.wait()

    def result(self) -> SyncResult:
        states = self._tally.states
        return SyncResult(states.total(), **{state.value: count for state, count in states.items()})

    @property
    def waiting(self) -> int:
        """Counts the entries that wait for their site, or for another run."""
        return len(self._postponed) + len(self.left)

    def _begin(self, entry_id: int, canonical_url: str, url: str, is_backfill: bool, is_forced: bool) -> None:
        with self._lock:
            if entry_id in self._begun:
                return
            self._begun.add(entry_id)
        self._progress.entries_due(1)
        kind, site = "past pages" if is_backfill else "pages", site_of(page_url(canonical_url, url))
        self._site_locks.add(kind, site, partial(self._fetch, entry_id, is_forced), partial(self._leave, entry_id))

    def _fetch(self, entry_id: int, is_forced: bool) -> None:
        entry = self._texts.entry(str(entry_id))
        if entry and (is_forced or is_due(self._texts.content(entry.id), entry.refetch_at, self._rules, times.now())):
            is_patient = self._is_run and times.now() + MAX_CRAWL_DELAY_SLEEP < self._patient_until
            self.fetcher.fetch(entry, self._patient_until if is_patient else None, is_patient)
        else:
            self._progress.entries_due(-1)

    def _leave(self, entry_id: int) -> None:
        self.left.append(entry_id)
        self._progress.entries_due(-1)

    def _take_back_left(self) -> list[int]:
        left, self.left = self.left, []
        self._begun.difference_update(left)
        return left

    def _count(self, outcome: Outcome) -> None:
        if outcome.is_postponed and self._is_run:
            self._postponed.add(outcome.entry_id)
        else:
            self._postponed.discard(outcome.entry_id)
            self._tally.add(outcome)
        self._progress.entry_done(outcome)


@contextlib.contextmanager
def text_work(db: Database, services: Services, progress: Progress, *, is_run: bool = False) -> Iterator[TextWork]:
    """Opens a `TextWork`, and on leaving waits until each entry is done or left to another run.

    A run sleeps for long delays, and does not count waiting as failing, as the line that `sync` prints must.
    """
    scheduler = Scheduler(services.rules.web.per_host)
    with SiteLocks(db.locks, scheduler) as site_locks, scheduler:
        work = TextWork(db, services, scheduler, site_locks, progress, is_run)
        yield work
    work.fetcher.finish()


def sync(path: Path, rules: Rules, progress: Progress, scope: Scope | None = None) -> SyncResult:
    selection = rules.settings(Selection)
    with open_database(path, for_writing=True) as db, local_services(db, rules, progress.note) as services:
        ids = in_scope(db, scope, select(db, selection, rules, times.now(), heeds_parking=True))
        is_forced = bool(selection.force or selection.refetch_days)
        return _fetch_all(db, services, islice(ids, selection.limit or None), progress, is_forced)


def in_scope(db: Database, scope: Scope | None, entry_ids: Iterable[int]) -> Iterable[int]:
    if scope is None:
        return entry_ids
    texts, test = SqliteTexts(db), scope.test(SqliteFeeds(db).feeds())

    def is_wanted(entry_id: int) -> bool:
        query = """SELECT canonical_url, url, final_url
            FROM entries e LEFT JOIN entry_content ON entry_id = e.id WHERE e.id = ?"""
        canonical_url, url, final_url = map(text_of, db.row(query, [entry_id]) or ("", "", ""))
        entry = texts.entry(str(entry_id)) if scope.feeds else None
        return test(entry.feed_urls if entry else (), page_url(canonical_url, url), final_url)

    return filter(is_wanted, entry_ids)


def fetch_entries(
    db: Database, rules: Rules, entry_ids: Sequence[int | str], progress: Progress, *, is_forced: bool = False
) -> SyncResult:
    """Fetches those of the entries that are due, or if forced all of them."""
    with local_services(db, rules, progress.note) as services:
        return _fetch_all(db, services, map(int, entry_ids), progress, is_forced)


def _fetch_all(db: Database, services: Services, ids: Iterable[int], progress: Progress, is_forced: bool) -> SyncResult:
    with text_work(db, services, progress) as work:
        work.begin(ids, is_forced=is_forced)
        work.wait_for_other_runs(is_forced=is_forced)
    return work.result()
