"""Telling reporters about a merged fix. Nobody is told until the fix is live."""

import time

from agents.deploys.events import TaskDeployed, TaskRolledBack
from agents.runtime.approvals import APPROVE, withdraw
from agents.support import holding, outbound, ticketing
from agents.support.notices import FIX
from agents.tasks.events import TaskCancelled, TaskDone, TaskOpened
from storage.db import Tx
from storage.deploys import deploys
from storage.phrases import phrase
from storage.runtime import approvals, outbox
from storage.runtime.approvals import Approval
from storage.support import conversations, desks, tickets
from storage.support.conversations import Author, Conversation, ConversationState
from storage.support.desks import Replies
from storage.support.tickets import UNANSWERED, Ticket, TicketStage
from storage.tasks import tasks


async def on_done(tx: Tx, event: TaskDone) -> None:
    task = await tasks.get(tx, event.task_id or "")
    for ticket in await _tickets(tx, task.id, TicketStage.OPEN):
        await tickets.change(tx, ticket.id, stage=TicketStage.MERGED if task.merged else TicketStage.CLOSED)
        if not task.merged:
            await _untold(tx, ticket)
        elif await _approver(tx, ticket) is not None:
            await tickets.change(tx, ticket.id, reply=ticket.fix_draft, doubt=None)
            await offer(tx, ticket.model_copy(update={"reply": ticket.fix_draft, "doubt": None}))


async def _approver(tx: Tx, ticket: Ticket) -> int | None:
    """Who approved the reply together with the merge. That counts only for the Merge card that really landed."""
    decision = await deploys.merge_decision(tx, ticket.task_id) if ticket.approved_with else None
    return decision.decided_by if decision and decision.id == ticket.approved_with else None


async def on_cancelled(tx: Tx, event: TaskCancelled) -> None:
    """Closes the task's tickets. If work had begun, the owner is reminded that its reporters were not told."""
    for ticket in await _tickets(tx, event.task_id, TicketStage.OPEN):
        await tickets.change(tx, ticket.id, stage=TicketStage.CLOSED)
        if event.was != tasks.Status.DRAFT:
            await _untold(tx, ticket)


async def _untold(tx: Tx, ticket: Ticket) -> None:
    conversation = await conversations.get(tx, ticket.conversation_id)
    if conversation.standing is not ConversationState.BLOCKED:
        why = phrase("{task} ended with no change to the code, and they have not been told.", task=ticket.task_id)
        await holding.raise_matter(tx, conversation, why)


async def on_release(tx: Tx, event: TaskDeployed | TaskRolledBack) -> None:
    """A reply that still waits is offered anew when its fix goes live, or stops being live."""
    live = isinstance(event, TaskDeployed)
    for ticket in await _tickets(tx, event.task_id, TicketStage.MERGED, TicketStage.HELD):
        await tickets.change(tx, ticket.id, live=live)
        if ticket.live != live and await _withdraw(tx, ticket):
            await offer(tx, ticket.model_copy(update={"live": live}))


async def on_opened(tx: Tx, event: TaskOpened) -> None:
    """When a task is opened to revert a fix, the tickets of that fix are reopened."""
    undone = (await tasks.get(tx, event.task_id or "")).reverts
    for ticket in await _tickets(tx, undone, TicketStage.MERGED, TicketStage.HELD, TicketStage.ANSWERED):
        await _withdraw(tx, ticket)
        await ticketing.reopen(tx, ticket, "", revert=event.task_id)


