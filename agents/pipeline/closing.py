"""After a task ends: its worktrees go, unsaved work is kept under a ref, and the PM records what it taught."""

import asyncio
import shutil

from loguru import logger

from agents.office import Office
from agents.pipeline.site import Site, task_site, worktrees_of
from agents.pm import lessons
from agents.runner import Runner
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
        if folder.exists() and (site := await task_site(office, task)):
            await _clear(office, site, task)
            await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)
    except KinError as error:
        logger.warning("The worktrees of {} stay in {}: {}", task.id, folder, error)


async def _clear(office: Office, site: Site, task: Task) -> None:
    await keep_unfinished(office, site, task)
    for path in worktrees_of(office.home, task.id).iterdir():
        if path.is_dir():
            await site.worktree(path.name).remove()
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
            message, leave_out = f"{task.id} {step.spec.role}: unfinished", site.project.settings.copy_files
            try:
                if (unsaved := await worktree.commit(message, leave_out=leave_out)) != step.start:
                    await site.repository.keep(step.ref, unsaved)
            except Uncommittable as error:
                aside = worktree.path.rename(office.home.folder("unfinished") / step.ref)
                logger.warning("The files of {} are kept in {}: {}", step.ref, aside, error)
                await worktree.remove()
