"""What a person may see of a task, a list of tasks and the whole portfolio. Every figure comes from SQL."""

import asyncio
import time
from collections import defaultdict

from agents.approvals import waiting_for
from agents.rights import Right, may, require, visible
from agents.search import excerpts
from storage import (
    approvals,
    checks,
    costs,
    documents,
    issues,
    projects,
    pull_requests,
    runs,
    search,
    steps,
    task_lists,
    tasks,
    waits,
)
from storage.approvals import Approval
from storage.checks import Check
from storage.db import Reader
from storage.documents import Document
from storage.home import Home
from storage.people import Person
from storage.phrases import KinError, NotFound
from storage.record import Record
from storage.steps import Report, StepStatus
from storage.tasks import Priority, Source, Status, Task
from storage.waits import Reason

WEEK = 7 * 24 * 3600
LONGEST_PAGE = 200
OPEN = tuple(status for status in Status if status not in tasks.ENDED)
STATUSES = {"open": OPEN, **{status.value: (status,) for status in Status}}


class StepView(Record):
    id: int
    key: str
    role: str
    status: str
    waiting: Reason | None
    brief: str
    needs: tuple[str, ...]
    activity: str
    report: Report | None
    rounds: int
    cost_usd: float


class TaskLine(Record):
    id: str
    project: str | None
    title: str
    status: str
    waiting: Reason | None
    priority: Priority
    source: Source
    created_at: float


class TaskView(TaskLine):
    brief: str
    original: str
    route: str | None
    summary: str
    parent: str | None
    children: tuple[TaskLine, ...]
    needs: tuple[str, ...]
    steps: tuple[StepView, ...]
    check: Check | None
    documents: tuple[Document, ...]
    approvals: tuple[Approval, ...]
    merged: str | None
    reverted_by: str | None
    issue_url: str | None
    pull_request_url: str | None
    cost_usd: float
    seconds: float
    """Spent working, not waiting."""


class ProjectLine(Record):
    id: str
    about: str
    priority: int
    paused: bool
    blocked: tuple[TaskLine, ...]
    active: tuple[TaskLine, ...]
    queued: tuple[TaskLine, ...]
    week_usd: float


class Portfolio(Record):
    waiting: tuple[Approval, ...]
    projects: tuple[ProjectLine, ...]
    other_tasks: tuple[TaskLine, ...]
    week_usd: float


class ListedTask(TaskLine):
    excerpt: str
    """What a search matched, unless it was the title."""


class TaskPage(Record):
    tasks: tuple[ListedTask, ...]
    total: int


async def scope(db: Reader, person: Person, project: str | None) -> tuple[str, ...] | None:
    """The projects to read: the one named, even if removed, or else all that `visible` allows."""
    if not project:
        return visible(person)
    project = project.strip().lower()
    require(person, Right.READ, project)
    return ((await projects.find(db, project) or await projects.get(db, project)).id,)


def check_page(limit: int, offset: int) -> None:
    if not (0 < limit <= LONGEST_PAGE and 0 <= offset < 10**9):
        raise KinError("limit must be from 1 to {most}, and offset from 0 to a billion.", most=LONGEST_PAGE)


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
        limit=limit,
        offset=offset,
    )
    quoted = await excerpts(db, (found[task_id] for task_id in ids), query) if found else {}
    listed = (
        ListedTask(**dict(task_line(task)), excerpt=quoted.get(task.id, "")) for task in await tasks.these(db, ids)
    )
    return TaskPage(tasks=tuple(listed), total=total)


def task_line(task: Task) -> TaskLine:
    return TaskLine(
        id=task.id,
        project=task.project_id,
        title=task.title,
        status=task.shown_status,
        waiting=task.waiting,
        priority=task.priority,
        source=task.source,
        created_at=task.created_at,
    )


def id_for(person: Person, task: Task) -> str:
    """An id names its project, which not everyone may know of."""
    return task.id if may(person, Right.READ, task.project_id) else "…"


