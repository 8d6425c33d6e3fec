"""Keeps one connection to one origin alive, using the proxy and the certificate authorities of the environment."""

import contextlib
import http.client
import ipaddress
import os
import socket
import ssl
import threading
from collections.abc import Callable
from pathlib import Path
from ssl import SSLContext
from typing import Any, cast
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

import urllib3
from requests import PreparedRequest, Response
from requests.adapters import HTTPAdapter
from requests.structures import CaseInsensitiveDict
from requests.utils import DEFAULT_CA_BUNDLE_PATH
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.util import create_urllib3_context

from feedmill import urls
from feedmill.http_client import errors
from feedmill.http_client.guard import Dialer
from feedmill.http_client.request_url import Origin
from feedmill.http_client.time_budget import TimedTLSSocket

_BUNDLE_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE")


class Environment:
    """The proxies and certificate authorities that the environment variables name, read once."""

    def __init__(self) -> None:
        self._proxies: dict[str, str] = getproxies_environment()
        named = ((name, os.environ[name]) for name in _BUNDLE_VARIABLES if os.environ.get(name))
        self._bundle_source, self._bundle = next(named, ("certifi", DEFAULT_CA_BUNDLE_PATH))
        self._tls: ssl.SSLContext | None = None
        self._loading = threading.Lock()

    def proxy_for(self, origin: Origin) -> str | None:
        proxy = self._proxies.get(origin.scheme) or self._proxies.get("all")
        if not proxy or self._is_exempt(origin):
            return None
        return proxy if "://" in proxy else f"http://{proxy}"

    def tls(self) -> ssl.SSLContext:
        """Returns the TLS context that all connections share. Loading it costs more than many handshakes."""
        with self._loading:
            self._tls = self._tls or self._load_tls()
            return self._tls

    def _load_tls(self) -> ssl.SSLContext:
        context = create_urllib3_context()
        # From Python 3.13 this flag is set, and it refuses roots that browsers accept, as a company's often are.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        context.sslsocket_class = TimedTLSSocket
        try:
            if Path(self._bundle).is_dir():
                context.load_verify_locations(capath=self._bundle)
            else:
                context.load_verify_locations(cafile=self._bundle)
        except OSError as error:
            why = f"{self._bundle_source} names no readable CA bundle: {self._bundle}"
            raise errors.offline(why) from error
        return context

    def _is_exempt(self, origin: Origin) -> bool:
        # The standard library matches names and ports, but not ranges such as 10.0.0.0/8.
        for exempt in self._proxies.get("no", "").split(","):
            with contextlib.suppress(ValueError):
                if ipaddress.ip_address(origin.host) in ipaddress.ip_network(exempt.strip(), strict=False):
                    return True
        return bool(proxy_bypass_environment(f"{origin.host}:{origin.port}", self._proxies))


class Connection(HTTPAdapter):
    """A requests adapter for one thread at a time. A `Session` would share cookies, and read .netrc at each request."""

    def __init__(self, origin: Origin, dialer: Dialer, environment: Environment, *, is_trusted: bool) -> None:
        super().__init__()
        self._origin = origin
        self._dialer = dialer
        self._is_trusted = is_trusted
        self._proxy = environment.proxy_for(origin)
        self._pool = self._new_pool(environment)

    def ask(self, url: str, headers: dict[str, str], body: bytes | None) -> urllib3.HTTPResponse:
        """Sends a GET, or a POST if there is a body, and returns once the headers are in."""
        request = PreparedRequest()
        request.method, request.url, request.headers = "GET", url, CaseInsensitiveDict(headers)
        if body is not None:
            request.method, request.body, request.headers["Content-Length"] = "POST", body, str(len(body))
        response = self.send(request, stream=True, proxies={"all": self._proxy} if self._proxy else None)
        return cast(urllib3.HTTPResponse, response.raw)

    def close(self) -> None:
        self._pool.close()

    def get_connection_with_tls_context(self, *_: Any, **__: Any) -> urllib3.HTTPConnectionPool:
        return self._pool

    def cert_verify(self, *_: Any, **__: Any) -> None:
        """Does nothing, as the shared TLS context verifies. requests would load the authorities for each connection."""

    def build_response(self, req: PreparedRequest, resp: Any) -> Response:
        """Wraps only `raw`, so that cookies and charsets are not parsed for every reply."""
        response = Response()
        response.raw = resp
        return response

    def _new_pool(self, environment: Environment) -> urllib3.HTTPConnectionPool:
        scheme, host, port = self._origin
        tls = environment.tls() if scheme == "https" else None
        if self._proxy:
            pool = self._proxy_pool(self._proxy, tls, environment)
        else:
            pool = urllib3.PoolManager(ssl_context=tls).connection_from_host(host, port, scheme)
        pool.ConnectionCls = _DialedTLS if pool.scheme == "https" else _Dialed
        pool.conn_kw["dial"] = self._dial
        return pool

    def _proxy_pool(self, proxy: str, tls: SSLContext | None, environment: Environment) -> urllib3.HTTPConnectionPool:
        if not urls.is_web_url(proxy):
            raise errors.offline("the proxy is not an http(s) URL")
        proxy_tls = environment.tls() if proxy.lower().startswith("https:") else None
        manager = urllib3.ProxyManager(
            proxy, proxy_headers=self.proxy_headers(proxy), proxy_ssl_context=proxy_tls, ssl_context=tls
        )
        return manager.connection_from_host(self._origin.host, self._origin.port, self._origin.scheme)

    def _dial(self, proxy: urllib3.util.Url | None) -> socket.socket:
        _, host, port = self._origin
        if proxy is None:
            return self._dialer.connect(host, port, is_trusted=self._is_trusted)
        if not self._is_trusted:
            self._dialer.refuse_if_private(host, port)
        try:
            return self._dialer.connect(str(proxy.host).strip("[]"), proxy.port or 80, is_trusted=True)
        except errors.FetchError as error:
            error.cause = errors.FetchCause.OFFLINE  # No site can be reached without it.
            raise


class _FinalResponse(http.client.HTTPResponse):
    """Skips "103 Early Hints" and the like, which http.client would take for the answer."""

    def _read_status(self) -> tuple[str, int, str]:
        version, status, reason = super()._read_status()  # type: ignore[misc]
        return version, 100 if 102 <= status < 200 else status, reason


class _Dialed(HTTPConnection):
    response_class = _FinalResponse

    def __init__(self, *args: Any, dial: Callable[[urllib3.util.Url | None], socket.socket], **options: Any) -> None:
        super().__init__(*args, **options)
        self._dial = dial

    def _new_conn(self) -> socket.socket:
        return self._dial(self.proxy)


class _DialedTLS(_Dialed, HTTPSConnection):
    pass
