"""Decides which hosts count as one site, and defines what the client keeps for each, in memory and between runs."""

import contextlib
import functools
import ipaddress
import threading
from collections import Counter, OrderedDict
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import datetime
from typing import TYPE_CHECKING, Generic, Protocol, TypeVar

from feedmill import urls
from feedmill.model import Robots

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList

_MAX_NAME_CHARS = 253
_loading = threading.Lock()

Value = TypeVar("Value")


def site_of(url: str) -> str:
    """Returns the registrable domain in ASCII, or the IP address, or an empty string if the URL has no host."""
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


class SiteStore(Protocol):
    """Keeps sites' pauses, robots.txt and crawl delays between runs. Many threads may call it at once."""

    def paused_until(self, site: str) -> datetime | None:
        """Returns the end of the site's latest pause, which may be over."""

    def pause(self, site: str, until: datetime) -> None:
        """Stores a pause. A longer one stays, unless it ends over `MAX_PAUSE` later: a wrong clock set that."""

    def request_slot(self, site: str, per_host: int) -> AbstractContextManager[object]:
        """Waits until fewer than `per_host` are inside for this name, counting other processes."""

    def robots(self, origin: str) -> Robots | None: ...

    def save_robots(self, origin: str, robots: Robots) -> None: ...

    def next_page_at(self, origin: str) -> datetime | None:
        """Returns when the origin's `Crawl-delay` next lets us ask for a page."""

    def save_next_page_at(self, origin: str, time: datetime) -> None:
        """Replaces the stored time, even a later one."""


class Slots:
    """Lets in so many threads for each key. A key that nobody holds or waits for takes no memory."""

    def __init__(self, per_key: int) -> None:
        self._per_key = per_key
        self._semaphores: dict[str, threading.Semaphore] = {}
        self._users: Counter[str] = Counter()
        self._lock = threading.Lock()

    @contextmanager
    def hold(self, key: str) -> Iterator[None]:
        with self._lock:
            if key not in self._semaphores:
                self._semaphores[key] = threading.Semaphore(self._per_key)
            semaphore = self._semaphores[key]
            self._users[key] += 1
        try:
            with semaphore:
                yield
        finally:
            with self._lock:
                self._users[key] -= 1
                if not self._users[key]:
                    del self._users[key], self._semaphores[key]


class LruCache(Generic[Value]):
    """Keeps the values of the keys that were last used, up to a total weight."""

    def __init__(self, capacity: int) -> None:
        self._free = capacity
        self._kept: OrderedDict[str, tuple[Value, int]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: str) -> Value | None:
        with self._lock:
            if key not in self._kept:
                return None
            self._kept.move_to_end(key)
            return self._kept[key][0]

    def put(self, key: str, value: Value, weight: int = 1) -> None:
        with self._lock:
            if key in self._kept:
                self._free += self._kept.pop(key)[1]
            self._kept[key] = value, weight
            self._free -= weight
            while self._free < 0:
                _, (_, freed) = self._kept.popitem(last=False)
                self._free += freed
