"""The digest: what happened in a period, and what waits. Every line comes from SQL."""

import time

from agents.deploys.views import DeployView, list_deploys
from agents.execution.budgets import WARN_AT, BudgetView, budget_view
from agents.runtime.approvals import waiting_for
from agents.runtime.reading import LONGEST_PAGE, scope
from agents.runtime.rights import Right, may, sees
from agents.schedules.views import run_view
from agents.tasks.views import TaskLine, task_line
from storage.auth.people import Person
from storage.billing import costs
from storage.config.settings import Settings
from storage.db import Reader
from storage.db.scopes import Scope
from storage.deploys.deploys import DeployState
from storage.durations import DAY
from storage.phrases import Phrase
from storage.production import incidents
from storage.production.incidents import Incident
from storage.projects import projects
from storage.record import Record
from storage.reports import findings
from storage.reports.findings import SeriousFinding
from storage.runtime.approvals import Approval
from storage.schedules import schedules
from storage.schedules.schedules import Act, FiringOutcome
from storage.tasks import task_news, tasks

QUIET_DAYS = 14
RAN = (DeployState.HEALTHY, DeployState.ROLLED_BACK, DeployState.FAILED, DeployState.UNCERTAIN)


class Quiet(Record):
    project: str
    days: int
    newly: bool


class NotRun(Record):
    schedule_id: int
    name: str
    missed: bool
    reason: Phrase


class Digest(Record):
    project: str | None
    since: float
    until: float
    incidents: tuple[Incident, ...]
    """Those that are open or closed in the period, and only for an owner."""
    waiting: tuple[Approval, ...]
    waiting_tasks: tuple[TaskLine, ...]
    deploys: tuple[DeployView, ...]
    findings: tuple[SeriousFinding, ...]
    finished: tuple[TaskLine, ...]
    tickets: tuple[TaskLine, ...]
    not_run: tuple[NotRun, ...]
    quiet: tuple[Quiet, ...]
    spent_usd: float
    budget: BudgetView | None
    """Only for an owner."""

    @property
    def has_news(self) -> bool:
        return self.rings or bool(self.waiting or self.incidents)

    @property
    def rings(self) -> bool:
        """Whether the digest is worth a notification. Routine spending and what the last digest told are not."""
        budget = self.budget
        short = budget and budget.month_budget and budget.month_usd >= WARN_AT * budget.month_budget
        return bool(
            any(one.created_at > self.since for one in self.waiting)
            or any(not one.muted for one in self.incidents)
            or self.finished
            or self.deploys
            or self.findings
            or self.tickets
            or (short and self.spent_usd)
            or any(one.missed for one in self.not_run)
            or any(one.newly for one in self.quiet)
        )


async def digest(
    db: Reader,
    settings: Settings,
    person: Person,
    project_id: str | None = None,
    since: float | None = None,
    until: float | None = None,
) -> Digest:
    """By default, of the last 24 hours."""
    until = until or time.time()
    since = since or until - DAY
    shown = await scope(db, person, project_id)
    waiting = tuple(one for one in await waiting_for(db, person) if _within(shown, one.project_id))
    deployed = await list_deploys(db, person, project_id, limit=LONGEST_PAGE)
    serious = await findings.standing(db, shown, for_owner=may(person, Right.OWN))
    return Digest(
        project=project_id,
        since=since,
        until=until,
        incidents=await incidents.headlines(db, shown, since) if may(person, Right.OWN) else (),
        waiting=waiting,
        waiting_tasks=await _lines(db, person, shown, list({one.task_id for one in waiting if one.task_id})),
        deploys=tuple(one for one in deployed if one.state in RAN and since < (one.finished_at or 0) <= until),
        findings=tuple(one for one in serious if since < one.found_at <= until),
        finished=await _lines(db, person, shown, await task_news.finished(db, since, until)),
        tickets=await _lines(db, person, shown, await task_news.tickets(db, since, until)),
        not_run=await _not_run(db, shown, since, until),
        quiet=await _quiet(db, shown, since, until),
        spent_usd=await costs.between(db, shown, since, until),
        budget=await budget_view(db, settings) if may(person, Right.OWN) else None,
    )


def _within(shown: Scope, project_id: str | None) -> bool:
    return shown is None or project_id in shown


async def _lines(db: Reader, person: Person, shown: Scope, task_ids: list[str]) -> tuple[TaskLine, ...]:
    found = [await tasks.get(db, task_id) for task_id in task_ids]
    return tuple(task_line(task) for task in found if _within(shown, task.project_id) and sees(person, task))


async def _not_run(db: Reader, shown: Scope, since: float, until: float) -> tuple[NotRun, ...]:
    """A missed digest is left out, because the next one covers its period."""
    known = {one.id: one for one in await schedules.listed(db, shown) if one.spec.action is not Act.DIGEST}
    return tuple(
        NotRun(
            schedule_id=schedule.id, name=schedule.name, missed=run.outcome is FiringOutcome.MISSED, reason=run.reason
        )
        for run in [await run_view(db, run) for run in await schedules.passed_over(db, since, until)]
        if run.reason and (schedule := known.get(run.schedule_id))
    )


async def _quiet(db: Reader, shown: Scope, since: float, until: float) -> tuple[Quiet, ...]:
    quiet = []
    for project in await projects.active(db):
        if _within(shown, project.id) and project.settings.phase == "active" and not project.settings.paused:
            last = max(project.created_at, await task_news.last_activity(db, project.id))
            if (fell_quiet := last + QUIET_DAYS * DAY) <= until:
                quiet.append(Quiet(project=project.id, days=int((until - last) // DAY), newly=fell_quiet > since))
    return tuple(quiet)
