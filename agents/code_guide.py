"""Questions about code: a read-only agent answers from the base commit and the project's memory."""

import asyncio
import shutil
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, Literal

from agents.actions import Action, Request
from agents.conversation.drafts import Drafts
from agents.departments import Department
from agents.engine.protocol import Job
from agents.intake import KEPT
from agents.office import Office
from agents.pipeline.site import project_site, worktrees_of
from agents.rights import Right, may, require
from agents.runner import Charge, Parked, Runner, why_no_answer
from agents.team import briefing
from agents.team.roles import ContextRule
from agents.workers import Jobs, Worker, keep_running
from agents.workspace.repository import Repository
from agents.workspace.worktree import Worktree
from storage import code_questions, messages, outbox, people, projects, waits
from storage.code_questions import CodeQuestion, NewQuestion
from storage.db import Tx
from storage.events import Event
from storage.messages import NewMessage
from storage.phrases import KinError, phrase
from storage.record import Record

ROLE = "code_guide"
AT_ONCE = 2
TURNS = 40
MEMORY = ContextRule(tokens=2500)
CHECKOUT = "base"


class AskCode(Record):
    kind: Literal["ask_code"]
    project: str
    question: str


class Explanation(Record):
    reply: str


async def _ask(tx: Tx, request: Request, wanted: AskCode) -> None:
    project = await projects.get(tx, wanted.project or request.project or "")
    require(request.person, Right.READ, project.id)
    question = NewQuestion(
        project_id=project.id,
        person_id=request.person.id,
        address=request.address,
        text=wanted.question.strip() or request.text,
        material=request.material,
        attachments=request.attachments,
    )
    await code_questions.add(tx, question)


ASK_CODE = Action(AskCode, _ask)


class CodeGuide:
    def __init__(self, office: Office, runner: Runner) -> None:
        self._office = office
        self._db = office.db
        self._runner = runner
        self.jobs = Jobs(self._wanted)
        self.drafts = Drafts()

    def department(self) -> Department:
        worker = partial(keep_running, self._db, ["code_questions", "waits"], self.jobs)
        return Department(workers=(worker,), reactions={"work.stopped": _stop})

    async def _wanted(self, running: frozenset[Any]) -> dict[CodeQuestion, Worker]:
        """An ended question is cleared away once its agent is gone."""
        questions = await code_questions.every(self._db)
        waiting = await waits.holders(self._db) if questions else frozenset()
        answering = {one.id for one in running if not one.ended}
        due = [one for one in questions if not one.ended and (one in running or one.holder not in waiting)]
        due.sort(key=lambda one: one not in running)
        ended = [one for one in questions if one.ended and one.id not in answering]
        return {one: partial(self._clear if one.ended else self._answer, one) for one in (*due[:AT_ONCE], *ended)}

    async def _answer(self, question: CodeQuestion) -> None:
        try:
            reply = await self._explain(question)
        except Parked:
            async with self._db.transaction() as tx:
                if await code_questions.reassure(tx, question):
                    await outbox.notify(tx, question.address, KEPT, ring=False)
        except (KinError, OSError) as error:
            cause = error.phrase if isinstance(error, KinError) else error
            async with self._db.transaction() as tx:
                if await code_questions.end(tx, question):
                    notice = phrase("I could not answer from the code. {cause}", cause=cause)
                    await outbox.notify(tx, question.address, notice)
        else:
            async with self._db.transaction() as tx:
                if await code_questions.end(tx, question):
                    await outbox.post(tx, question.address, "reply", text=reply)
                    # A repository's words could have shaped the answer, so Intake takes no orders from it.
                    await messages.add(tx, NewMessage(address=question.address, text="", material=reply), None)

    async def _explain(self, question: CodeQuestion) -> str:
        with self.drafts.writing(question.address) as draft:
            job = await self._job(question)
            outcome = await self._runner.run(job, Charge(question.holder, question.project_id), draft.listen)
        if outcome.answer is None or not outcome.answer.reply.strip():
            raise KinError("{cause}", cause=why_no_answer(ROLE, outcome))
        return outcome.answer.reply

    async def _job(self, question: CodeQuestion) -> Job[Explanation]:
        project = await projects.get(self._db, question.project_id)
        site = await project_site(self._office, project, _site_name(question), *question.attachments)
        worktree, roster = site.worktree(CHECKOUT), self._office.rosters.of(project.id)
        await worktree.show(await site.repository.base_tip(project.branch, fetch=False))
        prompt = roster.render(
            "messages/code_question.md",
            context=await briefing.project_context(self._db, roster, project, MEMORY, question.text),
            question=question.text,
            material=briefing.material(question.material),
            attachments=question.attachments,
        )
        job = self._runner.staff_job(ROLE, prompt, Explanation, project.id)
        return replace(
            job,
            tools=("Read", "Glob", "Grep"),
            policy=site.policy_for(worktree, writable=False),
            caps=replace(job.caps, turns=TURNS),
            images=briefing.pictures(question.attachments),
        )

    async def _clear(self, question: CodeQuestion) -> None:
        folder = worktrees_of(self._office.home, _site_name(question))
        if project := await projects.find(self._db, question.project_id):
            with suppress(KinError):
                await Worktree(Repository(project.path), folder / CHECKOUT).remove()
        await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)
        async with self._db.transaction() as tx:
            await code_questions.forget(tx, question)


def _site_name(question: CodeQuestion) -> str:
    return f"question.{question.id}"


async def _stop(tx: Tx, event: Event) -> None:
    actor = await people.get(tx, event.person_id or 0)
    for question in await code_questions.every(tx):
        if actor and (question.person_id == actor.id or may(actor, Right.OWN)):
            await code_questions.end(tx, question)
