"""The life of a command's run in the database: the card that asks for a tap, the queue, and who hears of its end."""

import time

from agents.execution.team.briefing import material
from agents.production.events import CommandMoved
from agents.runtime.approvals import ask, ask_and_wait
from agents.tasks.pipeline import lifecycle
from agents.tasks.pipeline.rework import reopen
from storage.auth.people import KIN
from storage.db import Database, Tx
from storage.errors import KinError
from storage.phrases import Phrase, phrase
from storage.production import command_runs
from storage.production.command_runs import CommandRun, CommandState, RunRequest
from storage.runtime import outbox, waits
from storage.runtime.approvals import Approval, Choice, Proposal
from storage.runtime.events import publish
from storage.runtime.outbox import Address
from storage.runtime.waits import Reason, Wait
from storage.tasks import steps, tasks
from storage.tasks.steps import Note, Step
from storage.tasks.tasks import ENDED, Task

KIND = "command"
RUN = Choice(key="run", label=phrase("Run"), tone="success")
DENY = Choice(key="deny", label=phrase("Deny"), tone="danger")
LONGEST_QUEUE = 20
EVIDENCE_SHARE = 16_000


async def queue(
    tx: Tx,
    project_id: str,
    request: RunRequest,
    started_by: int,
    address: Address | None = None,
    task_id: str | None = None,
    step_id: int | None = None,
) -> CommandRun:
    """Queues a run that needs no tap, or has had it."""
    run = await command_runs.add(tx, project_id, request, started_by, address=address, task_id=task_id, step_id=step_id)
    if task_id and not (await tasks.get(tx, task_id)).for_teammate:
        await tasks.change(tx, task_id, owner_only=True)
    await _record(tx, run, started_by)
    await _show(tx, run, ring=False)
    if step_id:
        await waits.add(tx, Wait(holder=waits.for_step(step_id), reason=Reason.COMMAND, task_id=task_id))
    return run


async def check_room(tx: Tx, project_id: str) -> None:
    if sum(run.project_id == project_id for run in await command_runs.unfinished(tx)) >= LONGEST_QUEUE:
        raise KinError("{project} has too many commands waiting to run. Try again when they end.", project=project_id)


async def offer(tx: Tx, project_id: str, request: RunRequest, address: Address) -> Approval:
    return await ask(tx, _proposal(project_id, request, address))


async def offer_for_step(tx: Tx, task: Task, step: Step, request: RunRequest) -> None:
    """Asks the owner, and parks the step until the answer and then until the run has ended."""
    proposal = _proposal(task.project_id or "", request, task.address)
    prompt = phrase(
        "{question}\nThe {role} of {task} asks for this.", question=proposal.prompt, role=step.spec.role, task=task.id
    )
    if task.for_teammate:
        prompt = phrase("{question}\n⚠️ That task is a teammate's, so the team may read the output.", question=prompt)
    asked = proposal.model_copy(update={"prompt": prompt, "task_id": task.id, "step_id": step.id})
    await ask_and_wait(tx, asked, waits.for_step(step.id), Reason.PERMISSION)


def _proposal(project_id: str, request: RunRequest, address: Address) -> Proposal:
    if request.server:
        prompt = phrase(
            "Run this script on {server}, a server of {project}?", server=request.server, project=project_id
        )
        if request.undo:
            prompt = phrase("{question}\nIf it or its check fails, Kin runs the undo.", question=prompt)
        parts = {f"# script: {request.name}": request.command, "# check": request.check, "# undo": request.undo}
        detail = "\n\n".join(f"{heading}\n{text}" for heading, text in parts.items() if text)
    else:
        prompt = phrase("Run {name} for {project}?", name=request.name, project=project_id)
        detail = f"{request.command}\n\n# input\n{request.input}" if request.input else request.command
    return Proposal(
        kind=KIND,
        prompt=prompt,
        choices=(RUN, DENY),
        subject=request.name,
        detail=detail,
        data=request.model_dump(),
        address=address,
        project_id=project_id,
        owner_only=True,
    )


