"""Sends single requests over a bounded pool of kept-alive connections."""

import http.client
import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import requests
from urllib3 import HTTPResponse
from urllib3.exceptions import ProxyError

from feedmill.errors import FeedmillError
from feedmill.http_client import errors
from feedmill.http_client.connection import Connection, Environment
from feedmill.http_client.errors import FetchError
from feedmill.http_client.guard import Dialer
from feedmill.http_client.request_url import Origin, Target
from feedmill.settings import MAX_IDLE_CONNECTIONS, MAX_IDLE_SECONDS


class _Route(NamedTuple):
    origin: Origin
    is_trusted: bool
    """The guard checks only new connections, so one that it exempted must never serve an untrusted link."""


class _Idle(NamedTuple):
    route: _Route
    connection: Connection
    since: float
    """The time by the wall clock, which runs on while a laptop sleeps."""


class Transport:
    def __init__(self) -> None:
        self._dialer = Dialer()
        self._environment = Environment()
        self._idle: list[_Idle] = []
        self._is_closed = False
        self._lock = threading.Lock()

    @contextmanager
    def ask(
        self, target: Target, headers: dict[str, str], body: bytes | None = None, *, is_trusted: bool
    ) -> Iterator[HTTPResponse]:
        """Sends a request and yields the response, its body unread. Reading it all keeps the connection."""
        route = _Route(target.origin, is_trusted)
        with as_fetch_error():
            connection, response = self._send(route, target.wire_url, headers, body)
        try:
            yield response
        finally:
            if response.connection is None:
                self._keep(route, connection)
            else:
                response.close()
                connection.close()

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            while self._idle:
                self._idle.pop().connection.close()
        self._dialer.close()

    def _send(
        self, route: _Route, url: str, headers: dict[str, str], body: bytes | None
    ) -> tuple[Connection, HTTPResponse]:
        if self._is_closed:
            raise errors.offline("the client is closed")
        if kept := self._take(route):
            try:
                return kept, kept.ask(url, headers, body)
            except requests.ConnectionError:
                kept.close()  # A server may drop an idle connection just as we use it.
        fresh = Connection(route.origin, self._dialer, self._environment, is_trusted=route.is_trusted)
        return fresh, fresh.ask(url, headers, body)

    def _take(self, route: _Route) -> Connection | None:
        with self._lock:
            # A router forgets a quiet connection without a word, and a request on it would wait out its timeout.
            while self._idle and time.time() - self._idle[0].since > MAX_IDLE_SECONDS:
                self._idle.pop(0).connection.close()
            for index in reversed(range(len(self._idle))):
                if self._idle[index].route == route:
                    return self._idle.pop(index).connection
        return None

    def _keep(self, route: _Route, connection: Connection) -> None:
        with self._lock:
            self._idle.append(_Idle(route, connection, time.time()))
            if self._is_closed or len(self._idle) > MAX_IDLE_CONNECTIONS:
                self._idle.pop(0).connection.close()


@contextmanager
def as_fetch_error() -> Iterator[None]:
    """Turns any exception into a `FetchError`. A broken server can make the HTTP libraries raise nearly anything."""
    try:
        yield
    except (FetchError, FeedmillError):
        raise
    except Exception as error:
        raise _explain(error) from error


def _explain(error: BaseException) -> FetchError:
    """Describes an error by its first cause. The layers above that add only pool names and object addresses."""
    is_proxy_fault = False
    while not isinstance(error, TimeoutError | ssl.SSLError | http.client.HTTPException):
        is_proxy_fault |= isinstance(error, ProxyError)
        cause = error.__cause__ or error.__context__
        if cause is None:
            break
        error = cause
    match error:
        case TimeoutError():
            return errors.timeout()
        case ssl.SSLCertVerificationError():
            why = f"certificate verify failed: {error.verify_message}"
        case ssl.SSLError():
            why = f"TLS failed: {getattr(error, 'reason', None) or type(error).__name__}"
        case http.client.RemoteDisconnected():
            why = "the server closed the connection without a reply"
        case http.client.IncompleteRead():
            why = "the body was cut off"
        case OSError():
            why = error.strerror or str(error)
        case _:
            why = f"the reply is not valid HTTP ({type(error).__name__})"
    return errors.network_fault(f"proxy: {why}" if is_proxy_fault else why, is_unreachable=is_proxy_fault)
