"""The errors and the notes that reach a user as a message."""

from collections.abc import Callable

Note = Callable[[str], None]
"""Shows the user a line of progress or a warning."""


def ignore_note(note: str) -> None:
    pass


class FeedmillError(Exception):
    """An error that the user can fix. Its message says what happened and what to do next."""

    def __init__(self, message: str, reason: str = "") -> None:
        super().__init__(message)
        self.reason = reason
        """A code for programs, where there is one."""


class BadInput(FeedmillError):
    """A call, an event or a file that we refuse before doing any work."""
