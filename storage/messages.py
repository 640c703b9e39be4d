"""The conversation with Intake. A person's message is pending until Intake has acted on it."""

import time
from pathlib import Path

from storage.db import Reader, Tx
from storage.outbox import Address
from storage.record import Record


class NewMessage(Record):
    address: Address
    text: str
    """The person's own words."""
    material: str = ""
    """What they forwarded or quoted, which gives no orders."""
    attachments: tuple[Path, ...] = ()
    about: str | None = None
    """The task or project that it replies to or was written under."""


class Message(NewMessage):
    id: int
    person_id: int | None
    """None for Kin's own replies."""
    pending: bool
    created_at: float

    @property
    def holder(self) -> str:
        return holder(self.id)


def holder(message_id: int) -> str:
    """A wait under this name holds back the whole request that the message belongs to."""
    return f"message:{message_id}"


async def add(tx: Tx, new: NewMessage, person_id: int | None) -> int:
    return await tx.insert(
        "messages", **dict(new), person_id=person_id, pending=person_id is not None, created_at=time.time()
    )


async def pending(db: Reader) -> list[Message]:
    return await db.all(Message, "SELECT * FROM messages WHERE pending ORDER BY id")


async def settle(tx: Tx, ids: tuple[int, ...], *, pending: bool = False) -> None:
    await tx.execute("UPDATE messages SET pending = ? WHERE id IN (SELECT value FROM json_each(?))", pending, ids)


async def recent(db: Reader, address: Address, limit: int) -> list[Message]:
    sql = "SELECT * FROM messages WHERE address = ? AND NOT pending ORDER BY id DESC LIMIT ?"
    return (await db.all(Message, sql, address, limit))[::-1]
