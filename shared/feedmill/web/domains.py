"""Which hosts count as one site."""

import contextlib
import functools
import ipaddress
import threading
from typing import TYPE_CHECKING

from feedmill import urls

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList

_MAX_NAME_CHARS = 253
_loading = threading.Lock()


def site_of(url: str) -> str:
    """The registrable domain, in ASCII, or the IP address. Empty if the URL has no host."""
    host = urls.host_of(url).rstrip(".")
    return _site_of_host(host[-_MAX_NAME_CHARS:]) if host else ""


@functools.lru_cache(maxsize=4096)
def _site_of_host(host: str) -> str:
    with contextlib.suppress(ValueError):
        return str(ipaddress.ip_address(host))
    with _loading:
        suffixes = _suffixes()
    try:
        name = host.encode("idna").decode("idna")
        site: str = suffixes.privatesuffix(name) or name
        return site.encode("idna").decode()[-_MAX_NAME_CHARS:]
    except UnicodeError:
        # Python's codec is older than some names that are in use, such as those with "ß".
        return suffixes.privatesuffix(host) or host


@functools.cache
def _suffixes() -> "PublicSuffixList":
    from publicsuffixlist import PublicSuffixList

    # The list's private part would make a site of each blog on a platform, and one set of servers answers for all.
    # Encoding the list takes far longer than decoding the few names that need it.
    return PublicSuffixList(only_icann=True, accept_encoded_idn=False)
