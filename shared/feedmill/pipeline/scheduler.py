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
        self._held: Counter[str] = Counter()  # A site's turns, in the line or being taken.
        self._backlog = 0
        self._threads = 0
        self._error: BaseException | None = None
        self._changed = threading.Condition()

    def add(self, site: str, job: Job) -> None:
        """The job may start at once. Jobs can add jobs."""
        with self._changed:
            self._waiting.setdefault(site, deque()).append(job)
            self._backlog += 1
            if self._held[site] < self._per_site:
                self._held[site] += 1
                self._turns.append(site)
                if self._threads < self._max_threads and not self._error:
                    self._start_thread()

    def wait_for_room(self) -> None:
        """For a caller with more jobs than are worth holding in memory."""
        with self._changed:
            self._changed.wait_for(lambda: self._backlog < _MAX_BACKLOG or self._error)
            if self._error:
                raise self._error

    def wait(self) -> None:
        """For every job so far."""
        with self._changed:
            self._changed.wait_for(lambda: not self._threads)
            if self._error:
                raise self._error

    def __enter__(self) -> "Scheduler":
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        """Wait for every job. After an exception none is started, and it is raised when those under way end."""
        with self._changed:
            self._error = self._error or error
            try:
                if not isinstance(error, KeyboardInterrupt):
                    self._changed.wait_for(lambda: not self._threads)
            except KeyboardInterrupt as interrupt:
                self._error = interrupt
            if self._error and self._error is not error:
                raise self._error

    def _start_thread(self) -> None:
        try:
            # A daemon, so that Ctrl-C need not wait for a slow site.
            threading.Thread(target=self._work, daemon=True).start()
        except RuntimeError as error:
            advice = "Raise the limit on processes (ulimit -u) or on memory, and run the command again"
            self._error = FeedmillError(f"the system would not start a thread ({error}). {advice}")
            raise self._error from None
        self._threads += 1

    def _work(self) -> None:
        while taken := self._take():
            site, job = taken
            try:
                job()
            except BaseException as error:
                with self._changed:
                    self._error = self._error or error
            with self._changed:
                self._turns.append(site)

    def _take(self) -> tuple[str, Job] | None:
        with self._changed:
            while self._turns and not self._error:
                site = self._turns.popleft()
                if self._waiting[site]:
                    self._backlog -= 1
                    if self._backlog == _MAX_BACKLOG // 2:
                        self._changed.notify_all()
                    return site, self._waiting[site].popleft()
                self._held[site] -= 1
                if not self._held[site]:
                    del self._held[site], self._waiting[site]
            self._threads -= 1
            self._changed.notify_all()
            return None
