"""Requests that arrive as several messages, some of them after Kin has answered the first."""

from collections.abc import Sequence
from itertools import takewhile

from agents.runtime.calls import IntakeRequest
from storage.auth.people import Person
from storage.chat import messages, topics
from storage.chat.messages import Disposition, Message
from storage.db import Reader
from storage.tasks import tasks
from storage.tasks.tasks import ENDED, Status, Task

LATE_SECONDS = 10
CARRIED_SECONDS = 600


async def late_for(db: Reader, batch: Sequence[Message]) -> list[Message]:
    """The handled messages that this batch only adds to, because it has no words or continues their album."""
    first = batch[0]
    earlier = await messages.settled_since(db, first.address, first.person_id, first.created_at - CARRIED_SECONDS)
    if not earlier or earlier[0].fate is None:
        return []
    last = earlier[0]
    soon = abs(first.created_at - last.created_at) < LATE_SECONDS
    # A forward that follows words to an older task may be about anything, so Intake reads it by itself.
    older = any(task.created_at < last.created_at for task in await open_tasks(db, [last]))
    for one in batch:
        follows = soon and not one.words and not (older and one.material and not one.attachments)
        if not (follows or (last.album and one.album == last.album)):
            return []
    return [last] if last.tasks or last.fate is Disposition.ANSWERED else []


async def request_of(db: Reader, person: Person, batch: Sequence[Message]) -> IntakeRequest:
    """Builds the request. Recent messages that led to no work are included, so "which project?" loses no screenshot."""
    first = batch[0]
    earlier = await messages.settled_since(db, first.address, person.id, first.created_at - CARRIED_SECONDS)
    # A look at /projects ends nothing, and what came with a failed message may be why it failed.
    earlier = [one for one in earlier if one.tasks or one.fate not in (Disposition.DIRECT, Disposition.FAILED)]
    unstarted = {task.id for task in await open_tasks(db, earlier[:1]) if task.status is Status.DRAFT}
    unused = takewhile(lambda one: one.fate is Disposition.ANSWERED or not unstarted.isdisjoint(one.tasks), earlier)
    parts = [*reversed(list(unused)), *batch] if messages.words_of(batch) else batch
    return IntakeRequest(
        person=person,
        address=first.address,
        text=messages.words_of(batch),
        material="\n\n".join(dict.fromkeys(one.material for one in parts if one.material)),
        attachments=tuple(dict.fromkeys(path for one in parts for path in one.attachments)),
        project=await topics.project_at(db, first.address),
    )


def requests_in(batch: Sequence[Message]) -> list[list[Message]]:
    """The batch in pieces that can be read apart. A paste, an album and what follows without words stay whole."""
    found: list[list[Message]] = []
    for one in batch:
        last = found[-1][-1] if found else None
        if last and (not one.words or len(last.text) == messages.LONGEST or (one.album and one.album == last.album)):
            found[-1].append(one)
        else:
            found.append([one])
    return found


async def open_tasks(db: Reader, of: Sequence[Message]) -> list[Task]:
    found = [await tasks.get(db, task_id) for message in of for task_id in message.tasks]
    return [task for task in found if task.status not in ENDED]
