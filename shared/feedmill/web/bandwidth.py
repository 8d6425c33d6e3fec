"""Large downloads slow each other down, which is no fault of their sites."""

import time
from collections.abc import Generator, Iterator

from feedmill.web.budget import give_back
from feedmill.web.room import SMALL_BYTES

# Time is given back only for data that came at this rate, so servers that drip gain nothing from each other.
_LEAST_BYTES_PER_SECOND = 100_000

_under_way: set[object] = set()


def at_its_share(pieces: Iterator[bytes]) -> Generator[bytes, None, None]:
    """While ten large bodies are coming, each one's clock runs at a tenth of its speed. It stands while we write."""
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
