"""Asking for an analysis, reading its report, and making a task of what it found."""

from typing import Annotated

from pydantic import Field

from agents.analyses import orders, views
from agents.analyses.views import ReportView
from agents.runtime.arguments import first_word
from agents.runtime.bindings import ActionButton, IntakeAction, RestRoute, SlashCommand
from agents.runtime.calls import Call
from agents.runtime.operations import operation
from agents.runtime.parameters import Id, InProject, Limit, Lookup, Name, Offset, Prose
from agents.runtime.rights import Right
from agents.tasks.views import TaskLine, task_line
from storage.db import Reader
from storage.errors import KinError
from storage.phrases import Phrase, phrase
from storage.reports import reports
from storage.reports.reports import Analysis, AnalysisStatus, Depth, Focus, Subject

ReportRef = Annotated[Analysis, Lookup(reports.get, Id)]
FOCUSES = ", ".join(focus for focus in Focus if focus is not Focus.QUESTION)
HOW_TO_ASK = phrase(
    "Name a project and a focus, or ask a question: /analyse shop security, or /analyse shop detailed tests."
    " A focus is one of: {known}.",
    known=FOCUSES,
)


async def _details(call: Call, report: Analysis) -> ReportView:
    return await views.report_view(call.db, call.person, report.id)


def _opened(task: TaskLine) -> Phrase:
    return phrase("Opened {task}", task=task.id)


@operation(
    phrase("Have an agent look at a project, read-only"),
    Right.WORK,
    confirmation=lambda report: phrase(
        "Queued. It will come to the chat, and to: kin report show {report}", report=report.id
    ),
    view=_details,
    rest=RestRoute("POST /reports", status=202, blames="question"),
    cli="analyse PROJECT",
)
async def order_report(
    call: Call,
    project: Name,
    focus: Focus = Focus.QUESTION,
    question: Annotated[Prose, Field(description="In place of a focus, or to narrow one.")] = "",
    depth: Depth = Depth.OVERVIEW,
) -> Analysis:
    """This spends money. `kin serve` does the work."""
    subject = Subject(project_id=project, focus=focus, question=question, depth=depth)
    return await orders.analyse(call.tx, call.person, subject)


@operation(
    phrase("Audit a project"),
    writes=True,
    chat=SlashCommand("/analyse PROJECT TEXT...", example="shop security", hint=HOW_TO_ASK, menu=True),
    intake=IntakeAction(
        "analyse", guide=f"a read-only audit. `text`: {FOCUSES} or a question; empty shows past reports."
    ),
)
async def order_report_in_words(call: Call, project: str, text: str, detailed: bool = False) -> None:
    if not text.strip():
        return await call.post("reports", page=0, project_id=project)
    first, rest = first_word(text)
    if not call.request and first.lower() == Depth.DETAILED:
        text, detailed = rest, True
    subject = orders.subject_of(project, text, detailed=detailed, source=call.source)
    # One typed word that is no focus is more likely a typo than a question worth paying for.
    if not call.request and subject.focus is Focus.QUESTION and len(subject.question.split()) < 2:
        raise KinError("{cause}", cause=HOW_TO_ASK)
    await orders.analyse(call.tx, call.person, subject, call.address)
    return None


@operation(
    phrase("List reports, newest first"),
    card="reports",
    card_args={"project": "project_id"},
    rest="GET /reports",
    cli="report list",
    chat=SlashCommand("/reports [PROJECT]", help=phrase("The reports of analyses, or one: /reports 3")),
)
async def list_reports(
    call: Call, project: InProject = None, limit: Limit = 20, offset: Offset = 0
) -> list[ReportView]:
    return await views.list_reports(call.db, call.person, project, limit=limit, offset=offset)


@operation(
    phrase("Show a whole report"),
    view=_details,
    card=lambda call, report: orders.show(call.tx, report, call.address),
    rest="GET /reports/{report}",
    cli="report show REPORT",
    chat="/reports REPORT",
    button="report_show REPORT",
)
async def read_report(call: Call, report: ReportRef) -> Analysis:
    return report


async def _check_unfinished(db: Reader, report: Analysis) -> None:
    if report.ended_at:
        raise KinError("That analysis has already ended.")


@operation(
    phrase("Stop an analysis that has not ended"),
    Right.WORK,
    available=_check_unfinished,
    confirmation=lambda report: phrase("Stopped report {report}.", report=report.id),
    view=_details,
    cli="report stop REPORT",
    button=ActionButton("report_stop REPORT", label=phrase("Stop")),
)
async def stop_report(call: Call, report: ReportRef) -> Analysis:
    await orders.end(call.tx, report, AnalysisStatus.STOPPED, by=call.person)
    return report


async def _has_ended(db: Reader, report: Analysis) -> bool:
    return report.ended_at is not None


@operation(
    phrase("Run an analysis again"),
    Right.WORK,
    button=ActionButton("report_again REPORT", label=phrase("Retry"), when=_has_ended),
)
async def repeat_report(call: Call, report: ReportRef) -> None:
    await orders.analyse(call.tx, call.person, Subject.model_validate(dict(report)), call.address)


@operation(
    phrase("Make a task of a finding"),
    Right.WORK,
    confirmation=_opened,
    rest=RestRoute("POST /findings/{finding}/task", status=201),
    button="finding_task FINDING",
)
async def make_task_of_finding(call: Call, finding: Id) -> TaskLine:
    """This spends money."""
    return task_line(await orders.finding_to_task(call.tx, call.person, finding, call.news_address))


@operation(phrase("Make a task of a finding"), Right.WORK, confirmation=_opened, cli="report task REPORT NUMBER")
async def make_task_of_numbered_finding(
    call: Call, report: ReportRef, number: Annotated[int, Field(description="Its number in the report.")]
) -> TaskLine:
    findings = (await _details(call, report)).findings
    if not 1 <= number <= len(findings):
        raise KinError("Report {report} has no finding {number}.", report=report.id, number=number)
    return task_line(await orders.finding_to_task(call.tx, call.person, findings[number - 1].id))
