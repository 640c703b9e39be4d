"""Connecting and disconnecting a project's channels, whatever their medium."""

from agents.support.events import ClientBotRemoved, MailboxRemoved
from storage.auth.people import Person
from storage.db import Reader, Tx
from storage.errors import KinError
from storage.phrases import Phrase, phrase
from storage.runtime import outbox
from storage.runtime.events import publish
from storage.support import channels, replies
from storage.support.channels import Channel, Medium
from storage.support.conversations import Conversation, DeliveryState

DISCONNECTED = phrase("Their channel is disconnected.")


async def connect(tx: Tx, channel: Channel) -> None:
    """Connecting a channel again replaces its token or password, and sends the replies that waited for it."""
    own = await channels.of_medium(tx, channel.project_id, channel.medium)
    if own and own.id != channel.id:
        raise KinError("{project} already has {name}. Remove that one first.", project=own.project_id, name=own.name)
    await channels.save(tx, channel)


async def remove(tx: Tx, actor: Person, project_id: str, medium: Medium) -> None:
    """Forgets the channel's token or password. The desk's settings, conversations and tickets stay."""
    channel = await channels.of_medium(tx, project_id.strip().lower(), medium)
    if channel is None and medium.is_chat:
        raise KinError("{project} has no client bot.", project=project_id)
    if channel is None:
        raise KinError("{project} has no mailbox.", project=project_id)
    await disconnect(tx, channel)
    removed = ClientBotRemoved if medium.is_chat else MailboxRemoved
    await publish(tx, removed(project_id=channel.project_id, person_id=actor.id))
    await outbox.redraw(tx, f"desk:{channel.project_id}")


async def disconnect(tx: Tx, channel: Channel) -> None:
    """Unsent replies go on waiting. Fixed lines are dropped, since they would be stale by then."""
    unanswered = set()
    for message in await replies.waiting_in(tx, channel.id):
        if message.line:
            await replies.mark(tx, message.id, DeliveryState.FAILED, DISCONNECTED)
        else:
            unanswered.add(message.conversation_id)
    if unanswered:
        notice = phrase(
            "{name} was removed before it could send its last replies. They go out if you connect it again: {clients}",
            name=channel.name,
            clients=", ".join(f"/client {one}" for one in sorted(unanswered)),
        )
        await outbox.notify(tx, outbox.OWNER, notice)
    await channels.remove(tx, channel)


async def report(tx: Tx, channel: Channel, trouble: Phrase | None) -> None:
    """Stores what keeps the channel from working, or None when it works. The owner hears of each trouble once."""
    known = await channels.find(tx, channel.id)
    if known is None or known.trouble == trouble or known.sealed != channel.sealed:
        return
    await channels.set_trouble(tx, channel.id, trouble)
    if trouble:
        named = {"name": channel.name, "project": channel.project_id, "trouble": trouble}
        notice = (
            phrase("{name}, the client bot of {project}: {trouble}", **named)
            if channel.medium.is_chat
            else phrase("{name}, the mailbox of {project}: {trouble}", **named)
        )
        await outbox.notify(tx, outbox.OWNER, notice)


async def why_stuck(db: Reader, conversation: Conversation) -> Phrase | None:
    channel = await channels.find(db, conversation.channel)
    return channel.trouble if channel else DISCONNECTED
