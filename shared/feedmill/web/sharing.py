"""Large downloads slow each other down, which is no fault of their sites."""

import time
from collections.abc import Generator, Iterator

from feedmill.web.budget import give_back
from feedmill.web.room import SMALL_BYTES

# Time is given back only for data that came at this rate, so servers that drip gain nothing from each other.
_LEAST_BYTES_PER_SECOND = 100_000

_under_way: set[object] = set()


def at_its_share(pieces: Iterator[bytes]) -> Generator[bytes, None, None]:
    """While ten large bodies are coming, the clock of each runs at a tenth of its speed."""
    this, size, last = object(), 0, time.monotonic()
    try:
        for piece in pieces:
            size, now = size + len(piece), time.monotonic()
            if size > SMALL_BYTES:
                _under_way.add(this)
                others_share = (now - last) * (1 - 1 / len(_under_way))
                give_back(min(others_share, len(piece) / _LEAST_BYTES_PER_SECOND))
            last = now
            yield piece
    finally:
        _under_way.discard(this)