async def carry_out(tx: Tx, approval: Approval) -> None:
    request = RunRequest.model_validate(approval.data)
    if approval.task_id and (await tasks.get(tx, approval.task_id)).status in ENDED:
        return
    if approval.choice == RUN.key:
        assert approval.project_id and approval.decided_by is not None
        who = approval.decided_by, approval.address, approval.task_id, approval.step_id
        run = await queue(tx, approval.project_id, request, *who)
        await command_runs.change(tx, run.id, created_at=approval.decided_at)  # So a /stop just after the tap ends it.
    else:
        await _tell_step(tx, approval.task_id, approval.step_id, Note(kind="denied", text=request.name))


async def begin(tx: Tx, run: CommandRun) -> None:
    """Stored before the command starts, so that a crash can never make it run twice."""
    await command_runs.change(tx, run.id, state=CommandState.RUNNING)


async def finish(tx: Tx, run_id: int, state: CommandState, outcome: Phrase | None = None, output: str = "") -> None:
    if (await command_runs.get(tx, run_id)).ended:
        return
    run = await command_runs.change(tx, run_id, state=state, outcome=outcome, output=output, finished_at=time.time())
    await _record(tx, run, None if run.request.reads else KIN.id)
    if state is CommandState.DONE or run.request.reads:
        await outbox.redraw(tx, run.slot)
    else:
        await _show(tx, run, ring=True)
    if run.step_id:
        await waits.release(tx, holder=waits.for_step(run.step_id), reason=Reason.COMMAND)
        await _tell_step(tx, run.task_id, run.step_id, Note(kind="ran", text=told_to_agent(run)))
    elif run.task_id:
        await _brief_task(tx, run.task_id)


async def _brief_task(tx: Tx, task_id: str) -> None:
    """A task that is held for its runs gets the end of their output as material, once the last has ended."""
    ran, holder = await command_runs.of_task(tx, task_id), waits.for_task(task_id)
    if all(run.ended for run in ran) and await waits.release(tx, holder=holder, reason=Reason.COMMAND):
        share = EVIDENCE_SHARE // len(ran)
        outputs = [f"== {run.request.name} == {run.outcome or ''}\n{run.output[-share:]}" for run in ran]
        await tasks.change(tx, task_id, material="\n\n".join([(await tasks.get(tx, task_id)).material, *outputs]))
        await lifecycle.redraw(tx, task_id)


async def cut_off(tx: Tx, run_id: int, why: Phrase) -> None:
    """Ends an interrupted run. One that had started to change something is `uncertain`."""
    run = await command_runs.get(tx, run_id)
    started = CommandState.FAILED if run.request.reads else CommandState.UNCERTAIN
    await finish(tx, run.id, started if run.state is CommandState.RUNNING else CommandState.NOT_RUN, why)


async def until_ended(db: Database, run_id: int) -> CommandRun:
    with db.watch("command_runs") as changed:
        while not (run := await command_runs.get(db, run_id)).ended:
            await changed.wait()
            changed.clear()
    return run


def told_to_agent(run: CommandRun) -> str:
    heading = f"{run.request.name}: {run.state}. {run.outcome or ''}".strip()
    return f"{heading}\n{material(run.output) or 'It printed nothing.'}"


async def _tell_step(tx: Tx, task_id: str | None, step_id: int | None, note: Note) -> None:
    """A step that has been planned away since it asked, or whose task has ended, is told nothing."""
    if task_id and (task := await tasks.get(tx, task_id)).status not in ENDED:
        for step in await steps.of_task(tx, task.id):
            if step.id == step_id:
                await reopen(tx, task, step, note)
        await lifecycle.redraw(tx, task.id)


async def _show(tx: Tx, run: CommandRun, *, ring: bool) -> None:
    if run.address:
        await outbox.post(tx, run.address, "command_run", slot=run.slot, task_id=run.task_id, ring=ring, run_id=run.id)


async def _record(tx: Tx, run: CommandRun, person_id: int | None) -> None:
    about = {"project_id": run.project_id, "task_id": run.task_id, "person_id": person_id}
    what = {"state": run.state, "command_run": run.id, "name": run.request.name, "server": run.request.server}
    await publish(tx, CommandMoved.model_validate(about | what))
