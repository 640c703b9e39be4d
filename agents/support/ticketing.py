"""Tickets: filing one as a draft task, joining reports of one problem, starting, dismissing and reopening."""

import time
from collections.abc import Sequence

from agents.runtime.addresses import chat_of
from agents.runtime.approvals import ask
from agents.runtime.rights import Right, seen
from agents.support import holding, notices, outbound, similarity
from agents.support.events import TicketFiled, TicketJoined, TicketMoved, TicketStartedUnasked
from agents.support.notices import TICKET
from agents.tasks.pipeline import lifecycle
from storage.auth.people import KIN, Person
from storage.db import Reader, Tx
from storage.durations import DAY
from storage.errors import KinError
from storage.phrases import phrase
from storage.projects import projects
from storage.runtime import outbox, waits
from storage.runtime.approvals import Approval, Choice, Proposal
from storage.support import conversations, shared_rows, tickets
from storage.support.conversations import Conversation, ConversationState
from storage.support.tickets import UNANSWERED, ClientReport, Ticket, TicketStage
from storage.tasks import tasks
from storage.tasks.tasks import NewTask, Source, Status, Task

UNASKED_A_DAY = 5
OPEN_A_CLIENT = 5
COMPARED = 200
REPORTS_FOR_THE_TEAM = 10
FILES_FOR_THE_TEAM = 10
ANSWER_ALL = Choice(
    key="reply",
    label=phrase("Reply"),
    asks=phrase("Write the reply. Everyone who reported this gets it word for word."),
    verbatim=True,
    seals=True,
)


async def open_problems(db: Reader, project_id: str) -> list[Ticket]:
    return await tickets.newest(db, (project_id,), UNANSWERED, COMPARED)


async def file(tx: Tx, conversation: Conversation, report: ClientReport, same_as: str | None = None) -> str | None:
    """Returns the task's id, or None when this client has too many tickets open to be given another."""
    problems = await open_problems(tx, conversation.project_id)
    twin = next((one for one in problems if one.task_id == same_as or similarity.same(one.title, report.title)), None)
    own = [one for one in await tickets.of_conversation(tx, conversation.id) if one.stage in UNANSWERED]
    if twin is None:
        if len(own) >= OPEN_A_CLIENT:
            return None
        task = await _draft(tx, conversation, report.title, report.brief)
        await tickets.add(tx, conversation.project_id, conversation.id, task.id, report)
        await _put_forward(tx, task, unasked=True)
        return task.id
    if again := next((one for one in own if one.task_id == twin.task_id), None):
        await tickets.change(tx, again.id, **report.model_dump(exclude={"fix_draft"}))
    elif twin.live:  # It was fixed before they wrote, and they still have it.
        await tickets.add(tx, conversation.project_id, conversation.id, twin.task_id, report)
        return await reopen(tx, (await tickets.of_conversation(tx, conversation.id))[-1], "")
    else:
        stage = TicketStage.OPEN if twin.stage is TicketStage.OPEN else TicketStage.MERGED
        await tickets.add(tx, conversation.project_id, conversation.id, twin.task_id, report, stage=stage)
    await _joined(tx, await tasks.get(tx, twin.task_id))
    return twin.task_id


async def reopen(tx: Tx, ticket: Ticket, words: str, *, revert: str | None = None) -> str:
    """Moves the ticket to a new task, shared by all who still have the problem. A finished task stays finished."""
    twin = next((one for one in await open_problems(tx, ticket.project_id) if one.reopens == ticket.task_id), None)
    if twin and twin.stage is TicketStage.OPEN:
        task = await tasks.get(tx, twin.task_id)
    else:
        twin = None
        history = (
            f"was to be undone by {revert}, which may not have landed" if revert else "did not help, the client says"
        )
        brief = f"{ticket.brief}\n\nThe earlier fix, {ticket.task_id}, {history}."
        task = await _draft(tx, await conversations.get(tx, ticket.conversation_id), ticket.title, brief)
    await tickets.change(
        tx,
        ticket.id,
        task_id=task.id,
        reopens=ticket.task_id,
        earlier=(*ticket.earlier, ticket.task_id),
        stage=TicketStage.OPEN,
        words=f"{ticket.words}\n{words}".strip(),
        live=False,
        reply="",
        doubt=None,
        approved_with=None,
        answered_at=None,
    )
    await (_joined(tx, task) if twin else _put_forward(tx, task, unasked=False))
    return task.id


