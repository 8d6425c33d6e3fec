"""What feedmill runs on: a clock, a network and a process, each of which can fail. Only the wire is left out."""

import contextlib
import errno
import io
import os
import threading
from dataclasses import dataclass
from datetime import datetime, timedelta
from types import SimpleNamespace
from unittest import mock
from urllib.parse import urlsplit

from urllib3 import HTTPResponse

from feedmill import times
from feedmill.http_client import guard
from feedmill.http_client.rate_limits import CrawlDelays
from feedmill.http_client.transport import Transport
from support.stack import Death


@dataclass(frozen=True)
class Request:
    """A request, with what a server needs to know to judge it."""

    path: str
    query: str
    headers: dict
    body: bytes | None
    at: datetime
    is_clock_right: bool
    is_doomed: bool
    """Its run is to be killed."""
    runs: int
    """How many are under way."""


class Machine:
    def __init__(self, servers, now):
        self._servers = {server.host: server for server in servers}
        self.now = now
        self.clock_error = timedelta()
        self.is_offline = False
        self.calls_until_death = None
        self.runs = 1
        self.storage_calls = 0
        self._lock = threading.Lock()

    def use_storage(self):
        """Once the process is dead, none of its threads stores anything more."""
        with self._lock:
            self.storage_calls += 1
            if self.calls_until_death is not None:
                self.calls_until_death -= 1
                if self.calls_until_death < 0:
                    raise Death

    @contextlib.contextmanager
    def running(self):
        send, turn, one_turn = Transport._send, CrawlDelays.turn, threading.RLock()

        def answer(transport, route, url, headers, body):
            server, parts = self._servers[route.origin.host], urlsplit(url)
            if self.is_offline or server.trouble(self.now) == "down":
                return send(transport, route, url, headers, body)  # As far as the dialer.
            with self._lock:
                state = self.now, not self.clock_error, self.calls_until_death is not None, self.runs
                said = server.answer(Request(parts.path, parts.query, headers, body, *state))
            headers = {name: str(value) for name, value in {"Content-Type": said.content_type, **said.headers}.items()}
            data = io.BytesIO(said.body.encode() if isinstance(said.body, str) else said.body)
            response = HTTPResponse(data, headers, said.status, preload_content=False)
            return SimpleNamespace(close=lambda: None), response

        def fail_to_connect(*_):
            code = errno.ENETUNREACH if self.is_offline else errno.ECONNREFUSED
            raise OSError(code, os.strerror(code))

        @contextlib.contextmanager
        def take_turn(delays, *arguments):
            """Sleeping moves the clock, so one thread at a time may sleep and then ask."""
            delays._closed = SimpleNamespace(wait=self._sleep, set=lambda: None)
            with one_turn, turn(delays, *arguments):
                yield

        with (
            mock.patch.object(times, "now", self._read_clock),
            mock.patch.object(Transport, "_send", answer),
            mock.patch.object(Transport, "_keep", staticmethod(lambda *_: None)),
            mock.patch.object(guard, "_connect", fail_to_connect),
            mock.patch.object(CrawlDelays, "turn", take_turn),
        ):
            yield

    def _read_clock(self):
        with self._lock:
            self.now += timedelta(microseconds=10)
            return self.now + self.clock_error

    def _sleep(self, seconds):
        with self._lock:
            self.now += timedelta(seconds=max(seconds, 0))
