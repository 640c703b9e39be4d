"""Running a schedule. A run, and whatever it starts, are stored in one transaction."""

import time
from datetime import datetime
from zoneinfo import ZoneInfo

from agents.analyses.orders import AlreadyUnderWay, analyse
from agents.runtime.failures import explained
from agents.runtime.rights import Right, require
from agents.schedules.cron import Due, due
from agents.schedules.digest import digest
from agents.schedules.events import ScheduleRan
from agents.tasks.pipeline.lifecycle import open_task
from storage.auth.people import KIN, Person
from storage.config.settings import Settings
from storage.db import Tx
from storage.durations import DAY
from storage.errors import KinError
from storage.phrases import Phrase, phrase
from storage.projects import projects
from storage.reports import reports
from storage.reports.reports import Focus, Subject
from storage.runtime import outbox
from storage.runtime.events import publish
from storage.runtime.outbox import OWNER
from storage.schedules import schedules
from storage.schedules.schedules import Act, Firing, FiringOutcome, Result, Schedule
from storage.tasks import tasks
from storage.tasks.tasks import NewTask, Source


async def fire_due(tx: Tx, settings: Settings, schedule_id: int, now: float) -> None:
    """Runs the schedule if it is due. Safe to call at any moment, any number of times."""
    schedule = await schedules.find(tx, schedule_id)
    if schedule is None or schedule.paused:
        return
    # A new zone applies from now on. Reading the past in it would find runs that were never due.
    zone = ZoneInfo(schedule.zone) if schedule.zone else settings.zone
    owed = due(schedule.spec, zone, schedule.since, now)
    if owed != Due() or schedule.zone != _key(settings.zone):
        await schedules.change(tx, schedule.id, since=max(schedule.since, now), zone=_key(settings.zone))
    if owed.missed is not None:
        first = datetime.fromtimestamp(owed.missed, zone).strftime("%Y-%m-%d %H:%M")
        reason = phrase("Kin was not running, and missed its runs from {first}.", first=first)
        await _record(tx, KIN, schedule, owed.missed, now, Result(outcome=FiringOutcome.MISSED, reason=reason))
    if owed.run is not None:
        result = await _by_the_clock(tx, settings, schedule, now)
        await _tell_trouble(tx, schedule, result)
        await _record(tx, KIN, schedule, owed.run, now, result)
        if schedule.spec.once:
            await _retire(tx, schedule)


def _key(zone: ZoneInfo) -> str | None:
    """The zone's name, or None for one that was read from /etc/localtime and has none."""
    return None if zone.key == "local" else zone.key


async def _retire(tx: Tx, schedule: Schedule) -> None:
    """Ends a one-off schedule. A reminder is deleted; any other stays, paused, with its run."""
    if schedule.spec.action is Act.REMIND:
        await schedules.remove(tx, schedule.id)
    else:
        await schedules.change(tx, schedule.id, paused=True)


async def run_now(tx: Tx, settings: Settings, actor: Person, key: int | str) -> Firing:
    """Runs a schedule on request, even a paused one. It always answers, and raises where the timer would skip."""
    require(actor, Right.OWN)
    schedule, now = await schedules.get(tx, key), time.time()
    if reason := await _why_not(tx, schedule):
        raise KinError("{cause}", cause=reason)
    return await _record(tx, actor, schedule, None, now, await _perform(tx, settings, actor, schedule, now))


async def _by_the_clock(tx: Tx, settings: Settings, schedule: Schedule, now: float) -> Result:
    if reason := await _why_not(tx, schedule):
        return Result(outcome=FiringOutcome.SKIPPED, reason=reason)
    try:
        async with tx.attempt():
            return await _perform(tx, settings, KIN, schedule, now)
    except AlreadyUnderWay as error:
        return Result(outcome=FiringOutcome.SKIPPED, reason=error.phrase)
    except Exception as error:
        return Result(outcome=FiringOutcome.FAILED, reason=explained(error, f"The schedule {schedule.id}"))


