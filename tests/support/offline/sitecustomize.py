"""Keeps a test's process on loopback. Python imports this at its start, since the folder is on `PYTHONPATH`."""

import errno
import os
import sys

_RESERVED = (".example", ".invalid", ".test")


def _refuse_real_hosts(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        import socket

        host = arguments[0].decode() if isinstance(arguments[0], bytes) else arguments[0]
        if host and host != "localhost" and _address(host) is None:
            if not host.rstrip(".").endswith(_RESERVED):
                _report(host)
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
    elif event == "socket.connect" and isinstance(arguments[1], tuple):
        host = arguments[1][0]
        if host != "localhost" and not ((address := _address(host)) and address.is_loopback):
            _report(host)
            raise OSError(errno.ENETUNREACH, "Network is unreachable")


def _address(host):
    import ipaddress

    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _report(host):
    from pathlib import Path

    # A parallel run's process starts with its parent's log, and then makes its own.
    with Path(os.environ.get("REAL_HOSTS_LOG", _LOG)).open("a") as log:
        print(host, file=log)


if _LOG := os.environ.get("REAL_HOSTS_LOG"):
    sys.addaudithook(_refuse_real_hosts)
