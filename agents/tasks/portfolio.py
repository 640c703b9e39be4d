"""All of a person's projects at a glance: what waits, what runs and what it cost."""

from collections import defaultdict
from datetime import datetime
from zoneinfo import ZoneInfo

from agents.execution.costs import read_period
from agents.runtime.approvals import waiting_for
from agents.runtime.rights import Right, may, sees
from agents.tasks.views import TaskLine, task_line
from storage.auth.people import Person
from storage.billing import costs
from storage.db import Reader
from storage.production import incidents
from storage.production.incidents import Incident
from storage.projects import projects
from storage.record import Record
from storage.runtime.approvals import Approval
from storage.tasks import tasks
from storage.tasks.tasks import Status, Task


class ProjectLine(Record):
    id: str
    about: str
    priority: int
    paused: bool
    phase: str
    blocked: tuple[TaskLine, ...]
    active: tuple[TaskLine, ...]
    queued: tuple[TaskLine, ...]
    week_usd: float


class Portfolio(Record):
    incidents: tuple[Incident, ...]
    """Those that are open, and only for an owner."""
    waiting: tuple[Approval, ...]
    projects: tuple[ProjectLine, ...]
    other_tasks: tuple[TaskLine, ...]
    week_usd: float

    def open_tasks(self) -> list[TaskLine]:
        in_projects = (task for one in self.projects for task in (*one.blocked, *one.active, *one.queued))
        return [*in_projects, *self.other_tasks]


async def portfolio(db: Reader, person: Person, zone: ZoneInfo) -> Portfolio:
    spent = await costs.by_project(db, read_period("7d", datetime.now(zone))[0].timestamp())
    groups: dict[tuple[str | None, str], list[TaskLine]] = defaultdict(list)
    for task in await tasks.in_status(db, tasks.OPEN):
        if sees(person, task):
            groups[task.project_id, _group(task) if task.project_id else ""].append(task_line(task))
    lines = tuple(
        ProjectLine(
            id=project.id,
            about=project.settings.about,
            priority=project.settings.priority,
            paused=project.settings.paused,
            phase=project.settings.phase,
            blocked=tuple(groups[project.id, "blocked"]),
            active=tuple(groups[project.id, "active"]),
            queued=tuple(groups[project.id, "queued"]),
            week_usd=spent.get(project.id, 0),
        )
        for project in await projects.active(db)
        if may(person, Right.READ, project.id)
    )
    return Portfolio(
        incidents=await incidents.headlines(db) if may(person, Right.OWN) else (),
        waiting=tuple(await waiting_for(db, person)),
        projects=lines,
        other_tasks=tuple(groups[None, ""]),
        week_usd=sum(usd for project_id, usd in spent.items() if may(person, Right.READ, project_id)),
    )


def _group(task: Task) -> str:
    if task.waiting or task.status not in tasks.WORKING:
        return "blocked"
    return "queued" if task.status is Status.QUEUED else "active"
