"""Analyses, from the moment they are asked for, and what they found."""

import time
from enum import StrEnum

from storage.db import Reader, Tx
from storage.db.scopes import Scope, within
from storage.errors import NotFound
from storage.phrases import Phrase
from storage.record import Record
from storage.runtime.outbox import Address
from storage.runtime.waits import Reason
from storage.tasks.tasks import Source


class Focus(StrEnum):
    ARCHITECTURE = "architecture"
    TECH_DEBT = "tech-debt"
    SECURITY = "security"
    TESTS = "tests"
    DEPENDENCIES = "dependencies"
    DOCS = "docs"
    GROWTH = "growth"
    QUESTION = "question"


class Depth(StrEnum):
    OVERVIEW = "overview"
    DETAILED = "detailed"


class AnalysisStatus(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    SKIPPED = "skipped"
    FAILED = "failed"
    STOPPED = "stopped"


class Subject(Record):
    project_id: str
    focus: Focus
    depth: Depth = Depth.OVERVIEW
    question: str = ""
    model: str | None = None
    source: Source = Source.TEAM
    """Whose words the question is."""
    owner_only: bool = False
    """Its agent is given the project's numbers."""


class Analysis(Subject):
    id: int
    address: Address
    background: bool
    """A schedule started it, so it sends a message only when it finds something new."""
    status: AnalysisStatus
    waiting: Reason | None
    base: str | None
    metrics: str | None
    session: str | None
    summary: str
    reason: Phrase | None
    repeats: int | None
    """The report that its findings were compared with."""
    cost_usd: float
    created_at: float
    ended_at: float | None

    @property
    def holder(self) -> str:
        """The key under which its waits and its card are stored."""
        return f"report:{self.id}"


class FindingStatus(StrEnum):
    NEW = "new"
    OPEN = "open"
    FIXED = "fixed"


class NewFinding(Record):
    title: str
    detail: str
    severity: str
    standing: FindingStatus = FindingStatus.NEW
    origin: int | None = None
    task_id: str | None = None


class StoredFinding(NewFinding):
    id: int
    report_id: int


_SELECT = "SELECT *, (SELECT reason FROM waits WHERE holder = 'report:' || reports.id LIMIT 1) AS waiting FROM reports"


async def add(tx: Tx, subject: Subject, address: Address, *, background: bool) -> Analysis:
    fields = dict(subject, address=address, background=background, created_at=time.time())
    return await get(tx, await tx.insert("reports", **fields))


async def get(db: Reader, report_id: int | str) -> Analysis:
    if report := await db.one(Analysis, f"{_SELECT} WHERE id = ?", str(report_id)):
        return report
    raise NotFound("There is no report {report}.", report=report_id)


async def change(tx: Tx, report_id: int, **fields: object) -> None:
    await tx.update("reports", report_id, **fields)


async def add_cost(tx: Tx, report_id: int, usd: float) -> None:
    await tx.execute("UPDATE reports SET cost_usd = cost_usd + ? WHERE id = ?", usd, report_id)


async def unfinished(db: Reader) -> list[Analysis]:
    """Those that a person asked for come first."""
    return await db.all(Analysis, f"{_SELECT} WHERE ended_at IS NULL ORDER BY background, id")


async def last(db: Reader, subject: Subject, *statuses: AnalysisStatus) -> Analysis | None:
    return await db.one(
        Analysis,
        f"{_SELECT} WHERE project_id = ? AND focus = ? AND question = ? AND owner_only <= ?"
        " AND status IN (SELECT value FROM json_each(?)) ORDER BY id DESC LIMIT 1",
        subject.project_id,
        subject.focus,
        subject.question,
        subject.owner_only,
        statuses,
    )


async def with_sessions(db: Reader) -> list[Analysis]:
    """Those that have ended, and whose transcript is still to be deleted."""
    return await db.all(Analysis, f"{_SELECT} WHERE ended_at IS NOT NULL AND session IS NOT NULL")


async def newest(db: Reader, projects: Scope, limit: int, offset: int, *, for_owner: bool) -> list[Analysis]:
    return await db.all(
        Analysis,
        f"{_SELECT} WHERE status != 'skipped' AND {within(projects)} AND owner_only <= ?2"
        " ORDER BY id DESC LIMIT ?3 OFFSET ?4",
        projects,
        for_owner,
        limit,
        offset,
    )


async def add_finding(tx: Tx, report_id: int, new: NewFinding) -> None:
    finding_id = await tx.insert("findings", report_id=report_id, **dict(new))
    await tx.update("findings", finding_id, origin=new.origin or finding_id)


async def finding(db: Reader, finding_id: int | str) -> StoredFinding:
    if found := await db.one(StoredFinding, "SELECT * FROM findings WHERE id = ?", str(finding_id)):
        return found
    raise NotFound("There is no finding {finding}.", finding=finding_id)


async def of_finding(db: Reader, finding_id: int | str) -> Analysis:
    return await get(db, (await finding(db, finding_id)).report_id)


async def findings(db: Reader, report_id: int) -> list[StoredFinding]:
    return await db.all(StoredFinding, "SELECT * FROM findings WHERE report_id = ? ORDER BY id", report_id)


async def link_task(tx: Tx, found: StoredFinding, task_id: str) -> None:
    """Links the finding to a task, in every report that has this finding."""
    await tx.execute("UPDATE findings SET task_id = ? WHERE origin = ?", task_id, found.origin)
