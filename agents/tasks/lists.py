"""Listing and searching the tasks that a person may see."""

from agents.memory.excerpts import excerpts
from agents.runtime.reading import check_page, scope
from agents.runtime.rights import Right, may
from agents.tasks.views import TaskLine, task_line
from storage.auth.people import Person
from storage.db import Reader
from storage.errors import KinError
from storage.record import Record
from storage.tasks import search, task_lists, tasks
from storage.tasks.tasks import Source, Status

STATUSES = {"open": tasks.OPEN, **{status.value: (status,) for status in Status}}


class ListedTask(TaskLine):
    excerpt: str
    """What a search matched, unless it was the title."""


class TaskPage(Record):
    tasks: tuple[ListedTask, ...]
    total: int


async def task_page(
    db: Reader,
    person: Person,
    *,
    project: str | None = None,
    status: str | None = None,
    source: Source | None = None,
    query: str = "",
    limit: int = 20,
    offset: int = 0,
) -> TaskPage:
    """Newest first, or best match first with a `query`. `status` is one of `STATUSES`."""
    check_page(limit, offset)
    if status and status not in STATUSES:
        raise KinError("{status} is not a status. Use one of: {known}.", status=status, known=", ".join(STATUSES))
    within = await scope(db, person, project)
    found = await search.find(db, within, query) if query.strip() else None
    ids, total = await task_lists.matching(
        db,
        projects=within,
        statuses=STATUSES[status] if status else None,
        source=source,
        among=None if found is None else list(found),
        for_owner=may(person, Right.OWN),
        limit=limit,
        offset=offset,
    )
    quoted = await excerpts(db, (found[task_id] for task_id in ids), query) if found else {}
    listed = (
        ListedTask(**dict(task_line(task)), excerpt=quoted.get(task.id, "")) for task in await tasks.these(db, ids)
    )
    return TaskPage(tasks=tuple(listed), total=total)
