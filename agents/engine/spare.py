"""One process that is started ahead of need, so that a short job does not wait for the CLI to start."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from agents.engine.connection import Connection
from agents.engine.protocol import Job

Connect = Callable[[Job[Any]], Connection]


class Spare:
    def __init__(self, connect: Connect, lifetime: float) -> None:
        self._connect = connect
        self._lifetime = lifetime
        self._job: Job[Any] | None = None
        self._ready: Connection | None = None
        self._renewal: asyncio.TimerHandle | None = None

    def keep(self, job: Job[Any]) -> None:
        if not self._fits(job):
            self.discard()
            self._job = job
        self.refill()

    def take(self, job: Job[Any]) -> Connection | None:
        """A process keeps its history, so it serves one job."""
        if not self._fits(job):
            return None
        taken, self._ready = self._ready, None
        return taken

    def refill(self) -> None:
        if self._job is None or self._ready is not None:
            return
        self.discard()
        self._ready = self._connect(self._job)
        self._renewal = asyncio.get_running_loop().call_later(self._lifetime, self._renew)

    def discard(self) -> None:
        """A process may hold on to the login that it found when it started."""
        if self._renewal:
            self._renewal.cancel()
        if self._ready:
            self._ready.stop()
        self._ready = self._renewal = None

    def close(self) -> None:
        self.discard()
        self._job = None

    def _fits(self, job: Job[Any]) -> bool:
        return self._job is not None and job.session is None and _shape(job) == _shape(self._job)

    def _renew(self) -> None:
        self.discard()
        self.refill()


def _shape(job: Job[Any]) -> object:
    """All that a process is told when it starts."""
    offered = [(tool.name, tool.description, tool.arguments, tool.pauses) for tool in job.own_tools]
    return replace(job, prompt="", images=(), own_tools=(), caps=replace(job.caps, seconds=0)), offered
