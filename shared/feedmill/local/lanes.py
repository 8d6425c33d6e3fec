"""Shares sites out among the runs on one database, so that a slow site holds up only the run that has it."""

import threading
from collections import Counter
from functools import partial
from typing import Self

from feedmill.local.locks import Locks
from feedmill.pipeline.scheduler import Job, Scheduler

RUNNING = "running"
"""The lock that every run shares, and that `prune` takes alone."""


class Lanes:
    """A lane is one kind of work at one site. A run holds it from its first job there to its last."""

    def __init__(self, locks: Locks, scheduler: Scheduler) -> None:
        self._locks = locks
        self._scheduler = scheduler
        self._jobs: Counter[str] = Counter()
        self._held: set[str] = set()
        self._changing = threading.Lock()

    def add(self, kind: str, site: str, job: Job, if_taken: Job) -> None:
        """`if_taken` is called in place of the job if another run has the lane."""
        lane = f"{kind} at {site}"
        with self._changing:
            self._jobs[lane] += 1
        self._scheduler.add(site, partial(self._work, lane, job, if_taken))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """After an error, some jobs never start."""
        with self._changing:
            while self._held:
                self._locks.release(self._held.pop())

    def _work(self, lane: str, job: Job, if_taken: Job) -> None:
        with self._changing:
            if is_ours := lane in self._held or self._locks.take(lane):
                self._held.add(lane)
        try:
            (job if is_ours else if_taken)()
        finally:
            with self._changing:
                self._jobs[lane] -= 1
                if not self._jobs[lane]:
                    del self._jobs[lane]
                    if lane in self._held:
                        self._held.remove(lane)
                        self._locks.release(lane)
