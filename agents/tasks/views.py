"""What a person may see of one task. Every figure comes from SQL."""

import asyncio
import re
from typing import NamedTuple

from agents.runtime.reading import id_for, readable_task
from agents.runtime.redaction import STRUCK
from agents.runtime.rights import Right, may, sees
from agents.tasks.events import StepAnswered
from agents.tasks.flags import flags
from storage.auth.people import Person
from storage.billing import runs
from storage.config.home import Home
from storage.db import Reader
from storage.errors import NotFound
from storage.integrations import issues, pull_requests
from storage.phrases import Phrase
from storage.record import Record
from storage.runtime import approvals, events, waits
from storage.runtime.approvals import Approval
from storage.runtime.waits import Reason
from storage.tasks import checks, documents, steps, tasks, usage
from storage.tasks.checks import Check
from storage.tasks.documents import Document
from storage.tasks.steps import Report, Step, StepStatus
from storage.tasks.tasks import Priority, Source, Status, Task

ANSWERS_SHOWN = 10
SMALL_DIFF_BYTES, SMALL_DIFF_LINES = 1800, 30
_FILE_HEADER = re.compile(r"^diff --git a/.* b/(.*)\n(?:(?:index|new file|---|\+\+\+) .*\n)*", re.MULTILINE)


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


class AuthorAnswer(Record):
    role: str
    text: str


class TaskLine(Record):
    id: str
    project: str | None
    title: str
    status: str
    waiting: Reason | None
    gates_failed: bool
    priority: Priority
    source: Source
    created_at: float


class TaskView(TaskLine):
    brief: str
    original: str
    notice: str | None
    """Set if a secret was struck out of the brief, or of something that the team was told since."""
    route: str | None
    summary: str
    parent: str | None
    children: tuple[TaskLine, ...]
    needs: tuple[str, ...]
    steps: tuple[StepView, ...]
    check: Check | None
    checked: bool
    """Whether `check` is of the work as it stands. If not, the work has gone on since."""
    flags: tuple[Phrase, ...]
    """Everything that deserves a warning sign."""
    small_diff: str
    """The whole diff, if it is short enough for a card and holds no secret."""
    answers: tuple[AuthorAnswer, ...]
    """What the team said to questions about the work as it stands, oldest first."""
    documents: tuple[Document, ...]
    approvals: tuple[Approval, ...]
    merged: str | None
    reverted_by: str | None
    reverting: TaskLine | None
    """A revert that has not landed yet."""
    issue_url: str | None
    pull_request_url: str | None
    cost_usd: float
    seconds: float
    """How long the owner waited: the time by the clock, except while it was paused or waited for a person."""


class Diff(NamedTuple):
    name: str
    content: bytes


def task_line(task: Task) -> TaskLine:
    return TaskLine(
        id=task.id,
        project=task.project_id,
        title=task.title,
        status=task.shown_status,
        waiting=task.waiting,
        gates_failed=task.gates_failed,
        priority=task.priority,
        source=task.source,
        created_at=task.created_at,
    )


async def task_view(db: Reader, person: Person, task_id: str) -> TaskView:
    task = await readable_task(db, person, task_id)
    made = await runs.of_task(db, task.id)
    check = await checks.latest(db, task.id)
    revert = await tasks.revert_of(db, task.id) if task.merged else None
    children = await tasks.children(db, task.id) if task.is_feature else []
    issue, pull = await issues.of_task(db, task.id), await pull_requests.of_task(db, task.id)
    asked = await approvals.pending(db, task_id=task.id)
    team = await steps.of_task(db, task.id)
    written = (task.title, task.brief, task.original, *(note.text for note in task.notes))
    checked = check is not None and _is_checked(task, team)
    answered = await events.latest_of_task(db, task.id, StepAnswered, ANSWERS_SHOWN) if check else []
    return TaskView(
        **dict(task_line(task)),
        brief=task.brief,
        original=task.original,
        notice=str(STRUCK) if any("[secret]" in one for one in written) else None,
        route=task.route,
        summary=task.summary,
        parent=id_for(person, await tasks.get(db, task.parent_id)) if task.parent_id else None,
        children=tuple(task_line(child) for child in children if sees(person, child)),
        needs=tuple(id_for(person, needed) for needed in await tasks.needs(db, task.id)),
        steps=await _step_views(db, task, team, made),
        check=check,
        checked=checked,
        small_diff=await asyncio.to_thread(_small_diff, check) if check and task.status is Status.READY else "",
        flags=flags(check if checked else None, team),
        answers=tuple(AuthorAnswer(role=one.role, text=one.text) for one in answered if one.head == task.head),
        documents=tuple(await documents.of_task(db, task.id)),
        approvals=tuple(one for one in asked if may(person, Right.OWN) or not one.owner_only),
        merged=task.merged,
        reverted_by=revert.id if revert and revert.merged else None,
        reverting=task_line(revert) if revert and not revert.merged else None,
        issue_url=issue.url if issue else None,
        pull_request_url=pull.url if pull else None,
        cost_usd=sum(run.usd for run in made),
        seconds=await usage.seconds_waited(db, task),
    )


def _small_diff(check: Check) -> str:
    if check.secrets or not check.diff.exists() or check.diff.stat().st_size > SMALL_DIFF_BYTES:
        return ""
    diff = _FILE_HEADER.sub(r"\1\n", check.diff.read_text("utf-8", "replace")).rstrip()
    return diff if diff.count("\n") < SMALL_DIFF_LINES else ""


def _is_checked(task: Task, team: list[Step]) -> bool:
    past_the_gates = task.status in (Status.READY, Status.MERGING, Status.DONE, Status.FAILED)
    return past_the_gates and all(step.status is StepStatus.DONE for step in team)


async def _step_views(db: Reader, task: Task, team: list[Step], made: list[runs.Run]) -> tuple[StepView, ...]:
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
        for step in team
    )


async def read_diff(db: Reader, home: Home, person: Person, task_id: str, step: str | None = None) -> Diff:
    """A file name and the diff of a task as last checked, or of one step, named by its id or role."""
    task = await readable_task(db, person, task_id)
    if step:
        ids = [one.id for one in await steps.of_task(db, task.id) if step in (one.spec.id, one.spec.role)]
        folder = home.task_files(task.id, "diffs")
        files = [file for step_id in ids for file in sorted(folder.glob(f"step-{step_id}-*.diff"))]
    else:
        files = [check.diff] if (check := await checks.latest(db, task.id)) and check.diff.exists() else []
    if not files:
        raise NotFound("There is no diff for {task} yet.", task=f"{task.id} {step or ''}".strip())
    name = documents.safe_name(f"{task.id}-{step}.diff" if step else f"{task.id}.diff")
    return Diff(name, b"".join([await asyncio.to_thread(file.read_bytes) for file in files]))
