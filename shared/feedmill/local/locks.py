"""Named locks between the threads and processes that work on one database.

Each name is a byte far past the end of a file beside it. The system lets go of a dead process's bytes, so no lock needs
a lease. A suspended process keeps them. So a holder keeps changing its lock's heartbeat in the file, and nobody waits
for a lock whose heartbeat has stopped.
"""

import contextlib
import errno
import hashlib
import os
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Self

from feedmill.errors import FeedmillError
from feedmill.pipeline.site_threads import Job, Scheduler

_SECONDS_BETWEEN_TRIES = 0.02
_SECONDS_BETWEEN_BEATS = 0.5
_SILENT_SECONDS = 5.0
# A holder may be awake and still never finish, as when nobody reads its output.
_MAX_WAIT_SECONDS = 3600.0
_HEARTBEATS = 65_536
_HEARTBEAT_BYTES = 4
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

STUCK = "another command holds a lock, and is suspended or stuck. Resume it (`fg`) or end it; the work stays due"


class LockTimeout(FeedmillError):
    """We stopped waiting for a lock."""


@dataclass
class _File:
    """The lock file, opened once for the process, since closing any descriptor would drop all its locks."""

    descriptor: int
    holders: dict[int, int] = field(default_factory=dict)
    is_beating: bool = False

    def beat(self, byte: int) -> None:
        with contextlib.suppress(OSError):  # On a full disk, others only give up sooner.
            self._seek(byte)
            os.write(self.descriptor, os.urandom(_HEARTBEAT_BYTES // 2).hex().encode())

    def heartbeat(self, byte: int) -> bytes:
        self._seek(byte)
        return os.read(self.descriptor, _HEARTBEAT_BYTES)

    def keep_beating(self) -> None:
        """Runs in a thread until the file is closed."""
        while True:
            time.sleep(_SECONDS_BETWEEN_BEATS)
            with _changing:
                if not self.holders:
                    return
                for byte in self.holders:
                    self.beat(byte)

    def _seek(self, byte: int) -> None:
        os.lseek(self.descriptor, byte % _HEARTBEATS * _HEARTBEAT_BYTES, os.SEEK_SET)


_files: dict[Path, _File] = {}
_changing = threading.Lock()


class Locks:
    def __init__(self, database: Path) -> None:
        self._database = database
        self._path = Path(f"{database.resolve()}.lock")
        self._heard: dict[int, tuple[bytes, float]] = {}
        self.passed_over: set[str] = set()
        """The locks to whose holders we have left some work."""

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
            file.beat(byte)
            if not file.is_beating:
                with contextlib.suppress(RuntimeError):  # The first job that needs a thread reports it.
                    threading.Thread(target=file.keep_beating, daemon=True).start()
                    file.is_beating = True
            return True

    def release(self, name: str) -> None:
        byte = _byte_of(name)
        with self._file() as file:
            if (holders := file.holders.pop(byte)) > 1:
                file.holders[byte] = holders - 1
            else:
                _set(file.descriptor, byte, is_shared=holders != _ALONE, is_held=False)

    def is_worth_waiting(self, names: Collection[str], since: float) -> bool:
        """Whether any of the locks' holders is awake, and a wait that began at this monotonic time may go on."""
        now, latest = time.monotonic(), float("-inf")
        with self._file() as file:
            for byte in map(_byte_of, names):
                heartbeat = file.heartbeat(byte)
                if byte not in self._heard or self._heard[byte][0] != heartbeat:
                    self._heard[byte] = heartbeat, now
                latest = max(latest, self._heard[byte][1])
        return now - latest < _SILENT_SECONDS and now - since < _MAX_WAIT_SECONDS

    def has_left_work_stuck(self) -> bool:
        """Whether we have left work to a run that is suspended. One that is awake shows that at its next heartbeat."""
        began = time.monotonic()
        with self._file() as file:
            silent = {name: file.heartbeat(_byte_of(name)) for name in self.passed_over}
        while silent and time.monotonic() - began < _SILENT_SECONDS:
            time.sleep(_SECONDS_BETWEEN_TRIES)
            for name in list(silent):
                with self.if_free(name) as is_free, self._file() as file:
                    if is_free or file.heartbeat(_byte_of(name)) != silent[name]:
                        del silent[name]
        return bool(silent)

    @contextlib.contextmanager
    def if_free(self, name: str) -> Iterator[bool]:
        """Holds the lock if it is free, and says whether it was."""
        is_ours = self.take(name)
        try:
            yield is_ours
        finally:
            if is_ours:
                self.release(name)

    @contextlib.contextmanager
    def hold(self, name: str, on_wait: Callable[[], None] = lambda: None, *, is_shared: bool = False) -> Iterator[None]:
        """Waits for the lock. Raises `LockTimeout` if its holder is suspended, or takes too long."""
        with self._any_of([name], on_wait, is_shared) as is_ours:
            if not is_ours:
                raise LockTimeout(f"{self._path.with_suffix('')}: {STUCK}", "locked")
            yield

    @contextlib.contextmanager
    def hold_one_of(self, name: str, count: int) -> Iterator[None]:
        """Holds one of so many slots, or goes on without if suspended runs have them all, since those use none.

        Takers queue one by one, or a busy process would never let another in.
        """
        names = [f"{name} {number}" for number in range(min(count, _MOST_HOLDERS))]
        with contextlib.ExitStack() as slot:
            with self._any_of([f"{name} gate"]):
                slot.enter_context(self._any_of(names))
            yield

    @contextlib.contextmanager
    def _any_of(
        self, names: list[str], on_wait: Callable[[], None] = lambda: None, is_shared: bool = False
    ) -> Iterator[bool]:
        """Waits for one of the locks while that is worth it, and says whether we hold one."""
        began, has_waited = time.monotonic(), False
        while not (held := next((name for name in names if self.take(name, is_shared=is_shared)), None)):
            if not self.is_worth_waiting(names, began):
                break
            if not has_waited:
                on_wait()
            has_waited = True
            time.sleep(_SECONDS_BETWEEN_TRIES)
        try:
            yield bool(held)
        finally:
            if held:
                self.release(held)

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
    """Locks each kind of work at each site, from a run's first job there to its last."""

    def __init__(self, locks: Locks, scheduler: Scheduler) -> None:
        self._locks = locks
        self._scheduler = scheduler
        self._jobs: Counter[str] = Counter()
        self._held: set[str] = set()
        self._taken: set[str] = set()
        self._changing = threading.Lock()

    def is_worth_waiting(self, since: float) -> bool:
        """Whether to wait for the other runs that have had a job's site since this was last asked."""
        taken, self._taken = self._taken, set()
        return self._locks.is_worth_waiting(taken, since)

    def add(self, kind: str, site: str, job: Job, if_taken: Job) -> None:
        """Schedules a job for a site. `if_taken` is called in its place if another run has that site's lock."""
        name = f"{kind} at {site}"
        with self._changing:
            self._jobs[name] += 1
        self._scheduler.add(site, partial(self._work, name, job, if_taken))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Frees the locks of the jobs that never started, after an error."""
        with self._changing:
            while self._held:
                self._locks.release(self._held.pop())

    def _work(self, name: str, job: Job, if_taken: Job) -> None:
        with self._changing:
            if is_ours := name in self._held or self._locks.take(name):
                self._held.add(name)
            else:
                self._taken.add(name)
                self._locks.passed_over.add(name)
        try:
            (job if is_ours else if_taken)()
        finally:
            with self._changing:
                self._jobs[name] -= 1
                if not self._jobs[name]:
                    del self._jobs[name]
                    if name in self._held:
                        self._held.remove(name)
                        self._locks.release(name)
