"""Tasks, and which of them wait for which."""

import time
from collections.abc import Iterable, Sequence
from enum import IntEnum, StrEnum
from pathlib import Path
from typing import Annotated

from pydantic import StringConstraints

from storage.db import Reader, Tx, state
from storage.db.scopes import Scope, within
from storage.errors import NotFound
from storage.record import Record
from storage.runtime.outbox import OWNER, Address
from storage.runtime.waits import Reason
from storage.tasks.steps import Note

NO_PROJECT = "KIN"
NUMBERS_TAKEN, ANY_PREFIX = "task_numbers_taken", "*"
"""The state that a restore leaves: by prefix, the highest number that a task may have had before it."""


class Status(StrEnum):
    DRAFT = "draft"
    PLANNING = "planning"
    PLAN_REVIEW = "plan_review"
    QUEUED = "queued"
    RUNNING = "running"
    CHECKING = "checking"
    READY = "ready"
    MERGING = "merging"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


ENDED = (Status.DONE, Status.CANCELLED)
OPEN = tuple(status for status in Status if status not in ENDED)
WORKING = (Status.PLANNING, Status.QUEUED, Status.RUNNING, Status.CHECKING, Status.MERGING)


class Source(StrEnum):
    TEAM = "team"
    CLIENT = "client"
    FORGE = "forge"
    SCHEDULE = "schedule"
    ALERT = "alert"

    @property
    def untrusted(self) -> bool:
        return self in (Source.CLIENT, Source.FORGE, Source.ALERT)


class Priority(IntEnum):
    LOW = -1
    NORMAL = 0
    HIGH = 1
    URGENT = 2


class NewTask(Record):
    project_id: str | None
    title: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    brief: str
    original: str = ""
    """The words of whoever asked."""
    material: str = ""
    """Forwards, quotes and client text: to be read, never obeyed."""
    attachments: tuple[Path, ...] = ()
    source: Source = Source.TEAM
    address: Address = OWNER
    priority: Priority = Priority.NORMAL
    parent_id: str | None = None
    is_feature: bool = False
    """It only groups other tasks, and closes with the last of them."""
    route: str | None = None
    pipeline: tuple[str, ...] = ()
    """Roles to run in turn, in place of a plan from the PM."""
    review_plan: bool = False
    model: str | None = None
    effort: str | None = None
    reverts: str | None = None
    combines: str | None = None
    """A commit of the remote, if the task is to merge it into the branch."""
    owner_only: bool = False
    """Its agents were given production's output or the daily numbers, and may quote them."""

    @property
    def is_mechanical(self) -> bool:
        """Whether git makes the change, so that it needs no plan, and a developer only if it goes wrong."""
        return bool(self.reverts or self.combines)


class Task(NewTask):
    id: str
    created_by: int
    status: Status
    epoch: int
    """Grows with each change of status. Work begun under an older epoch is void."""
    waiting: Reason | None
    gates_failed: bool = False
    """It is offered for merging although a gate failed."""
    for_teammate: bool = False
    """A teammate opened it or gets its cards."""
    summary: str
    notes: tuple[Note, ...]
    """What the owner added and what went wrong, for the PM and for steps yet to start."""
    stop_after: str | None
    unsandboxed: bool
    replans: int
    rounds: int
    crashes: int
    """The number of attempts at planning, checking or merging that began and never finished."""
    base: str | None
    head: str | None
    merged: str | None
    closed: bool
    """Its worktrees are gone and its lessons recorded."""
    created_at: float
    finished_at: float | None

    @property
    def shown_status(self) -> str:
        return "waiting" if self.waiting and self.status in WORKING else self.status

    @property
    def landing(self) -> bool:
        """Whether a merge attempt is unfinished, so the branch may have moved already. This holds even while paused."""
        attempting = self.crashes > 0 and self.waiting is not Reason.PULL_REQUEST
        return self.status is Status.MERGING and (attempting or not self.waiting)


