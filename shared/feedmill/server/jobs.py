"""Does slow work in the background, and keeps what the pages say about it.

Work on a database gets a process of its own: in ours, a run's threads would starve the pages of the interpreter lock.
"""

import os
import pickle
import subprocess
import sys
import threading
import time
import traceback
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass

from feedmill.errors import FeedmillError, Note
from feedmill.feeds.output.manifest import FeedReport
from feedmill.local.services import Progress
from feedmill.pipeline.fulltext.fetcher import Outcome
from feedmill.rules.secrets import safe_message
from feedmill.text.plain import one_line

Job = Callable[[Progress], str]
"""Returns a sentence on what it did, or an empty one."""

_AT_ONCE = 4
_NOTICES_KEPT = 5


@dataclass(frozen=True)
class Activity:
    is_busy: bool
    """A job runs, or has ended since the page began to read."""
    running: list[tuple[str, str]]
    """What each job does, and how far it has come."""
    notices: list[tuple[str, bool]]
    """What the owner has yet to be told, and whether it is a failure."""
    troubles: list[str]
    """Why the work that nobody asked for failed when it last ran."""


class Jobs:
    def __init__(self, log: Note, *, in_processes: bool) -> None:
        self.troubles: dict[str, str] = {}
        self.changed_at = self._ended_at = 0.0
        """When the owner was last told of something done, and when any job last ended."""
        self._log, self._in_processes = log, in_processes
        self._running: dict[tuple[str, object], str] = {}
        self._notices: deque[tuple[str, bool]] = deque(maxlen=_NOTICES_KEPT)
        self._processes: set[subprocess.Popen[bytes]] = set()
        self._turns = threading.Semaphore(_AT_ONCE)
        self._lock = threading.Lock()
        self._is_stopped = False

    def start(self, label: str, job: Job, subject: object = None, *, is_asked_for: bool = True) -> None:
        """Starts a job, unless one with this label and subject is under way."""
        with self._lock:
            if (label, subject) not in self._running:
                self._running[label, subject] = ""
                arguments = label, subject, job, is_asked_for
                threading.Thread(target=self._run, name="server job", args=arguments, daemon=True).start()

    def tell(self, notice: str, *, is_failure: bool = False) -> None:
        with self._lock:
            self._notices.append((safe_message(notice), is_failure))
            self.changed_at = time.monotonic()

    def activity(self, since: float, *, for_owner: bool | None) -> Activity:
        """Returns what a page shows. The owner gets each notice once, and a reader none."""
        with self._lock:
            running = [(label, progress) for (label, _), progress in self._running.items()]
            is_busy = bool(running) or self._ended_at > since
            if not for_owner:
                return Activity(is_busy, running, [], [])
            notices = [self._notices.popleft() for _ in range(len(self._notices))]
            return Activity(is_busy, running, notices, list(self.troubles.copy().values()))

    def stop(self) -> None:
        """Ends the jobs' processes. What they leave undone stays due."""
        with self._lock:
            self._is_stopped = True
            for process in self._processes:
                process.kill()

    def _run(self, label: str, subject: object, job: Job, is_asked_for: bool) -> None:
        def show(progress: str) -> None:
            self._running[label, subject] = progress

        with self._turns:
            said, has_failed = (self._in_process if self._in_processes else _outcome)(job, show)
        said = f"{label} failed: {said}" if has_failed else said
        if said and not self._is_stopped and said != self.troubles.get(label):
            self._log(said)
        if not has_failed:
            self.troubles.pop(label, None)
        if is_asked_for and said:
            self.tell(said, is_failure=has_failed)
        elif has_failed:
            self.troubles[label] = said
        with self._lock:
            del self._running[label, subject]
            self._ended_at = time.monotonic()

    def _in_process(self, job: Job, show: Note) -> tuple[str, bool]:
        said = "its process ended early"
        try:
            with self._lock:
                if self._is_stopped:
                    return "", False
                process = subprocess.Popen(
                    [sys.executable, "-P", "-c", f"from {__name__} import main; main()"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env={**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
                    start_new_session=True,  # Ctrl-C is for the server to handle.
                )
                self._processes.add(process)
            with process:
                assert process.stdin
                assert process.stdout
                pickle.dump(job, process.stdin)
                process.stdin.flush()
                for line in map(bytes.decode, process.stdout):
                    if line.startswith("="):
                        said = line[1:].strip()
                    else:
                        show(line.strip())
        except OSError as error:
            return str(error), True
        with self._lock:
            self._processes.remove(process)
        return said, process.returncode != 0


def main() -> None:
    """Runs the job on stdin. Each line on stdout is its progress, but for its last word, which follows a `=`."""

    def write(line: str) -> None:
        os.write(sys.stdout.fileno(), f"{line}\n".encode(errors="replace"))

    said, has_failed = _outcome(pickle.load(sys.stdin.buffer), write)
    write(f"={said}")
    sys.exit(has_failed)


def _outcome(job: Job, show: Note) -> tuple[str, bool]:
    try:
        said, has_failed = job(_CountedProgress(show)), False
    except (FeedmillError, OSError) as error:
        said, has_failed = str(error), True
    except Exception:
        sys.stderr.write(safe_message(traceback.format_exc()))
        said, has_failed = "that is a bug in feedmill; please report the traceback in the server's log", True
    return safe_message(one_line(said)), has_failed


class _CountedProgress(Progress):
    """Shows only numbers, since readers see them too."""

    def __init__(self, show: Note) -> None:
        self._show, self._lock = show, threading.Lock()
        self._done, self._due = Counter[str](), Counter[str]()

    def feeds_due(self, count: int) -> None:
        self._add(self._due, "sources", count)

    def feed_done(self, report: FeedReport) -> None:
        self._add(self._done, "sources", 1)

    def entries_due(self, more: int) -> None:
        self._add(self._due, "pages", more)

    def entry_done(self, outcome: Outcome) -> None:
        self._add(self._done, "pages", not outcome.is_taken_back)

    def _add(self, counts: Counter[str], kind: str, more: int) -> None:
        with self._lock:
            counts[kind] += more
            self._show(", ".join(f"{min(self._done[it], due):,} of {due:,} {it}" for it, due in (+self._due).items()))
