"""What a person can do about one client: answer, relay for them, take over or block."""

from pathlib import Path

from agents.runtime.redaction import struck
from agents.runtime.rights import Right, require, seen
from agents.support import delivery, fixes, holding, inbound
from agents.support.events import ClientAction, ClientManaged
from agents.support.languages import language_of
from agents.support.notices import MATTER, REPLY
from agents.tasks.events import WorkStopped
from agents.tasks.stopping import stopped_by
from storage.auth.people import Person
from storage.config.home import Home
from storage.config.passwords import without_passwords
from storage.config.sealing import seal
from storage.config.secrets import redact
from storage.config.typed_secrets import STRUCK
from storage.db import Reader, Tx
from storage.errors import KinError
from storage.phrases import phrase
from storage.projects import projects
from storage.runtime import outbox
from storage.runtime.events import publish
from storage.runtime.outbox import Address
from storage.support import conversations, tickets
from storage.support.conversations import (
    Author,
    ClientDisposition,
    ClientMessage,
    Conversation,
    ConversationState,
    FileKind,
)
from storage.support.tickets import TicketStage

LONGEST_RELAYED = 20_000


async def reachable(db: Reader, actor: Person, conversation_id: int, right: Right = Right.WORK) -> Conversation:
    return await seen(actor, conversations.get(db, conversation_id), right)


async def answer(tx: Tx, actor: Person, conversation_id: int, text: str, at: Address | None = None) -> None:
    """Sends a person's own words. `at` is where they are offered as a FAQ entry."""
    conversation = await reachable(tx, actor, conversation_id)
    await holding.answer(tx, conversation, _unaltered(text), actor.id, at)
    await record(tx, actor, conversation, "written_to")


async def propose_answer(tx: Tx, actor: Person, conversation_id: int, text: str) -> None:
    """Holds a reply for approval, when the words may not have been meant for the client."""
    conversation = await reachable(tx, actor, conversation_id)
    await holding.hold_reply(tx, conversation, _unaltered(text), None, Author.TEAM, by=actor.id)


async def ask_if_secret(tx: Tx, home: Home, actor: Person, conversation_id: int, text: str) -> bool:
    """Holds a person's answer for approval if it looks as if it has a secret in it, and returns whether it did.

    The exact words are kept encrypted, so that they reach the client and no log, card or model.
    """
    if (shown := struck(home, text)) == text:
        return False
    conversation = await reachable(tx, actor, conversation_id)
    holding.check_answer(conversation, text)
    await holding.hold_secret(tx, conversation, shown, seal(home, text.strip()), actor.id)
    return True


def _unaltered(text: str) -> str:
    if STRUCK in text:
        raise KinError("A secret was struck out of that, so it was not sent. Send it again in one short message.")
    return text


async def relay(
    tx: Tx,
    actor: Person,
    project_id: str,
    text: str,
    at: Address,
    *,
    conversation_id: int | None = None,
    pictures: tuple[Path, ...] = (),
    disposition: ClientDisposition = ClientDisposition.PENDING,
) -> tuple[Conversation, list[ClientMessage]]:
    """Takes a client's words that a person passed on. With `conversation_id` they continue an earlier conversation."""
    require(actor, Right.WORK, project_id.strip().lower())
    project = await projects.get(tx, project_id)
    text = redact(without_passwords(text.strip()))
    if not (text or pictures):
        raise KinError("Give the client's message too.")
    if len(text) > LONGEST_RELAYED:
        raise KinError("A client's message may have up to {most} characters.", most=LONGEST_RELAYED)
    if conversation_id is None:
        conversation = await conversations.add(tx, project.id, "", language_of(text), relay=at)
    else:
        conversation = await reachable(tx, actor, conversation_id)
        if conversation.relay is None or conversation.project_id != project.id:
            raise KinError(
                "{client} is not a relayed client of {project}.", client=conversation.label, project=project.id
            )
        await conversations.change(tx, conversation.id, relay=at)
    parts = [(text, pictures[0] if pictures else None), *(("", path) for path in pictures[1:])]
    for words, picture in parts:
        file = {"picture": picture, "file_kind": FileKind.PICTURE, "file_shown": True} if picture else {}
        await conversations.say(tx, conversation, Author.CLIENT, words, disposition, **file)
    await record(tx, actor, conversation, "relayed")
    return conversation, await conversations.messages(tx, conversation.id, len(parts))


async def set_standing(tx: Tx, actor: Person, conversation_id: int, standing: ConversationState) -> None:
    """Takes over, blocks, or hands back to the agents, who then get what no person answered in the meantime."""
    before = await reachable(tx, actor, conversation_id)
    conversation = before.model_copy(update={"standing": standing})
    await conversations.change(tx, conversation.id, standing=standing)
    if standing is ConversationState.OPEN:
        await inbound.hand_back(tx, conversation)
    else:
        await holding.defer(tx, conversation)
    if standing is ConversationState.BLOCKED:
        await conversations.settle(tx, await conversations.deferred(tx, conversation.id), ClientDisposition.HANDED)
        await delivery.cancel_waiting(tx, conversation)
        await holding.drop(tx, conversation, REPLY, MATTER)
        for ticket in await tickets.of_conversation(tx, conversation.id):
            if ticket.stage in (TicketStage.MERGED, TicketStage.HELD):
                await fixes.close(tx, ticket)
    await record(tx, actor, conversation, standing)
    await outbox.redraw(tx, conversation.slot)


async def on_stop(tx: Tx, event: WorkStopped) -> None:
    """Hands clients who were waiting for the agents over to a person."""
    for one in await conversations.waiting(tx):
        if await stopped_by(tx, event, Right.WORK, one.project_id):
            await holding.defer(tx, conversation := await conversations.get(tx, one.id))
            await holding.hand_over(tx, conversation, phrase("All work was stopped."), "deferred")


async def record(tx: Tx, actor: Person, conversation: Conversation, action: ClientAction) -> None:
    await publish(
        tx, ClientManaged(action=action, project_id=conversation.project_id, person_id=actor.id, client=conversation.id)
    )
