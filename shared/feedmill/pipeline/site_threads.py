"""Runs jobs in threads, taking sites in turn, so that a slow site holds up no other."""

import threading
from collections import Counter, deque
from collections.abc import Callable

from feedmill.errors import FeedmillError
from feedmill.settings import MAX_THREADS

Job = Callable[[], None]

_MAX_BACKLOG = 20_000


class Scheduler:
    def __init__(self, per_host: int, max_threads: int = MAX_THREADS) -> None:
        self._max_threads = max_threads
        # One more than may have a request open, so that a site is kept busy while a reply of its is parsed.
        self._per_site = per_host + 1
        self._waiting: dict[str, deque[Job]] = {}
        self._turns: deque[str] = deque()
        self._turn_counts: Counter[str] = Counter()  # A site's turns, in the line or being taken.
        self._backlog = 0
        self._threads = self._busy = 0
        self._is_closed = False
        self._error: BaseException | None = None
        lock = threading.Lock()
        self._changed = threading.Condition(lock)
        self._has_turns = threading.Condition(lock)

    def add(self, site: str, job: Job) -> None:
        """Queues a job, which may start at once. Jobs can add jobs."""
        with self._changed:
            self._waiting.setdefault(site, deque()).append(job)
            self._backlog += 1
            if self._turn_counts[site] == self._per_site:
                return
            self._turn_counts[site] += 1
            self._turns.append(site)
            self._has_turns.notify()
            if self._error or self._threads >= min(self._max_threads, self._busy + len(self._turns)):
                return
            self._threads += 1
        self._start_thread()

    def wait_for_capacity(self) -> None:
        """Waits until the backlog is short, for a caller with more jobs than are worth holding in memory."""
        self._wait_for(lambda: self._backlog < _MAX_BACKLOG or bool(self._error))

    def wait(self) -> None:
        """Waits for every job that was added so far."""
        self._wait_for(self._is_done)

    def __enter__(self) -> "Scheduler":
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        """Waits for every job. After an exception none is started, and it is raised when those under way end."""
        with self._changed:
            self._error = self._error or error
            try:
                if not isinstance(error, KeyboardInterrupt):
                    self._changed.wait_for(self._is_done)
            except KeyboardInterrupt as interrupt:
                self._error = interrupt
            self._is_closed = True
            self._has_turns.notify_all()
            if self._error and self._error is not error:
                raise self._error

    def _is_done(self) -> bool:
        return not self._busy and (not self._backlog or self._error is not None)

    def _wait_for(self, condition: Callable[[], bool]) -> None:
        with self._changed:
            self._changed.wait_for(condition)
            if self._error:
                raise self._error

    def _start_thread(self) -> None:
        try:
            # A daemon, so that Ctrl-C need not wait for a slow site.
            threading.Thread(target=self._work, daemon=True).start()
        except RuntimeError as error:
            advice = "Raise the limit on processes (ulimit -u) or on memory, and run the command again"
            self._fail(failure := FeedmillError(f"the system would not start a thread ({error}). {advice}"))
            raise failure from None

    def _fail(self, error: BaseException) -> None:
        with self._changed:
            self._error = self._error or error
            self._changed.notify_all()

    def _work(self) -> None:
        taken = self._take(None)
        while taken:
            site, job = taken
            try:
                job()
            except BaseException as error:
                self._fail(error)
            taken = self._take(site)

    def _take(self, done_at: str | None) -> tuple[str, Job] | None:
        """Waits for the next job. A thread stays until the end, since starting one takes longer than many a job."""
        with self._changed:
            if done_at is not None:
                self._busy -= 1
                self._turns.append(done_at)
                if self._is_done():
                    self._changed.notify_all()
            while self._has_turns.wait_for(lambda: self._turns or self._is_closed) and not self._is_closed:
                site = self._turns.popleft()
                if self._waiting[site] and not self._error:
                    self._backlog -= 1
                    self._busy += 1
                    if self._backlog == _MAX_BACKLOG // 2:
                        self._changed.notify_all()
                    return site, self._waiting[site].popleft()
                self._turn_counts[site] -= 1
                if not self._turn_counts[site]:
                    del self._turn_counts[site], self._waiting[site]
            return None
