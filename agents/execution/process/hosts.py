"""Which hosts and addresses a sandbox may reach. These are pure decisions: the proxy does the resolving."""

import socket
from collections.abc import Container, Iterable
from contextlib import suppress
from ipaddress import IPv4Address, IPv4Network, IPv6Address, ip_address, ip_network
from typing import NamedTuple, Self
from urllib.parse import urlsplit

WEB_PORTS = {"http": 80, "https": 443}
FIRST_FREE_PORT = 1024
_NAT64 = ip_network("64:ff9b::/96")
_AMAZON_METADATA = ip_network("fd00:ec2::/32")
_STAND_INS = tuple(map(ip_network, ("198.18.0.0/16", "192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24")))
"""Reserved for benchmarks and examples. VPN clients and caching gateways answer with these for public sites."""


class Endpoint(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, url: str) -> Self:
        """The endpoint of a URL, or of `host:port`. Raises `ValueError` if there is none."""
        parts = urlsplit(url if "://" in url else f"//{url}")
        host, port = (parts.hostname or "").rstrip("."), parts.port or WEB_PORTS.get(parts.scheme)
        if not (port and 0 < len(host) < 254 and host.isascii() and all(c.isalnum() or c in "-_.:" for c in host)):
            raise ValueError(f"{url[:100]!r} names no host and port")
        return cls(str(ip_literal(host) or host), port)

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def label(self) -> str:
        """As the owner would list it: a name needs no usual port, but an address or this machine always has one."""
        plain = self.port in WEB_PORTS.values() and not (ip_literal(self.host) or self.is_loopback)
        return self.host if plain else str(self)

    @property
    def is_loopback(self) -> bool:
        address = ip_literal(self.host)
        return address.is_loopback if address else self.host == "localhost"


def is_listed(endpoint: Endpoint, hosts: Iterable[str]) -> bool:
    """Whether an entry covers the endpoint. An entry is `name`, `*.name` or an address, with an optional `:port`."""
    names = {endpoint.host, str(endpoint)}
    labels = [] if ip_literal(endpoint.host) else endpoint.host.split(".")
    for start in range(1, len(labels)):
        parent = ".".join(["*", *labels[start:]])
        names |= {parent, f"{parent}:{endpoint.port}"}
    return any(entry.lower() in names for entry in hosts)


def may_connect(address: Endpoint, hosts: Iterable[str], own: Container[str]) -> bool:
    """Whether a listed name may lead to this address. A private one, or one of this machine, must be listed itself."""
    return is_public_address(address.host, own) or is_listed(address, hosts)


def is_public_address(host: str, own: Container[str] = ()) -> bool:
    address = ip_literal(host)
    return bool(address and address.is_global and not address.is_multicast and str(address) not in own)


def stands_in(name: Endpoint, address: Endpoint, neighbours: Iterable[IPv4Network]) -> bool:
    """Whether the resolver has put this address in place of a public site's. `neighbours` are the machine's LANs."""
    found = ip_literal(address.host)
    is_site = name.port in WEB_PORTS.values() and not ip_literal(name.host)
    return bool(
        is_site and found and any(found in one for one in _STAND_INS) and all(found not in lan for lan in neighbours)
    )


def is_link_local(host: str) -> bool:
    """Cloud servers hand out their keys at such an address."""
    address = ip_literal(host)
    return bool(address and (address.is_link_local or address in _AMAZON_METADATA))


def loopback_ports(hosts: Iterable[str]) -> set[int]:
    """The ports of this machine among the entries. Programs ask no proxy for those, so they are forwarded."""
    ports = set()
    for entry in hosts:
        with suppress(ValueError):
            if (endpoint := Endpoint.parse(entry)).is_loopback and endpoint.port >= FIRST_FREE_PORT:
                ports.add(endpoint.port)
    return ports


def ip_literal(host: str) -> IPv4Address | IPv6Address | None:
    """The address that a host spells, in any form that the resolver accepts. IPv4 inside IPv6 counts as IPv4."""
    if ":" in host:
        address = IPv6Address(host)
        translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        return address.ipv4_mapped or address.sixtofour or translated or address
    with suppress(OSError):
        return ip_address(socket.inet_aton(host))
    return None
