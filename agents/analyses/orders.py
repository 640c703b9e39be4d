"""Asking for an analysis, ending one, and making a task of what it found."""

import time

from agents.analyses.events import AnalysisAsked, AnalysisEnded
from agents.runtime.addresses import durable_address
from agents.runtime.rights import Right, may, require, seen
from agents.tasks.pipeline.lifecycle import open_task
from storage.auth.people import Person
from storage.chat import web_chat
from storage.config.secrets import redact
from storage.db import Tx
from storage.errors import KinError
from storage.growth.metrics import all_series
from storage.phrases import Phrase
from storage.projects import projects
from storage.projects.projects import Project
from storage.reports import reports
from storage.reports.reports import Analysis, AnalysisStatus, Depth, Focus, Subject
from storage.runtime import outbox, waits
from storage.runtime.events import publish
from storage.runtime.outbox import OWNER, Address
from storage.tasks import tasks
from storage.tasks.tasks import NewTask, Source, Task

MAX_QUESTION = 10_000
MAX_UNFINISHED = 200
_SAME_ANALYSIS = ("project_id", "focus", "question", "owner_only")


class AlreadyUnderWay(KinError):
    pass


def subject_of(project_id: str, words: str, *, detailed: bool = False, source: Source = Source.TEAM) -> Subject:
    """`words` are a focus, or else a question."""
    focus = {one.value: one for one in Focus}.get("-".join(words.lower().replace("_", " ").split()))
    return Subject(
        project_id=project_id,
        focus=focus or Focus.QUESTION,
        question="" if focus else words.strip(),
        depth=Depth.DETAILED if detailed else Depth.OVERVIEW,
        source=Source.TEAM if focus else source,
    )


def metrics_command(project: Project) -> str:
    if project.settings.metrics is None:
        raise KinError("A growth review needs the setting `metrics` of {project}: a command.", project=project.id)
    return project.settings.metrics


async def analyse(
    tx: Tx, actor: Person, subject: Subject, address: Address = OWNER, *, background: bool = False
) -> Analysis:
    project = await projects.get(tx, subject.project_id)
    # A growth review runs a command outside the sandbox.
    require(actor, Right.OWN if subject.focus is Focus.GROWTH else Right.WORK, project.id)
    with_numbers = subject.focus is Focus.QUESTION and may(actor, Right.OWN) and await all_series(tx, project.id)
    owner_only = subject.focus is Focus.GROWTH or bool(with_numbers)
    question = redact(subject.question.strip())
    subject = subject.model_copy(update={"project_id": project.id, "question": question, "owner_only": owner_only})
    if subject.focus is Focus.GROWTH:
        metrics_command(project)
    asked_at, address = address, await durable_address(tx, address, Right.READ, project.id)
    if (report := await _under_way(tx, subject)) is None:
        report = await reports.add(tx, subject, address, background=background)
    elif report.background and not background and subject.depth in (report.depth, Depth.OVERVIEW):
        # Left to the timer, it would wait for spare quota and then speak only of news.
        await reports.change(tx, report.id, background=False)
        await waits.release(tx, holder=report.holder)
        report = await reports.get(tx, report.id)
    else:
        raise AlreadyUnderWay("That analysis is already under way, as report {report}.", report=report.id)
    await publish(tx, AnalysisAsked(project_id=project.id, person_id=actor.id, report_id=report.id))
    if not background:
        await show(tx, report, address, ring=False)
    if asked_at.channel == web_chat.CHANNEL:  # The card there is drawn anew at each look, so it becomes the report.
        await show(tx, report, asked_at)
    return report


async def _under_way(tx: Tx, subject: Subject) -> Analysis | None:
    """The same analysis, if one has not ended yet. Raises if this request cannot be accepted."""
    if subject.focus is Focus.QUESTION and not subject.question:
        known = ", ".join(focus for focus in Focus if focus is not Focus.QUESTION)
        raise KinError("Ask a question, or name a focus: {known}.", known=known)
    if len(subject.question) > MAX_QUESTION:
        raise KinError("A question may have up to {most} characters.", most=MAX_QUESTION)
    unfinished = await reports.unfinished(tx)
    for other in unfinished:
        if all(getattr(other, name) == getattr(subject, name) for name in _SAME_ANALYSIS):
            return other
    if len(unfinished) >= MAX_UNFINISHED:
        raise KinError("{most} analyses are already waiting. Let some finish first.", most=MAX_UNFINISHED)
    return None


async def end(
    tx: Tx, report: Analysis, status: AnalysisStatus, reason: Phrase | None = None, *, by: Person | None = None
) -> None:
    await reports.change(tx, report.id, status=status, reason=reason, ended_at=time.time())
    await waits.release(tx, holder=report.holder)
    person_id = by.id if by else None
    await publish(
        tx, AnalysisEnded(status=status, project_id=report.project_id, person_id=person_id, report_id=report.id)
    )
    await outbox.redraw(tx, report.holder)


async def show(tx: Tx, report: Analysis, to: Address | None = None, *, ring: bool = True) -> None:
    await outbox.post(tx, to or report.address, "report", slot=report.holder, ring=ring, page=0, report_id=report.id)


async def finding_to_task(tx: Tx, actor: Person, finding_id: int | str, address: Address = OWNER) -> Task:
    report = await seen(actor, reports.of_finding(tx, finding_id), Right.WORK)
    found = await reports.finding(tx, finding_id)
    if found.task_id:
        earlier = await tasks.get(tx, found.task_id)
        survived_its_fix = earlier.finished_at is not None and earlier.finished_at < report.created_at
        if earlier.status is not tasks.Status.CANCELLED and not survived_its_fix:
            raise KinError("That is already a task: {task}.", task=earlier.id)
    new = NewTask(
        project_id=report.project_id,
        title=found.title,
        brief=f"Confirm this finding of a {report.focus} analysis, then act on it: {found.title}",
        material=found.detail,  # The person tapped on the title. The rest is an agent's word.
        source=report.source,
        address=address,
        owner_only=report.owner_only,
    )
    task = await open_task(tx, actor, new)
    await reports.link_task(tx, found, task.id)
    await outbox.redraw(tx, report.holder)
    return task
