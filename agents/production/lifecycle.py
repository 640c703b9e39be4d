"""An incident's life in the database: it opens, is seen again, closes, comes back, and is watched after its fix."""

import time

from agents.deploys.events import DeployHealthy, TaskDeployed, TaskRolledBack
from agents.production import investigation
from agents.production.events import IncidentChanged
from agents.runtime.clipping import clip
from agents.tasks.events import TaskMoved
from storage.chat import topics
from storage.db import Tx
from storage.durations import DAY, HOUR
from storage.phrases import Phrase, phrase
from storage.production import incidents
from storage.production.incidents import Incident, IncidentKind, Sighting
from storage.projects import projects
from storage.projects.projects import Project
from storage.runtime import outbox
from storage.runtime.events import publish

MOST_ALIKE = 10
"""How many incidents of one kind a project may have open, or open within an hour, before they count as a flood."""
RETURN_SECONDS = HOUR / 2
RETURNS_THAT_RING = 2
LOOKS_IN_A_WATCH = 3
LONGEST_GRACE = 60
_MOMENTARY = (IncidentKind.ERROR, IncidentKind.FLOOD)
_QUIET_SECONDS = {IncidentKind.ERROR: HOUR, IncidentKind.FLOOD: HOUR, IncidentKind.ALERT: DAY}


async def report(tx: Tx, project: Project, sighting: Sighting) -> Incident:
    sighting = sighting.model_copy(update={"excerpt": clip(sighting.excerpt, incidents.LONGEST_EXCERPT)})
    last = await incidents.latest(tx, project.id, sighting.key)
    if last and (last.is_open or last.watch_until):
        return await _seen_again(tx, project, last, sighting)
    crowded = await incidents.others_like(tx, project.id, sighting, time.time() - HOUR) >= MOST_ALIKE
    if crowded and sighting.kind in (IncidentKind.ERROR, IncidentKind.ALERT) and not (last and last.muted):
        return await report(tx, project, _as_flood(sighting))
    if last and (last.kind is IncidentKind.ERROR or time.time() - (last.closed_at or 0) < RETURN_SECONDS):
        return await _seen_again(tx, project, last, sighting)
    incident = await incidents.add(tx, project.id, sighting)
    await record(tx, incident, "opened")
    await show(tx, incident, ring=not crowded)
    await investigation.consider(tx, project, incident)
    return incident


def _as_flood(sighting: Sighting) -> Sighting:
    flood = {
        "key": f"flood:{sighting.kind}:{sighting.source}",
        "kind": IncidentKind.FLOOD,
        "title": phrase("Too many different errors or alerts to list. This is the latest:"),
        "excerpt": sighting.excerpt or str(sighting.title),
    }
    return sighting.model_copy(update=flood)


async def _seen_again(tx: Tx, project: Project, was: Incident, sighting: Sighting) -> Incident:
    seen = {"title": sighting.title, "excerpt": sighting.excerpt, "count": was.count + sighting.count}
    incident = await incidents.change(tx, was.id, **seen, last_seen=time.time())
    # An outage or an alert that is still open has until the end of the watch to clear.
    if was.watch_until and was.watched_from and (not was.is_open or was.kind in _MOMENTARY):
        if sighting.started_at >= was.watched_from:
            return await _judge_fix(tx, incident, helped=False)
        # It may be from before the deploy, or not. So the fix has to last for a whole watch from now.
        until = max(time.time() + was.watch_until - was.watched_from, was.watch_until)
        incident = await incidents.change(tx, was.id, watch_until=until)
    if not was.is_open:
        return await _reopen(tx, project, incident, sighting)
    if incident.is_reported or incident.title != was.title:
        await outbox.redraw(tx, incident.slot)
    return incident


async def _reopen(tx: Tx, project: Project, incident: Incident, sighting: Sighting) -> Incident:
    """One that keeps coming and going is muted for a while, and rings after that only if it is still open."""
    muted_until = incident.muted_until if incident.muted else 0
    if incident.returns >= RETURNS_THAT_RING and not muted_until:
        muted_until = time.time() + (DAY if incident.kind is IncidentKind.ERROR else RETURN_SECONDS / 2)
    again = {"returns": incident.returns + 1, "started_at": sighting.started_at, "muted_until": muted_until}
    incident = await incidents.change(tx, incident.id, closed_at=None, remark=None, **again)
    await record(tx, incident, "reopened")
    await show(tx, incident)
    await investigation.consider(tx, project, incident)
    return incident


async def recover(tx: Tx, project_id: str, key: str) -> None:
    if (incident := await incidents.latest(tx, project_id, key)) and incident.is_open:
        await close(tx, incident)
        if not incident.muted:  # Its card may have scrolled away, and an edit tells nobody.
            address = await topics.place(tx, outbox.OWNER, project_id)
            await outbox.post(tx, address, "recovery", ring=False, incident=incident.id)


