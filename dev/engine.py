"""Finds Docker, and the address at which its containers reach this machine. As a program, it checks for both."""

import os
import socket
import sys
from ipaddress import IPv4Interface, IPv4Network
from typing import Any

import docker

from dev.network import LOOPBACK, Host

HOST_NAME = "host.docker.internal"

_WAIT_SECONDS = 5
_INSTEAD = "`make invoke` runs the same functions without Docker, on Linux."


def find_host() -> Host:
    """Finds where containers reach us, and sets DOCKER_HOST, since SAM does not follow Docker's current context."""
    url = os.environ.get("DOCKER_HOST")
    try:
        url = os.environ["DOCKER_HOST"] = url or docker.ContextAPI.kwargs_from_context().get("base_url", "")
        client = docker.from_env(timeout=_WAIT_SECONDS)
        info = client.info()
        if sys.platform != "linux" or "Docker Desktop" in info["OperatingSystem"]:
            return Host(HOST_NAME, LOOPBACK.interface)  # Its virtual machine passes that name on to our loopback.
        host = Host(HOST_NAME, _gateway(client.api.inspect_network("bridge")))
    except (docker.errors.DockerException, OSError) as error:
        raise SystemExit(
            f"`sam local invoke` needs Docker, and none answers at {url}.\n"
            f"Install or start it, and see that you may use it. {_INSTEAD}"
        ) from error
    if "name=rootless" in (info.get("SecurityOptions") or []) or not _is_ours(host.address):
        raise SystemExit(f"The Docker at {url} is rootless or remote, so its containers cannot reach moto.\n{_INSTEAD}")
    return host


def _gateway(bridge: Any) -> IPv4Interface:
    config = next(each for each in bridge["IPAM"]["Config"] if ":" not in each["Subnet"])
    subnet = IPv4Network(config["Subnet"], strict=False)
    return IPv4Interface((config.get("Gateway") or subnet[1], subnet.prefixlen))


def _is_ours(address: str) -> bool:
    try:
        socket.create_server((address, 0)).close()
    except OSError:
        return False
    return True


if __name__ == "__main__":
    find_host()
