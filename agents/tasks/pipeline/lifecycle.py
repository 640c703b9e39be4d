"""A task's state machine: the table of transitions, and opening, offering, failing and ending a task."""

import time
from typing import Any

from agents.runtime.addresses import durable_address
from agents.runtime.approvals import DISCARD, RETRY, ask, withdraw
from agents.runtime.parking import RunOwner, park
from agents.runtime.queue import StaleEpoch
from agents.runtime.rights import Right, require, seen
from agents.tasks.events import TaskCancelled, TaskDone, TaskFailed, TaskMerged, TaskMoved, TaskOpened
from storage.auth.people import Person
from storage.chat import topics
from storage.config.secrets import redact
from storage.db import Reader, Tx
from storage.errors import KinError
from storage.phrases import Phrase, phrase
from storage.projects import projects
from storage.runtime import approvals, outbox, waits
from storage.runtime.approvals import Choice, Proposal
from storage.runtime.events import DomainEvent, publish
from storage.runtime.waits import Reason
from storage.tasks import tasks
from storage.tasks.tasks import ENDED, NewTask, Status, Task

S = Status
TRANSITIONS = {
    S.DRAFT: {S.PLANNING, S.RUNNING, S.MERGING, S.CANCELLED},
    S.PLANNING: {S.PLANNING, S.PLAN_REVIEW, S.QUEUED, S.FAILED, S.CANCELLED},
    S.PLAN_REVIEW: {S.PLANNING, S.QUEUED, S.CANCELLED},
    S.QUEUED: {S.PLANNING, S.RUNNING, S.FAILED, S.CANCELLED},
    S.RUNNING: {S.PLANNING, S.CHECKING, S.DONE, S.FAILED, S.CANCELLED},
    S.CHECKING: {S.CHECKING, S.RUNNING, S.READY, S.FAILED, S.CANCELLED},
    S.READY: {S.PLANNING, S.RUNNING, S.CHECKING, S.MERGING, S.DONE, S.CANCELLED},
    S.MERGING: {S.RUNNING, S.READY, S.DONE, S.FAILED, S.CANCELLED},
    S.FAILED: {S.PLANNING, S.RUNNING, S.CHECKING, S.READY, S.MERGING, S.CANCELLED},
    S.DONE: set(),
    S.CANCELLED: set(),
}

MAX_TITLE = 120
MAX_BRIEF = 200_000
START = Choice(key="start", label=phrase("Start"), tone="success")
RETRY_WITH_COMMENT = Choice(
    key="comment",
    label=phrase("Add a comment"),
    asks=phrase("What should the team do differently?"),
    by_reply=True,
)


async def current(db: Reader, task: Task) -> Task:
    fresh = await tasks.get(db, task.id)
    if fresh.epoch != task.epoch:
        raise StaleEpoch
    return fresh


def written_task(project_id: str, brief: str, title: str | None = None, **more: Any) -> NewTask:
    """A task in a person's own words, with no Intake to rewrite them."""
    brief = brief.strip()
    if not brief:
        raise KinError("Say what the task is.")
    title = (title or "").strip() or brief.partition("\n")[0]
    return NewTask(project_id=project_id, title=title, brief=brief, original=brief, **more)


async def open_task(tx: Tx, actor: Person, new: NewTask, *, needs: tuple[str, ...] = (), draft: bool = False) -> Task:
    """Opens a task and starts it. A draft spends nothing until someone taps Start, and the caller offers its card."""
    project_id = (await projects.get(tx, new.project_id)).id if new.project_id else None
    require(actor, Right.WORK, project_id)
    if len(new.brief) > MAX_BRIEF:
        raise KinError("A brief may have up to {most} characters. Send the rest as a file.", most=MAX_BRIEF)
    parent_id = await _feature(tx, actor, new.parent_id) if new.parent_id else None
    title = " ".join(redact(new.title).split())
    title = title if len(title) <= MAX_TITLE else title[: MAX_TITLE - 1] + "…"
    address = await topics.place(tx, await durable_address(tx, new.address, Right.WORK, project_id), project_id)
    tidy = {"project_id": project_id, "parent_id": parent_id, "title": title, "address": address}
    redacted = {"brief": redact(new.brief), "original": redact(new.original)}
    task = await tasks.add(tx, new.model_copy(update=tidy | redacted), actor.id)
    await record(tx, task, TaskOpened(title=task.title, source=task.source), actor)
    for needed in needs:
        await depend(tx, actor, task, needed)
    return task if draft else await start(tx, task)