async def close(tx: Tx, incident: Incident, remark: Phrase | None = None) -> None:
    await incidents.change(tx, incident.id, closed_at=incident.closed_at or time.time(), remark=remark, notice="")
    if incident.is_open:
        await record(tx, incident, "closed")
    await outbox.redraw(tx, incident.slot)


def due_at(incident: Incident) -> float | None:
    """When `settle` next has something to do."""
    quiet = _QUIET_SECONDS.get(incident.kind)
    ends = incident.watch_until or (quiet and incident.last_seen + quiet)
    return min(filter(None, [ends, incident.is_open and incident.muted_until]), default=None)


async def settle(tx: Tx, incident: Incident, known_until: float) -> None:
    """Does what time alone brings. Kin must have heard of whatever happened up to `known_until`."""
    quiet = _QUIET_SECONDS.get(incident.kind)
    if incident.watch_until and incident.watch_until <= known_until:
        stopped = incident.kind in _MOMENTARY or not incident.is_open
        await _judge_fix(tx, incident, helped=stopped)
    elif quiet and not incident.watch_until and incident.last_seen + quiet <= known_until:
        await close(tx, incident, phrase("It has not been reported for {hours} h.", hours=quiet // HOUR))
    elif incident.is_open and 0 < incident.muted_until <= known_until:
        await show(tx, await incidents.change(tx, incident.id, muted_until=0))


async def watch_fix(tx: Tx, event: TaskDeployed) -> None:
    """Errors from just before the deploy may arrive after it, so the first moments are not held against the fix."""
    if (incident := await incidents.of_task(tx, event.task_id)) is None:
        return
    settings = (await projects.get(tx, incident.project_id)).settings
    monitor = settings.monitors.get(incident.source)
    seconds = max(settings.watch_minutes * 60, LOOKS_IN_A_WATCH * monitor.seconds if monitor else 0)
    begins = event.at + min(seconds / 10, LONGEST_GRACE)
    if _is_webhook_error(incident) and incident.count > 1:  # Its sender may report only every half hour.
        gap = (incident.last_seen - incident.created_at) / (incident.count - 1)
        seconds = max(seconds, min(LOOKS_IN_A_WATCH * gap, DAY))
    await incidents.change(tx, incident.id, watched_from=begins, watch_until=event.at + seconds, remark=None)
    await outbox.redraw(tx, incident.slot)


async def end_watch(tx: Tx, event: TaskRolledBack) -> None:
    """What happens without the fix says nothing about it."""
    if (incident := await incidents.of_task(tx, event.task_id)) and incident.watch_until:
        await incidents.change(tx, incident.id, watched_from=None, watch_until=None)
        await outbox.redraw(tx, incident.slot)


def _is_webhook_error(incident: Incident) -> bool:
    """Kin learns of such an error only as often as its sender chooses to tell."""
    return incident.kind in _MOMENTARY and not incident.source


async def _judge_fix(tx: Tx, incident: Incident, *, helped: bool) -> Incident:
    unknown = helped and _is_webhook_error(incident) and incident.count == 1
    if not unknown:
        await investigation.record_lesson(tx, incident, helped=helped)
    if unknown:
        remark = phrase(
            "{task} is deployed. The error was reported only once, so Kin cannot tell whether it has stopped.",
            task=incident.task_id,
        )
        await close(tx, incident, remark)
    elif helped:
        await close(tx, incident, phrase("{task} worked: it has stopped since the deploy.", task=incident.task_id))
    else:
        remark = phrase("{task} is deployed, but did not stop it.", task=incident.task_id)
        started_at = incident.started_at if incident.is_open else time.time()
        await incidents.change(tx, incident.id, closed_at=None, started_at=started_at, remark=remark)
    incident = await incidents.change(tx, incident.id, watched_from=None, watch_until=None, muted_until=0)
    if not unknown:
        await record(tx, incident, "fixed" if helped else "reopened")
    await show(tx, incident)
    return incident


async def redraw_active(tx: Tx, event: DeployHealthy | TaskMoved) -> None:
    """Their cards name the last deploy, and the task that investigates."""
    for incident in await incidents.active(tx, event.project_id or ""):
        await outbox.redraw(tx, incident.slot)


async def show(tx: Tx, incident: Incident, *, ring: bool = True) -> None:
    """Sends a fresh card. A muted incident's card is only edited."""
    if incident.muted:
        return await outbox.redraw(tx, incident.slot)
    address = await topics.place(tx, outbox.OWNER, incident.project_id)
    await outbox.post(tx, address, "incident", slot=incident.slot, ring=ring, incident=incident.id)
    return None


async def record(tx: Tx, incident: Incident, what: str, person_id: int | None = None) -> None:
    about = {"project_id": incident.project_id, "person_id": person_id}
    await publish(tx, IncidentChanged.model_validate({"what": what, "incident_id": incident.id} | about))
