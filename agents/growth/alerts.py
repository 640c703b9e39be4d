"""Looking into a number that moved: a growth review, whose first hypothesis becomes a draft task."""

from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

from agents.analyses import orders
from agents.analyses.events import AnalysisDone
from agents.tasks.pipeline import lifecycle
from storage.auth.people import KIN, Person
from storage.db import Reader, Tx
from storage.deploys import deploys
from storage.deploys.deploys import Deploy
from storage.errors import KinError
from storage.growth import metrics
from storage.growth.metrics import MetricAlert
from storage.phrases import phrase
from storage.reports import reports
from storage.reports.reports import AnalysisStatus, Focus, Subject
from storage.runtime import outbox
from storage.runtime.outbox import Address
from storage.tasks import tasks
from storage.tasks.tasks import NewTask

DAYS_BEFORE = 3
MOST_LISTED = 8
HYPOTHESIS = phrase(
    "A number moved, and this is the likeliest hypothesis. If it is a plain fault, fix it. Otherwise test it by the "
    "experiment route."
)


async def deploys_around(db: Reader, alert: MetricAlert, zone: ZoneInfo) -> list[Deploy]:
    """From shortly before the move began until its last day ended, here and in UTC. No later one can be its cause."""
    first = min(one.day - timedelta(one.days - 1 + DAYS_BEFORE) for one in alert.shifts)
    since = datetime.combine(first, time.min, zone).timestamp()
    after = max(one.day for one in alert.shifts) + timedelta(1)
    until = max(datetime.combine(after, time.min, where).timestamp() for where in (zone, UTC))
    return await deploys.ran_between(db, alert.project_id, since, min(until, alert.created_at))


async def check_unexplored(db: Reader, alert: MetricAlert) -> None:
    if alert.report_id and (await reports.get(db, alert.report_id)).status not in (
        AnalysisStatus.FAILED,
        AnalysisStatus.STOPPED,
    ):
        raise KinError("Report {report} looks into it.", report=alert.report_id)


async def look_into(tx: Tx, actor: Person, alert: MetricAlert, zone: ZoneInfo, address: Address) -> None:
    moved = (
        f"{one.name} was {one.value:.5g} a day over {one.days} day(s) to {one.day}; usually {one.usual:.5g}."
        for one in alert.shifts[:MOST_LISTED]
    )
    shipped = []
    for one in (await deploys_around(tx, alert, zone))[-MOST_LISTED:]:
        task, day = await tasks.find(tx, one.task_id or ""), datetime.fromtimestamp(one.finished_at or 0, zone).date()
        title = task.title if task and not task.source.untrusted else ""
        shipped.append(f"{day} {one.revision[:10]} {one.state} {title}".strip())
    question = (
        f"Why did this move? {' '.join(moved)} Deploys around it: {'; '.join(shipped) or 'none'}."
        " Give the likeliest hypothesis as the first and most severe finding, with the one measure that would test it."
        f" Write in the language with the code {actor.language[:12]}."
    )
    subject = Subject(project_id=alert.project_id, focus=Focus.GROWTH, question=question)
    await metrics.change_alert(tx, alert.id, report_id=(await orders.analyse(tx, actor, subject, address)).id)
    await outbox.redraw(tx, alert.slot)


async def draft_task(tx: Tx, event: AnalysisDone) -> None:
    alert = await metrics.alert_of_report(tx, event.report_id)
    if alert is None or not (findings := await reports.findings(tx, event.report_id)):
        return
    new = NewTask(
        project_id=alert.project_id,
        title=findings[0].title,
        brief=str(HYPOTHESIS),
        material=findings[0].detail,
        owner_only=True,
        address=(await reports.get(tx, event.report_id)).address,
    )
    task = await lifecycle.open_task(tx, KIN, new, draft=True)
    await lifecycle.offer_start(tx, task)
    await reports.link_task(tx, findings[0], task.id)
    await metrics.change_alert(tx, alert.id, task_id=task.id)
    await outbox.redraw(tx, alert.slot)
