"""Runs the parsing of feeds and pages in worker processes.

Threads would fight over the interpreter lock, and cannot be stopped when a page never ends. These are plain
subprocesses on pipes, not a `multiprocessing` pool: Lambda lacks the shared memory that one needs, and it would
import the caller's `__main__` again.
"""

import atexit
import contextlib
import os
import pickle
import queue
import select
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any, TypeVar, cast

from feedmill.settings import MAX_WORKERS

T = TypeVar("T")

# A process keeps the memory that its largest job took, so one that had a large job is replaced.
_LARGE_JOB_BYTES = 5_000_000
_LONG_JOB_SECONDS = 1.0
# What a worker may take on a laptop, and for each byte of its input. On Lambda it is half of the function's memory.
_MEMORY_BYTES = 400_000_000
_LEAST_MEMORY_BYTES = 150_000_000
_MEMORY_PER_INPUT_BYTE = 8
_FULL_SHARE = 0.85
_MILLIS_BETWEEN_LOOKS = 25
_INPUT_TOO_LARGE_ERRORS = ("MemoryError", "RecursionError")


class JobFailed(Exception):
    """The input was too much for its parser. The message is `timeout`, `out_of_memory`, `crashed` or an exception."""


class WorkerBug(JobFailed):
    """A bug of ours or of a library, whatever the input was. The message is the exception's name."""

    def __init__(self, name: str, traceback: str) -> None:
        super().__init__(name)
        self.traceback = traceback


class _Worker:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self.sent_bytes = 0
        self.is_swollen = False

    def started(self, *imports: str) -> subprocess.Popen[bytes]:
        if self._process is None or self._process.poll() is not None:
            self.stop()
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "feedmill.pipeline.worker_main", *imports],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env={**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
                start_new_session=True,  # Ctrl-C is for us to handle: it must not look like a page's crash.
            )
        return self._process

    def call(self, request: object) -> Any:
        process = self.started()
        assert process.stdin is not None
        assert process.stdout is not None
        self.sent_bytes, self.is_swollen = 0, False
        pickle.dump(request, self)  # Straight into the pipe, which spares a copy of a large body.
        process.stdin.flush()
        if sys.platform != "win32":
            answer = select.poll()
            answer.register(process.stdout, select.POLLIN)
            while not answer.poll(_MILLIS_BETWEEN_LOOKS):
                self._check_memory(process.pid)
        return pickle.load(process.stdout)

    def _check_memory(self, pid: int) -> None:
        """Raises if the job takes more than its share, or is the largest in a function that is nearly full.

        We watch from outside: macOS ignores a limit that is set, and a parser that meets one may cut its text short.
        """
        import psutil

        size = int(os.environ.get("AWS_LAMBDA_FUNCTION_MEMORY_SIZE", 0)) * 2**20
        share = max(size // 2, _LEAST_MEMORY_BYTES) if size else _MEMORY_BYTES
        with contextlib.suppress(psutil.Error):  # It has just ended.
            used = psutil.Process(pid).memory_info().rss
            self.is_swollen = used > share / 2
            is_over = used > share + _MEMORY_PER_INPUT_BYTE * self.sent_bytes
            if size and self.is_swollen and not is_over:
                workers = [child.memory_info().rss for child in psutil.Process().children() if child.pid != pid]
                total = used + sum(workers) + psutil.Process().memory_info().rss
                is_over = total > _FULL_SHARE * size and used >= max(workers, default=0)
            if is_over:
                raise JobFailed("out_of_memory")

    def write(self, data: bytes) -> None:
        assert self._process is not None
        assert self._process.stdin is not None
        self.sent_bytes += self._process.stdin.write(data)

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with contextlib.suppress(BrokenPipeError), process:
                process.kill()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


# Started on first use and kept until exit. Last in, first out, so that light work starts only one.
_idle: queue.LifoQueue[_Worker] = queue.LifoQueue()
for _ in range(min(_cores(), MAX_WORKERS)):
    _idle.put(_Worker())
_reserve: list[_Worker] = []


@atexit.register
def _stop_idle_workers() -> None:
    # A busy one ends by itself when it finds its pipes closed.
    while not _idle.empty():
        _idle.get().stop()


def start_early(*imports: str, count: int = 1) -> None:
    """Has `count` workers import these modules now, while we are busy with something else."""
    workers = [_idle.get() for _ in range(min(count, _idle.qsize()))]
    try:
        for worker in workers:
            worker.started(*imports)
    finally:
        for worker in workers:
            _idle.put(worker)


def prefer_one_worker() -> None:
    """Starts further workers only beside a long job. This suits a Lambda function with a fraction of a core."""
    while _idle.qsize() > 1:
        _reserve.append(_idle.get())


def _take_worker() -> _Worker:
    with contextlib.suppress(queue.Empty):
        return _idle.get(timeout=_LONG_JOB_SECONDS if _reserve else None)
    with contextlib.suppress(IndexError):
        return _reserve.pop()
    return _idle.get()


def in_worker(seconds: float, job: Callable[..., T], *arguments: object) -> T:
    """Calls a module-level function in another process, and stops it after `seconds`."""
    worker = _take_worker()
    try:
        started = time.monotonic()
        try:
            result, error = worker.call((seconds, job, arguments))
        except BaseException as interruption:
            worker.stop()
            if isinstance(interruption, EOFError | BrokenPipeError | pickle.UnpicklingError):
                raise JobFailed("timeout" if time.monotonic() - started >= seconds else "crashed") from None
            raise
        if worker.sent_bytes > _LARGE_JOB_BYTES or worker.is_swollen:
            worker.stop()
    finally:
        _idle.put(worker)
    if isinstance(error, ImportError):  # Our installation is at fault, not the page.
        raise error
    if error:
        name, traceback = error
        raise JobFailed(name) if name in _INPUT_TOO_LARGE_ERRORS else WorkerBug(name, traceback)
    return cast(T, result)
