"""The proxies and certificate authorities that the environment names, read once."""

import contextlib
import ipaddress
import os
import ssl
import threading
from pathlib import Path
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

from requests.utils import DEFAULT_CA_BUNDLE_PATH
from urllib3.util import create_urllib3_context

from feedmill.web import errors
from feedmill.web.target import Origin
from feedmill.web.time_budget import TimedTLSSocket

_BUNDLE_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE")


class Environment:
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
        """One for all connections, made on first use: loading the authorities costs more than many handshakes."""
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
