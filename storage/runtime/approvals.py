"""Everything that waits for a person's decision, bound to exactly what they were shown."""

import time
from enum import StrEnum
from typing import Any, Literal

from pydantic import Field

from storage.db import Reader, Tx
from storage.errors import NotFound
from storage.phrases import Phrase
from storage.record import Record
from storage.runtime.outbox import OWNER, Address


class Choice(Record):
    key: str
    label: Phrase
    tone: Literal["success", "danger", "primary"] | None = None
    asks: Phrase | None = None
    """The prompt for a comment, if the choice needs one."""
    by_reply: bool = False
    """A reply to the card makes this choice. Never set on one that approves anything."""
    verbatim: bool = False
    """The comment is passed on word for word, so a secret in it is never just redacted."""
    seals: bool = False
    """A comment with a secret is kept encrypted for a second card to ask about. Otherwise `verbatim` refuses it."""


class Proposal(Record):
    kind: str
    prompt: Phrase
    choices: tuple[Choice, ...]
    subject: str = ""
    """What exactly is being decided, such as a commit id."""
    detail: str = ""
    """Text that is shown verbatim under the prompt."""
    data: dict[str, Any] = Field(default_factory=dict)
    address: Address = OWNER
    project_id: str | None = None
    task_id: str | None = None
    step_id: int | None = None
    slot: str | None = None
    """The outbox slot of the card that shows it. Without one it gets a card of its own."""
    owner_only: bool = False


class ApprovalState(StrEnum):
    PENDING = "pending"
    DECIDED = "decided"
    WITHDRAWN = "withdrawn"


class Approval(Proposal):
    id: int
    state: ApprovalState
    choice: str | None
    comment: str
    decided_by: int | None
    created_at: float
    decided_at: float | None

    @property
    def card_slot(self) -> str:
        return self.slot or f"approval:{self.id}"

    @property
    def sealed_comment(self) -> str | None:
        return self.data.get("sealed_comment")

    def option(self, key: str | None) -> Choice | None:
        return next((choice for choice in self.choices if choice.key == key), None)


async def add(tx: Tx, proposal: Proposal) -> Approval:
    return await get(tx, await tx.insert("approvals", **dict(proposal), created_at=time.time()))


async def find(db: Reader, approval_id: int) -> Approval | None:
    return await db.one(Approval, "SELECT * FROM approvals WHERE id = ?", approval_id)


async def get(db: Reader, approval_id: int) -> Approval:
    if approval := await find(db, approval_id):
        return approval
    raise NotFound("There is no approval {approval}.", approval=approval_id)


async def pending(db: Reader, *, task_id: str | None = None, kind: str | None = None) -> list[Approval]:
    return await db.all(
        Approval,
        "SELECT * FROM approvals WHERE state = 'pending'"
        " AND (?1 IS NULL OR task_id = ?1) AND (?2 IS NULL OR kind = ?2) ORDER BY id",
        task_id,
        kind,
    )


async def keep_sealed(tx: Tx, approval: Approval, comment: str) -> None:
    await tx.update("approvals", approval.id, data=approval.data | {"sealed_comment": comment})


async def close(
    tx: Tx,
    approval_id: int,
    state: ApprovalState,
    choice: str | None = None,
    comment: str = "",
    by: int | None = None,
) -> None:
    await tx.update(
        "approvals",
        approval_id,
        state=state,
        choice=choice,
        comment=comment,
        decided_by=by,
        decided_at=time.time(),
    )
