"""What Kin forgets, and when. Each batch is a short transaction of its own, so other work goes on between them."""

import asyncio
import shutil
import time
from collections.abc import Awaitable, Callable
from typing import Literal

from agents.departments import CURSOR
from agents.engine.transcripts import forget_session
from agents.office import Office
from agents.pipeline.closing import clear_worktrees
from storage import inbox, outbox, pruning, runs, state, tasks
from storage.db import Database, Tx

DAY = 86400
INBOX_DAYS = 7
MOVES_DAYS = 30
TASK_LOGS_DAYS = 30
OUTBOX_DAYS = 90
ATTACHMENTS_DAYS = 90
EVENTS_DAYS = 365


async def prune(office: Office) -> None:
    now = time.time()
    await _events(office.db, now - MOVES_DAYS * DAY, now - EVENTS_DAYS * DAY)
    await _by_time(office.db, "inbox", inbox.prune, now - INBOX_DAYS * DAY)
    await _by_time(office.db, "outbox", outbox.prune, now - OUTBOX_DAYS * DAY)
    await _attachments(office, now - ATTACHMENTS_DAYS * DAY)
    await _logs_and_transcripts(office, now - TASK_LOGS_DAYS * DAY)
    await _worktrees(office)


async def _events(db: Database, moves_before: float, others_before: float) -> None:
    followed = int(await state.get(db, CURSOR) or 0)
    after: int | None = 0
    while after is not None:
        async with db.transaction() as tx:
            after = await pruning.events_after(
                tx, after, followed, moves_before=moves_before, others_before=others_before
            )


async def _by_time(
    db: Database, table: Literal["inbox", "outbox"], forget: Callable[[Tx, float], Awaitable[None]], before: float
) -> None:
    reached = 0.0
    while reached < before:
        reached = await pruning.batch_end(db, table, reached, before)
        async with db.transaction() as tx:
            await forget(tx, reached)


async def _attachments(office: Office, before: float) -> None:
    in_use, after = await pruning.files_in_use(office.db, before), 0
    while batch := await pruning.messages_with_files(office.db, after, before):
        after = batch[-1].id
        for message in (one for one in batch if in_use.isdisjoint(one.attachments)):
            for path in message.attachments:
                if path.is_relative_to(office.home.root):  # Anywhere else, it is the owner's own file.
                    await asyncio.to_thread(path.unlink, missing_ok=True)
            async with office.db.transaction() as tx:
                await pruning.detach(tx, message.id)


async def _logs_and_transcripts(office: Office, before: float) -> None:
    while batch := await pruning.unpruned_tasks(office.db, before):
        for task_id in batch:
            for session in await runs.sessions_of_task(office.db, task_id):
                await forget_session(session)
            await asyncio.to_thread(shutil.rmtree, office.home.task_files(task_id) / "logs", ignore_errors=True)
            async with office.db.transaction() as tx:
                await pruning.mark_pruned(tx, task_id)


async def _worktrees(office: Office) -> None:
    """Those that could not be cleared when their task closed. They stay for as long as their work cannot be saved."""
    for folder in list(office.home.folder("worktrees").iterdir()):
        if (task := await tasks.find(office.db, folder.name)) and task.closed:
            await clear_worktrees(office, task)
