"""Remarks on the side, such as that an index is being built. They are for someone at a terminal."""

from collections.abc import Callable

Note = Callable[[str], None]


def unheard(note: str) -> None:
    pass
