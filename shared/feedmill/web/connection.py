"""One kept-alive connection to one origin: a requests adapter whose socket comes from our dialer."""

import http.client
import socket
from collections.abc import Callable
from ssl import SSLContext
from typing import Any, cast

import urllib3
from requests import PreparedRequest, Response
from requests.adapters import HTTPAdapter
from requests.structures import CaseInsensitiveDict
from urllib3.connection import HTTPConnection, HTTPSConnection

from feedmill import urls
from feedmill.web import errors
from feedmill.web.dialer import Dialer
from feedmill.web.environment import Environment
from feedmill.web.target import Origin


class Connection(HTTPAdapter):
    """For one thread at a time. A `Session` is left out: it would share cookies, and read .netrc at each request."""

    def __init__(self, origin: Origin, dialer: Dialer, environment: Environment, *, is_trusted: bool) -> None:
        super().__init__()
        self._origin = origin
        self._dialer = dialer
        self._is_trusted = is_trusted
        self._proxy = environment.proxy_for(origin)
        self._pool = self._new_pool(environment)

    def ask(self, url: str, headers: dict[str, str], body: bytes | None) -> urllib3.HTTPResponse:
        """A GET, or a POST if there is a body. Returns once the headers are in."""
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
        """The shared TLS context verifies. requests would load the authorities into it again for each connection."""

    def build_response(self, req: PreparedRequest, resp: Any) -> Response:
        """Only `raw` is read, so cookies and charsets are not parsed for every reply."""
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
    """http.client reads past "100 Continue", but takes "103 Early Hints" for the answer."""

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
