"""Tasks in the chat: their cards and buttons, and the commands that open and show them."""

from agents.office import Office
from agents.pipeline import lifecycle
from agents.pipeline.actions import task_actions
from agents.pipeline.worker import Pipeline
from bot.cards.approval import draw_approval, draw_comment_prompt
from bot.cards.messages import draw_diff, draw_notice, draw_reply
from bot.cards.task import draw_task
from bot.owner import steering
from bot.owner.arguments import first_word, project_and_rest, task_and_rest
from bot.owner.desk import Command, Visit, show_task
from bot.parts import Part
from storage import outbox, projects, tasks, topics
from storage.db import Tx
from storage.phrases import KinError, phrase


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
            Command("task", phrase("Show a task: /task SHOP-4"), open_task),
            Command("diff", phrase("A task's diff, or one step's: /diff SHOP-4 tester"), open_diff, in_menu=False),
            *steering.steering_commands(),
        ],
        taps={
            "diff": open_diff,
            "start": steering.start,
            "undo": steering.undo,
            "pause": steering.pause,
            "resume": steering.resume,
            "cancel": steering.cancel,
        },
    )


async def _new(tx: Tx, visit: Visit, arg: str) -> None:
    project_id, brief = await project_and_rest(tx, visit.person, arg, or_only=True)
    project_id = project_id or await topics.project_at(tx, visit.address)
    if arg and project_id is None:
        await projects.get(tx, first_word(arg)[0])
    if not (project_id and brief):
        raise KinError("Say which project and what to do: /new shop fix the total")
    await lifecycle.open_task(tx, visit.person, lifecycle.written_task(project_id, brief, address=visit.address))


async def open_task(tx: Tx, visit: Visit, arg: str) -> None:
    await show_task(tx, visit, task_and_rest(arg, "task")[0])


async def open_diff(tx: Tx, visit: Visit, arg: str) -> None:
    task_id, step = task_and_rest(arg, "diff")
    task = await tasks.get(tx, task_id)
    await outbox.post(tx, visit.address, "diff", task_id=task.id, step=step or None)
