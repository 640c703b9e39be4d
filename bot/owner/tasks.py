"""Tasks in the chat: their cards and buttons, and the commands that open and show them."""

from collections.abc import Awaitable, Callable

from agents.office import Office
from agents.pipeline import lifecycle, steering
from agents.pipeline.actions import task_actions
from agents.pipeline.worker import Pipeline
from bot.cards.approval import draw_approval, draw_comment_prompt
from bot.cards.messages import draw_diff, draw_notice, draw_reply
from bot.cards.task import draw_task
from bot.owner.desk import Command, Handler, Visit, show_task
from bot.parts import Part
from storage import outbox, projects, tasks
from storage.db import Tx
from storage.people import Person
from storage.phrases import KinError, Phrase, phrase
from storage.tasks import NewTask


def tasks_part(office: Office, pipeline: Pipeline) -> Part:
    return Part(
        departments=[pipeline.department()],
        stoppable=[pipeline.jobs],
        actions=task_actions(office.rosters),
        cards={
            "task": draw_task,
            "approval": draw_approval,
            "comment": draw_comment_prompt,
            "notice": draw_notice,
            "reply": draw_reply,
            "diff": draw_diff,
        },
        commands=[
            Command("new", phrase("Open a task: /new shop fix the total"), _new),
            Command("task", phrase("Show a task: /task SHOP-4"), _task),
            Command("diff", phrase("A task's diff, or one step's: /diff SHOP-4 tester"), _diff, in_menu=False),
        ],
        taps={
            "diff": _diff,
            "undo": _undo,
            "pause": _steering(steering.pause, phrase("Paused")),
            "resume": _steering(steering.resume, phrase("Resumed")),
            "cancel": _steering(steering.cancel, phrase("Cancelled")),
        },
    )


async def _new(tx: Tx, visit: Visit, arg: str) -> None:
    first, *rest = arg.split(maxsplit=1) or [""]
    known = [project.id for project in await projects.active(tx)]
    named = first.lower().rstrip(":,")
    project_id, brief = (known[0], arg) if len(known) == 1 and named not in known else (named, "".join(rest))
    if not brief:
        raise KinError("Say which project and what to do: /new shop fix the total")
    new = NewTask(
        project_id=project_id,
        title=brief.partition("\n")[0],
        brief=brief,
        original=brief,
        address=visit.address,
    )
    await lifecycle.open_task(tx, visit.person, new)


async def _task(tx: Tx, visit: Visit, arg: str) -> None:
    if not arg:
        raise KinError("Say which task: /task SHOP-4")
    await show_task(tx, visit, arg)


async def _diff(tx: Tx, visit: Visit, arg: str) -> None:
    task_id, _, step = arg.partition(" ")
    task = await tasks.get(tx, task_id)
    await outbox.post(tx, visit.address, "diff", task_id=task.id, step=step.strip() or None)


async def _undo(tx: Tx, visit: Visit, arg: str) -> Phrase:
    revert = await steering.undo(tx, visit.person, arg, visit.address)
    return phrase("Undoing it as {task}", task=revert.id)


def _steering(steer: Callable[[Tx, Person, str], Awaitable[None]], done: Phrase) -> Handler:
    async def tap(tx: Tx, visit: Visit, arg: str) -> Phrase:
        await steer(tx, visit.person, arg)
        return done

    return tap
