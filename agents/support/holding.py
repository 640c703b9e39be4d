"""A conversation's pending approvals: replies to approve, and matters for a person to answer. They share one card."""

from typing import Literal

from agents.runtime.addresses import chat_of
from agents.runtime.approvals import APPROVE, DISCARD, RETRY, ask, withdraw
from agents.support import lines, notices, outbound
from agents.support.notices import FIX, MATTER, REPLY
from storage.db import Reader, Tx
from storage.errors import KinError
from storage.phrases import Phrase, phrase
from storage.runtime import outbox, waits
from storage.runtime.approvals import Approval, Choice, Proposal
from storage.runtime.outbox import Address
from storage.support import conversations, shared_rows
from storage.support.conversations import Author, ClientDisposition, Conversation, ConversationState

EDIT = Choice(key="edit", label=phrase("Edit"), verbatim=True, seals=True)
ANSWER = Choice(key="reply", label=phrase("Reply"), verbatim=True, seals=True)
DISMISS = Choice(key="dismiss", label=phrase("Dismiss"))
HAS_SECRET = phrase("Part of it looks like a key or a password, and is hidden here. They would get it as you wrote it.")

Lapse = Literal["deferred", "waiting", "undelivered"]
"""A reason for a matter that can end without a person: the agents answer after all, or the reply gets through."""


async def hold(
    tx: Tx,
    conversation: Conversation,
    kind: str,
    prompt: Phrase,
    text: str,
    task_id: str | None = None,
    *,
    shown: bool = True,
    retry: bool = False,
    **data: object,
) -> None:
    """Asks for approval. A newer reply or matter replaces the last, but each reply about a fix stays separate."""
    waiting = {one.kind: one for one in await shared_rows.pending_in(tx, conversation.slot)}
    if kind == MATTER and kind in waiting and waiting[kind].prompt == prompt:  # Someone may be typing the answer.
        return await notices.announce(tx, waiting[kind], repeats=True)
    if kind != FIX:
        await drop(tx, conversation, kind)
    write = (ANSWER if kind == MATTER else EDIT).model_copy(update={"asks": ask_for_words(conversation)})
    proposal = Proposal(
        kind=kind,
        prompt=prompt,
        choices=(write, *[RETRY] * retry, DISMISS) if kind == MATTER else (APPROVE, write, DISCARD),
        detail=text,
        data={"conversation": conversation.id, **data},
        address=await outbound.relay_address(tx, conversation),
        project_id=conversation.project_id,
        task_id=task_id,
        slot=conversation.slot,
    )
    approval = await ask(tx, proposal)
    await _redraw_ticket(tx, approval)
    if not shown:
        return await outbox.redraw(tx, conversation.slot)
    if data.get("author") == Author.TEAM:  # Its writer is waiting for this card, and may be far below the last one.
        return await notices.show(tx, approval, await chat_of(tx, approval.data["by"]))
    repeats = kind != FIX and (kind in waiting or MATTER in waiting)
    return await notices.announce(tx, approval, repeats=repeats)


def ask_for_words(conversation: Conversation) -> Phrase:
    return phrase("Write the reply. {client} gets it word for word.", client=conversation.label)


async def hold_reply(
    tx: Tx, conversation: Conversation, text: str, doubt: Phrase | None, author: Author, **data: object
) -> None:
    """`data` may name the task that was `filed`, the person that it is `by`, and its exact words, `sealed`."""
    prompt = with_doubt(phrase("Send this to {client}?", client=conversation.label), doubt)
    await hold(
        tx, conversation, REPLY, prompt, text, None, shown=True, retry=False, author=author, doubted=bool(doubt), **data
    )


async def hold_secret(tx: Tx, conversation: Conversation, shown: str, sealed: str, by: int | None) -> None:
    """Asks before a person's words with a secret go out. Only the client gets the `sealed` ones."""
    await hold_reply(tx, conversation, shown, HAS_SECRET, Author.TEAM, by=by, sealed=sealed)


def with_doubt(prompt: Phrase, doubt: Phrase | None) -> Phrase:
    return phrase("{question}\n⚠️ {doubt}", question=prompt, doubt=doubt) if doubt else prompt


async def matter_of(db: Reader, conversation: Conversation) -> Approval | None:
    return next((one for one in await shared_rows.pending_in(db, conversation.slot) if one.kind == MATTER), None)


async def raise_matter(
    tx: Tx, conversation: Conversation, why: Phrase, lapse: Lapse | None = None, *, retry: bool = False
) -> None:
    if (earlier := await matter_of(tx, conversation)) and earlier.data.get("lapse") != lapse:
        lapse = None  # It now stands for two things, and only a person can settle both.
    prompt = phrase("{client} needs you.\n{why}", client=conversation.label, why=why)
    await hold(tx, conversation, MATTER, prompt, "", retry=retry and lapse is not None, lapse=lapse)


async def lapse_matter(tx: Tx, conversation: Conversation, *ended: Lapse) -> None:
    if (matter := await matter_of(tx, conversation)) and matter.data.get("lapse") in ended:
        await withdraw(tx, matter)
        await outbox.redraw(tx, notices.QUEUE)


