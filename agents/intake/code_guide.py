"""Questions about code: a read-only agent answers from the base commit and the project's memory."""

from dataclasses import replace
from functools import partial

from agents.execution.engine.protocol import Job
from agents.execution.runner import Runner, why_no_answer
from agents.execution.team import briefing
from agents.execution.workspace.standing import Standing
from agents.intake.context import UNTRUSTED
from agents.intake.drafts import PartialAnswers
from agents.intake.looking import Lookout
from agents.intake.reach import to_look
from agents.intake.worker import say_kept
from agents.roster.roles import ContextRule
from agents.runtime.context import AppContext
from agents.runtime.features import Feature, subscribe
from agents.runtime.parking import RunOwner
from agents.runtime.queue import AgentJob, AgentQueue, CrashCounter
from agents.runtime.retries import offer_retry, on_retry
from agents.runtime.rights import Right
from agents.runtime.workers import keep_running
from agents.tasks import remote
from agents.tasks.checkouts import reading, temporary_workspace
from agents.tasks.events import WorkStopped
from agents.tasks.house_rules import house_rules
from agents.tasks.stopping import stopped_by
from storage.auth.people import AccessLevel, Person
from storage.chat import code_questions, messages
from storage.chat.code_questions import CodeQuestion, NewQuestion
from storage.chat.messages import NewMessage
from storage.db import Tx
from storage.errors import KinError
from storage.phrases import Phrase, phrase
from storage.projects import projects
from storage.projects.projects import Project
from storage.record import Record
from storage.runtime import outbox
from storage.runtime.approvals import Approval

ROLE = "code_guide"
FAILED = "failed_question"
AT_ONCE = 2
TURNS = 40
MEMORY = ContextRule(tokens=2500)
RECORDS = ("read_history", "list_tasks", "read_task", "list_reports", "read_report", "list_documents", "read_document")


class Explanation(Record):
    reply: str


class CodeGuide:
    def __init__(self, app: AppContext, runner: Runner) -> None:
        self._app = app
        self._db = app.db
        self._runner = runner
        self.jobs = AgentQueue(app.db, self._due, lambda _: {"questions": AT_ONCE})
        self.drafts = PartialAnswers()

    def feature(self) -> Feature:
        return Feature(
            stoppable=(self.jobs,),
            workers=(partial(keep_running, self._db, self.jobs),),
            event_handlers=(subscribe(WorkStopped, _stop),),
            approval_handlers={FAILED: on_retry(NewQuestion, _again)},
        )

    async def _due(self, running: frozenset[CodeQuestion]) -> list[AgentJob]:
        return [
            AgentJob(
                one,
                CrashCounter(one.holder),
                run=partial(self._answer, one),
                on_failure=partial(_fail, one),
                on_park=partial(_reassure, one),
                holders=(one.holder,),
            )
            for one in await code_questions.every(self._db)
        ]

    async def _answer(self, question: CodeQuestion) -> None:
        viewer = Person(id=question.person_id, name="", role=AccessLevel.VIEWER, projects=(question.project_id,))
        reply, standing = await self._explain(question, lookout := Lookout(self._app, viewer))
        async with self._db.transaction() as tx:
            if await code_questions.end(tx, question):
                await outbox.post(tx, question.address, "reply", text=reply)
                for doubt in remote.unread(standing):
                    await outbox.notify(tx, question.address, doubt, ring=False)
                # A repository's words could have shaped the answer, so Intake takes no orders from it.
                mark = UNTRUSTED if lookout.read_untrusted else ""
                await messages.add(tx, NewMessage(address=question.address, text=mark, material=reply), None)

    async def _explain(self, question: CodeQuestion, lookout: Lookout) -> tuple[str, Standing]:
        project = await projects.get(self._db, question.project_id)
        with self.drafts.writing(question.address) as draft:
            async with temporary_workspace(
                self._app, project, f"question-{question.id}", *question.attachments
            ) as workspace:
                standing = await workspace.standing()
                base = standing.tip
                job = await reading(workspace, base, await self._job(question, project, base, lookout))
                run_owner = RunOwner(question.holder, project.id, person_id=question.person_id)
                outcome = await self._runner.run(job, run_owner, draft.listen)
        if outcome.answer is None or not outcome.answer.reply.strip():
            raise KinError("{cause}", cause=why_no_answer(ROLE, outcome))
        return outcome.answer.reply, standing

    async def _job(self, question: CodeQuestion, project: Project, base: str, lookout: Lookout) -> Job[Explanation]:
        roster = self._app.rosters.of(project.id)
        prompt = roster.render(
            "messages/code_question.md",
            context=await briefing.project_context(self._db, roster, project, MEMORY, question.text),
            house_rules=await house_rules(self._app, project, base),
            question=question.text,
            material=briefing.material(question.material),
            attachments=question.attachments,
        )
        job = self._runner.staff_job(ROLE, prompt, Explanation, project.id)
        look = lookout.tool(" ".join(to_look(name).signature for name in RECORDS))
        images = briefing.pictures(question.attachments)
        return replace(job, caps=replace(job.caps, turns=TURNS), images=images, own_tools=(look,))


async def _reassure(question: CodeQuestion, tx: Tx) -> None:
    if await code_questions.reassure(tx, question):
        await say_kept(tx, question.address, question.holder)


async def _fail(question: CodeQuestion, tx: Tx, why: Phrase) -> None:
    if await code_questions.end(tx, question):
        await offer_retry(
            tx,
            question,
            words=question.text,
            kind=FAILED,
            prompt=phrase("I could not answer from the code. {cause}", cause=why),
            address=question.address,
            project_id=question.project_id,
        )


async def _again(tx: Tx, _: Approval, question: NewQuestion) -> None:
    await code_questions.add(tx, question)


async def _stop(tx: Tx, event: WorkStopped) -> None:
    for question in await code_questions.every(tx):
        if question.person_id == event.person_id or await stopped_by(tx, event, Right.OWN):
            await code_questions.end(tx, question)
