"""What became of a message to a client, and what a person can do about one that did not arrive."""

from agents.runtime.rights import Right, require, sees
from agents.support import holding, outbound
from storage.auth.people import Person
from storage.db import Reader, Tx
from storage.errors import KinError
from storage.phrases import Phrase, phrase
from storage.runtime import outbox
from storage.support import conversations, replies, tickets
from storage.support.conversations import ClientDisposition, ClientMessage, Conversation, DeliveryState

UNSURE = phrase("It may have arrived, so Kin did not send it twice.")


async def delivered(tx: Tx, conversation: Conversation, message: ClientMessage, text: str) -> None:
    """`text` is what the record keeps, which for a fixed line is known only now."""
    if (
        outbound.in_chat(conversation) or await _state(tx, message) is not DeliveryState.FAILED
    ):  # A bounce may be quicker.
        await _mark(tx, conversation, message, DeliveryState.DELIVERED, text=text, attempted=True)


async def postponed(tx: Tx, conversation: Conversation, message: ClientMessage, cause: Phrase) -> None:
    if await _state(tx, message) is DeliveryState.WAITING:
        await _mark(tx, conversation, message, DeliveryState.WAITING, cause, attempted=False)


async def failed(
    tx: Tx, conversation: Conversation, message: ClientMessage, cause: Phrase, *, until_they_write: bool = False
) -> None:
    """A person is told of a failed reply. One that failed only `until_they_write` is then sent by itself."""
    if await _state(tx, message) in (None, DeliveryState.FAILED):
        return
    await _mark(tx, conversation, message, DeliveryState.FAILED, cause, attempted=not until_they_write)
    if message.fate is ClientDisposition.SENT:
        unsure = phrase("A reply may not have reached them. Kin did not send it twice.")
        why = unsure if cause == UNSURE else phrase("A reply did not reach them: {cause}", cause=cause)
        await holding.raise_matter(tx, conversation, why, "undelivered")


async def resume(tx: Tx, conversation: Conversation) -> None:
    """The client has written, so they can be reached again."""
    if await replies.queue_refused(tx, conversation.id):
        replies.wake(tx, conversation.channel)
        await holding.lapse_matter(tx, conversation, "undelivered")


async def cancel_waiting(tx: Tx, conversation: Conversation) -> None:
    for message in await replies.waiting_for(tx, conversation.id):
        await _mark(tx, conversation, message, DeliveryState.FAILED, phrase("You blocked this client."), attempted=True)


async def resend(tx: Tx, actor: Person, message_id: int) -> None:
    conversation, message = await _reply_in(tx, actor, message_id, DeliveryState.FAILED)
    holding.check_answer(conversation, message.text)
    await _mark(tx, conversation, message, DeliveryState.WAITING, attempted=False)
    replies.wake(tx, conversation.channel)
    await holding.lapse_matter(tx, conversation, "undelivered")


async def mark_copied(tx: Tx, actor: Person, message_id: int) -> None:
    await _mark(tx, *await _reply_in(tx, actor, message_id, DeliveryState.WAITING), DeliveryState.TO_COPY)


async def _reply_in(
    db: Reader, actor: Person, message_id: int, state: DeliveryState
) -> tuple[Conversation, ClientMessage]:
    if message := await conversations.message(db, message_id):
        conversation = await conversations.get(db, message.conversation_id)
        if sees(actor, conversation) and message.delivery is state and message.fate is ClientDisposition.SENT:
            require(actor, Right.WORK, conversation.project_id)
            return conversation, message
    raise KinError("That card is out of date. Use the newest one.")


async def _state(db: Reader, message: ClientMessage) -> DeliveryState | None:
    now = await conversations.message(db, message.id)
    return now.delivery if now else None


async def _mark(
    tx: Tx,
    conversation: Conversation,
    message: ClientMessage,
    state: DeliveryState,
    cause: Phrase | None = None,
    **more: object,
) -> None:
    await replies.mark(tx, message.id, state, cause, **more)
    if message.fate is ClientDisposition.SENT:
        ticket = await tickets.find(tx, message.fixes) if message.fixes else None
        slots = (conversation.slot, outbound.confirmation_slot(conversation), outbound.copy_slot(message.id))
        for slot in (*slots, *([outbound.receipt_slot(ticket.task_id)] if ticket else [])):
            await outbox.redraw(tx, slot)
