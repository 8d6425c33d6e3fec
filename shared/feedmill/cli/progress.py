"""Progress on stderr: bars on a terminal, and plain lines elsewhere."""

import contextlib
import sys
import threading
import time
from collections.abc import Callable, Iterator

from feedmill.cli.terminal import say
from feedmill.feeds.output.manifest import CrawlStatus, FeedReport
from feedmill.local.services import Progress
from feedmill.model import Failure
from feedmill.pipeline.fulltext.fetcher import Outcome
from feedmill.text.error_wording import explained
from feedmill.text.humanize import counted

_SECONDS_BETWEEN_LINES = 10
_FAILURES_NAMED = 20

Draw = Callable[[str, int, int], None]


class _ProgressPrinter(Progress):
    def __init__(self, draw: Draw) -> None:
        self._draw = draw
        self._due = {"feeds": 0, "pages": 0}
        self._done = {"feeds": 0, "pages": 0}
        self._failed = {"feeds": 0, "pages": 0}
        self._lock = threading.Lock()

    def note(self, line: str) -> None:
        say(line)

    def feeds_due(self, count: int) -> None:
        say(f"Polling {counted(count, 'feed')}")
        self._due["feeds"] = count

    def feed_done(self, report: FeedReport) -> None:
        has_failed = report.outcome.status is CrawlStatus.FAILED
        self._step("feeds", f"feed failed: {report.source.url}: {report.outcome.error}" if has_failed else None)

    def feed_left(self) -> None:
        self._step("feeds", None)

    def entries_due(self, more: int) -> None:
        with self._lock:
            self._due["pages"] += more

    def entry_done(self, outcome: Outcome) -> None:
        attempt = outcome.attempt
        name = attempt.source_url or f"entry {outcome.entry_id}"
        failure = attempt.result if isinstance(attempt.result, Failure) and not outcome.is_postponed else None
        line = f"page failed: {name}: {explained(failure.error)}" if failure else None
        self._step("pages", line, is_step=not outcome.is_taken_back)

    def _step(self, kind: str, failure: str | None, *, is_step: bool = True) -> None:
        with self._lock:
            self._done[kind] = min(self._done[kind] + is_step, self._due[kind])
            if failure:
                self._failed[kind] += 1
                if self._failed[kind] <= _FAILURES_NAMED:
                    say(failure)
                elif self._failed[kind] == _FAILURES_NAMED + 1:
                    say(f"More {kind} have failed; `feedmill status` will say which, and why")
            self._draw(kind, self._done[kind], self._due[kind])


@contextlib.contextmanager
def shown_progress() -> Iterator[Progress]:
    with _bars() if sys.stderr.isatty() else contextlib.nullcontext(_lines()) as draw:
        yield _ProgressPrinter(draw)


def _lines() -> Draw:
    last_line_at = time.monotonic()

    def draw(kind: str, done: int, due: int) -> None:
        nonlocal last_line_at
        if time.monotonic() - last_line_at >= _SECONDS_BETWEEN_LINES:
            last_line_at = time.monotonic()
            say(f"{done:,} of {due:,} {kind} done")

    return draw


@contextlib.contextmanager
def _bars() -> Iterator[Draw]:
    from rich import progress
    from rich.console import Console

    columns = ("{task.description}", progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn())
    with progress.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        tasks = {kind: bars.add_task(kind, visible=False) for kind in ("feeds", "pages")}
        yield lambda kind, done, due: bars.update(tasks[kind], completed=done, total=due, visible=True)
