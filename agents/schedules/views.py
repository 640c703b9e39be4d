"""What a person may see of schedules and their runs."""

import time
from datetime import datetime
from zoneinfo import ZoneInfo

from agents.runtime.reading import check_page, scope
from agents.runtime.rights import seen
from agents.schedules.changes import written_project
from agents.schedules.cron import upcoming
from storage.auth.people import Person
from storage.db import Reader
from storage.reports import reports
from storage.runtime.waits import Reason
from storage.schedules import schedules
from storage.schedules.schedules import Firing, Schedule, Spec
from storage.tasks import tasks
from storage.tasks.tasks import Source

RUNS_SHOWN = 5


class RunView(Firing):
    status: str
    """That of the task or report which it started, or else its outcome."""
    waiting: Reason | None


class ScheduleView(Spec):
    id: int
    name: str
    project: str | None
    source: Source
    paused: bool
    zone: str
    next: tuple[datetime, ...]
    runs: tuple[RunView, ...]
    """The latest few, newest first."""


async def schedule_view(db: Reader, zone: ZoneInfo, person: Person, key: int | str) -> ScheduleView:
    return await _view(db, zone, await _readable(db, person, key), RUNS_SHOWN)


async def list_schedules(
    db: Reader, zone: ZoneInfo, person: Person, project_id: str | None = None, *, limit: int = 50, offset: int = 0
) -> list[ScheduleView]:
    """Each with its latest run."""
    check_page(limit, offset)
    found = await schedules.listed(db, await scope(db, person, project_id), limit, offset)
    return [await _view(db, zone, schedule, 1) for schedule in found]


async def export_schedules(db: Reader, person: Person, project_id: str | None = None) -> list[dict[str, object]]:
    """Entries as `import_schedules` reads them."""
    return [
        {
            "id": one.name,
            **({"project": project} if (project := written_project(one.project_id, one.spec)) else {}),
            **one.spec.model_dump(mode="json", exclude_defaults=True),
            "enabled": not one.paused,
        }
        for one in await schedules.listed(db, await scope(db, person, project_id))
    ]


async def run_view(db: Reader, run: Firing) -> RunView:
    status, reason, waiting = str(run.outcome), run.reason, None
    if run.task_id:
        status = (await tasks.get(db, run.task_id)).shown_status
    if run.report_id:
        report = await reports.get(db, run.report_id)
        status, reason, waiting = report.status, report.reason, report.waiting
    return RunView.model_validate(dict(run, status=status, reason=reason, waiting=waiting))


async def _readable(db: Reader, person: Person, key: int | str) -> Schedule:
    return await seen(person, schedules.get(db, key))


async def _view(db: Reader, zone: ZoneInfo, schedule: Schedule, runs: int) -> ScheduleView:
    after = schedule.since if schedule.spec.once else max(schedule.since, time.time())
    return ScheduleView(
        **dict(schedule.spec),
        id=schedule.id,
        name=schedule.name,
        project=schedule.project_id,
        source=schedule.source,
        paused=schedule.paused,
        zone=str(zone),
        next=() if schedule.paused else upcoming(schedule.spec, zone, after),
        runs=tuple([await run_view(db, run) for run in await schedules.runs(db, schedule.id, runs)]),
    )
