"""The one exit to clients. Only a fixed line, a person's own words or a released reply goes through it."""

from storage import conversations, desks, events, outbox
from storage.conversations import Author, Conversation, Fate, Standing
from storage.db import Reader, Tx
from storage.outbox import OWNER, Address
from storage.phrases import Phrase


async def tell(tx: Tx, conversation: Conversation, line: Phrase) -> None:
    """Sends a fixed line, unless the bot has to be quiet."""
    if conversation.standing is Standing.OPEN and (address := await _address(tx, conversation)):
        await outbox.post(tx, address, "line", line=line)


async def send(tx: Tx, conversation: Conversation, author: Author, text: str, *, fixes: int | None = None) -> int:
    """With no bot to carry it, the reply goes to a person to copy. `fixes` is the ticket that it answers."""
    message_id = await conversations.say(tx, conversation, author, text, Fate.SENT)
    if address := await _address(tx, conversation):
        await outbox.post(tx, address, "answer", once=True, message=message_id, fixes=fixes)
    else:
        await outbox.post(
            tx, relay_address(conversation), "client_copy", conversation=conversation.id, message=message_id
        )
    await events.record(tx, "client.answered", project_id=conversation.project_id, client=conversation.id, by=author)
    await outbox.redraw(tx, conversation.slot)
    return message_id


def relay_address(conversation: Conversation) -> Address:
    """A terminal is long closed by the time there is news."""
    relay = conversation.relay
    return relay if relay and relay.channel == OWNER.channel else OWNER


async def _address(db: Reader, conversation: Conversation) -> Address | None:
    bot = await desks.bot_of(db, conversation.project_id)
    return Address(channel=bot.channel, chat=conversation.chat) if bot and bot.id == conversation.bot_id else None
