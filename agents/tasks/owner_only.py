"""Agents may quote what they read, so a task that is given what only owners may see is closed to teammates."""

from collections.abc import Iterable

from agents.execution.team import references
from storage.db import Database
from storage.growth import metrics
from storage.tasks import tasks
from storage.tasks.tasks import Task


async def close_if_given(db: Database, task: Task, documents: Iterable[int] = (), *, numbers: bool = False) -> None:
    """Call it before a prompt is built. A teammate's own task stays open, and its prompts leave such things out."""
    if task.owner_only or task.for_teammate:
        return
    inherits = any(one.owner_only for one in await tasks.needs(db, task.id))
    inherits = inherits or any(one.owner_only for one in await references.borrowed(db, task, documents))
    if inherits or (numbers and await metrics.all_series(db, task.project_id or "")):
        async with db.transaction() as tx:
            await tasks.change(tx, task.id, owner_only=True)
