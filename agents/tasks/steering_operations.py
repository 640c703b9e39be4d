"""Starting, pausing, cancelling and undoing a task. These have the buttons of its card and its page."""

from functools import partial
from typing import Annotated

from pydantic import Field

from agents.runtime.approvals import DISCARD
from agents.runtime.bindings import ActionButton, IntakeAction, McpTool, RestRoute, SlashCommand
from agents.runtime.calls import Call
from agents.runtime.operations import operation
from agents.runtime.parameters import TaskRef
from agents.runtime.rights import Right, require
from agents.tasks.operations import task_card, task_details
from agents.tasks.pipeline import lifecycle
from agents.tasks.pipeline.steering import check_open, check_steerable, record_steering
from storage.db import Reader
from storage.errors import KinError
from storage.phrases import Phrase, phrase
from storage.projects import projects
from storage.runtime import approvals, outbox, waits
from storage.runtime.waits import Reason
from storage.tasks import steps, tasks, wording
from storage.tasks.steps import StepStatus
from storage.tasks.tasks import WORKING, NewTask, Priority, Status, Task

task_operation = partial(operation, right=Right.WORK, available=check_steerable, view=task_details)


async def _check_own_draft(db: Reader, task: Task) -> None:
    await check_steerable(db, task)
    if task.status is not Status.DRAFT:
        raise KinError("{task} is already {status}.", task=task.id, status=lifecycle.describe(task.status))
    if task.source.untrusted or await approvals.pending(db, task_id=task.id):
        raise KinError("{task} waits for a person to tap Start.", task=task.id)


@task_operation(
    phrase("Start a draft"),
    available=_check_own_draft,
    confirmation=lambda task: phrase("Started {task}.", task=task.id),
    rest="POST /tasks/{task}/start",
    button=ActionButton("start TASK", label=phrase("Start"), tone="success"),
    mcp=McpTool("run_task", names={"task": "task_id"}),
)
async def start_task(call: Call, task: TaskRef) -> Task:
    """SPENDS MONEY: a team of agents works on it while `kin serve` runs. It merges nothing.

    A draft that came from a stranger is refused, since it waits for a person's approval.
    """
    await record_steering(call.tx, call.person, task, "run")
    return await lifecycle.start(call.tx, task)


async def _check_working(db: Reader, task: Task) -> None:
    await check_steerable(db, task)
    if task.status not in WORKING:
        status = lifecycle.describe(task.status)
        raise KinError("{task} is {status}, so there is nothing to pause.", task=task.id, status=status)


async def _is_moving(db: Reader, task: Task) -> bool:
    return task.waiting not in (Reason.PAUSE, Reason.PULL_REQUEST) and task.shown_status != Status.MERGING


@task_operation(
    phrase("Pause a task"),
    available=_check_working,
    confirmation=lambda task: phrase("Paused {task}.", task=task.id),
    rest="POST /tasks/{task}/pause",
    cli="task pause TASK",
    chat=SlashCommand("/pause TASK", example="SHOP-4"),
    button=ActionButton("pause TASK", label=phrase("Pause"), when=_is_moving),
    intake="steer pause",
)
async def pause_task(call: Call, task: TaskRef) -> Task:
    await record_steering(call.tx, call.person, task, "pause")
    await lifecycle.hold(call.tx, task, Reason.PAUSE)
    return task


async def _check_project_active(db: Reader, task: Task) -> None:
    await check_steerable(db, task)
    if (project := await projects.find(db, task.project_id)) and project.settings.paused:
        raise KinError("All of {project} is paused. To go on: /projects resume {project}", project=project.id)


async def _is_paused(db: Reader, task: Task) -> bool:
    return task.waiting is Reason.PAUSE and task.status in WORKING


def _resumed(task: Task) -> Phrase:
    if task.stop_after:
        return phrase("{task} runs until {step} is done, then pauses.", task=task.id, step=task.stop_after)
    return phrase("Resumed {task}.", task=task.id)


