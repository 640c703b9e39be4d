"""Choosing tasks for a list."""

from collections.abc import Collection, Sequence

from storage.db import Reader
from storage.tasks.tasks import Source, Status


async def matching(
    db: Reader,
    *,
    projects: tuple[str, ...] | None,
    statuses: Collection[Status] | None,
    source: Source | None,
    among: Sequence[str] | None,
    for_owner: bool,
    limit: int,
    offset: int,
) -> tuple[list[str], int]:
    """One page of ids, and how many there are in all. They come in the order of `among`, or else newest first."""
    wanted: dict[str, Collection[object] | None] = {
        "project_id": projects,
        "status": statuses,
        "source": source and [source],
        "tasks.id": among,
    }
    wanted["owner_only"] = None if for_owner else [False]
    filters = {column: tuple(values) for column, values in wanted.items() if values is not None}
    where = " AND ".join(f"{column} IN (SELECT value FROM json_each(?))" for column in filters) or "1"
    if among is not None:
        kept = {row[0] for row in await db.rows(f"SELECT id FROM tasks WHERE {where}", *filters.values())}
        return [task_id for task_id in among if task_id in kept][offset : offset + limit], len(kept)
    sql = f"SELECT id FROM tasks WHERE {where} ORDER BY created_at DESC LIMIT ? OFFSET ?"
    ids = [row[0] for row in await db.rows(sql, *filters.values(), limit, offset)]
    return ids, await db.value(f"SELECT count(*) FROM tasks WHERE {where}", *filters.values())
