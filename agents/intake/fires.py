"""What's on fire: everything across the portfolio that needs a person, the worst first."""

from enum import IntEnum

from agents.runtime.approvals import waiting_for
from agents.runtime.rights import Right, may, sees, visible
from agents.tasks.views import TaskLine, task_line
from storage.auth.people import Person
from storage.db import Reader
from storage.deploys import deploys, troubles
from storage.deploys.deploys import Deploy, DeployState
from storage.phrases import Phrase, phrase, verbatim
from storage.production import incidents
from storage.production.incidents import Incident, IncidentKind
from storage.projects import projects
from storage.record import Record
from storage.reports import findings
from storage.runtime.approvals import Approval
from storage.tasks import tasks
from storage.tasks.tasks import Priority, Source, Status, Task


class Heat(IntEnum):
    ROUTINE = 1
    """A decision that holds up nothing but its own task."""
    FINDING = 2
    CLIENT = 3
    STUCK = 4
    URGENT = 5
    PRODUCTION = 6
    OUTAGE = 7


class Fire(Record):
    heat: Heat
    project: str | None
    what: Phrase | None = None
    task: TaskLine | None = None
    quote: Phrase | None = None
    """Words that an agent or an alert chose."""


async def fires(db: Reader, person: Person) -> list[Fire]:
    """Of two that burn alike, the one whose project has the higher priority comes first, and then the older."""
    known = {one.id: one.settings.priority for one in await projects.active(db) if may(person, Right.READ, one.id)}
    waiting = await waiting_for(db, person)
    asked = {one.task_id: one for one in waiting}
    found = [_of_incident(one) for one in await incidents.active(db) if one.is_open and may(person, Right.OWN)]
    found += [_of_deploy(await deploys.get(db, one)) for one in reversed(await troubles.unresolved(db, tuple(known)))]
    found += [
        Fire(heat=heat, project=task.project_id, task=task_line(task))
        for task in await tasks.in_status(db, tasks.OPEN)
        if sees(person, task) and (heat := _heat(task, asked.get(task.id)))
    ]
    for one in await findings.standing(db, visible(person), for_owner=may(person, Right.OWN)):
        what = phrase("a serious finding in /reports {report}", report=one.report_id)
        found.append(Fire(heat=Heat.FINDING, project=one.project_id, what=what, quote=verbatim(one.title)))
    found += [Fire(heat=_asking(one), project=one.project_id, what=one.prompt) for one in waiting if not one.task_id]
    return sorted(found, key=lambda one: (-one.heat, -known.get(one.project or "", 0)))


def _of_incident(incident: Incident) -> Fire:
    heat = Heat.FINDING if incident.muted else Heat.OUTAGE if incident.kind is IncidentKind.OUTAGE else Heat.PRODUCTION
    return Fire(heat=heat, project=incident.project_id, what=verbatim(f"/incident {incident.id}"), quote=incident.title)


def _of_deploy(deploy: Deploy) -> Fire:
    if deploy.state is DeployState.ROLLED_BACK:
        return Fire(heat=Heat.STUCK, project=deploy.project_id, what=phrase("the last deploy was rolled back"))
    return Fire(heat=Heat.PRODUCTION, project=deploy.project_id, what=phrase("the last deploy did not end well"))


def _heat(task: Task, asked: Approval | None) -> Heat | None:
    if task.priority is Priority.URGENT or task.route == "hotfix" or task.source is Source.ALERT:
        return Heat.URGENT
    if task.status is Status.FAILED or (asked and task.waiting):
        return Heat.STUCK
    return (Heat.CLIENT if task.source is Source.CLIENT else Heat.ROUTINE) if asked else None


def _asking(approval: Approval) -> Heat:
    return Heat.STUCK if "budget" in approval.kind else Heat.CLIENT if "client" in approval.kind else Heat.ROUTINE
