"""Monitors look at a site or a log on a timer, with no model. While all is well, a site's monitor reads no row."""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass
from functools import partial

from agents.deploys import rollbacks
from agents.production import lifecycle
from agents.production.log_reader import LogReader
from agents.production.shell import cleaned
from agents.production.sites import Look, SiteVisitor, open_session, wait_for
from agents.runtime.context import AppContext
from agents.runtime.workers import Jobs, Worker, keep_running
from storage.config.project_settings import Monitor
from storage.config.secrets import Secrets
from storage.deploys import deploys
from storage.deploys.deploys import APPROVED, DeployState
from storage.production import incidents
from storage.production.incidents import IncidentKind, Sighting
from storage.projects import projects

IsOnline = Callable[[], Awaitable[bool]]
"""Whether Kin's own network works."""

FAILURES, SUCCESSES = 3, 2
"""How many looks in a row open an incident, and how many close it."""
SHORTEST_GAP, LONGEST_PAUSE = 0.3, 20
COMMANDS_AT_ONCE = 4


async def run_monitors(app: AppContext, is_online: IsOnline) -> None:
    """Runs until it is cancelled. A monitor starts again whenever its settings change."""

    async def wanted(running: frozenset[object]) -> dict[object, Worker]:
        return {
            (project.id, name, monitor): partial(watch, project.id, name, monitor)
            for project in await projects.active(app.db)
            for name, monitor in project.settings.monitors.items()
        }

    async def watch(project_id: str, name: str, monitor: Monitor) -> None:
        if monitor.url:
            kind, look = IncidentKind.OUTAGE, SiteVisitor(app.db, session, project_id, name, monitor).look
        else:
            kind, look = IncidentKind.UNWATCHED, LogReader(app, turns[project_id], project_id, name, monitor).look
        await _Watch(app, is_online, project_id, name, kind).run(look, monitor.seconds)

    turns = defaultdict[str, asyncio.Semaphore](lambda: asyncio.Semaphore(COMMANDS_AT_ONCE))
    async with open_session() as session:
        await keep_running(app.db, Jobs(wanted))


@dataclass
class _Watch:
    app: AppContext
    is_online: IsOnline
    project_id: str
    name: str
    kind: IncidentKind
    has_passed: bool = False
    down: bool = False
    contrary: tuple[float, ...] = ()
    """When each of the latest looks that contradict `down` began."""

    @property
    def key(self) -> str:
        return f"{self.kind}:{self.name}"

    async def run(self, take_look: Callable[[], Coroutine[None, None, Look]], seconds: float) -> None:
        """A change is confirmed by quicker looks, which all fit into one interval. They are judged in order."""
        last = await incidents.latest(self.app.db, self.project_id, self.key)
        self.down, waiting = bool(last and last.is_open), deque[tuple[float, asyncio.Task[Look]]]()
        # Beside a look that hangs, the next begins early enough for all of them to end within the interval.
        patience = max(min((seconds - wait_for(seconds)) / FAILURES, LONGEST_PAUSE), SHORTEST_GAP)
        try:
            while True:
                waiting.append((began := time.time(), asyncio.create_task(take_look())))
                overlaps = self.kind is IncidentKind.OUTAGE and not self.down and len(waiting) < FAILURES
                while waiting and (await asyncio.wait([waiting[0][1]], timeout=patience if overlaps else None))[0]:
                    since, looked = waiting.popleft()
                    await self._judge(looked.result(), since)
                if not waiting:
                    pause = min(seconds / FAILURES, LONGEST_PAUSE) if self.contrary else seconds
                    await asyncio.sleep(min(began + pause - time.time(), pause))
        finally:
            for _, looking in waiting:
                looking.cancel()

    async def _judge(self, look: Look, began: float) -> None:
        failed = look.problem is not None
        self.has_passed |= not failed
        if failed and await self._is_excused(look):
            self.contrary = ()
        elif failed == self.down:
            self.contrary = ()
            if failed:
                await self._fail(look, began)
        elif len(contrary := (*self.contrary, began)) < (SUCCESSES if self.down else FAILURES):
            self.contrary = contrary
        else:
            await (self._fail(look, contrary[0]) if failed else self._recover())
            self.down, self.contrary = failed, ()

    async def _is_excused(self, look: Look) -> bool:
        """Whether a failure says nothing of the site: it still waits for its first deploy, or Kin is offline."""
        db, coming = self.app.db, (DeployState.REQUESTED, DeployState.OFFERED, *APPROVED)
        unborn = not self.has_passed and not await deploys.live(db, self.project_id)
        if unborn and await deploys.in_state(db, coming, self.project_id):
            return True
        return not look.answered and not await self.is_online()

    async def _fail(self, look: Look, since: float) -> None:
        assert look.problem
        excerpt = cleaned(look.excerpt, Secrets(self.app.home).last_known())
        seen = {"title": look.problem, "excerpt": excerpt, "started_at": since}
        sighting = Sighting.model_validate({"key": self.key, "kind": self.kind, "source": self.name} | seen)
        async with self.app.db.transaction() as tx:
            project = await projects.get(tx, self.project_id)
            incident = await lifecycle.report(tx, project, sighting)
            # A monitor that has never passed may only have a wrong address.
            if self.kind is IncidentKind.OUTAGE and self.has_passed and not incident.muted:
                await rollbacks.consider(tx, project, self.name, began=incident.started_at, seen=since)

    async def _recover(self) -> None:
        async with self.app.db.transaction() as tx:
            await lifecycle.recover(tx, self.project_id, self.key)
