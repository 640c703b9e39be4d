"""After a task ends: its worktrees go, unsaved work is kept under a ref, and the PM records what it taught."""

import asyncio

from loguru import logger

from agents.office import Office
from agents.pipeline.site import Site, task_site, worktrees_of
from agents.pm import lessons
from agents.runner import Runner
from agents.workspace.litter import delete
from agents.workspace.worktree import Uncommittable
from storage import memory, steps, tasks
from storage.phrases import KinError
from storage.tasks import Task


async def close_task(office: Office, runner: Runner, task: Task) -> None:
    await clear_worktrees(office, task)
    learnt = await lessons(office, runner, task) if task.merged and not task.reverts else ()
    async with office.db.transaction() as tx:
        for decision in learnt:
            try:
                async with tx.attempt():
                    await memory.add_decision(tx, task.project_id or "", decision, task.id)
            except KinError as error:
                logger.warning("A lesson of {} was not recorded: {}", task.id, error)
        await tasks.change(tx, task.id, closed=True)


async def clear_worktrees(office: Office, task: Task) -> None:
    """They stay if their unsaved work cannot be kept, as when the repository is gone."""
    folder = worktrees_of(office.home, task.id)
    try:
        if (task.head or folder.exists()) and (site := await task_site(office, task)):
            await _clear(office, site, task)
            await asyncio.to_thread(delete, folder)
    except (KinError, OSError) as error:
        logger.warning("The worktrees of {} stay in {}: {}", task.id, folder, error)


async def _clear(office: Office, site: Site, task: Task) -> None:
    await keep_unfinished(office, site, task)
    await site.clear()
    await site.repository.forget(f"{task.id}-offered")
    if task.merged:
        await site.repository.forget(task.id)


async def keep_unfinished(office: Office, site: Site, task: Task) -> None:
    """Before the steps' worktrees are removed or given to a new plan: what they hold goes under a ref each."""
    for step in await steps.of_task(office.db, task.id):
        worktree = site.worktree(str(step.lane))
        if not step.begun:
            await site.repository.forget(step.ref)
        elif step.start and worktree.path.exists():
            try:
                if (unsaved := await site.commit(worktree, f"{task.id} {step.spec.role}: unfinished")) != step.start:
                    await site.repository.keep(step.ref, unsaved)
            except Uncommittable as error:
                aside = worktree.path.rename(office.home.folder("unfinished") / step.ref)
                logger.warning("The files of {} are kept in {}: {}", step.ref, aside, error)
                await worktree.remove()
