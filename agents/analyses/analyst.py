"""One analysis: a read-only run on the base commit, and the report that it leaves."""

import uuid
from dataclasses import dataclass

from agents.analyses import orders
from agents.analyses.comparison import Answer, compare
from agents.analyses.metrics import measure
from agents.execution.engine.protocol import (
    WEB_TOOLS,
    CostEvent,
    Ending,
    Job,
    Outcome,
    RunEvent,
    TextEvent,
    ToolCallEvent,
)
from agents.execution.runner import Runner, why_no_answer
from agents.execution.team import briefing
from agents.roster.roles import CLAUDE, ContextRule
from agents.runtime.context import AppContext
from agents.runtime.parking import RunOwner
from agents.tasks.checkouts import reading, temporary_workspace
from agents.tasks.workspace import TaskWorkspace
from storage.db import Reader
from storage.errors import KinError
from storage.phrases import phrase
from storage.projects import projects
from storage.reports import reports
from storage.reports.reports import Analysis, AnalysisStatus, Depth, FindingStatus, Focus, StoredFinding

STAFF = "analyst"
SPECIALISTS = {
    Focus.ARCHITECTURE: "architect",
    Focus.SECURITY: "security",
    Focus.TESTS: "qa_analyst",
    Focus.DEPENDENCIES: "tech_researcher",
    Focus.GROWTH: "marketer",
}
ONLY_THE_CODE = (Focus.ARCHITECTURE, Focus.TECH_DEBT, Focus.SECURITY, Focus.TESTS, Focus.DOCS)
"""On the same commit, these can find nothing new."""
EARLIER_SHARE = 400


@dataclass
class Analyst:
    app: AppContext
    runner: Runner
    report: Analysis

    async def work(self) -> None:
        """May raise `Parked`. Called again, it goes on with the same commit, figures and session."""
        project = await projects.get(self.app.db, self.report.project_id)
        async with temporary_workspace(self.app, project, f"analysis-{project.id}") as workspace:
            base = self.report.base or await workspace.base()
            await self._store(base=base)
            previous = await reports.last(self.app.db, self.report, AnalysisStatus.DONE)
            if previous and self._would_repeat(previous):
                async with self.app.db.transaction() as tx:
                    reason = phrase("The code has not changed since report {report}.", report=previous.id)
                    return await orders.end(tx, self.report, AnalysisStatus.SKIPPED, reason)
            if self.report.focus is Focus.GROWTH and self.report.metrics is None:
                await self._store(metrics=await measure(self.app, project, base))
            answer = await self._ask(workspace, base, previous)
        return await self._file(answer, previous)

    def _would_repeat(self, previous: Analysis) -> bool:
        report = self.report
        deeper = report.depth is Depth.DETAILED and previous.depth is not Depth.DETAILED
        return report.background and report.focus in ONLY_THE_CODE and previous.base == report.base and not deeper

    async def _ask(self, workspace: TaskWorkspace, base: str, previous: Analysis | None) -> Answer:
        job = await reading(workspace, base, await self._job(workspace, previous))
        outcome = await self._run(job)
        if outcome.ending is Ending.LOST_SESSION:
            await self._store(session=None)
            outcome = await self._run(await reading(workspace, base, await self._job(workspace, previous)))
        if outcome.access:
            raise KinError("The analysis needed more than it may read: {target}", target=outcome.access.target)
        if outcome.answer is None:
            raise KinError("{cause}", cause=why_no_answer(job.role, outcome))
        if outcome.answer.outcome in ("blocked", "failed"):
            raise KinError("The analysis could not be finished: {cause}", cause=outcome.answer.summary[:1000])
        return outcome.answer

    async def _run(self, job: Job[Answer]) -> Outcome[Answer]:
        async def listen(event: RunEvent) -> None:
            if isinstance(event, TextEvent | ToolCallEvent) and self.report.session != job.session:
                await self._store(session=job.session)
            if isinstance(event, CostEvent):
                async with self.app.db.transaction() as tx:
                    await reports.add_cost(tx, self.report.id, event.usd)

        report = self.report
        return await self.runner.run(
            job,
            RunOwner(report.holder, report.project_id, background=report.background, person_id=report.address.chat),
            listen,
        )

    async def _job(self, workspace: TaskWorkspace, previous: Analysis | None) -> Job[Answer]:
        """The analyst's job.

        A specialist lends its prompt and model, but never its tools: nothing here can write or run.
        """
        report, roster = self.report, self.app.rosters.of(self.report.project_id)
        role = roster.roles.get(SPECIALISTS.get(report.focus, ""))
        who = role if role and role.engine == CLAUDE else roster.staff(STAFF)  # Only Claude can be held to reading.
        team = {"role": role, "roles": roster.roles, "routes": roster.routes}
        craft = roster.render(f"roles/{role.name}.md", **team) if role else ""
        rule = (role.context if role else ContextRule()).model_copy(update={"metrics": report.owner_only})
        question = briefing.material(report.question) if report.source.untrusted else report.question
        about = f"{report.focus} {report.question}"
        prompt = roster.render(
            "messages/analysis.md",
            report=report.model_copy(update={"question": question}),
            context=await briefing.project_context(self.app.db, roster, workspace.project, rule, about),
            metrics=briefing.material(report.metrics or ""),
            last_answer=briefing.material(previous.summary, briefing.REPORT_SHARE) if previous else "",
            earlier=_listed(await _still_open(self.app.db, previous)),
        )
        browses = report.focus is Focus.DEPENDENCIES and not report.source.untrusted
        web = [tool for tool in WEB_TOOLS if browses and role and tool in role.tools]
        return Job(
            role=role.name if role else STAFF,
            system="\n\n".join(filter(None, [craft, roster.system(STAFF)])),
            prompt=prompt,
            answer=Answer,
            model=report.model or who.model,
            effort=who.effort,
            caps=self.runner.caps(),
            policy=workspace.policy,
            tools=tuple(web),
            session=report.session or str(uuid.uuid4()),
            resume=report.session is not None,
        )

    async def _file(self, answer: Answer, previous: Analysis | None) -> None:
        async with self.app.db.transaction() as tx:
            report = await reports.get(tx, self.report.id)
            if report.ended_at:
                return
            fixed = answer.fixed if previous and previous.base != report.base else ()  # The same code fixes nothing.
            findings = compare(
                answer.findings, await _still_open(tx, previous), fixed, keep=report.focus is not Focus.GROWTH
            )
            for finding in findings:
                await reports.add_finding(tx, report.id, finding)
            await reports.change(tx, report.id, summary=answer.summary.strip(), repeats=previous and previous.id)
            await orders.end(tx, report, AnalysisStatus.DONE)
            changed = any(finding.standing is not FindingStatus.OPEN for finding in findings)
            if changed or not report.background or (report.focus is Focus.QUESTION and answer.news):
                await orders.show(tx, report)

    async def _store(self, **fields: object) -> None:
        self.report = self.report.model_copy(update=fields)
        async with self.app.db.transaction() as tx:
            await reports.change(tx, self.report.id, **fields)


async def _still_open(db: Reader, report: Analysis | None) -> list[StoredFinding]:
    findings = await reports.findings(db, report.id) if report else []
    return [one for one in findings if one.standing is not FindingStatus.FIXED]


def _listed(findings: list[StoredFinding]) -> str:
    text = "\n".join(f"{one.id}. [{one.severity}] {one.title}: {one.detail[:EARLIER_SHARE]}" for one in findings)
    return briefing.material(text, share=len(text))