async def offer(tx: Tx, ticket: Ticket) -> None:
    """Sends the ticket's reply if Kin knows that it is true and may send it. Otherwise a person decides."""
    conversation = await conversations.get(tx, ticket.conversation_id)
    if conversation.standing is ConversationState.BLOCKED:
        return await close(tx, ticket)
    await holding.drop_reply_about(tx, conversation, ticket.task_id)
    automatic = (await desks.get(tx, ticket.project_id)).replies is Replies.AUTO and ticket.doubt is None
    live = ticket.live and await tasks.revert_of(tx, ticket.task_id) is None
    by = await _approver(tx, ticket)
    if live and (by is not None or (automatic and conversation.standing is ConversationState.OPEN)):
        await outbound.send(tx, conversation, Author.SUPPORT, ticket.reply, by, fixes=ticket.id)
        return await _answered(tx, conversation, ticket, ticket.reply)
    named = {"task": ticket.task_id, "client": conversation.label}
    if live:
        prompt = phrase("{task} is deployed. Tell {client}?", **named)
    elif by is None:
        prompt = phrase("{task} is merged. Approve once it is live, to tell {client}.", **named)
    else:
        prompt = phrase("{client} gets this once Kin has deployed {task}. Approve sends it now.", **named)
    await tickets.change(tx, ticket.id, stage=TicketStage.HELD)
    prompt = holding.with_doubt(prompt, ticket.doubt)
    # An approved reply needs no card, but stays on offer in case the deploy fails and the owner ships it by hand.
    return await holding.hold(
        tx, conversation, FIX, prompt, ticket.reply, ticket.task_id, shown=by is None, ticket=ticket.id
    )


async def carry_out(tx: Tx, approval: Approval) -> None:
    ticket = await tickets.find(tx, approval.data["ticket"])
    if ticket is None or ticket.stage is not TicketStage.HELD or ticket.task_id != approval.task_id:
        return
    conversation = await conversations.get(tx, ticket.conversation_id)
    if approval.sealed_comment:
        prompt = holding.with_doubt(phrase("Send this to {client}?", client=conversation.label), holding.HAS_SECRET)
        own = {"ticket": ticket.id, "author": Author.TEAM, "by": approval.decided_by, "sealed": approval.sealed_comment}
        await holding.hold(
            tx, conversation, FIX, prompt, approval.comment, ticket.task_id, shown=True, retry=False, **own
        )
        return
    if approval.choice == APPROVE.key and (sealed := approval.data.get("sealed")):
        await holding.send_own(
            tx, conversation, approval.detail, approval.decided_by, None, fixes=ticket.id, sealed=sealed
        )
        await _answered(tx, conversation, ticket, approval.detail)
    elif approval.choice == APPROVE.key:
        await outbound.send(tx, conversation, Author.SUPPORT, approval.detail, approval.decided_by, fixes=ticket.id)
        await _answered(tx, conversation, ticket, approval.detail)
    elif approval.choice == holding.EDIT.key:
        await holding.send_own(tx, conversation, approval.comment, approval.decided_by, None, fixes=ticket.id)
        await _answered(tx, conversation, ticket, approval.comment)
    else:
        await close(tx, ticket)
    await holding.show_remaining(tx, conversation)


async def close(tx: Tx, ticket: Ticket) -> None:
    """Closes the ticket without telling its reporter."""
    await _withdraw(tx, ticket)
    await tickets.change(tx, ticket.id, stage=TicketStage.CLOSED)
    await _receipt(tx, ticket.task_id)


async def _answered(tx: Tx, conversation: Conversation, ticket: Ticket, reply: str) -> None:
    usd = ticket.usd + conversation.usd
    await tickets.change(tx, ticket.id, stage=TicketStage.ANSWERED, reply=reply, usd=usd, answered_at=time.time())
    await conversations.change(tx, conversation.id, usd=0)
    await _receipt(tx, ticket.task_id)


async def _receipt(tx: Tx, task_id: str) -> None:
    stages = {one.stage for one in await tickets.of_task(tx, task_id)}
    if TicketStage.ANSWERED in stages and stages.isdisjoint(UNANSWERED):
        task = await tasks.get(tx, task_id)
        await outbox.post(tx, task.address, "receipt", slot=outbound.receipt_slot(task.id), task_id=task.id, ring=False)


async def _tickets(tx: Tx, task_id: str | None, *stages: TicketStage) -> list[Ticket]:
    return [one for one in await tickets.of_task(tx, task_id or "") if one.stage in stages]


async def _withdraw(tx: Tx, ticket: Ticket) -> bool:
    waiting = await approvals.pending(tx, task_id=ticket.task_id, kind=FIX)
    own = [one for one in waiting if one.data["ticket"] == ticket.id]
    for approval in own:
        await withdraw(tx, approval)
    return bool(own)
