"""The queue that agent work runs through: limits, parking, failures and crash counts, for every feature."""

import time
from collections import Counter
from collections.abc import Awaitable, Callable, Hashable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from agents.runtime.cancellation import despite_cancellation
from agents.runtime.failures import explained
from agents.runtime.parking import Parked, RunOwner, park, redraw
from agents.runtime.workers import Jobs, Worker
from storage.db import Database, Reader, Tx, state
from storage.errors import KinError
from storage.phrases import Phrase
from storage.runtime import waits
from storage.runtime.waits import Reason

K = TypeVar("K", bound=Hashable)

STEADY_SECONDS = {3: 10, 4: 60}
"""A job that this many crashes in a row cut off is a suspect, and starts only once Kin has been up for this long."""
MAX_CRASHES = max(STEADY_SECONDS)
LOOK_AGAIN_SECONDS = 30
RUNNING_SUSPECT = "running_suspect"
"""Names the one job, of all queues, that is having its last try."""


class StaleEpoch(Exception):
    """The row changed while the work was being done, so its result is void."""


@dataclass(frozen=True)
class CrashCounter:
    """How many attempts at a job began and never ended. It is raised before each attempt and cleared after it."""

    name: str

    async def load(self, db: Reader) -> int:
        return int(await state.get(db, f"crashes:{self.name}") or 0)

    async def store(self, tx: Tx, count: int) -> None:
        await state.put(tx, f"crashes:{self.name}", count or None)


@dataclass(frozen=True)
class AgentJob:
    key: Hashable
    """A running job is cancelled when no due job has its key."""
    crashes: CrashCounter
    run: Callable[[], Awaitable[object]]
    on_failure: Callable[[Tx, Phrase], Awaitable[object]]
    """Tells a person why, keeps what they asked for behind a Retry, and makes the job no longer due."""
    holders: tuple[str, ...]
    """The job does not start while one of these has a wait. One that is running goes on."""
    on_park: Callable[[Tx], Awaitable[object]] | None = None
    cleanup: Callable[[], Awaitable[object]] | None = None
    """Runs last, however the attempt ended."""
    task_id: str | None = None
    urgent: bool = False
    """A person has only just asked for it, so it starts at once even as a suspect."""


class AgentQueue(Jobs):
    """Runs the jobs that `due` lists, in its order, as far as their `slots` allow.

    `due` is given the keys that are running. `slots` names the slots that a key takes, and how many of each exist.
    """

    def __init__(
        self,
        db: Database,
        due: Callable[[frozenset[Any]], Awaitable[Iterable[AgentJob]]],
        slots: Callable[[Any], Mapping[str, int]] = lambda _: {},
    ) -> None:
        super().__init__(self.runnable)
        self._db = db
        self._due = due
        self._slots = slots
        self._started = time.monotonic()

    async def runnable(self, running: frozenset[Hashable]) -> dict[Hashable, Worker]:
        jobs = {job.key: job for job in await self._due(running)}
        parked = await waits.holders(self._db) if jobs.keys() - running else frozenset()
        free = [key for key, job in jobs.items() if key in running or parked.isdisjoint(job.holders)]
        return {key: partial(self._attempt, jobs[key]) for key in within_limits(free, running, self._slots)}

    async def _attempt(self, job: AgentJob) -> None:
        try:
            await self._run_counted(job)
        except StaleEpoch:
            return
        except Parked:
            if job.on_park:
                async with self._db.transaction() as tx:
                    await job.on_park(tx)
        except Exception as error:
            why = explained(error, f"The job {job.crashes.name}")
            async with self._db.transaction() as tx:
                await job.on_failure(tx, why)
        finally:
            if job.cleanup:
                await job.cleanup()

    async def _run_counted(self, job: AgentJob) -> None:
        """Work that brings Kin down would otherwise be started again after every restart."""
        parked = False
        try:
            async with self._db.transaction() as tx:
                if (crashes := await job.crashes.load(tx)) > MAX_CRASHES:
                    raise _given_up(crashes)
                parked = crashes in STEADY_SECONDS and not job.urgent and await self._park_suspect(tx, job, crashes)
                if not parked:
                    await job.crashes.store(tx, crashes + 1)
            if parked:
                raise Parked(Reason.CRASH)
            await job.run()
        finally:
            if not parked:
                await despite_cancellation(self._clear(job))

    async def _park_suspect(self, tx: Tx, job: AgentJob, crashes: int) -> bool:
        """Parks the suspect unless its turn has come. While it waits, no crash counts against it.

        Waiting for Kin to stay up keeps a restart loop from being blamed on it. Last tries are made one at a time, so
        that a job is not given up for the crashes of another that it always ran beside.
        """
        seconds = self._started + STEADY_SECONDS[crashes] - time.monotonic()
        if seconds <= 0 and crashes < MAX_CRASHES:
            return False
        if seconds <= 0 and not await state.get(tx, RUNNING_SUSPECT):
            await state.put(tx, RUNNING_SUSPECT, job.crashes.name)
            return False
        until = time.time() + (seconds if seconds > 0 else LOOK_AGAIN_SECONDS)
        await park(tx, RunOwner(job.holders[0], task_id=job.task_id), Reason.CRASH, until=until)
        return True

    async def _clear(self, job: AgentJob) -> None:
        async with self._db.transaction() as tx:
            await job.crashes.store(tx, 0)
            if await state.get(tx, RUNNING_SUSPECT) == job.crashes.name:
                await next_suspect(tx)


def _given_up(crashes: int) -> KinError:
    return KinError("Kin went down {count} times while working on this.", count=crashes)


def is_about_crashes(why: Phrase) -> bool:
    return why.template == _given_up(0).phrase.template


async def next_suspect(tx: Tx) -> None:
    """Ends the turn of the suspect that was running, and wakes the one that has waited longest."""
    await state.put(tx, RUNNING_SUSPECT, None)
    await redraw(tx, await waits.release_oldest(tx, Reason.CRASH))


def within_limits(due: Sequence[K], running: Set[K], slots: Callable[[K], Mapping[str, int]]) -> list[K]:
    """What runs and is still due, then what can start. A cancelled job keeps its slots until it has ended."""
    chosen = [key for key in due if key in running]
    used = Counter(slot for key in running for slot in slots(key))
    for key in due:
        needed = slots(key)
        if key not in running and all(used[slot] < most for slot, most in needed.items()):
            used.update(needed.keys())
            chosen.append(key)
    return chosen