async def task_view(db: Reader, person: Person, task_id: str) -> TaskView:
    task = await tasks.get(db, task_id)
    require(person, Right.READ, task.project_id)
    made = await runs.of_task(db, task.id)
    check = await checks.latest(db, task.id)
    revert = await tasks.revert_of(db, task.id) if task.merged else None
    children = await tasks.children(db, task.id) if task.is_feature else []
    issue, pull = await issues.of_task(db, task.id), await pull_requests.of_task(db, task.id)
    asked = await approvals.pending(db, task_id=task.id)
    return TaskView(
        **dict(task_line(task)),
        brief=task.brief,
        original=task.original,
        route=task.route,
        summary=task.summary,
        parent=id_for(person, await tasks.get(db, task.parent_id)) if task.parent_id else None,
        children=tuple(task_line(child) for child in children if may(person, Right.READ, child.project_id)),
        needs=tuple(id_for(person, needed) for needed in await tasks.needs(db, task.id)),
        steps=await _step_views(db, task, made),
        check=check,
        documents=tuple(await documents.of_task(db, task.id)),
        approvals=tuple(one for one in asked if may(person, Right.OWN) or not one.owner_only),
        merged=task.merged,
        reverted_by=revert.id if revert else None,
        issue_url=issue.url if issue else None,
        pull_request_url=pull.url if pull else None,
        cost_usd=sum(run.usd for run in made),
        seconds=sum(run.seconds for run in made) + sum(gate.seconds for gate in (check.gates if check else ())),
    )


async def _step_views(db: Reader, task: Task, made: list[runs.Run]) -> tuple[StepView, ...]:
    reasons = {wait.holder: wait.reason for wait in await waits.of_task(db, task.id)}
    activities = await steps.activities(db, task.id)
    return tuple(
        StepView(
            id=step.id,
            key=step.spec.id,
            role=step.spec.role,
            status="waiting" if waits.for_step(step.id) in reasons else step.status,
            waiting=reasons.get(waits.for_step(step.id)),
            brief=step.spec.brief,
            needs=step.spec.needs,
            activity=activities.get(step.id, "") if step.status is StepStatus.RUNNING else "",
            report=step.report,
            rounds=step.rounds,
            cost_usd=sum(run.usd for run in made if run.step_id == step.id),
        )
        for step in await steps.of_task(db, task.id)
    )


async def read_diff(db: Reader, home: Home, person: Person, task_id: str, step: str | None = None) -> tuple[str, bytes]:
    """A file name and the diff of a task as last checked, or of one step, named by its id or role."""
    task = await tasks.get(db, task_id)
    require(person, Right.READ, task.project_id)
    if step:
        ids = [one.id for one in await steps.of_task(db, task.id) if step in (one.spec.id, one.spec.role)]
        folder = home.task_files(task.id, "diffs")
        files = [file for step_id in ids for file in sorted(folder.glob(f"step-{step_id}-*.diff"))]
    else:
        files = [check.diff] if (check := await checks.latest(db, task.id)) and check.diff.exists() else []
    if not files:
        raise NotFound("There is no diff for {task} yet.", task=f"{task.id} {step or ''}".strip())
    name = documents.safe_name(f"{task.id}-{step}.diff" if step else f"{task.id}.diff")
    return name, b"".join([await asyncio.to_thread(file.read_bytes) for file in files])


async def portfolio(db: Reader, person: Person) -> Portfolio:
    spent = await costs.by_project(db, time.time() - WEEK)
    groups: dict[tuple[str | None, str], list[TaskLine]] = defaultdict(list)
    for task in await tasks.in_status(db, OPEN):
        groups[task.project_id, _group(task) if task.project_id else ""].append(task_line(task))
    lines = tuple(
        ProjectLine(
            id=project.id,
            about=project.settings.about,
            priority=project.settings.priority,
            paused=project.settings.paused,
            blocked=tuple(groups[project.id, "blocked"]),
            active=tuple(groups[project.id, "active"]),
            queued=tuple(groups[project.id, "queued"]),
            week_usd=spent.get(project.id, 0),
        )
        for project in await projects.active(db)
        if may(person, Right.READ, project.id)
    )
    return Portfolio(
        waiting=tuple(await waiting_for(db, person)),
        projects=lines,
        other_tasks=tuple(groups[None, ""]) if may(person, Right.READ) else (),
        week_usd=sum(usd for project_id, usd in spent.items() if may(person, Right.READ, project_id)),
    )


def _group(task: Task) -> str:
    if task.waiting or task.status not in tasks.WORKING:
        return "blocked"
    return "queued" if task.status is Status.QUEUED else "active"
