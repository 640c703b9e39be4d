"""Connects one sandbox to its proxy: the sockets that it listens on, and the variables that point programs there."""

import socket
import sys
from collections.abc import Mapping
from urllib.request import getproxies_environment

from agents.execution.process import seatbelt
from agents.execution.process.dialing import Dialer, Reach
from agents.execution.process.enclosure import Enclosure
from agents.execution.process.environment import JAVA_OPTIONS
from agents.execution.process.hosts import loopback_ports
from agents.execution.process.proxy import Proxy

_LOOPBACK = "localhost,.localhost,127.0.0.1,::1,0.0.0.0"


class SandboxNetwork:
    def __init__(self, enclosure: Enclosure) -> None:
        policy, packages = self._policy, self._packages = enclosure.policy, enclosure.packages
        unrestricted = policy.network or not policy.enforced
        reach = Reach.EVERYTHING if unrestricted or policy.trusted else Reach.PUBLIC if policy.merged else Reach.LISTED
        hosts = (*policy.hosts, *(f"{host}:{port}" for port in policy.ports for host in ("localhost", "127.0.0.1")))
        self.dialer = Dialer(reach, hosts, packages.registries)
        self._proxy = Proxy(self.dialer, packages)
        self._own_loopback = enclosure.has_mounts and not policy.network
        self._ports = {*policy.ports, *loopback_ports([*policy.hosts, *map(str, packages.registries)])}
        # With the machine's network, the proxy is needed only to record hosts or to add a login.
        self._needed = policy.merged or not unrestricted or bool(packages.logins or getproxies_environment())
        self._port = 0

    async def prepare(self) -> set[int]:
        """Listens already if the sandbox shares the machine's loopback. Returns the ports that it may reach there."""
        if self._needed and not self._own_loopback:
            on_macos = sys.platform == "darwin"
            await self._serve_proxy(seatbelt.proxy_listener() if on_macos else socket.create_server(("127.0.0.1", 0)))
        return {*self._ports, self._port}

    def addresses(self) -> list[tuple[str, int]]:
        """Where Kin has to listen inside the sandbox. Port 0 is for the proxy."""
        forwarded = [(host, port) for port in sorted(self._ports) for host in ("127.0.0.1", "::1")]
        return [*forwarded, ("127.0.0.1", 0)] if self._own_loopback else []

    async def serve(self, listeners: list[socket.socket], env: Mapping[str, str]) -> dict[str, str]:
        """Serves the sockets that were asked for by `addresses`, and returns the variables to add to `env`."""
        for listener in listeners:
            if listener.getsockname()[1] in self._ports:
                await self._proxy.forward(listener)
            else:
                await self._serve_proxy(listener)
        return self._variables(env) if self._port else {}

    async def close(self) -> None:
        await self._proxy.close()
        if self._policy.merged:
            await self.dialer.forget_closed_ports()

    async def _serve_proxy(self, listener: socket.socket) -> None:
        self._port = listener.getsockname()[1]
        await self._proxy.serve(listener)

    def _variables(self, env: Mapping[str, str]) -> dict[str, str]:
        url = f"http://127.0.0.1:{self._port}"
        # A mirror on this machine must pass through the proxy to be recorded, or to get its login. On the sandbox's
        # own loopback, though, `localhost` must mean its services.
        through_proxy = self._policy.merged or any(one.endpoint.is_loopback for one in self._packages.logins)
        direct = "" if through_proxy and not self._own_loopback else _LOOPBACK
        variables = {"HTTP_PROXY": url, "HTTPS_PROXY": url, "NO_PROXY": direct}
        variables |= {name.lower(): value for name, value in variables.items()}
        variables |= {"YARN_HTTP_PROXY": url, "YARN_HTTPS_PROXY": url, "NODE_USE_ENV_PROXY": "1"}
        java = " ".join(
            f"-D{scheme}.proxyHost=127.0.0.1 -D{scheme}.proxyPort={self._port}" for scheme in ("http", "https")
        )
        java += " -Daether.connector.http.useSystemProperties=true"
        return variables | {name: f"{env.get(name, '')} {java}".strip() for name in JAVA_OPTIONS}