async def _feature(tx: Tx, actor: Person, task_id: str) -> str:
    parent = await seen(actor, tasks.get(tx, task_id), Right.WORK)
    if not parent.is_feature or parent.status in ENDED:
        raise KinError("{task} is not an open feature, so tasks cannot be grouped under it.", task=parent.id)
    return parent.id


async def offer_start(tx: Tx, task: Task, *, shown: bool = True) -> None:
    """Asks for Start. If it is not `shown`, the buttons appear when someone asks for the task's card."""
    await offer(tx, task, "start", phrase("Start work on this?"), (START, DISCARD), shown=shown)


async def start(tx: Tx, task: Task) -> Task:
    task = await move(tx, task, S.RUNNING if task.is_feature else S.MERGING if task.is_mechanical else S.PLANNING)
    await show(tx, task, ring=False)
    return task


async def depend(tx: Tx, actor: Person, task: Task, needs_id: str) -> None:
    needed = await seen(actor, tasks.get(tx, needs_id))
    if needed.status is S.CANCELLED:
        raise KinError("{task} was cancelled, so nothing can wait for it.", task=needed.id)
    edge, visited = [needed], set()
    while edge:
        if (one := edge.pop()).id == task.id:
            raise KinError("{task} and {other} would wait for each other.", task=task.id, other=needed.id)
        if one.id not in visited:
            visited.add(one.id)
            edge += [*await tasks.needs(tx, one.id), *await tasks.children(tx, one.id)]
    await tasks.add_need(tx, task.id, needed.id)
    if needed.status is not S.DONE:
        await hold(tx, task, Reason.DEPENDENCY)


async def hold(tx: Tx, task: Task, reason: Reason) -> None:
    """Parks the task, which stops whatever it is doing until the wait is released."""
    await park(tx, RunOwner(waits.for_task(task.id), task_id=task.id), reason)


async def move(tx: Tx, task: Task, to: Status, **fields: object) -> Task:
    """The only way a status changes. The card's old buttons stop working."""
    if to not in TRANSITIONS[task.status]:
        raise KinError("{task} is {status}, so that cannot be done now.", task=task.id, status=describe(task.status))
    starting_over = to in (S.PLANNING, *ENDED)
    for approval in await approvals.pending(tx, task_id=task.id):
        if approval.slot == waits.for_task(task.id) or (approval.step_id and starting_over) or to in ENDED:
            await withdraw(tx, approval)
    await tasks.change(tx, task.id, status=to, epoch=task.epoch + 1, **fields)
    moved = {S.DONE: TaskDone, S.CANCELLED: TaskCancelled, S.FAILED: TaskFailed}.get(to, TaskMoved)
    await record(tx, task, moved(status=to, was=task.status))
    await redraw(tx, task.id)
    await outbox.redraw(tx, answer_slot(task.id))
    if task.reverts:
        await redraw(tx, task.reverts)
    return await tasks.get(tx, task.id)


async def offer(
    tx: Tx,
    task: Task,
    kind: str,
    prompt: Phrase,
    choices: tuple[Choice, ...],
    *,
    subject: str = "",
    shown: bool = True,
    **data: object,
) -> None:
    """Asks for a decision on a fresh card. The decision counts only while the task's epoch is unchanged."""
    proposal = Proposal(
        kind=kind,
        prompt=prompt,
        choices=choices,
        subject=subject,
        data={"epoch": task.epoch, **data},
        address=task.address,
        project_id=task.project_id,
        task_id=task.id,
        slot=waits.for_task(task.id),
    )
    await ask(tx, proposal)
    if shown:
        await show(tx, task)


