"""Checks that every read shares: which projects and tasks a person may see, and the size of a page."""

from agents.runtime.rights import Right, require, seen, sees, visible
from storage.auth.people import Person
from storage.db import Reader
from storage.db.scopes import Scope
from storage.errors import KinError
from storage.projects import projects
from storage.tasks import tasks
from storage.tasks.tasks import Task

LONGEST_PAGE = 200


async def scope(db: Reader, person: Person, project: str | None) -> Scope:
    """The projects to read: the one named, even if removed, or else all that `visible` allows."""
    if not project:
        return visible(person)
    project = project.strip().lower()
    require(person, Right.READ, project)
    return ((await projects.find(db, project) or await projects.get(db, project)).id,)


def check_page(limit: int, offset: int) -> None:
    if not (0 < limit <= LONGEST_PAGE and 0 <= offset < 10**9):
        raise KinError("limit must be from 1 to {most}, and offset from 0 to a billion.", most=LONGEST_PAGE)


def id_for(person: Person, task: Task) -> str:
    """The task's id, or "…" for a person who may not see it, since an id names its project."""
    return task.id if sees(person, task) else "…"


async def readable_task(db: Reader, person: Person, task_id: str) -> Task:
    return await seen(person, tasks.get(db, task_id))
