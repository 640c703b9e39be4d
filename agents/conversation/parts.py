"""A request comes in parts, and some of them come after Kin has answered the first."""

from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from agents.actions import Request
from agents.pipeline import lifecycle, steering
from agents.rights import Right, require
from agents.team.briefing import material as marked
from agents.team.roster import Rosters
from storage import messages, tasks, topics
from storage.db import Reader, Tx
from storage.messages import Fate, Message
from storage.people import Person
from storage.tasks import ENDED, Status, Task

LATE_SECONDS = 10
CARRIED_SECONDS = 600


async def late_for(db: Reader, batch: Sequence[Message]) -> list[Message]:
    """The messages, already acted on, that this batch only adds to: it has no words, or goes on with their album."""
    first = batch[0]
    earlier = await messages.settled_since(db, first.address, first.person_id, first.created_at - CARRIED_SECONDS)
    if not earlier or earlier[0].fate is None:
        return []
    last = earlier[0]
    soon = abs(first.created_at - last.created_at) < LATE_SECONDS
    if not all((last.album and one.album == last.album) or (soon and not one.words) for one in batch):
        return []
    return [last] if last.tasks or last.fate is Fate.ANSWERED else []


async def request_of(db: Reader, person: Person, batch: Sequence[Message]) -> Request:
    """What was sent shortly before and led to no work comes along, so "which project?" loses no screenshot."""
    first = batch[0]
    earlier = await messages.settled_since(db, first.address, person.id, first.created_at - CARRIED_SECONDS)
    earlier = [one for one in earlier if one.fate is not Fate.DIRECT or one.tasks]  # A look at /projects is no end.
    unstarted = {task.id for task in await open_tasks(db, earlier[:1]) if task.status is Status.DRAFT}
    unused = takewhile(lambda one: one.fate is Fate.ANSWERED or not unstarted.isdisjoint(one.tasks), earlier)
    parts = [*reversed(list(unused)), *batch] if messages.words_of(batch) else batch
    return Request(
        person=person,
        address=first.address,
        text=messages.words_of(batch),
        material="\n\n".join(dict.fromkeys(one.material for one in parts if one.material)),
        attachments=tuple(dict.fromkeys(path for one in parts for path in one.attachments)),
        project=await topics.project_at(db, first.address),
    )


async def open_tasks(db: Reader, of: Sequence[Message]) -> list[Task]:
    found = [await tasks.get(db, task_id) for message in of for task_id in message.tasks]
    return [task for task in found if task.status not in ENDED]


async def enclose(tx: Tx, actor: Person, task: Task, material: str, attachments: Sequence[Path]) -> Task:
    """Adds to what the task's agents are given from their next run on."""
    require(actor, Right.WORK, task.project_id)
    await tasks.change(
        tx,
        task.id,
        material=f"{task.material}\n\n{material}".strip(),
        attachments=tuple(dict.fromkeys((*task.attachments, *attachments))),
    )
    await lifecycle.record(tx, task, "task.steered", actor, what="enclose")
    return await tasks.get(tx, task.id)


async def with_enclosures(tx: Tx, rosters: Rosters, task: Task, request: Request) -> str:
    """Gives the request's files and material to the task, and returns its words with them."""
    task = await enclose(tx, request.person, task, request.material, request.attachments)
    return rosters.of(task.project_id).render(
        "messages/addition.md",
        words=request.text,
        material="" if task.status in (Status.DRAFT, Status.PLANNING) else marked(request.material),
        attachments=request.attachments,
    )


async def add_to_task(tx: Tx, rosters: Rosters, task: Task, request: Request) -> None:
    """Whoever is at work on the task is interrupted, so that nothing is built on half a request."""
    note = await with_enclosures(tx, rosters, task, request)
    await steering.tell(tx, rosters.of(task.project_id), await tasks.get(tx, task.id), note)