@task_operation(
    phrase("Go on, or only until a step is done"),
    available=_check_project_active,
    confirmation=_resumed,
    rest="POST /tasks/{task}/resume",
    cli="task resume TASK",
    chat=SlashCommand("/resume TASK [UNTIL...]", example="SHOP-4 tester"),
    button=ActionButton("resume TASK", label=phrase("Resume"), tone="primary", when=_is_paused),
    intake=IntakeAction(
        "steer resume [UNTIL...]", guide="`resume` takes in `text` an optional step or role to stop after"
    ),
)
async def resume_task(
    call: Call,
    task: TaskRef,
    until: Annotated[str | None, Field(description="A step's id or role. The task pauses when it is done.")] = None,
) -> Task:
    tx, until = call.tx, (until or "").removeprefix("until ").strip() or None
    await record_steering(tx, call.person, task, "resume", until=until)
    if until:
        left = [step.spec for step in await steps.of_task(tx, task.id) if step.status is not StepStatus.DONE]
        if not any(until in (spec.id, spec.role) for spec in left):
            known = ", ".join(f"{spec.id} ({spec.role})" for spec in left) or "—"
            raise KinError(
                "{task} has no step {step} left to do. Steps: {known}.", task=task.id, step=until, known=known
            )
    if not await waits.release(tx, task_id=task.id, reason=Reason.PAUSE) and not until:
        raise KinError("{task} is not paused.", task=task.id)
    await tasks.change(tx, task.id, stop_after=until)
    return await tasks.get(tx, task.id)


async def _check_not_landing(db: Reader, task: Task) -> None:
    check_open(task)
    if task.landing:
        raise KinError("{task} is being merged. Wait for that, then undo it or open a new task.", task=task.id)


async def _has_no_discard(db: Reader, task: Task) -> bool:
    """Discard on the task's own card does the same."""
    asked = await approvals.pending(db, task_id=task.id)
    discards = any(one.slot == waits.for_task(task.id) and one.option(DISCARD.key) for one in asked)
    return await _is_paused(db, task) or not discards


@task_operation(
    phrase("Cancel a task"),
    available=_check_not_landing,
    confirmation=lambda task: phrase("Cancelled {task}.", task=task.id),
    rest="POST /tasks/{task}/cancel",
    cli="task cancel TASK",
    chat=SlashCommand("/cancel TASK", example="SHOP-4"),
    button=ActionButton(
        "cancel TASK",
        label=phrase("Cancel"),
        confirm=phrase("Tap again to cancel it"),
        when=_has_no_discard,
        on_card=lambda task: task.status is Status.DRAFT or task.waiting in (Reason.PAUSE, Reason.PULL_REQUEST),
    ),
    intake="steer cancel",
)
async def cancel_task(call: Call, task: TaskRef) -> Task:
    """What it committed stays under refs/kin/."""
    await record_steering(call.tx, call.person, task, "cancel")
    for child in await tasks.children(call.db, task.id):
        require(call.person, Right.WORK, child.project_id)
    await lifecycle.cancel(call.tx, task)
    return task


async def _check_merged(db: Reader, task: Task) -> None:
    if not task.merged:
        raise KinError("{task} was not merged, so there is nothing to undo.", task=task.id)
    earlier = await tasks.revert_of(db, task.id)
    if earlier and earlier.merged:
        raise KinError("{task} is already undone by {other}.", task=task.id, other=earlier.id)
    if earlier and earlier.status is not Status.FAILED:
        raise KinError("{task} is already being undone by {other}.", task=task.id, other=earlier.id)


@task_operation(
    phrase("Revert a merged task"),
    approves=True,
    available=_check_merged,
    confirmation=lambda revert: phrase("Undoing it as {task}", task=revert.id),
    rest=RestRoute("POST /tasks/{task}/undo", status=201),
    cli="task undo TASK",
    chat=SlashCommand("/undo TASK", example="SHOP-4"),
    button=ActionButton("undo TASK", label=phrase("Undo"), confirm=phrase("Tap again to revert it")),
)
async def undo_task(call: Call, task: TaskRef) -> Task:
    """Answers with a new task, which lands a revert commit through the gates with no further approval."""
    if failed := await tasks.revert_of(call.db, task.id):
        await lifecycle.cancel(call.tx, failed)
    title = wording.REVERT if task.source.untrusted else wording.REVERT_TITLED
    revert = NewTask(
        project_id=task.project_id,
        title=wording.filled(title, task=task.id, title=task.title),
        brief=wording.filled(wording.REVERT_BRIEF, commit=task.merged),
        address=call.address if call.in_chat else task.address,
        priority=Priority.URGENT,
        reverts=task.id,
        owner_only=task.owner_only,
    )
    return await lifecycle.open_task(call.tx, call.person, revert)


@task_operation(
    phrase("Offer to revert a merged task"),
    available=_check_merged,
    card=task_card,
    intake=IntakeAction("steer undo", guide="`undo` offers to revert a merge"),
)
async def offer_undo(call: Call, task: TaskRef) -> Task:
    """A revert moves the base branch, which a model's reading of words must not do by itself."""
    await outbox.notify(call.tx, call.address, phrase("Tap Undo to revert {task}.", task=task.id), ring=False)
    return task