async def fail(tx: Tx, task: Task, why: Phrase, *more: Choice, resume: Status | None = None) -> None:
    """Fails the task and offers Retry, which goes back to `resume`: by default, the status that it had."""
    resume = resume or (S.RUNNING if task.status is S.QUEUED else task.status)
    task = await move(tx, task, S.FAILED)
    await offer(tx, task, "failure", why, (RETRY, RETRY_WITH_COMMENT, *more, DISCARD), resume=resume)


async def finish(tx: Tx, task: Task, merged: str | None = None) -> None:
    task = await _end(tx, task, S.DONE, merged=merged)
    if merged:
        await record(tx, task, TaskMerged(commit=merged))


async def cancel(tx: Tx, task: Task) -> None:
    await _end(tx, task, S.CANCELLED)
    for child in await tasks.children(tx, task.id):
        if child.status not in (*ENDED, S.MERGING):
            await cancel(tx, child)


async def _end(tx: Tx, task: Task, to: Status, **fields: object) -> Task:
    task = await move(tx, task, to, finished_at=time.time(), **fields)
    await waits.release(tx, task_id=task.id)
    if to is S.DONE:
        await show(tx, task)
    for dependent in await tasks.dependents(tx, task.id):
        if dependent.status not in ENDED:
            await _after_need_ended(tx, dependent, task)
    if task.parent_id:
        await _after_child_ended(tx, await tasks.get(tx, task.parent_id))
    return task


async def _after_need_ended(tx: Tx, task: Task, needed: Task) -> None:
    if needed.status is S.CANCELLED:
        await hold(tx, task, Reason.PAUSE)
        notice = phrase(
            "{task} is paused, because it needed {other}, which was cancelled.", task=task.id, other=needed.id
        )
        await outbox.notify(tx, task.address, notice, task_id=task.id)
    if all(one.status in ENDED for one in await tasks.needs(tx, task.id)):
        await waits.release(tx, task_id=task.id, reason=Reason.DEPENDENCY)
        await redraw(tx, task.id)


async def _after_child_ended(tx: Tx, parent: Task) -> None:
    statuses = {child.status for child in await tasks.children(tx, parent.id)}
    if parent.status is S.RUNNING and statuses <= set(ENDED):
        await _end(tx, parent, S.DONE if S.DONE in statuses else S.CANCELLED)
    else:
        await redraw(tx, parent.id)


async def show(tx: Tx, task: Task, to: outbox.Address | None = None, *, ring: bool = True) -> None:
    """Sends a fresh card; the previous one in that conversation collapses."""
    await outbox.post(tx, to or task.address, "task", slot=waits.for_task(task.id), task_id=task.id, ring=ring)


async def redraw(tx: Tx, task_id: str) -> None:
    await outbox.redraw(tx, waits.for_task(task_id))


def answer_slot(task_id: str) -> str:
    return f"answer:{task_id}"


async def record(tx: Tx, task: Task, event: DomainEvent, actor: Person | None = None) -> None:
    """Publishes an event about the task."""
    about = {"project_id": task.project_id, "task_id": task.id, "person_id": actor.id if actor else None}
    await publish(tx, event.model_copy(update=about))


def describe(status: Status) -> Phrase:
    return {
        S.DRAFT: phrase("a draft"),
        S.PLANNING: phrase("being planned"),
        S.PLAN_REVIEW: phrase("waiting for plan approval"),
        S.QUEUED: phrase("queued"),
        S.RUNNING: phrase("in progress"),
        S.CHECKING: phrase("being checked"),
        S.READY: phrase("ready"),
        S.MERGING: phrase("being merged"),
        S.DONE: phrase("done"),
        S.FAILED: phrase("failed"),
        S.CANCELLED: phrase("cancelled"),
    }[status]