async def _tell_trouble(tx: Tx, schedule: Schedule, result: Result) -> None:
    """Reports a failure whose cause is new. A skip is reported only for a one-off, which gets no other chance."""
    last = await schedules.runs(tx, schedule.id, 1)
    new_failure = result.outcome is FiringOutcome.FAILED and not (last and last[0].reason == result.reason)
    if new_failure or (result.reason and schedule.spec.once):
        about = {"id": schedule.id, "name": schedule.name, "cause": result.reason}
        await outbox.notify(tx, OWNER, phrase("The schedule {id} ({name}) could not run. {cause}", **about))


async def _why_not(tx: Tx, schedule: Schedule) -> Phrase | None:
    project = await projects.find(tx, schedule.project_id)
    if project and project.settings.paused and schedule.spec.action not in (Act.REMIND, Act.DIGEST):
        return phrase("The project {project} is paused.", project=project.id)
    last = await schedules.last_started(tx, schedule.id)
    if last and last.task_id and (await tasks.get(tx, last.task_id)).status not in tasks.ENDED:
        return phrase("Its last run is still going, as {task}.", task=last.task_id)
    if project and last and last.report_id and not (await reports.get(tx, last.report_id)).ended_at:
        return phrase("Its last run is still going, as report {report}.", report=last.report_id)
    return None


async def _perform(tx: Tx, settings: Settings, actor: Person, schedule: Schedule, now: float) -> Result:
    """Does the schedule's action. Its text never goes to Intake, so it cannot create schedules or change settings."""
    spec, unattended = schedule.spec, actor.id == KIN.id
    match spec.action:
        case Act.ANALYSE | Act.ASK:
            return Result(outcome=FiringOutcome.STARTED, report_id=await _analyse(tx, actor, schedule))
        case Act.TASK:
            new = NewTask(
                project_id=schedule.project_id,
                title=spec.title or spec.text.partition("\n")[0],
                brief=spec.text,
                source=Source.SCHEDULE if unattended and not schedule.source.untrusted else schedule.source,
                model=spec.model,
            )
            return Result(outcome=FiringOutcome.STARTED, task_id=(await open_task(tx, actor, new)).id)
        case Act.REMIND:
            await outbox.post(tx, OWNER, "reminder", project_id=schedule.project_id, text=spec.text)
        case Act.DIGEST:
            since = await schedules.last_told(tx, schedule.id) or min(schedule.created_at, now - DAY)
            news = await digest(tx, settings, actor, schedule.project_id, since, now)
            if unattended and not news.has_news:
                return Result(outcome=FiringOutcome.NO_NEWS)
            ring = news.rings or not unattended
            await outbox.post(tx, OWNER, "digest", ring=ring, project_id=schedule.project_id, since=since, until=now)
    return Result(outcome=FiringOutcome.SENT)


async def _analyse(tx: Tx, actor: Person, schedule: Schedule) -> int:
    """With no project, it analyses each that is not paused and can be. Returns the last report's id."""
    spec, started, refusal = schedule.spec, None, KinError("There is no project that is not paused.")
    every = [one.id for one in await projects.active(tx) if not one.settings.paused]
    for project_id in [schedule.project_id] if schedule.project_id else every:
        subject = Subject(
            project_id=project_id,
            focus=spec.focus or Focus.QUESTION,
            depth=spec.depth,
            question=spec.text,
            source=schedule.source if spec.text else Source.TEAM,
            model=spec.model,
        )
        try:
            started = await analyse(tx, actor, subject, background=actor.id == KIN.id)
        except KinError as error:
            refusal = error
    if started is None:
        raise refusal
    return started.id


async def _record(
    tx: Tx, actor: Person, schedule: Schedule, due_at: float | None, now: float, result: Result
) -> Firing:
    run = await schedules.add_run(tx, schedule.id, due_at, now, result)
    await publish(
        tx,
        ScheduleRan(
            project_id=schedule.project_id,
            person_id=None if actor.id == KIN.id else actor.id,
            schedule_id=schedule.id,
            outcome=result.outcome,
        ),
    )
    await outbox.redraw(tx, schedule.slot)
    return run
