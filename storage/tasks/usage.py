"""Which projects have had tasks lately, and how long one task has kept its owner waiting."""

import time

from storage.db import Reader
from storage.record import Record
from storage.tasks.tasks import Task

_WORKING = {f"task.{status}" for status in ("planning", "queued", "running", "checking")}
_RESTING = {f"task.{status}" for status in ("draft", "plan_review", "ready", "failed", "merging", "done", "cancelled")}


class ProjectUse(Record):
    project_id: str
    last: float
    """When its latest task ended, or else was opened. Before any task, when the project was added."""
    working: bool
    """It has a task that has not ended."""
    busy: bool
    """One of them is being planned, written or checked."""
    base: str | None
    """The base of its latest task that has one."""


async def projects_in_use(db: Reader, since: float) -> list[ProjectUse]:
    """The projects with an open task or one since that time, the most recently used first.

    The newest project counts too, since its first task is about to come. Others of a large import may never get one.
    """
    added = "iif(created_at = (SELECT max(created_at) FROM projects), created_at, NULL)"
    latest = "FROM tasks WHERE project_id = projects.id {} ORDER BY created_at DESC LIMIT 1"
    sql = f"""
    SELECT * FROM (
        SELECT id AS project_id,
            coalesce((SELECT coalesce(finished_at, created_at) {latest.format("")}), {added}) AS last,
            id IN (SELECT project_id FROM tasks WHERE NOT closed AND project_id IS NOT NULL AND status != 'draft')
                AS working,
            id IN (SELECT project_id FROM tasks WHERE NOT closed AND project_id IS NOT NULL
                AND status IN ('planning', 'queued', 'running', 'checking')) AS busy,
            (SELECT base {latest.format("AND base IS NOT NULL")}) AS base
        FROM projects WHERE NOT removed
    ) WHERE working OR last > ? ORDER BY last DESC"""
    return await db.all(ProjectUse, sql, since)


async def seconds_waited(db: Reader, task: Task) -> float:
    """Time by the clock, less the time that the task was paused or waited for a person."""
    sql = """
    SELECT at, iif(kind = 'task.steered', json_extract(data, '$.what'), kind), json_extract(data, '$.was')
    FROM events WHERE task_id = ?1 AND kind GLOB 'task.*'
    UNION ALL SELECT created_at, 'asked', NULL FROM approvals WHERE task_id = ?1 AND decided_at IS NOT NULL
    UNION ALL SELECT decided_at, 'answered', NULL FROM approvals WHERE task_id = ?1 AND decided_at IS NOT NULL
    ORDER BY 1"""
    rows = await db.rows(sql, task.id)
    began = next((was for _, _, was in rows if was), task.status)
    working = f"task.{began}" in _WORKING
    total, since, questions, paused = 0.0, task.created_at, 0, False
    for at, what, _ in [*rows, (time.time(), "now", None)]:
        total += at - since if working and not questions and not paused else 0
        since, questions = at, questions + (what == "asked") - (what == "answered")
        working = what in _WORKING or (working and what not in _RESTING)
        paused = what == "pause" or (paused and what != "resume" and working)
    return max(total, 0)
