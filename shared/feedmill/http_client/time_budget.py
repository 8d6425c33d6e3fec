"""Enforces one time limit on a whole request.

A socket's own timeout starts again at each byte, so a server that drips can hold it for ever. These sockets set it
to what is left before each call, which needs no watching thread.
"""

import socket
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_deadline: ContextVar[float] = ContextVar("deadline")


class TimeBudget:
    """The seconds that a request may still spend on the network. The clock stands while it waits for its turn."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds

    @contextmanager
    def running(self) -> Iterator[None]:
        token = _deadline.set(time.monotonic() + self._seconds)
        try:
            yield
        finally:
            self._seconds = _deadline.get() - time.monotonic()
            _deadline.reset(token)


def give_back(seconds: float) -> None:
    """Adds seconds to the budget that is running in this thread."""
    _deadline.set(_deadline.get() + seconds)


def seconds_left() -> float:
    """Returns what is left of this thread's running budget, or raises `TimeoutError` if nothing is."""
    seconds = _deadline.get() - time.monotonic()
    if seconds <= 0:
        raise TimeoutError
    return seconds


class TimedSocket(socket.socket):
    def recv_into(self, *args: Any, **options: Any) -> int:
        self.settimeout(seconds_left())
        return super().recv_into(*args, **options)

    def sendall(self, *args: Any) -> None:
        self.settimeout(seconds_left())
        super().sendall(*args)


class TimedTLSSocket(ssl.SSLSocket):
    def do_handshake(self, block: bool = False) -> None:
        self.settimeout(seconds_left())
        super().do_handshake(block)

    def read(self, *args: Any, **options: Any) -> bytes:
        self.settimeout(seconds_left())
        return super().read(*args, **options)

    def send(self, *args: Any, **options: Any) -> int:
        self.settimeout(seconds_left())
        return super().send(*args, **options)
