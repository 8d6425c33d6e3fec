"""Looks up a host and connects to it within the time limit, refusing private addresses."""

import contextlib
import errno
import ipaddress
import itertools
import queue
import socket
import threading
from concurrent.futures import Future
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address
from typing import Any, NamedTuple

from feedmill.errors import FeedmillError
from feedmill.http_client import errors
from feedmill.http_client.time_budget import TimedSocket, seconds_left

# How long an address that does not answer may keep us from trying the host's next one.
_SECONDS_PER_ADDRESS = 4.0
# No route, no interface, no address of our own, or no file left to open.
_OUR_FAULTS = frozenset({errno.ENETUNREACH, errno.ENETDOWN, errno.EADDRNOTAVAIL, errno.EMFILE, errno.ENFILE})

_GLOBAL_UNICAST = IPv6Network("2000::/3")
_NAT64 = IPv6Network("64:ff9b::/96")
# Older Pythons call most of this block global.
_PROTOCOL_ASSIGNMENTS = IPv4Network("192.0.0.0/24")


class _Address(NamedTuple):
    family: socket.AddressFamily
    endpoint: tuple[Any, ...]


class Dialer:
    """Opens sockets. A DNS lookup cannot be interrupted, so it runs on a spare thread that we can stop waiting for.

    The threads are daemons, as an executor's are not: a lookup that hangs must not keep the process from ending.
    """

    def __init__(self) -> None:
        self._lookups: queue.SimpleQueue[tuple[str, int, Future[list[_Address]]] | None] = queue.SimpleQueue()
        self._spare_threads = threading.Semaphore(0)

    def connect(self, host: str, port: int, *, is_trusted: bool) -> socket.socket:
        """Connects to the very address that was checked, so a second answer from DNS cannot slip past the guard."""
        try:
            addresses = self._resolve(host, port, seconds_left())
        except OSError as error:
            is_ours = error.errno == socket.EAI_AGAIN or error.errno in _OUR_FAULTS
            raise _unreached(host, error, is_ours=is_ours) from error
        allowed = [address for address in addresses if is_trusted or is_public(address.endpoint[0])]
        if not allowed:
            raise errors.private_address(host)
        faults: list[OSError] = []
        for index, address in enumerate(_alternating_families(allowed), 1):
            try:
                is_last = index == len(allowed)
                return _connect(address, seconds_left() if is_last else min(seconds_left() / 2, _SECONDS_PER_ADDRESS))
            except OSError as error:
                faults.append(error)
        # Many a working network has no route for IPv6, so that alone is no sign of an outage.
        theirs = [fault for fault in faults if fault.errno not in _OUR_FAULTS]
        has_ipv4 = any(address.family == socket.AF_INET for address in allowed)
        raise _unreached(host, (theirs or faults)[-1], is_ours=has_ipv4 and not theirs)

    def refuse_if_private(self, host: str, port: int) -> None:
        """Checks a host that a proxy will connect to. A name that we cannot look up is left to the proxy."""
        try:
            addresses = self._resolve(host, port, min(seconds_left() / 2, _SECONDS_PER_ADDRESS))
        except OSError:
            addresses = []
        is_local_name = host.rstrip(".").rpartition(".")[2] == "localhost"
        if is_local_name or not all(is_public(address.endpoint[0]) for address in addresses):
            raise errors.private_address(host)

    def close(self) -> None:
        self._lookups.put(None)

    def _resolve(self, host: str, port: int, seconds: float) -> list[_Address]:
        with contextlib.suppress(ValueError):
            family = socket.AF_INET if ipaddress.ip_address(host).version == 4 else socket.AF_INET6
            return [_Address(family, (host, port))]
        if not self._spare_threads.acquire(blocking=False):
            try:
                threading.Thread(target=self._serve_lookups, name="feedmill-dns", daemon=True).start()
            except RuntimeError as error:
                message = f"a thread could not be started to look up {host}; raise the limit on processes or memory"
                raise FeedmillError(message, "thread_limit") from error
        answer: Future[list[_Address]] = Future()
        self._lookups.put((host, port, answer))
        return answer.result(seconds)

    def _serve_lookups(self) -> None:
        while lookup := self._lookups.get():
            host, port, answer = lookup
            try:
                found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
                answer.set_result([_Address(family, endpoint) for family, *_, endpoint in found])
            except Exception as error:
                answer.set_exception(error)
            self._spare_threads.release()
        self._lookups.put(None)  # For the next thread.


def _unreached(host: str, error: OSError, *, is_ours: bool) -> errors.FetchError:
    if isinstance(error, TimeoutError):
        return errors.timeout(is_unreachable=True)
    why = f"{error.strerror or error} ({host})"
    return errors.offline(why) if is_ours else errors.network_fault(why, is_unreachable=True)


def _alternating_families(addresses: list[_Address]) -> list[_Address]:
    """Interleaves IPv6 and IPv4, so that a network with broken IPv6 costs one try, not one for each address."""
    preferred = [address for address in addresses if address.family == addresses[0].family]
    others = [address for address in addresses if address.family != addresses[0].family]
    return [address for pair in itertools.zip_longest(preferred, others) for address in pair if address]


def _connect(address: _Address, seconds: float) -> socket.socket:
    connection = TimedSocket(address.family, socket.SOCK_STREAM)
    try:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.settimeout(seconds)
        connection.connect(address.endpoint)
    except BaseException:
        connection.close()
        raise
    return connection


def is_public(address: str) -> bool:
    """Whether a link from a feed or a page may lead to this IP address."""
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        carried = _carried_ipv4(ip)
        if carried is None:
            return ip in _GLOBAL_UNICAST and ip.is_global
        ip = carried
    return ip.is_global and not ip.is_multicast and ip not in _PROTOCOL_ASSIGNMENTS


def _carried_ipv4(ip: IPv6Address) -> IPv4Address | None:
    """Returns the IPv4 address that packets for this one end up at, if there is one."""
    if ip in _NAT64:
        return IPv4Address(ip.packed[-4:])
    return ip.ipv4_mapped or ip.sixtofour
