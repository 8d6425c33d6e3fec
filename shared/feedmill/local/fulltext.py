"""The full-text stage on a laptop."""

import contextlib
import threading
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from feedmill import times
from feedmill.local.lock import sole_run
from feedmill.local.progress import Progress
from feedmill.local.store.database import Database, open_database
from feedmill.local.store.texts import SqliteTexts
from feedmill.local.workplace import local_workplace
from feedmill.model import Article, State
from feedmill.pipeline.fulltext import Fetcher, Outcome, page_url
from feedmill.pipeline.scheduler import Scheduler
from feedmill.pipeline.workplace import Workplace
from feedmill.rules.book import Rules
from feedmill.settings import Selection
from feedmill.web.domains import site_of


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
    """Entries that are being fetched in the background."""

    def __init__(self, db: Database, workplace: Workplace, scheduler: Scheduler, progress: Progress) -> None:
        self.workplace = workplace
        self._texts = SqliteTexts(db)
        self._scheduler = scheduler
        self._settings = workplace.rules.text
        self._progress = progress
        self.fetcher = Fetcher(workplace, self._count)
        self._begun_early: set[int] = set()
        self._states: Counter[State] = Counter()
        self._unconfirmed: dict[str, State] = {}
        self._lock = threading.Lock()

    def begin_early(self, entry_id: int, url: str) -> None:
        """For an entry that has only just been stored, perhaps by two feeds at once."""
        with self._lock:
            if entry_id in self._begun_early:
                return
            self._begun_early.add(entry_id)
        self._begin(entry_id, url)

    def begin(self, selection: Selection) -> None:
        for entry_id in self._texts.select(selection, self._settings.max_retries, times.now()):
            if entry_id not in self._begun_early:
                self._scheduler.wait_for_room()
                self._begin(entry_id, page_url(*self._texts.link(entry_id)))

    def result(self) -> SyncResult:
        return SyncResult(self._states.total(), **{state.value: count for state, count in self._states.items()})

    def _begin(self, entry_id: int, url: str) -> None:
        self._progress.entry_due()
        self._scheduler.add(site_of(url), partial(self._fetch, entry_id))

    def _fetch(self, entry_id: int) -> None:
        if entry := self._texts.entry(str(entry_id)):
            self.fetcher.fetch(entry)

    def _count(self, outcome: Outcome) -> None:
        result = outcome.attempt.result
        with self._lock:
            # An unconfirmed text is taken back if another entry gets it too. Its entry still counts once.
            state, earlier = outcome.state, self._unconfirmed.pop(outcome.entry_id, None)
            if earlier:
                self._states[earlier] -= 1
            if earlier is State.READY_NEW:
                state = State.FAILED_NEW if state is State.FAILED_UPDATED else State.READY_NEW
            self._states[state] += 1
            if isinstance(result, Article) and not result.is_confirmed:
                self._unconfirmed[outcome.entry_id] = state
        self._progress.entry_done(outcome)


@contextlib.contextmanager
def text_work(db: Database, rules: Rules, progress: Progress) -> Iterator[TextWork]:
    """Ends when every entry that was begun is done."""
    with sole_run(db.path, progress.note), local_workplace(db, rules) as workplace:
        try:
            with Scheduler(rules.web.per_host) as scheduler:
                work = TextWork(db, workplace, scheduler, progress)
                yield work
        except KeyboardInterrupt:
            db.close()  # Requests that we abandon must not be stored as their sites' failures.
            raise
        work.fetcher.finish()


def sync(path: Path, rules: Rules, progress: Progress) -> SyncResult:
    selection = rules.settings(Selection)
    with open_database(path) as db, text_work(db, rules, progress) as work:
        work.begin(selection)
    return work.result()
