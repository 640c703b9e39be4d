"""The hotfix that investigates an incident: opening it, the evidence that it starts with, and its lesson."""

import time

from agents.production import runs
from agents.production.requests import command_request
from agents.tasks.pipeline import lifecycle
from storage.auth import people
from storage.auth.people import KIN, Person
from storage.db import Reader, Tx
from storage.deploys import deploys, shipments
from storage.durations import DAY
from storage.errors import KinError
from storage.memory import memory
from storage.memory.memory import DecisionKind, NewDecision
from storage.phrases import phrase
from storage.production import incidents
from storage.production.incidents import Incident, IncidentKind
from storage.projects import projects
from storage.projects.projects import Project
from storage.runtime import outbox
from storage.runtime.waits import Reason
from storage.tasks import steps, tasks, wording
from storage.tasks.tasks import ENDED, NewTask, Priority, Source

ROUTE = "hotfix"
MOST_COMMANDS = 8
EVIDENCE_SECONDS = 30
LESSON_SHARE = 500
_CAUSED_BY_CODE = (IncidentKind.OUTAGE, IncidentKind.ERROR, IncidentKind.ALERT)
_TROUBLE = phrase("Look into trouble in production")
_TITLES = {
    IncidentKind.OUTAGE: phrase("Bring the site back"),
    IncidentKind.ERROR: phrase("Stop an error in production"),
    IncidentKind.CERTIFICATE: phrase("Renew the site's certificate"),
}
"""They hold no values, so that a card can translate the stored title."""


async def is_in_hand(db: Reader, incident: Incident) -> bool:
    """Whether its task is under way, waits for its deploy, or is being watched."""
    if (task := await tasks.find(db, incident.task_id or "")) is None:
        return False
    project = await projects.find(db, incident.project_id)
    undeployed = task.merged and project and project.settings.deploy and not await shipments.is_shipped(db, task.id)
    return bool(task.status not in ENDED or undeployed or incident.watch_until)


async def check_investigable(db: Reader, incident: Incident) -> None:
    if not incident.is_open:
        raise KinError("That incident is over.")
    if await is_in_hand(db, incident):
        raise KinError("{task} is already dealing with it.", task=incident.task_id)


async def consider(tx: Tx, project: Project, incident: Incident) -> None:
    """Investigates unasked, if the owner has switched that on and the last day's investigations are not used up."""
    autonomy = project.settings.autonomy
    wanted = autonomy.investigate and incident.kind in _CAUSED_BY_CODE and not project.settings.paused
    if not wanted or incident.muted or await is_in_hand(tx, incident):
        return
    if await incidents.investigations_by(tx, KIN.id, project.id, time.time() - DAY) < autonomy.investigations_per_day:
        await investigate(tx, KIN, project, incident)


async def investigate(tx: Tx, actor: Person, project: Project, incident: Incident) -> tasks.Task:
    """Opens the hotfix, and holds it until the project's reading commands have run.

    Only its material has the incident's own text.
    """
    live = await deploys.live(tx, project.id)
    facts = (
        wording.filled(wording.INCIDENT, number=incident.id),
        wording.filled(wording.INCIDENT_COMMIT, commit=live.revision[:12]) if live else "",
        wording.filled(wording.INCIDENT_PREVIOUS, commit=live.previous[:12]) if live and live.previous else "",
        wording.filled(wording.INCIDENT_EARLIER, task=incident.task_id) if incident.task_id else "",
    )
    new = NewTask(
        project_id=project.id,
        title=str(_TITLES.get(incident.kind, _TROUBLE)),
        brief="\n".join(filter(None, facts)),
        material=f"{incident.title}\nSeen {incident.count} times.\n{incident.excerpt}".strip(),
        source=Source.ALERT,
        priority=Priority.URGENT,
        route=ROUTE,
        owner_only=True,
    )
    task = await lifecycle.open_task(tx, actor, new)
    reading = [name for name, command in project.settings.ops.items() if command.reads and command.is_bare]
    for name in reading[:MOST_COMMANDS]:
        request = command_request(project, name)
        brief = request.model_copy(update={"seconds": min(request.seconds, EVIDENCE_SECONDS)})
        await runs.queue(tx, project.id, brief, actor.id, task_id=task.id)
    if reading:
        await lifecycle.hold(tx, task, Reason.COMMAND)
    await incidents.change(tx, incident.id, task_id=task.id, remark=None)
    await outbox.redraw(tx, incident.slot)
    return task


async def record_lesson(tx: Tx, incident: Incident, *, helped: bool) -> None:
    """It is made of the team's own reports. The incident's text stays out, since every later agent may read this.

    The reports stay out too if teammates could read them there.
    """
    task = await tasks.get(tx, incident.task_id or "")
    reports = [(step.spec.role, step.report) for step in await steps.of_task(tx, task.id)]
    body = "\n".join([f"{role}: {report.summary[:LESSON_SHARE]}" for role, report in reports if report][:5])
    outcome = "stopped" if helped else "did not stop"
    lesson = NewDecision(
        kind=DecisionKind.GOTCHA if helped else DecisionKind.REJECTED_APPROACH,
        title=f"{task.id} {outcome} the {incident.kind} of incident {incident.id} in production",
        body="" if await people.has_teammates(tx, incident.project_id) else body,
        tags=("incident", "production"),
    )
    await memory.add_decision(tx, incident.project_id, lesson, task.id)
