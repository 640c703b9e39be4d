"""The pipeline's worker: it starts what is due and stops what no longer is."""

from functools import partial

from agents.execution.runner import Runner
from agents.projects.events import ProjectChanged
from agents.runtime.context import AppContext
from agents.runtime.features import Feature, subscribe
from agents.runtime.queue import AgentJob, AgentQueue, CrashCounter
from agents.runtime.workers import keep_running
from agents.tasks import hook_gates
from agents.tasks.pipeline import combining, lifecycle, progress, turns
from agents.tasks.pipeline.checking import Checker
from agents.tasks.pipeline.closing import close_task
from agents.tasks.pipeline.decisions import Decisions
from agents.tasks.pipeline.due import Board, Work, WorkKind, due
from agents.tasks.pipeline.merging import Merger
from agents.tasks.pipeline.planning import plan_task
from agents.tasks.pipeline.specialist import FeatureTools
from agents.tasks.pipeline.stepping import Stepper
from agents.tasks.prepared.keeper import PoolKeeper
from agents.tasks.prepared.pool import WorktreePool
from agents.tasks.workspace import SandboxCheck
from storage.db import Reader, Tx
from storage.phrases import Phrase
from storage.projects import projects
from storage.runtime import waits
from storage.tasks import steps, tasks
from storage.tasks.tasks import Status, Task


class Pipeline:
    def __init__(self, app: AppContext, runner: Runner, tools: FeatureTools = lambda *_: ()) -> None:
        self._app = app
        self._db = app.db
        self._runner = runner
        sandbox_check = SandboxCheck(app)
        self._pool = WorktreePool(app)
        self._stepper = Stepper(app, runner, sandbox_check, self._pool, tools)
        self._checker = Checker(app, sandbox_check, self._pool)
        self._merger = Merger(app, self._checker)
        self.jobs = AgentQueue(app.db, self._due)

    def feature(self) -> Feature:
        return Feature(
            stoppable=(self.jobs,),
            workers=(self._work, PoolKeeper(self._app, self._pool).run),
            approval_handlers={
                **Decisions(self._app).by_kind(),
                combining.KIND: combining.carry_out,
                hook_gates.KIND: hook_gates.carry_out,
            },
            event_handlers=(subscribe(ProjectChanged, _show_pause), *turns.EVENT_HANDLERS),
        )

    async def _work(self) -> None:
        async with self._db.transaction() as tx:
            await progress.recover(tx)
        await keep_running(self._db, self.jobs)

    async def _due(self, running: frozenset[Work]) -> list[AgentJob]:
        async with self._db.transaction() as tx:  # Only to read every table as of one moment.
            open_tasks = await tasks.unclosed(tx)
            board = Board(
                tasks=open_tasks,
                steps=await steps.of_running_tasks(tx),
                projects={project.id: project for project in await projects.with_open_tasks(tx)},
                waiting=await waits.holders(tx),
                limits=self._app.config.now.limits,
            )
        by_id = {task.id: task for task in open_tasks}
        return [
            AgentJob(
                work,
                CrashCounter(waits.for_step(work.step_id)) if work.step_id else _TaskCrashCounter(work.task_id),
                run=partial(self._dispatch, work, by_id[work.task_id]),
                on_failure=partial(_fail, work),
                holders=(waits.for_step(work.step_id) if work.step_id else waits.for_task(work.task_id),),
                task_id=work.task_id,
            )
            for work in due(board, running)
        ]

    async def _dispatch(self, work: Work, task: Task) -> None:
        match work.kind:
            case WorkKind.PLAN:
                await plan_task(self._app, self._runner, task)
            case WorkKind.STEP:
                await self._stepper.run(await steps.get(self._db, work.step_id or 0))
            case WorkKind.CHECK:
                await self._checker.run(task)
            case WorkKind.MERGE:
                await self._merger.run(task)
            case WorkKind.CLOSE:
                await close_task(self._app, self._runner, task)


class _TaskCrashCounter(CrashCounter):
    """Kept in the task's row, where `Task.landing` reads it to tell that a merge may have moved the branch."""

    async def load(self, db: Reader) -> int:
        return (await tasks.get(db, self.name)).crashes

    async def store(self, tx: Tx, count: int) -> None:
        await tasks.change(tx, self.name, crashes=count)


async def _fail(work: Work, tx: Tx, why: Phrase) -> None:
    task = await tasks.get(tx, work.task_id)
    if work.kind is WorkKind.CLOSE:
        await tasks.change(tx, task.id, closed=True)
    elif work.step_id and task.status in (Status.QUEUED, Status.RUNNING):
        task = task if task.status is Status.RUNNING else await lifecycle.move(tx, task, Status.RUNNING)
        await progress.step_failed(tx, task, await steps.get(tx, work.step_id), why)
    elif not work.step_id and task.epoch == work.epoch:
        await lifecycle.fail(tx, task, why)


async def _show_pause(tx: Tx, event: ProjectChanged) -> None:
    for task in await tasks.in_status(tx, tasks.WORKING) if event.name == "paused" else ():
        if task.project_id == event.project_id:
            await lifecycle.redraw(tx, task.id)
