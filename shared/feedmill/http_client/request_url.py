"""Checks a URL, and turns it into the form that is sent."""

from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import urlsplit

from requests import PreparedRequest

from feedmill import urls
from feedmill.http_client import errors
from feedmill.http_client.sites import site_of
from feedmill.settings import MAX_URL_CHARS

_DEFAULT_PORTS = {"http": 80, "https": 443}


class Origin(NamedTuple):
    scheme: str
    host: str
    port: int

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        port = "" if self.port == _DEFAULT_PORTS[self.scheme] else f":{self.port}"
        return f"{self.scheme}://{host}{port}"


@dataclass(frozen=True)
class Target:
    url: str
    """The URL as written, less any credentials."""
    wire_url: str
    """The URL in ASCII, without a fragment."""
    origin: Origin
    site: str


def target_of(url: str) -> Target:
    written = urls.without_login(url.strip())
    if len(written) > MAX_URL_CHARS or not urls.is_web_url(written):
        raise errors.invalid_url(url)
    request = PreparedRequest()
    try:
        request.prepare_url(written.partition("#")[0], None)
        wire_url = str(request.url)
        parts = urlsplit(wire_url)
        origin = Origin(parts.scheme, parts.hostname or "", parts.port or _DEFAULT_PORTS[parts.scheme])
        origin.host.encode("idna")  # Refuses an empty or overlong label, as the resolver would.
    except ValueError:
        raise errors.invalid_url(url) from None
    return Target(written, wire_url, origin, site_of(wire_url))
