"""Parking: work that cannot run now stores a wait and ends, and is started again when the wait is released."""

from collections.abc import Iterable
from dataclasses import dataclass

from storage.db import Tx
from storage.phrases import Phrase, phrase
from storage.runtime import outbox, waits
from storage.runtime.waits import Reason, Wait


class Parked(Exception):
    """A wait is stored for the run's holder. The caller only has to stop, and try again when it is due."""

    def __init__(self, reason: Reason | None = None) -> None:
        super().__init__(reason)
        self.reason = reason


def why_parked(reason: Reason | None) -> Phrase:
    causes: dict[Reason | None, Phrase] = {
        Reason.BUDGET: phrase("A budget is used up."),
        Reason.USAGE_LIMIT: phrase("Claude's usage limit is reached."),
        Reason.OVERLOAD: phrase("Claude is overloaded or out of reach."),
        Reason.LOGIN: phrase("Claude refuses Kin's login."),
        Reason.DISK: phrase("The disk is nearly full."),
        Reason.CRASH: phrase("Kin went down several times while working on this."),
    }
    return causes.get(reason, phrase("The work waits for a decision."))


@dataclass(frozen=True)
class RunOwner:
    """The work that an agent's run belongs to, and is billed to."""

    holder: str
    """What is parked if the run cannot be made now."""
    project_id: str | None = None
    task_id: str | None = None
    step_id: int | None = None
    background: bool = False
    """Nobody asked for it just now, so it yields when quota is short."""
    person_id: int | None = None
    """Who asked for work that is no task's. A teammate's runs on the guest key."""
    guest: bool = False
    """It is done for a client, and runs on the guest key."""


async def park(
    tx: Tx,
    run_owner: RunOwner,
    reason: Reason,
    *,
    until: float | None = None,
    approval_id: int | None = None,
    hold_id: int | None = None,
) -> None:
    wait = Wait(
        holder=run_owner.holder,
        reason=reason,
        task_id=run_owner.task_id,
        until=until,
        approval_id=approval_id,
        hold_id=hold_id,
    )
    await waits.release(tx, holder=run_owner.holder, reason=reason)
    await waits.add(tx, wait)
    await redraw(tx, [wait])


async def redraw(tx: Tx, changed: Iterable[Wait]) -> None:
    for task_id in {wait.task_id for wait in changed if wait.task_id}:
        await outbox.redraw(tx, waits.for_task(task_id))
