"""How a job tells what it is doing."""

from feedmill.feeds.output.manifest import FeedReport
from feedmill.pipeline.fulltext import Outcome


class Progress:
    """Tells no one. Methods are called from many threads."""

    def note(self, line: str) -> None: ...

    def feeds_due(self, count: int) -> None: ...

    def feed_done(self, report: FeedReport) -> None: ...

    def feed_left(self) -> None:
        """To another run."""

    def entries_due(self, more: int) -> None: ...

    def entry_done(self, outcome: Outcome) -> None: ...
