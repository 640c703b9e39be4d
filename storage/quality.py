"""The counts behind the quality figures."""

from collections.abc import Collection

from storage.db import Reader
from storage.record import Record

_IN_PROJECTS = "(?1 IS NULL OR project_id IN (SELECT value FROM json_each(?1)))"


class Verdicts(Record):
    role: str
    model: str
    checks: int
    failed: int


async def verdicts(
    db: Reader, projects: tuple[str, ...] | None, since: float, until: float, coders: Collection[str]
) -> list[Verdicts]:
    """A check counts for the last run before it of one of `coders`, or else of any step."""
    before = "SELECT max(id) FROM runs WHERE task_id = checks.task_id AND started_at <= checks.created_at"
    sql = f"""
    SELECT role, model, count(*) AS checks, sum(EXISTS (
        SELECT 1 FROM json_each(result, '$.gates') WHERE NOT json_extract(value, '$.passed')
        AND NOT json_extract(value, '$.broken') AND NOT json_extract(value, '$.fails_on_base')
    )) AS failed
    FROM checks CROSS JOIN runs ON runs.id = coalesce(
        ({before} AND role IN (SELECT value FROM json_each(?4))), ({before} AND step_id IS NOT NULL))
    WHERE checks.created_at >= ?2 AND checks.created_at < ?3 AND {_IN_PROJECTS}
        AND json_array_length(result, '$.gates') AND json_extract(result, '$.accepted') IS NULL
    GROUP BY role, model"""
    return await db.all(Verdicts, sql, projects, since, until, tuple(coders))


async def merges(db: Reader, projects: tuple[str, ...] | None, since: float, until: float) -> list[tuple[float, int]]:
    """For each merged task, the seconds since it was opened and how often its work was sent back."""
    sql = f"""
    SELECT finished_at - created_at, (
        SELECT count(*) FROM events INDEXED BY events_of_rework WHERE kind = 'step.reopened' AND task_id = tasks.id
        AND json_extract(data, '$.why') IN ('gates', 'review', 'unmet')
    ) FROM tasks
    WHERE finished_at >= ?2 AND finished_at < ?3 AND merged IS NOT NULL AND reverts IS NULL AND {_IN_PROJECTS}"""
    return [(row[0], row[1]) for row in await db.rows(sql, projects, since, until)]
