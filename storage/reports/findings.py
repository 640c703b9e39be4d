"""The serious findings of audits that nobody has dealt with."""

from storage.db import Reader
from storage.db.scopes import Scope, within
from storage.record import Record


class SeriousFinding(Record):
    project_id: str
    report_id: int
    title: str
    found_at: float
    """When it was first reported."""


async def standing(db: Reader, projects: Scope, *, for_owner: bool) -> list[SeriousFinding]:
    """Those in the latest report on each subject, unless a task has been opened for them. Newest first."""
    sql = f"""
    SELECT reports.project_id, findings.report_id, findings.title, coalesce(earliest.ended_at, 0) AS found_at
    FROM reports JOIN findings ON findings.report_id = reports.id
    LEFT JOIN findings AS original ON original.id = findings.origin
    LEFT JOIN reports AS earliest ON earliest.id = original.report_id
    WHERE reports.id IN (
        SELECT max(id) FROM reports WHERE status = 'done' AND {within(projects)} AND owner_only <= ?2
        AND project_id NOT IN (SELECT id FROM projects WHERE removed) GROUP BY project_id, focus, question
    ) AND lower(findings.severity) IN ('high', 'critical') AND findings.standing != 'fixed'
    AND NOT EXISTS (SELECT 1 FROM tasks WHERE tasks.id = findings.task_id AND tasks.status != 'cancelled')
    ORDER BY found_at DESC, findings.id"""
    return await db.all(SeriousFinding, sql, projects, for_owner)
