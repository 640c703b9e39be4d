"""The proxy's way out: checking where a host leads, and connecting there or through the owner's own proxy."""

import asyncio
import base64
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum, auto
from ipaddress import IPv4Network
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

import psutil

from agents.execution.process.hosts import (
    Endpoint,
    ip_literal,
    is_link_local,
    is_listed,
    loopback_ports,
    may_connect,
    stands_in,
)

CONNECT_SECONDS = 15
LOOKUP_KEPT_SECONDS = 30
MOST_RECORDED = 100
MOST_REFUSALS = 8

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class HostRefused(Exception):
    """The sandbox may not reach a host. The message goes to the program that tried."""


@dataclass(frozen=True)
class OwnersProxy:
    url: str

    @property
    def headers(self) -> list[tuple[bytes, bytes]]:
        login = basic_login(self.url)
        return [(b"Proxy-Authorization", login.encode())] if login else []

    async def connect(self) -> Streams:
        scheme = urlsplit(self.url).scheme
        if scheme not in ("http", "https"):
            raise OSError(f"Kin can use an HTTP proxy, but not {scheme}")
        host, port = Endpoint.parse(self.url)
        return await asyncio.open_connection(
            host, port, ssl=ssl.create_default_context() if scheme == "https" else None
        )

    async def tunnel(self, endpoint: Endpoint) -> Streams:
        reader, writer = await self.connect()
        try:
            lines = [f"CONNECT {endpoint} HTTP/1.1".encode(), f"Host: {endpoint}".encode()]
            writer.write(b"\r\n".join([*lines, *map(b": ".join, self.headers), b"", b""]))
            status = (await reader.readuntil(b"\r\n\r\n")).partition(b"\r\n")[0].decode(errors="replace")
            if status.split()[1:2] != ["200"]:
                raise OSError(f"the proxy in Kin's environment answered {status[:100]}. Check its address and login")
        except BaseException:
            writer.close()
            raise
        return reader, writer


class Reach(Enum):
    LISTED = auto()
    PUBLIC = auto()
    """Any public host, beside those that are listed."""
    EVERYTHING = auto()


