"""Deleting old data. Each batch is a short transaction of its own, so other work goes on between them."""

import asyncio
import shutil
import time
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from loguru import logger

from agents.analyses.worker import forget_transcripts
from agents.deploys.caches import prune_caches
from agents.execution.engine.transcripts import forget_session
from agents.execution.workspace.repository import Repository
from agents.execution.workspace.worktree import Worktree, forget_missing
from agents.projects import secrets
from agents.runtime.approvals import withdraw_older
from agents.runtime.context import AppContext
from agents.runtime.features import CURSOR
from agents.tasks.checkouts import clear_abandoned
from agents.tasks.pipeline.closing import clear_worktrees
from agents.tasks.pipeline.committing import drop_large, left_out_folder
from storage.billing import runs
from storage.chat import inbox
from storage.config.home import Home
from storage.db import Database, Tx, state
from storage.durations import DAY
from storage.maintenance import pruning
from storage.production import command_runs, incidents
from storage.projects import projects
from storage.runtime import outbox
from storage.schedules import schedules
from storage.support import desks
from storage.tasks import tasks

UNTAPPED_SECRETS_DAYS = 1
INBOX_DAYS = 7
MOVES_DAYS = 30
TASK_LOGS_DAYS = 30
OUTBOX_DAYS = 90
ATTACHMENTS_DAYS = 90
EVENTS_DAYS = 365
SCHEDULE_RUNS_DAYS = 90
CHECKOUTS_DAYS = 7
PRODUCTION_OUTPUT_DAYS = 30
LOOSE_FILES_DAYS = {"logs/onboarding-*/*": 30, "shown/*": 30, "deploys/*/*/*.log": 90}


async def prune(app: AppContext) -> None:
    """Runs every kind of pruning. One that fails is logged and tried again the next day, and the others go on."""
    db, home, now = app.db, app.home, time.time()
    parts = (
        partial(_events, db, now - MOVES_DAYS * DAY, now - EVENTS_DAYS * DAY),
        partial(_by_time, db, "inbox", inbox.prune, now - INBOX_DAYS * DAY),
        partial(_by_time, db, "outbox", outbox.prune, now - OUTBOX_DAYS * DAY),
        partial(_by_time, db, "schedule_runs", schedules.prune, now - SCHEDULE_RUNS_DAYS * DAY),
        partial(_attachments, app, now - ATTACHMENTS_DAYS * DAY),
        partial(_logs_and_transcripts, app, now - TASK_LOGS_DAYS * DAY),
        partial(_production_output, db, now - PRODUCTION_OUTPUT_DAYS * DAY),
        partial(_untapped_secrets, app, now - UNTAPPED_SECRETS_DAYS * DAY),
        partial(forget_transcripts, db),
        partial(asyncio.to_thread, _loose_files, home, now),
        partial(clear_abandoned, app, now - CHECKOUTS_DAYS * DAY),
        partial(_worktrees, app),
        partial(_missing_worktrees, app),
        partial(prune_caches, app),
    )
    for part in parts:
        with logger.catch(message="A part of the day's pruning failed"):
            await part()


async def _events(db: Database, moves_before: float, others_before: float) -> None:
    followed = int(await state.get(db, CURSOR) or 0)
    after: int | None = 0
    while after is not None:
        async with db.transaction() as tx:
            after = await pruning.events_after(
                tx, after, followed, moves_before=moves_before, others_before=others_before
            )


async def _by_time(
    db: Database, table: pruning.Timed, forget: Callable[[Tx, float], Awaitable[None]], before: float
) -> None:
    reached = 0.0
    while reached < before:
        reached = await pruning.batch_end(db, table, reached, before)
        async with db.transaction() as tx:
            await forget(tx, reached)


async def _untapped_secrets(app: AppContext, before: float) -> None:
    """Values and bots' tokens that were typed in the chat, and whose card nobody answered."""
    await secrets.expire_offers(app.db, app.home, before)
    async with app.db.transaction() as tx:
        for approval in await withdraw_older(tx, desks.OFFER, before):
            await desks.take_offer(tx, approval.data["offer"])


async def _production_output(db: Database, before: float) -> None:
    async with db.transaction() as tx:
        await command_runs.forget_output(tx, before)
        await incidents.forget_excerpts(tx, before)


async def _attachments(app: AppContext, before: float) -> None:
    in_use, after = await pruning.files_in_use(app.db, before), 0
    while batch := await pruning.messages_with_files(app.db, after, before):
        after = batch[-1].id
        for message in (one for one in batch if in_use.isdisjoint(one.attachments)):
            kins = [path for path in message.attachments if path.is_relative_to(app.home.root)]
            await asyncio.to_thread(_unlink, kins)  # Anywhere else, it is the owner's own file.
            async with app.db.transaction() as tx:
                await pruning.detach(tx, message.id)


def _loose_files(home: Home, now: float) -> None:
    for pattern, days in LOOSE_FILES_DAYS.items():
        old = [path for path in home.root.glob(pattern) if path.lstat().st_mtime < now - days * DAY]
        _unlink(old)
        for folder in {path.parent for path in old}:
            with suppress(OSError):  # It is not empty.
                folder.rmdir()


def _unlink(paths: Iterable[Path]) -> None:
    for path in paths:
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            logger.warning("Cannot delete {}: {}", path, error.strerror)


async def _logs_and_transcripts(app: AppContext, before: float) -> None:
    while batch := await pruning.unpruned_tasks(app.db, before):
        for task_id in batch:
            for session in await runs.sessions_of_task(app.db, task_id):
                await forget_session(session)
            await asyncio.to_thread(shutil.rmtree, app.home.task_files(task_id) / "logs", ignore_errors=True)
            await asyncio.to_thread(drop_large, left_out_folder(app.home, task_id))
            async with app.db.transaction() as tx:
                await pruning.mark_pruned(tx, task_id)


async def _missing_worktrees(app: AppContext) -> None:
    for path in await projects.paths(app.db):
        await forget_missing(Repository(path), app.home.root.resolve())


async def _worktrees(app: AppContext) -> None:
    """Removes the worktrees of closed tasks and removed projects. A task's stay while its work cannot be saved."""
    for folder in list(app.home.folder("worktrees").iterdir()):
        if (task := await tasks.find(app.db, folder.name)) and task.closed:
            await clear_worktrees(app, task)
        # These hold copies of a project's keys. A deploy's worktree stays, since the app may be running in it.
        elif (
            folder.suffix in (".ops", ".hook")
            and (project := await projects.find(app.db, folder.stem))
            and project.removed
        ):
            for path in list(folder.iterdir()):
                await Worktree(Repository(project.path), path).remove()
            folder.rmdir()
