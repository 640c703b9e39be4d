"""What a person may see of reports."""

from agents.runtime.reading import check_page, scope
from agents.runtime.rights import Right, may, seen
from storage.auth.people import Person
from storage.db import Reader
from storage.phrases import Phrase
from storage.record import Record
from storage.reports import reports
from storage.reports.reports import Analysis, AnalysisStatus, Depth, FindingStatus, Focus, StoredFinding
from storage.runtime.waits import Reason


class ReportView(Record):
    id: int
    project: str
    focus: Focus
    depth: Depth
    question: str
    status: AnalysisStatus
    waiting: Reason | None
    reason: Phrase | None
    commit: str | None
    summary: str
    repeats: int | None
    findings: tuple[StoredFinding, ...]
    """Those that stand, the new ones first."""
    fixed: tuple[StoredFinding, ...]
    cost_usd: float
    created_at: float
    ended_at: float | None


async def report_view(db: Reader, person: Person, report_id: int | str) -> ReportView:
    return await _view(db, await seen(person, reports.get(db, report_id)))


async def list_reports(
    db: Reader, person: Person, project_id: str | None = None, *, limit: int = 50, offset: int = 0
) -> list[ReportView]:
    """Newest first."""
    check_page(limit, offset)
    found = await reports.newest(
        db, await scope(db, person, project_id), limit, offset, for_owner=may(person, Right.OWN)
    )
    return [await _view(db, report) for report in found]


async def _view(db: Reader, report: Analysis) -> ReportView:
    findings = await reports.findings(db, report.id)
    return ReportView.model_validate(
        dict(
            report,
            project=report.project_id,
            commit=report.base,
            findings=[one for one in findings if one.standing is not FindingStatus.FIXED],
            fixed=[one for one in findings if one.standing is FindingStatus.FIXED],
        )
    )
