"""Erasing a client: their rows at once, then their files, and the rest when the work on their tickets has ended."""

import asyncio
import shutil

from agents.execution.engine.transcripts import forget_session
from agents.runtime.rights import Right
from agents.runtime.workers import RETRY_SECONDS
from agents.support import clients, ticketing
from agents.tasks.pipeline import lifecycle
from storage.auth.people import Person
from storage.billing import runs
from storage.config.home import Home
from storage.db import Database, Reader, Tx, state
from storage.support import conversations, erasure, tickets
from storage.support.conversations import ConversationState
from storage.tasks import tasks, wording
from storage.tasks.tasks import Source, Status, Task

CLIENTS, TASKS = "support.erased", "support.erased_tasks"


async def erase(tx: Tx, actor: Person, conversation_id: int) -> None:
    """Erases a client. A blocked one stays blocked, and only their chat id or address is kept."""
    conversation = await clients.reachable(tx, actor, conversation_id, Right.OWN)
    reported = await tickets.of_conversation(tx, conversation.id)
    await erasure.conversation(tx, conversation)
    for task_id in {one for ticket in reported for one in (ticket.task_id, *ticket.earlier)}:
        await _erase_from_task(tx, await tasks.get(tx, task_id))
    blocked = conversation.standing is ConversationState.BLOCKED
    if blocked and not await conversations.is_blocked(tx, conversation.channel or "", conversation.peer):
        place = {"medium": conversation.medium, "channel": conversation.channel, "peer": conversation.peer}
        await conversations.add(tx, conversation.project_id, "", "en", standing=ConversationState.BLOCKED, **place)
    await state.put(tx, CLIENTS, [*await _listed(tx, CLIENTS), conversation.id])
    await clients.record(tx, actor, conversation, "erased")


async def sweep(db: Database, home: Home) -> None:
    """Deletes erased clients' files.

    Safe to repeat: an entry leaves its list only once nothing of it is on the disk.
    """
    erased = [int(one) for one in await _listed(db, CLIENTS)]
    closed = [task for one in await _listed(db, TASKS) if (task := await tasks.get(db, str(one))).closed]
    if not (erased or closed):
        return
    for conversation_id in erased:
        await asyncio.to_thread(shutil.rmtree, conversations.folder(home, conversation_id), ignore_errors=True)
    for session in [one for task in closed for one in await runs.sessions_of_task(db, task.id)]:
        await forget_session(session)
    async with db.transaction() as tx:
        for task in closed:
            await _retitle(tx, task)
            await erasure.agents_words(tx, task.id)
        await erasure.compact_indexes(tx)
    while not await asyncio.to_thread(erasure.truncate_wal, home.database):  # noqa: ASYNC110
        await asyncio.sleep(RETRY_SECONDS)
    async with db.transaction() as tx:
        for name, done in ((CLIENTS, erased), (TASKS, [task.id for task in closed])):
            await state.put(tx, name, [one for one in await _listed(tx, name) if one not in done] or None)


async def _erase_from_task(tx: Tx, task: Task) -> None:
    if task.source is not Source.CLIENT:
        return
    await tasks.change(tx, task.id, material="", attachments=())
    if task.status is not Status.DRAFT:
        await state.put(tx, TASKS, [*await _listed(tx, TASKS), task.id])
    elif await tickets.of_task(tx, task.id):
        await ticketing.give_reports(tx, task.id)
    else:
        await lifecycle.cancel(tx, task)
    if task.status is Status.DRAFT or task.status in tasks.ENDED:
        await _retitle(tx, task)
    else:  # Work in progress keeps the summary it works from.
        await erasure.task_text(tx, task.id, task.title, task.brief)


async def _retitle(tx: Tx, task: Task) -> None:
    others = await tickets.of_task(tx, task.id)
    title, brief = (others[0].title, others[0].brief) if others else (str(wording.ERASED), "")
    await tasks.change(tx, task.id, title=title, brief=brief)
    await erasure.task_text(tx, task.id, title, brief)
    await lifecycle.redraw(tx, task.id)


async def _listed(db: Reader, name: str) -> list[int | str]:
    return await state.get(db, name) or []
