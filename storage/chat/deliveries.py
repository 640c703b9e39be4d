"""Delivery state of the outbox: which of its messages are due, and which Telegram messages show them."""

from storage.db import Reader, Tx
from storage.record import Record
from storage.runtime.outbox import OutboxMessage

_DUE = "channel = ? AND revision > sent_revision AND NOT ended"


class Delivery(Record):
    """One Telegram message of an outbox message, as last sent. `content` and `buttons` are digests."""

    piece: str
    bot_id: int
    chat: int
    message_id: int
    content: str
    buttons: str


async def chats_due(db: Reader, channel: str) -> set[int | None]:
    return {row[0] for row in await db.rows(f"SELECT DISTINCT chat FROM outbox WHERE {_DUE}", channel)}


async def due(db: Reader, channel: str, chat: int, *, is_home: bool) -> list[OutboxMessage]:
    """The chat's outbox messages that need sending or editing, oldest first. Those with no chat go to the home chat."""
    return await db.all(
        OutboxMessage,
        f"SELECT * FROM outbox WHERE {_DUE} AND (chat = ? OR (chat IS NULL AND ?)) ORDER BY id",
        channel,
        chat,
        is_home,
    )


async def of(db: Reader, post: OutboxMessage, chat: int) -> dict[str, Delivery]:
    found = await db.all(Delivery, "SELECT * FROM deliveries WHERE post_id = ? AND chat = ?", post.id, chat)
    return {delivery.piece: delivery for delivery in found}


async def record(tx: Tx, post: OutboxMessage, delivery: Delivery, *, last: bool) -> None:
    """Records a sent piece, and with `last` marks the revision as sent.

    Does nothing if the message was erased meanwhile.
    """
    await tx.execute(
        "REPLACE INTO deliveries (post_id, piece, bot_id, chat, message_id, content, buttons)"
        " SELECT id, ?, ?, ?, ?, ?, ? FROM outbox WHERE id = ?",
        *delivery.model_dump().values(),
        post.id,
    )
    await tx.update("outbox", post.id, doubts=0, **{"sent_revision": post.revision} if last else {})


async def forget(tx: Tx, post: OutboxMessage, piece: str) -> None:
    await tx.execute("DELETE FROM deliveries WHERE post_id = ? AND piece = ?", post.id, piece)


async def forget_other_bots(tx: Tx, channel: str, bot_id: int) -> None:
    """Forgets what a channel's previous bot sent, since its message ids would point at the wrong messages."""
    await tx.execute(
        "DELETE FROM deliveries WHERE bot_id != ? AND post_id IN (SELECT id FROM outbox WHERE channel = ?)",
        bot_id,
        channel,
    )


async def doubt(tx: Tx, post: OutboxMessage) -> None:
    await tx.execute("UPDATE outbox SET doubts = doubts + 1 WHERE id = ?", post.id)


async def settle(tx: Tx, post: OutboxMessage) -> None:
    """Marks this revision as sent. A newer revision made meanwhile stays due."""
    await tx.update("outbox", post.id, sent_revision=post.revision)


async def end(tx: Tx, post: OutboxMessage) -> None:
    await tx.update("outbox", post.id, ended=True)
