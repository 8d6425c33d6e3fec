"""Named locks between the threads and processes that work on one database.

Each name is a byte of an empty file beside it. The system lets go of a dead process's bytes, so no lock needs a lease.
"""

import contextlib
import errno
import hashlib
import os
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Self

from feedmill.pipeline.scheduler import Job, Scheduler

_SECONDS_BETWEEN_TRIES = 0.02
_ALONE = -1
# Several runs' threads together stay below it, so a higher count needs no more names.
_MOST_HOLDERS = 256

if sys.platform == "win32":
    import msvcrt

    def _set(descriptor: int, byte: int, *, is_shared: bool, is_held: bool) -> None:
        if not is_shared:  # Windows has no shared mode.
            os.lseek(descriptor, byte, os.SEEK_SET)
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK if is_held else msvcrt.LK_UNLCK, 1)
else:
    import fcntl

    def _set(descriptor: int, byte: int, *, is_shared: bool, is_held: bool) -> None:
        mode = (fcntl.LOCK_SH if is_shared else fcntl.LOCK_EX) | fcntl.LOCK_NB if is_held else fcntl.LOCK_UN
        fcntl.lockf(descriptor, mode, 1, byte)


RUNNING = "running"
"""The lock that every run shares, and that `prune` takes alone."""


@dataclass
class _File:
    """The system's locks belong to a whole process, and closing any descriptor of the file drops them all."""

    descriptor: int
    holders: dict[int, int] = field(default_factory=dict)


_files: dict[Path, _File] = {}
_changing = threading.Lock()


class Locks:
    def __init__(self, database: Path) -> None:
        self._database = database
        self._path = Path(f"{database.resolve()}.lock")

    def take(self, name: str, *, is_shared: bool = False) -> bool:
        """Takes the lock, or returns False at once if it is held, in this process or another."""
        byte = _byte_of(name)
        with self._file() as file:
            holders = file.holders.get(byte, 0)
            if holders and (holders == _ALONE or not is_shared):
                return False
            try:
                _set(file.descriptor, byte, is_shared=is_shared, is_held=True)
            except OSError as error:
                if error.errno in (errno.EACCES, errno.EAGAIN):
                    return False
                raise
            file.holders[byte] = holders + 1 if is_shared else _ALONE
            return True

    def release(self, name: str) -> None:
        byte = _byte_of(name)
        with self._file() as file:
            if (holders := file.holders.pop(byte)) > 1:
                file.holders[byte] = holders - 1
            else:
                _set(file.descriptor, byte, is_shared=holders != _ALONE, is_held=False)

    @contextlib.contextmanager
    def if_free(self, name: str) -> Iterator[bool]:
        """Says whether we hold it."""
        is_ours = self.take(name)
        try:
            yield is_ours
        finally:
            if is_ours:
                self.release(name)

    @contextlib.contextmanager
    def hold(self, name: str, on_wait: Callable[[], None] = lambda: None, *, is_shared: bool = False) -> Iterator[None]:
        """Waits for it."""
        held = self._wait_for_any([name], on_wait, is_shared)
        try:
            yield
        finally:
            self.release(held)

    @contextlib.contextmanager
    def hold_one_of(self, name: str, count: int) -> Iterator[None]:
        """Holds one of so many slots. Takers queue one by one, or a busy process would never let another in."""
        names = [f"{name} {number}" for number in range(min(count, _MOST_HOLDERS))]
        with self.hold(f"{name} gate"):
            held = self._wait_for_any(names, lambda: None, is_shared=False)
        try:
            yield
        finally:
            self.release(held)

    def _wait_for_any(self, names: list[str], on_wait: Callable[[], None], is_shared: bool) -> str:
        has_waited = False
        while not (held := next((name for name in names if self.take(name, is_shared=is_shared)), None)):
            if not has_waited:
                on_wait()
            has_waited = True
            time.sleep(_SECONDS_BETWEEN_TRIES)
        return held

    @contextlib.contextmanager
    def _file(self) -> Iterator[_File]:
        with _changing:
            if self._path not in _files:
                mode = self._database.stat().st_mode & 0o666 if self._database.exists() else 0o600
                _files[self._path] = _File(os.open(self._path, os.O_RDWR | os.O_CREAT, mode))
            file = _files[self._path]
            try:
                yield file
            finally:
                if not file.holders:
                    os.close(_files.pop(self._path).descriptor)


def _byte_of(name: str) -> int:
    return int.from_bytes(hashlib.blake2b(name.encode(errors="replace"), digest_size=7).digest())


class SiteLocks:
    """A lane is one kind of work at one site. A run holds it from its first job there to its last."""

    def __init__(self, locks: Locks, scheduler: Scheduler) -> None:
        self._locks = locks
        self._scheduler = scheduler
        self._jobs: Counter[str] = Counter()
        self._held: set[str] = set()
        self._changing = threading.Lock()

    def add(self, kind: str, site: str, job: Job, if_taken: Job) -> None:
        """Schedules a job for a site. `if_taken` is called in its place if another run has that site's lock."""
        lane = f"{kind} at {site}"
        with self._changing:
            self._jobs[lane] += 1
        self._scheduler.add(site, partial(self._work, lane, job, if_taken))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Frees the locks of the jobs that never started, after an error."""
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
