"""Why something is not being worked on. Work is due again once its last wait is gone."""

import time
from enum import StrEnum

from storage.db import Reader, Tx
from storage.record import Record


class Reason(StrEnum):
    QUESTION = "question"
    PERMISSION = "permission"
    REVIEW = "review"
    DEPENDENCY = "dependency"
    BUDGET = "budget"
    USAGE_LIMIT = "usage_limit"
    OVERLOAD = "overload"
    LOGIN = "login"
    PAUSE = "pause"
    PULL_REQUEST = "pull_request"
    INPUT = "input"
    DISK = "disk"
    COMMAND = "command"
    CRASH = "crash"


class Wait(Record):
    holder: str
    """What waits, as `kind:id`, such as `task:SHOP-1` or `step:12`."""
    reason: Reason
    task_id: str | None = None
    approval_id: int | None = None
    """The wait ends when this is decided."""
    until: float | None = None
    hold_id: int | None = None
    """The wait ends when this hold on the provider does."""


def for_task(task_id: str) -> str:
    return f"task:{task_id}"


def for_step(step_id: int) -> str:
    return f"step:{step_id}"


async def add(tx: Tx, wait: Wait) -> None:
    await tx.insert("waits", **dict(wait))


async def holders(db: Reader) -> frozenset[str]:
    return frozenset(row["holder"] for row in await db.rows("SELECT holder FROM waits"))


async def reasons(db: Reader, holder: str) -> set[Reason]:
    return {Reason(row[0]) for row in await db.rows("SELECT reason FROM waits WHERE holder = ?", holder)}


async def of_task(db: Reader, task_id: str) -> list[Wait]:
    return await db.all(Wait, "SELECT * FROM waits WHERE task_id = ?", task_id)


async def release(
    tx: Tx,
    *,
    holder: str | None = None,
    reason: Reason | None = None,
    task_id: str | None = None,
    approval_id: int | None = None,
) -> list[Wait]:
    """Ends the waits that match everything given."""
    given = {"holder": holder, "reason": reason, "task_id": task_id, "approval_id": approval_id}
    filters = {f"{name} = ?": value for name, value in given.items() if value is not None}
    return await tx.all(Wait, f"DELETE FROM waits WHERE {' AND '.join(filters)} RETURNING *", *filters.values())


async def release_oldest(tx: Tx, reason: Reason) -> list[Wait]:
    sql = "DELETE FROM waits WHERE id = (SELECT min(id) FROM waits WHERE reason = ?) RETURNING *"
    return await tx.all(Wait, sql, reason)


async def release_expired(tx: Tx) -> list[Wait]:
    return await tx.all(Wait, "DELETE FROM waits WHERE until <= ? RETURNING *", time.time())


async def next_expiry(db: Reader) -> float | None:
    until: float | None = await db.value("SELECT min(until) FROM waits")
    return until
