"""Where moto and the sample site listen, and by what name the functions reach them."""

from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Interface
from typing import Any


@dataclass(frozen=True)
class Host:
    name: str
    interface: IPv4Interface

    @property
    def address(self) -> str:
        return str(self.interface.ip)

    def admits(self, request: object, client_address: Any) -> bool:
        """Whether a client is on this network. Linux takes packets for any of its addresses from any network."""
        return IPv4Address(client_address[0]) in self.interface.network


LOOPBACK = Host("127.0.0.1", IPv4Interface("127.0.0.1/8"))
