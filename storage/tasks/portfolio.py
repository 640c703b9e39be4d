"""The few tasks, out of any number, that a person is likely to be speaking of."""

from storage.db import Reader
from storage.db.scopes import Scope, within
from storage.record import Record
from storage.tasks.tasks import OPEN, Source, Status

_IS_OPEN = "status IN (SELECT value FROM json_each(?2))"
_IS_SEEN = "(?1 IS NULL OR NOT owner_only)"


class TaskSummary(Record):
    id: str
    title: str
    status: Status
    source: Source
    waiting: bool


async def tasks_that_matter(
    db: Reader, visible: Scope, named: tuple[str, ...], project_id: str | None, limit: int
) -> list[TaskSummary]:
    """Up to `limit` tasks: the named ones, then open ones, then the latest to finish.

    Open tasks are ordered by whether they are in `project_id`, whether they need a person, priority, and newest first.
    """
    sql = f"""
    WITH named AS (SELECT value FROM json_each(?3))
    SELECT id, title, status, source, EXISTS (SELECT 1 FROM waits WHERE task_id = tasks.id) AS waiting FROM tasks
    WHERE {within(visible)} AND {_IS_SEEN} AND ({_IS_OPEN} OR id IN named
        OR id IN (SELECT id FROM tasks WHERE finished_at IS NOT NULL ORDER BY finished_at DESC LIMIT 5))
    ORDER BY id IN named DESC, {_IS_OPEN} DESC, coalesce(project_id = ?4, 0) DESC,
        CASE WHEN status IN ('ready', 'failed', 'plan_review') THEN 0 WHEN status = 'draft' THEN 3
             WHEN status = 'queued' THEN 2 ELSE 1 END,
        priority DESC, created_at DESC
    LIMIT ?5"""
    return await db.all(TaskSummary, sql, visible, OPEN, named, project_id, limit)


async def open_count(db: Reader, visible: Scope) -> int:
    sql = f"SELECT count(*) FROM tasks WHERE {within(visible)} AND {_IS_SEEN} AND {_IS_OPEN}"
    return int(await db.value(sql, visible, OPEN))