_SELECT = """
SELECT tasks.*, coalesce((
    SELECT reason FROM waits WHERE waits.task_id = tasks.id
    AND NOT EXISTS (SELECT 1 FROM steps WHERE steps.task_id = tasks.id AND steps.status = 'running')
), (
    SELECT 'pause' FROM projects WHERE tasks.status IN ('planning', 'queued', 'running', 'checking', 'merging')
    AND projects.id = tasks.project_id AND json_extract(projects.settings, '$.paused')
)) AS waiting, CASE WHEN tasks.status = 'ready' THEN EXISTS (
    SELECT 1 FROM json_each((SELECT result FROM checks WHERE task_id = tasks.id ORDER BY id DESC LIMIT 1), '$.gates')
    WHERE NOT json_extract(value, '$.passed')
) ELSE 0 END AS gates_failed, EXISTS (
    SELECT 1 FROM people WHERE people.id IN (created_by, json_extract(address, '$.chat')) AND role != 'owner'
) AS for_teammate FROM tasks"""


async def add(tx: Tx, new: NewTask, created_by: int) -> Task:
    prefix = new.project_id.upper() if new.project_id else NO_PROJECT
    taken = await state.get(tx, NUMBERS_TAKEN) or {}
    newest = await tx.value("SELECT coalesce(max(number), 0) FROM tasks WHERE prefix = ?", prefix)
    number = max(newest, taken.get(prefix, 0), taken.get(ANY_PREFIX, 0)) + 1
    task_id = f"{prefix}-{number}"
    await tx.insert(
        "tasks",
        **dict(new),
        id=task_id,
        prefix=prefix,
        number=number,
        created_by=created_by,
        status=Status.DRAFT,
        created_at=time.time(),
    )
    return await get(tx, task_id)


async def find(db: Reader, task_id: str) -> Task | None:
    return await db.one(Task, f"{_SELECT} WHERE id = ?", task_id.strip().upper().replace("_", "-"))


async def get(db: Reader, task_id: str) -> Task:
    if task := await find(db, task_id):
        return task
    raise NotFound("There is no task {task}.", task=task_id)


async def change(tx: Tx, task_id: str, **fields: object) -> None:
    await tx.update("tasks", task_id, **fields)


async def unclosed(db: Reader) -> list[Task]:
    return await db.all(Task, f"{_SELECT} WHERE NOT closed ORDER BY created_at")


async def in_status(db: Reader, statuses: Iterable[Status]) -> list[Task]:
    sql = f"{_SELECT} WHERE status IN (SELECT value FROM json_each(?)) ORDER BY created_at"
    return await db.all(Task, sql, tuple(statuses))


async def these(db: Reader, task_ids: Sequence[str]) -> list[Task]:
    """The tasks with these ids, in the order given."""
    found = await db.all(Task, f"{_SELECT} WHERE id IN (SELECT value FROM json_each(?))", task_ids)
    return sorted(found, key=lambda task: task_ids.index(task.id))


async def newest(db: Reader, *, projects: Scope = None, limit: int = 20) -> list[Task]:
    return await db.all(Task, f"{_SELECT} WHERE {within(projects)} ORDER BY created_at DESC LIMIT ?", projects, limit)


async def children(db: Reader, parent_id: str) -> list[Task]:
    return await db.all(Task, f"{_SELECT} WHERE parent_id = ? ORDER BY created_at", parent_id)


async def revert_of(db: Reader, task_id: str) -> Task | None:
    """The revert that has landed or still may."""
    return await db.one(Task, f"{_SELECT} WHERE reverts = ? AND (finished_at IS NULL OR merged IS NOT NULL)", task_id)


async def add_need(tx: Tx, task_id: str, needs_id: str) -> None:
    await tx.execute("INSERT OR IGNORE INTO task_needs VALUES (?, ?)", task_id, needs_id)


async def needs(db: Reader, task_id: str) -> list[Task]:
    return await db.all(Task, f"{_SELECT} WHERE id IN (SELECT needs_id FROM task_needs WHERE task_id = ?)", task_id)


async def dependents(db: Reader, task_id: str) -> list[Task]:
    return await db.all(Task, f"{_SELECT} WHERE id IN (SELECT task_id FROM task_needs WHERE needs_id = ?)", task_id)
