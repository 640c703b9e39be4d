"""After a task ends: its worktrees go, unsaved work is kept under a ref, and the PM records what it taught."""

import asyncio

from loguru import logger

from agents.execution.runner import Runner
from agents.execution.workspace.artifacts import delete
from agents.execution.workspace.repository import as_text
from agents.execution.workspace.screening import Doubt, delete_large, screen
from agents.execution.workspace.worktree import Uncommittable
from agents.runtime.context import AppContext
from agents.tasks.evidence import some
from agents.tasks.pipeline.committing import drop_large, left_out_folder, set_aside
from agents.tasks.pm import lessons
from agents.tasks.workspace import TaskWorkspace, task_workspace, worktrees_of
from storage.auth import people
from storage.db.disk import space
from storage.errors import KinError
from storage.memory import memory
from storage.phrases import phrase
from storage.runtime import outbox
from storage.tasks import steps, tasks
from storage.tasks.steps import Step
from storage.tasks.tasks import Task


async def close_task(app: AppContext, runner: Runner, task: Task) -> None:
    await clear_worktrees(app, task)
    withheld = task.owner_only and await people.has_teammates(app.db, task.project_id)
    learnt = await lessons(app, runner, task) if task.merged and not (task.reverts or withheld) else ()
    async with app.db.transaction() as tx:
        for decision in learnt:
            try:
                async with tx.attempt():
                    await memory.add_decision(tx, task.project_id or "", decision, task.id)
            except KinError as error:
                logger.warning("A lesson of {} was not recorded: {}", task.id, error)
        await tasks.change(tx, task.id, closed=True)


async def clear_worktrees(app: AppContext, task: Task) -> None:
    """Removes the task's worktrees, unless their unsaved work cannot be kept, as when the repository is gone."""
    folder = worktrees_of(app.home, task.id)
    try:
        if (task.head or folder.exists()) and (workspace := await task_workspace(app, task)):
            await _clear(app, workspace, task)
            await asyncio.to_thread(delete, folder)
    except (KinError, OSError) as error:
        logger.warning("The worktrees of {} stay in {}: {}", task.id, folder, error)


async def _clear(app: AppContext, workspace: TaskWorkspace, task: Task) -> None:
    if not task.merged:
        await asyncio.to_thread(drop_large, left_out_folder(app.home, task.id))
    await keep_unfinished(app, workspace, task)
    await workspace.clear()
    repository = workspace.repository
    await repository.forget(f"{task.id}-offered")
    if task.merged:
        await repository.forget(task.id)
    elif task.base:
        for name in (task.id, *(step.ref for step in await steps.of_task(app.db, task.id) if step.begun)):
            await repository.drop_large(name, task.base)


async def keep_unfinished(app: AppContext, workspace: TaskWorkspace, task: Task) -> None:
    """Saves each step's uncommitted work under a git ref, before its worktree is removed or reused."""
    for step in await steps.of_task(app.db, task.id):
        worktree = workspace.worktree(str(step.lane))
        if not step.begun:
            await workspace.repository.forget(step.ref)
        elif step.start and worktree.path.exists():
            try:
                await _keep(app, workspace, task, step)
            except Uncommittable as error:
                aside = worktree.path.rename(app.home.folder("unfinished") / step.ref)
                logger.warning("The files of {} are kept in {}: {}", step.ref, aside, error)
                await worktree.remove()


async def _keep(app: AppContext, workspace: TaskWorkspace, task: Task, step: Step) -> None:
    """Large files are not kept. On a full disk they go first, since git could not even write its index."""
    worktree = workspace.worktree(str(step.lane))
    large = await delete_large(worktree) if space(app.home.root).low else []
    changes, withheld = await screen(worktree, workspace.project.settings.copy_files)
    if (unsaved := await worktree.commit(f"{task.id} {step.spec.role}: unfinished", changes)) != step.start:
        await workspace.repository.keep(step.ref, unsaved)
    small = {path: why for path, why in withheld.items() if why is not Doubt.LARGE}
    await asyncio.to_thread(set_aside, worktree, small, app.home.root / "unfinished" / step.ref)
    if large := [*large, *(path for path in withheld if path not in small)]:
        notice = phrase(
            "{task} left large files, which were not kept: {files}", task=task.id, files=as_text(some(large))
        )
        async with app.db.transaction() as tx:
            await outbox.notify(tx, task.address, notice, task_id=task.id, ring=False)