@dataclass
class Dialer:
    reach: Reach
    hosts: tuple[str, ...]
    registries: frozenset[Endpoint]
    """The registries in the owner's own settings, which may be at any address."""
    reached: set[str] = field(default_factory=set)
    """The names and public addresses that were reached, as entries for `hosts`."""
    private: set[str] = field(default_factory=set)
    """The local and private addresses that were reached although `hosts` lacks them."""
    _listening: dict[object, list[str]] = field(default_factory=dict)
    _lookups: dict[tuple[Endpoint, bool], asyncio.Task[list[Endpoint]]] = field(default_factory=dict)

    @contextmanager
    def refusals(self) -> Iterator[list[str]]:
        """Collects what is refused during the block, as the entries that `hosts` lacks."""
        refused = self._listening[key := object()] = []
        try:
            yield refused
        finally:
            del self._listening[key]

    async def connect(self, endpoint: Endpoint, scheme: str) -> tuple[Streams, OwnersProxy | None]:
        """A connection to the endpoint. For plain HTTP it may be to the owner's proxy, which is then returned too."""
        reach = Reach.EVERYTHING if endpoint in self.registries else self.reach
        needs_listing = reach is Reach.LISTED or (reach is Reach.PUBLIC and endpoint.is_loopback)
        if needs_listing and not is_listed(endpoint, self.hosts):  # Before resolving: a lookup carries data too.
            raise self._refusal(endpoint.label, f"{endpoint.label} is not among the hosts that the owner allows")
        proxy = owners_proxy(endpoint, scheme)
        async with asyncio.timeout(CONNECT_SECONDS):
            addresses = await asyncio.shield(self._lookup(endpoint, needed=proxy is None))
            closed = self._closed(endpoint, addresses)
            # The owner's proxy resolves the name again, and may choose any of its addresses.
            lacking = closed if proxy or closed == addresses else []
            if lacking and reach is not Reach.EVERYTHING:
                raise self._refusal(str(lacking[0]), f"{endpoint.host} leads to the private address {lacking[0]}")
            if proxy:
                streams = await (proxy.connect() if scheme == "http" else proxy.tunnel(endpoint))
            else:
                streams = await _first_that_answers(lacking or [one for one in addresses if one not in closed])
        if endpoint not in self.registries and not any(is_link_local(one.host) for one in (endpoint, *addresses)):
            self._record(endpoint, lacking)
        return streams, proxy if scheme == "http" else None

    def _lookup(self, endpoint: Endpoint, *, needed: bool) -> asyncio.Task[list[Endpoint]]:
        """Shared for a while. pnpm connects once for each package, and resolvers drop such bursts of questions."""

        def forget(lookup: asyncio.Task[list[Endpoint]]) -> None:
            if lookup.cancelled() or lookup.exception():
                del self._lookups[key]
            else:
                lookup.get_loop().call_later(LOOKUP_KEPT_SECONDS, self._lookups.pop, key)

        if (key := (endpoint, needed)) not in self._lookups:
            self._lookups[key] = asyncio.create_task(_resolve(endpoint, needed=needed))
            self._lookups[key].add_done_callback(forget)
        return self._lookups[key]

    def _closed(self, endpoint: Endpoint, addresses: list[Endpoint]) -> list[Endpoint]:
        """The endpoint's addresses that are private and not listed."""
        if endpoint.is_loopback:
            return [] if is_listed(endpoint, self.hosts) else addresses
        own, lans = _own_addresses()
        return [
            one
            for one in addresses
            if not may_connect(one, self.hosts, own) and (one.host in own or not stands_in(endpoint, one, lans))
        ]

    def _record(self, endpoint: Endpoint, private: list[Endpoint]) -> None:
        if len(self.reached) + len(self.private) >= MOST_RECORDED:
            return
        self.private |= set(map(str, [endpoint] if private and endpoint.is_loopback else private))
        is_address = endpoint.is_loopback or ip_literal(endpoint.host)
        if not (is_address and (private or is_listed(endpoint, self.hosts))):
            self.reached.add(endpoint.label)

    async def forget_closed_ports(self) -> None:
        """Call it when the sandbox has ended. A local port that closed with it was its own, and not the machine's."""
        for entry in [entry for entry in self.private if loopback_ports([entry])]:
            try:
                (await asyncio.wait_for(asyncio.open_connection(*Endpoint.parse(entry)), 1))[1].close()
            except OSError:
                self.private.discard(entry)

    def _refusal(self, entry: str, why: str) -> HostRefused:
        for refused in self._listening.values():
            if entry not in refused and len(refused) < MOST_REFUSALS:
                refused.append(entry)
        return HostRefused(f"Kin's sandbox refused this connection: {why}.")


def basic_login(url: str) -> str | None:
    """The login inside a URL, as the value of an authorization header."""
    parts = urlsplit(url)
    if parts.username is None:
        return None
    return "Basic " + base64.b64encode(f"{unquote(parts.username)}:{unquote(parts.password or '')}".encode()).decode()


def owners_proxy(endpoint: Endpoint, scheme: str) -> OwnersProxy | None:
    proxies = getproxies_environment()
    url = proxies.get(scheme) or proxies.get("all")
    if not url or endpoint.is_loopback or proxy_bypass_environment(str(endpoint), proxies):
        return None
    return OwnersProxy(url if "://" in url else f"http://{url}")


async def _resolve(endpoint: Endpoint, *, needed: bool) -> list[Endpoint]:
    try:
        found = await asyncio.get_running_loop().getaddrinfo(*endpoint, type=socket.SOCK_STREAM)
    except socket.gaierror:
        if needed:
            raise
        return []
    return list(dict.fromkeys(Endpoint(str(address[0]), endpoint.port) for *_, address in found))


def _own_addresses() -> tuple[set[str], list[IPv4Network]]:
    """This machine's addresses and LANs. A rented server's addresses are public, and its services may answer there."""
    found = [one for interface in psutil.net_if_addrs().values() for one in interface]
    lans = (one for one in found if one.family == socket.AF_INET and one.broadcast and one.netmask)
    return (
        {str(ip_literal(one.address)) for one in found if one.family in (socket.AF_INET, socket.AF_INET6)},
        [IPv4Network(f"{one.address}/{one.netmask}", strict=False) for one in lans],
    )


async def _first_that_answers(addresses: list[Endpoint]) -> Streams:
    """Connects to the very addresses that were checked, so a second lookup cannot change them."""
    for address in addresses[:-1]:
        try:
            return await asyncio.wait_for(asyncio.open_connection(*address), CONNECT_SECONDS / 5)
        except OSError:
            continue
    return await asyncio.open_connection(*addresses[-1])
