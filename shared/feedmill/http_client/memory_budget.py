"""Shares memory and bandwidth among a process's large downloads."""

import io
import tempfile
import threading
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO

from feedmill.http_client.time_budget import give_back
from feedmill.settings import MAX_FEED_BYTES

# A body of up to this size does not count against the budget, and so never waits.
SMALL_BYTES = 1_000_000
# glibc gives a block of this size back to the system when it is freed. It may keep a smaller one for each thread.
_RETURNED_BYTES = 32 * 2**20


# Time is given back only for data that came at this rate, so servers that drip gain nothing from each other.
_LEAST_BYTES_PER_SECOND = 100_000

_under_way: set[object] = set()


class MemoryBudget:
    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._held: dict[int, int] = {}
        """By thread, earliest first."""
        self._changed = threading.Condition()

    @contextmanager
    def take(self, size: int) -> Iterator[None]:
        """Waits until this many bytes are free. The earliest holder never waits, so two threads cannot deadlock."""
        me = threading.get_ident()
        with self._changed:
            self._changed.wait_for(
                lambda: sum(self._held.values()) + size <= self._capacity or next(iter(self._held), me) == me
            )
            self._held[me] = self._held.get(me, 0) + size
        try:
            yield
        finally:
            with self._changed:
                self._held[me] -= size
                if not self._held[me]:
                    del self._held[me]
                self._changed.notify_all()


# A worker needs several times a body's size to parse it, so this bounds the workers' memory too.
MEMORY_BUDGET = MemoryBudget(MAX_FEED_BYTES)


class NoDisk(Exception):
    """A large body could not be kept in a temporary file."""


class BodyBuffer:
    """Keeps one request's body. A large one goes to a file, so that no server waits while we wait for memory."""

    def __init__(self) -> None:
        self._held = ExitStack()
        self._file: IO[bytes] | None = None
        self._is_reserved = False

    def reserve(self, size: int) -> None:
        """Takes memory in advance, for a download that cannot go to a file."""
        self.release()
        self._held.enter_context(MEMORY_BUDGET.take(size))
        self._is_reserved = True

    def download(self, pieces: Iterable[bytes]) -> None:
        self._file = io.BytesIO() if self._is_reserved else tempfile.SpooledTemporaryFile(SMALL_BYTES)  # noqa: SIM115
        try:
            for piece in pieces:
                self._file.write(piece)
            self._file.flush()
        except OSError as error:
            raise NoDisk from error

    def body(self) -> bytes:
        """Returns the body, once the memory budget allows it."""
        assert self._file is not None
        size = self._file.tell()
        if size > SMALL_BYTES and not self._is_reserved:
            self._held.enter_context(MEMORY_BUDGET.take(size))
        with self._file:
            self._file.seek(0)
            return self._file.read(max(size, _RETURNED_BYTES) if size > SMALL_BYTES else size)

    def release(self) -> None:
        self._held.close()
        self._is_reserved = False
        if self._file:
            with suppress(OSError):  # Closing tries again to write what a full disk refused.
                self._file.close()


def with_shared_bandwidth(pieces: Iterator[bytes]) -> Generator[bytes, None, None]:
    """Stretches the time limit while large downloads share the bandwidth: with ten, each clock runs at a tenth.

    The clock also stands while we write a piece.
    """
    this, size, given, asked_at = object(), 0, 0.0, time.monotonic()
    try:
        for piece in pieces:
            size, came_at = size + len(piece), time.monotonic()
            if size > SMALL_BYTES:
                _under_way.add(this)
                others_share = (came_at - asked_at) * (1 - 1 / len(_under_way))
                seconds = min(others_share, (size - SMALL_BYTES) / _LEAST_BYTES_PER_SECOND - given)
                give_back(seconds)
                given += seconds
            yield piece
            asked_at = time.monotonic()
            give_back(asked_at - came_at)
    finally:
        _under_way.discard(this)
