"""What is to be shown to people. A post is a reference: its card is drawn from the rows when it is sent."""

import time
from typing import Any

from storage.db import Tx
from storage.phrases import Phrase
from storage.record import Record


class Address(Record):
    """A conversation. `channel` is `owner`, `terminal`, `web`, or the name of a client bot."""

    channel: str = "owner"
    chat: int | None = None  # On the owner's bot, None is the owner's own chat.
    thread: int | None = None


OWNER = Address()


class Post(Record):
    id: int
    address: Address
    kind: str
    args: dict[str, Any]
    slot: str | None
    task_id: str | None
    approval_id: int | None
    ring: bool
    collapsed: bool
    revision: int
    sent_revision: int
    created_at: float


async def post(
    tx: Tx,
    to: Address,
    kind: str,
    /,
    *,
    slot: str | None = None,
    task_id: str | None = None,
    approval_id: int | None = None,
    ring: bool = True,
    **args: object,
) -> int:
    """Queues a new message. The one that held `slot` in that conversation collapses."""
    if slot:
        await tx.execute(
            "UPDATE outbox SET collapsed = 1, revision = revision + 1"
            " WHERE slot = ? AND NOT collapsed AND address = ?",
            slot,
            to,
        )
    return await tx.insert(
        "outbox",
        address=to,
        channel=to.channel,
        kind=kind,
        args=args,
        slot=slot,
        task_id=task_id,
        approval_id=approval_id,
        ring=ring,
        created_at=time.time(),
    )


async def notify(tx: Tx, to: Address, text: Phrase, *, task_id: str | None = None, ring: bool = True) -> int:
    return await post(tx, to, "notice", task_id=task_id, ring=ring, text=text)


async def redraw(tx: Tx, slot: str) -> None:
    """The messages that hold `slot` are edited in place, silently."""
    await tx.execute("UPDATE outbox SET revision = revision + 1 WHERE slot = ? AND NOT collapsed", slot)