async def hand_over(
    tx: Tx, conversation: Conversation, why: Phrase, lapse: Lapse | None = None, *, retry: bool = False
) -> None:
    """Asks a person to answer, and tells the client so in the same transaction. The client never learns `why`.

    With `retry`, a button gives the deferred messages back to the agents.
    """
    if lapse is None:
        await drop(tx, conversation, REPLY)
    await raise_matter(tx, conversation, why, lapse, retry=retry)
    await outbound.tell(tx, conversation, lines.HANDED_OVER)


async def defer(tx: Tx, conversation: Conversation) -> bool:
    """Takes the waiting messages away from the agents, and returns whether there were any."""
    await conversations.settle(
        tx, batch := await conversations.pending(tx, conversation.id), ClientDisposition.DEFERRED
    )
    return bool(batch)


async def drop(tx: Tx, conversation: Conversation, *kinds: str) -> None:
    for approval in await shared_rows.pending_in(tx, conversation.slot):
        if approval.kind in kinds:
            await withdraw(tx, approval)
            await _redraw_ticket(tx, approval)


async def drop_reply_about(tx: Tx, conversation: Conversation, task_id: str) -> None:
    """Withdraws the held reply that came with this task's ticket, now out of date. Other replies stay."""
    for approval in await shared_rows.pending_in(tx, conversation.slot):
        if approval.data.get("filed") == task_id:
            await withdraw(tx, approval)


async def answer(
    tx: Tx, conversation: Conversation, text: str, by: int | None, to: Address | None, sealed: str | None = None
) -> None:
    """Sends a person's answer, which settles all that was pending in the conversation except news of a fix."""
    await send_own(tx, conversation, text, by, to, sealed=sealed)
    await _leave_to_person(tx, conversation, await matter_of(tx, conversation))
    await drop(tx, conversation, REPLY, MATTER)


async def send_own(
    tx: Tx,
    conversation: Conversation,
    text: str,
    by: int | None,
    to: Address | None,
    *,
    fixes: int | None = None,
    sealed: str | None = None,
) -> None:
    """Sends what the person `by` wrote, and confirms it at `to`, where it is also offered as a FAQ entry."""
    check_answer(conversation, text)
    message_id = await outbound.send(tx, conversation, Author.TEAM, text.strip(), by, fixes=fixes, sealed=sealed)
    if to and conversation.channel:
        slot = outbound.confirmation_slot(conversation)
        await outbox.post(
            tx, to, "client_sent", slot=slot, ring=False, conversation=conversation.id, message=message_id
        )


def check_answer(conversation: Conversation, text: str) -> None:
    if conversation.standing is ConversationState.BLOCKED:
        raise KinError("{client} is blocked. Unblock them first.", client=conversation.label)
    if not text.strip():
        raise KinError("The message is empty.")


async def carry_out(tx: Tx, approval: Approval) -> None:
    conversation = await conversations.find(tx, approval.data["conversation"])
    if conversation is None or conversation.standing is ConversationState.BLOCKED:
        return None
    by, at = approval.decided_by, await chat_of(tx, approval.decided_by)
    if approval.choice == RETRY.key:
        await _give_back(tx, conversation)
    elif approval.kind == MATTER:
        await _leave_to_person(tx, conversation, approval)
    if approval.sealed_comment:
        await _redraw_ticket(tx, approval)
        return await hold_secret(tx, conversation, approval.comment, approval.sealed_comment, by)
    if approval.choice == APPROVE.key and approval.data["author"] == Author.SUPPORT:
        await outbound.send(tx, conversation, Author.SUPPORT, approval.detail, by)
    elif approval.choice == APPROVE.key:
        await answer(tx, conversation, approval.detail, by, at, approval.data.get("sealed"))
    elif approval.choice == ANSWER.key:
        await answer(tx, conversation, approval.comment, by, at)
    elif approval.choice == EDIT.key:
        await send_own(tx, conversation, approval.comment, by, at)
    await _redraw_ticket(tx, approval)
    return await show_remaining(tx, conversation)


async def show_remaining(tx: Tx, conversation: Conversation) -> None:
    """Shows the next approval on a fresh card, so that it never appears under a thumb that has just tapped."""
    if waiting := await shared_rows.pending_in(tx, conversation.slot):
        await notices.show(tx, waiting[-1], waiting[-1].address, ring=False)
    await outbox.redraw(tx, notices.QUEUE)


async def _give_back(tx: Tx, conversation: Conversation) -> None:
    if conversation.standing is not ConversationState.OPEN:
        raise KinError("{client} is taken over. Hand them back to the agents instead.", client=conversation.label)
    await conversations.settle(tx, await conversations.deferred(tx, conversation.id), ClientDisposition.PENDING)


async def _leave_to_person(tx: Tx, conversation: Conversation, matter: Approval | None) -> None:
    """What a person has dealt with is not answered a second time by the agents."""
    if matter and matter.data.get("lapse") == "waiting":
        await defer(tx, conversation)
    await conversations.settle(tx, await conversations.deferred(tx, conversation.id), ClientDisposition.HANDED)


async def _redraw_ticket(tx: Tx, reply: Approval) -> None:
    """A ticket's card shows the reply that came with it."""
    if filed := reply.data.get("filed"):
        await outbox.redraw(tx, waits.for_task(filed))
