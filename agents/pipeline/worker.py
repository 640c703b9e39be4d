"""The pipeline's worker: it starts what is due and stops what no longer is."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from functools import partial

from agents.departments import Department
from agents.failures import explained
from agents.office import Office
from agents.pipeline import lifecycle, progress
from agents.pipeline.checking import Checker
from agents.pipeline.closing import close_task
from agents.pipeline.decisions import Decisions
from agents.pipeline.due import Board, Kind, Work, due
from agents.pipeline.lifecycle import Overtaken
from agents.pipeline.merging import Merger
from agents.pipeline.planning import plan_task
from agents.pipeline.site import Clearance
from agents.pipeline.stepping import MAX_CRASHES, Stepper
from agents.runner import Parked, Runner
from agents.workers import Jobs, Worker, keep_running
from storage import projects, steps, tasks, waits
from storage.db import Tx
from storage.events import Event
from storage.phrases import KinError, Phrase
from storage.tasks import Status, Task


class Pipeline:
    def __init__(self, office: Office, runner: Runner) -> None:
        self._office = office
        self._db = office.db
        self._runner = runner
        clearance = Clearance(office)
        self._stepper = Stepper(office, runner, clearance)
        self._checker = Checker(office, clearance)
        self._merger = Merger(office, self._checker)
        self.jobs = Jobs(self._wanted)

    def department(self) -> Department:
        decisions = Decisions(self._office).by_kind()
        return Department(workers=(self._work,), decisions=decisions, reactions={"project.changed": _show_pause})

    async def _work(self) -> None:
        async with self._db.transaction() as tx:
            await progress.recover(tx)
        await keep_running(self._db, ["tasks", "steps", "waits", "projects"], self.jobs)

    async def _wanted(self, running: frozenset[Work]) -> dict[Work, Worker]:
        async with self._db.transaction() as tx:  # Only to read every table as of one moment.
            open_tasks = await tasks.unclosed(tx)
            board = Board(
                tasks=open_tasks,
                steps=await steps.of_running_tasks(tx),
                projects={project.id: project for project in await projects.with_open_tasks(tx)},
                waiting=await waits.holders(tx),
                limits=self._office.config.now.limits,
            )
        by_id = {task.id: task for task in open_tasks}
        return {work: partial(self._do, work, by_id[work.task_id]) for work in due(board, running)}

    async def _do(self, work: Work, task: Task) -> None:
        try:
            async with nullcontext() if work.step_id else self._counted(task):
                await self._dispatch(work, task)
        except (Overtaken, Parked):
            return
        except Exception as error:
            await self._fail(work, explained(error, f"{work.kind} of {task.id}"))

    @asynccontextmanager
    async def _counted(self, task: Task) -> AsyncIterator[None]:
        """Work that brings Kin down would otherwise be started again after every restart."""
        try:
            if task.crashes > MAX_CRASHES:
                raise KinError("Kin went down {count} times while working on this.", count=task.crashes)
            await self._count(task, task.crashes + 1)
            yield
        finally:
            await asyncio.shield(self._count(task, 0))

    async def _count(self, task: Task, crashes: int) -> None:
        async with self._db.transaction() as tx:
            await tasks.change(tx, task.id, crashes=crashes)

    async def _dispatch(self, work: Work, task: Task) -> None:
        match work.kind:
            case Kind.PLAN:
                await plan_task(self._office, self._runner, task)
            case Kind.STEP:
                await self._stepper.run(await steps.get(self._db, work.step_id or 0))
            case Kind.CHECK:
                await self._checker.run(task)
            case Kind.MERGE:
                await self._merger.run(task)
            case Kind.CLOSE:
                await close_task(self._office, self._runner, task)

    async def _fail(self, work: Work, why: Phrase) -> None:
        async with self._db.transaction() as tx:
            task = await tasks.get(tx, work.task_id)
            if work.kind is Kind.CLOSE:
                await tasks.change(tx, task.id, closed=True)
            elif work.step_id and task.status in (Status.QUEUED, Status.RUNNING):
                task = task if task.status is Status.RUNNING else await lifecycle.move(tx, task, Status.RUNNING)
                await progress.step_failed(tx, task, await steps.get(tx, work.step_id), why)
            elif not work.step_id and task.epoch == work.epoch:
                await lifecycle.fail(tx, task, why)


async def _show_pause(tx: Tx, event: Event) -> None:
    for task in await tasks.in_status(tx, tasks.WORKING) if event.data.get("name") == "paused" else ():
        if task.project_id == event.project_id:
            await lifecycle.redraw(tx, task.id)
