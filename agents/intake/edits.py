"""Edited messages. An edit replaces a request that has not started, and is offered as a correction to one that has."""

import re
from itertools import takewhile

from agents.intake import failures
from agents.intake.multipart import open_tasks
from agents.roster.roster import Rosters
from agents.runtime.approvals import DISCARD, ask
from agents.runtime.clipping import clip
from agents.runtime.rights import Right, may
from agents.tasks.pipeline import lifecycle, steering
from agents.tasks.pipeline.rework import plan_again
from storage.auth import people
from storage.auth.people import Person
from storage.chat import messages
from storage.chat.messages import Disposition, Message, NewMessage
from storage.db import Tx
from storage.phrases import phrase
from storage.runtime import outbox
from storage.runtime.approvals import Approval, Choice, Proposal
from storage.tasks import tasks
from storage.tasks.steps import Note
from storage.tasks.tasks import Status, Task

CORRECTION = "correction"
SEND = Choice(key="send", label=phrase("Send"), tone="primary")
NOT_STARTED = (Status.DRAFT, Status.PLANNING, Status.PLAN_REVIEW, Status.QUEUED)
SHOWN = 3000


async def edit(tx: Tx, rosters: Rosters, person: Person, edited: NewMessage) -> None:
    """Applies a person's edit of an earlier message. An edit never runs a command."""
    old = await messages.by_origin(tx, edited.address, edited.origin or 0)
    text = messages.redacted(edited).text
    if old is None or old.text == text or not text:
        return
    await messages.rewrite(tx, old.model_copy(update={"text": text}))
    if old.pending or await failures.take_back(tx, old):
        return
    affected = [task for task in await open_tasks(tx, [old]) if may(person, Right.WORK, task.project_id)]
    for task in affected:
        await _correct(tx, rosters, task, old, text)
    if affected:
        return
    if old.fate is Disposition.DIRECT or text.startswith("/") or not may(person, Right.OWN):
        notice = phrase("An edit does not repeat what was already done. Send it as a new message.")
        await outbox.notify(tx, old.address, notice, ring=False)
        return
    prompt = phrase("You edited a message that I had answered. Send it again as it reads now?")
    proposal = Proposal(
        kind=CORRECTION,
        prompt=prompt,
        choices=(SEND, DISCARD),
        detail=clip(text, SHOWN),
        data={"text": text},
        address=old.address,
    )
    await ask(tx, proposal)


async def _correct(tx: Tx, rosters: Rosters, task: Task, old: Message, text: str) -> None:
    roster = rosters.of(task.project_id)
    note = roster.render("messages/correction.md", before=old.text, after=text)
    if task.status not in NOT_STARTED:
        proposal = Proposal(
            kind=CORRECTION,
            prompt=phrase("You edited a message, and {task} has already started. Send the correction?", task=task.id),
            choices=(SEND, DISCARD),
            detail=clip(text, SHOWN),
            data={"text": note},
            address=old.address,
            project_id=task.project_id,
            task_id=task.id,
        )
        await ask(tx, proposal)
        return
    was, now = _difference(old.text, text)
    wording = {"title": task.title, "brief": task.brief, "original": task.original}
    reworded = {name: was.sub(lambda _: now, value) for name, value in wording.items() if len(was.findall(value)) == 1}
    if "title" in reworded:
        reworded["title"] = " ".join(reworded["title"].split())[: lifecycle.MAX_TITLE] or task.title
    if reworded and old.text:
        await tasks.change(tx, task.id, **reworded)
    if task.status is Status.DRAFT:
        await steering.tell(tx, roster, task, note)
    else:
        await plan_again(tx, task, Note(kind="owner", text=note))
    notice = phrase("{task} now follows your edit.", task=task.id)
    await outbox.notify(tx, old.address, notice, task_id=task.id, ring=False)


def _difference(old: str, new: str) -> tuple[re.Pattern[str], str]:
    """The words that changed, before and after. The preceding word is included to show where they stand."""
    before, after = (re.findall(r"\w+|\W+", text) for text in (old, new))
    same = _shared(before, after)
    tail = _shared(before[same:][::-1], after[same:][::-1])
    was, now = ("".join(tokens[max(same - 2, 0) : len(tokens) - tail]) for tokens in (before, after))
    return re.compile(rf"(?<!\w){re.escape(was)}" + (r"(?!\w)" if was[-1:].isalnum() else "")), now


def _shared(one: list[str], other: list[str]) -> int:
    """The length of the lists' common prefix."""
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))))


async def send_correction(rosters: Rosters, tx: Tx, approval: Approval) -> None:
    person = await people.get(tx, approval.decided_by)
    if person is None or approval.choice != SEND.key:
        return
    if approval.task_id:
        task = await tasks.get(tx, approval.task_id)
        await steering.tell(tx, rosters.of(task.project_id), task, approval.data["text"])
    else:
        await messages.add(tx, NewMessage(address=approval.address, text=approval.data["text"]), person.id)
