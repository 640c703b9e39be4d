"""The conversation with Intake. A person's message is pending until it has been acted on."""

import time
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path

from storage.config.secrets import redact
from storage.db import Reader, Tx
from storage.record import Record
from storage.runtime import waits
from storage.runtime.outbox import Address

LONGEST = 4096


class Upload(Record):
    file_id: str
    name: str
    speech: bool = False
    own: bool = True
    """False for a forward or a recording, whose words are never taken as instructions."""


class Unread(Record):
    """Why a message cannot be read yet: its file is still to be fetched, or the rest of it may follow."""

    upload: Upload | None = None
    until: float = 0
    written_at: int = 0
    """By Telegram's clock."""
    reply_to: int | None = None
    """The id of the outbox message that it replies to."""


class Disposition(StrEnum):
    DIRECT = "direct"
    """It never reached Intake: a command, a reply that a card handled, or nothing readable."""
    ANSWERED = "answered"
    ACTED = "acted"
    FAILED = "failed"
    """Intake could not handle it. It keeps this mark while it is tried again."""


class NewMessage(Record):
    address: Address
    text: str
    """The person's own words."""
    material: str = ""
    """What they forwarded or quoted, which is never taken as instructions."""
    attachments: tuple[Path, ...] = ()
    about: str | None = None
    """The task or project that it replies to or was written under."""
    origin: int | None = None
    """Its id in the chat it came from, by which an edit finds it."""
    album: str | None = None
    heard: str = ""
    """The transcript of their own voice."""
    unread: Unread | None = None

    @property
    def words(self) -> str:
        return "\n".join(filter(None, (self.text, self.heard)))


class Message(NewMessage):
    id: int
    person_id: int | None
    """None for Kin's own replies."""
    pending: bool
    fate: Disposition | None
    tasks: tuple[str, ...]
    """The tasks that it created or acted on."""
    created_at: float

    @property
    def holder(self) -> str:
        return holder(self.id)


def holder(message_id: int) -> str:
    """The key for waits on this message. Such a wait delays the whole request that the message belongs to."""
    return f"message:{message_id}"


def words_of(parts: Sequence[NewMessage]) -> str:
    """Joins the parts of a long message.

    A part of the maximum length may end inside a word, so no newline follows it.
    """
    return "".join(one.words + ("" if len(one.text) == LONGEST else "\n") for one in parts if one.words).rstrip("\n")


def redacted(new: NewMessage, known: Sequence[str] = ()) -> NewMessage:
    return new.model_copy(update={name: redact(getattr(new, name), known) for name in ("text", "material", "heard")})


def _columns(new: NewMessage) -> dict[str, object]:
    return {name: value for name, value in redacted(new) if name in NewMessage.model_fields}


async def add(tx: Tx, new: NewMessage, person_id: int | None) -> int:
    return await tx.insert(
        "messages", **_columns(new), person_id=person_id, pending=person_id is not None, created_at=time.time()
    )


async def rewrite(tx: Tx, message: Message) -> None:
    await tx.update("messages", message.id, **_columns(message))


async def pending(db: Reader) -> list[Message]:
    return await db.all(Message, "SELECT * FROM messages WHERE pending ORDER BY id")


async def settle(
    tx: Tx, ids: tuple[int, ...], *, pending: bool = False, fate: Disposition | None = None, tasks: tuple[str, ...] = ()
) -> None:
    sql = "UPDATE messages SET pending = ?, fate = ?, tasks = ? WHERE id IN (SELECT value FROM json_each(?))"
    await tx.execute(sql, pending, fate, tasks, ids)
    for message_id in ids:
        await waits.release(tx, holder=holder(message_id))


async def reassure(tx: Tx, message_id: int) -> bool:
    """Records that the person was told that the answer is delayed. False if they had been told already."""
    return bool(
        await tx.value("UPDATE messages SET reassured = 1 WHERE id = ? AND NOT reassured RETURNING 1", message_id)
    )


async def recent(db: Reader, address: Address, limit: int) -> list[Message]:
    """The latest messages between people and Intake at this address, oldest first."""
    sql = (
        "SELECT * FROM messages WHERE address = ? AND NOT pending AND fate IS NOT 'direct' AND fate IS NOT 'failed'"
        " ORDER BY id DESC LIMIT ?"
    )
    return (await db.all(Message, sql, address, limit))[::-1]


async def settled_since(db: Reader, address: Address, person_id: int | None, since: float) -> list[Message]:
    """The person's handled messages at this address since that time, newest first."""
    sql = (
        "SELECT * FROM (SELECT * FROM messages WHERE address = ? ORDER BY id DESC LIMIT 200)"
        " WHERE person_id = ? AND NOT pending AND created_at > ? ORDER BY id DESC"
    )
    return await db.all(Message, sql, address, person_id, since)


async def by_origin(db: Reader, address: Address, origin: int) -> Message | None:
    sql = "SELECT * FROM messages WHERE origin = ? AND +address = ? ORDER BY id DESC LIMIT 1"
    return await db.one(Message, sql, origin, address)


async def tasks_touched(db: Reader, after_event: int) -> tuple[str, ...]:
    """The tasks that were created or acted on after that event. Used to link a message to the tasks it affected."""
    sql = (
        "SELECT DISTINCT task_id FROM events NOT INDEXED"  # By task, SQLite would walk the whole log.
        " CROSS JOIN tasks ON tasks.id = task_id WHERE events.id > ? AND NOT is_feature"
        " AND (kind IN ('task.opened', 'approval.decided') OR json_extract(data, '$.what') IN ('say', 'enclose'))"
    )
    return tuple(row[0] for row in await db.rows(sql, after_event))