async def join(tx: Tx, actor: Person, task_id: str, into_id: str) -> None:
    """Moves the reporters of a ticket that has not started to another task, which will answer them."""
    task, into = [await seen(actor, tasks.get(tx, one), Right.WORK) for one in (task_id, into_id)]
    reports = await tickets.of_task(tx, task.id)
    if task.status is not Status.DRAFT or not reports:
        raise KinError("{task} is not a ticket that waits for Start.", task=task.id)
    if into.id == task.id or into.project_id != task.project_id or into.status in tasks.ENDED or into.is_feature:
        raise KinError("{task} can join only another unfinished task of its project.", task=task.id)
    there = {one.conversation_id: one for one in await tickets.of_task(tx, into.id)}
    for ticket in reports:
        kept = there.get(ticket.conversation_id, ticket)
        await tickets.change(tx, kept.id, task_id=into.id, earlier=sorted({*kept.earlier, *ticket.earlier, task.id}))
        if kept is not ticket:
            await tickets.remove(tx, ticket.id)
    await lifecycle.record(tx, task, TicketMoved(into=into.id), actor)
    await lifecycle.cancel(tx, task)
    await _joined(tx, into)


async def carry_out(tx: Tx, approval: Approval) -> None:
    task = await tasks.get(tx, approval.task_id or "")
    if task.status is not Status.DRAFT:
        return
    if approval.choice == lifecycle.START.key:
        await lifecycle.start(tx, task)
    elif approval.choice == holding.DISMISS.key:
        await lifecycle.cancel(tx, task)
    else:
        await _answer_reporters(tx, task, approval)
    await outbox.redraw(tx, notices.QUEUE)


async def give_reports(tx: Tx, task_id: str) -> None:
    """The clients' own words reach the team only as the task's material."""
    reports = (await tickets.of_task(tx, task_id))[:REPORTS_FOR_THE_TEAM]
    pictures = [path for one in reports for path in one.pictures][:FILES_FOR_THE_TEAM]
    await tasks.change(tx, task_id, material=_material(reports), attachments=pictures)


def _material(reports: Sequence[Ticket]) -> str:
    return "\n\n".join(
        f"Report {number}: {one.brief}\nThe client wrote:\n{one.words}" for number, one in enumerate(reports, 1)
    )


async def _draft(tx: Tx, conversation: Conversation, title: str, brief: str) -> Task:
    address = await outbound.relay_address(tx, conversation)
    new = NewTask(project_id=conversation.project_id, title=title, brief=brief, source=Source.CLIENT, address=address)
    return await lifecycle.open_task(tx, KIN, new, draft=True)


async def _put_forward(tx: Tx, task: Task, *, unasked: bool) -> None:
    await give_reports(tx, task.id)
    await lifecycle.record(tx, task, TicketFiled())
    project = await projects.get(tx, task.project_id or "")
    allowed = unasked and project.settings.autonomy.start_tickets and not project.settings.paused
    if allowed and await tickets.started_unasked_since(tx, project.id, time.time() - DAY) < UNASKED_A_DAY:
        await lifecycle.record(tx, task, TicketStartedUnasked(), KIN)
        await outbox.post(tx, task.address, "ticket_started", task_id=task.id)
        await lifecycle.start(tx, task)
    else:
        await notices.announce(tx, await _ask(tx, task))


async def _joined(tx: Tx, task: Task) -> None:
    """Records a new reporter. Their words are added only to a draft, so no stranger changes work that was approved."""
    await lifecycle.record(tx, task, TicketJoined())
    waiting = [one for one in await shared_rows.pending_in(tx, waits.for_task(task.id)) if one.kind == TICKET]
    if waiting:
        await give_reports(tx, task.id)
    await lifecycle.redraw(tx, task.id)


async def _ask(tx: Tx, task: Task) -> Approval:
    proposal = Proposal(
        kind=TICKET,
        prompt=phrase("Start work on this ticket?"),
        choices=(lifecycle.START, ANSWER_ALL, holding.DISMISS),
        address=task.address,
        project_id=task.project_id,
        task_id=task.id,
        slot=waits.for_task(task.id),
    )
    return await ask(tx, proposal)


async def _answer_reporters(tx: Tx, task: Task, approval: Approval) -> None:
    """Sends a person's reply to the reporters, and offers the ticket again, since a reply decides nothing about it."""
    to = await chat_of(tx, approval.decided_by)
    for number, ticket in enumerate(await tickets.of_task(tx, task.id)):
        conversation = await conversations.get(tx, ticket.conversation_id)
        if conversation.standing is ConversationState.BLOCKED:
            continue
        await holding.drop_reply_about(tx, conversation, task.id)
        if approval.sealed_comment:
            await holding.hold_secret(tx, conversation, approval.comment, approval.sealed_comment, approval.decided_by)
        else:
            await holding.send_own(tx, conversation, approval.comment, approval.decided_by, None if number else to)
    await notices.show(tx, await _ask(tx, task), task.address, ring=False)
