"""How far each open task has got."""

from storage.db import Reader
from storage.record import Record
from storage.steps import StepStatus


class Stride(Record):
    task_id: str
    role: str
    status: StepStatus


async def of_open_tasks(db: Reader, projects: tuple[str, ...] | None) -> list[Stride]:
    sql = """SELECT task_id, json_extract(spec, '$.role') AS role, steps.status
             FROM tasks CROSS JOIN steps ON task_id = tasks.id
             WHERE tasks.status IN ('plan_review', 'queued', 'running', 'checking', 'ready', 'merging', 'failed')
             AND NOT replaced AND (?1 IS NULL OR project_id IN (SELECT value FROM json_each(?1))) ORDER BY steps.id"""
    return await db.all(Stride, sql, projects)
