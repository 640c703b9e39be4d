"""The worker that learns the product: it reads a folder, or has an agent draft entries, and offers one card."""

import asyncio
from contextlib import suppress
from functools import partial

from loguru import logger

from agents.execution.runner import Runner, why_no_answer
from agents.execution.team.briefing import material
from agents.projects.events import ProjectRemoved
from agents.runtime.context import AppContext
from agents.runtime.features import Feature, subscribe
from agents.runtime.parking import RunOwner
from agents.runtime.queue import AgentJob, AgentQueue, CrashCounter
from agents.runtime.retries import offer_retry, on_retry
from agents.runtime.rights import Right
from agents.runtime.workers import keep_running, keep_up
from agents.support import entries, folders, gaps, knowledge, leaks, sources, transcript
from agents.support.allowance import money_left
from agents.support.entries import DraftedEntries, DraftedEntry
from agents.support.sources import SourcePage
from agents.tasks.events import TaskMerged, WorkStopped
from agents.tasks.stopping import stopped_by
from agents.tasks.workspace import project_workspace
from storage.auth import people
from storage.config.secrets import Secrets, redact
from storage.config.typed_secrets import STRUCK, take_secrets
from storage.db import Tx
from storage.errors import KinError, NotFound
from storage.phrases import Phrase, phrase
from storage.projects import projects
from storage.runtime import outbox
from storage.runtime.approvals import Approval
from storage.support import conversations, desks, knowledge_jobs
from storage.support.knowledge_jobs import KnowledgeJob
from storage.tasks import checks, tasks

ROLE = "knowledge_writer"
SOURCES_SHARE = 80_000
CONTEXT_SHARE = 12_000
QUESTION_SHARE = 600
FAILED = "failed_learning"


class Learner:
    def __init__(self, app: AppContext, runner: Runner) -> None:
        self._app = app
        self._db = app.db
        self._runner = runner
        self._jobs = AgentQueue(app.db, self._due, lambda _: {"learning": 1})

    def feature(self) -> Feature:
        return Feature(
            stoppable=(self._jobs,),
            workers=(
                partial(keep_running, self._db, self._jobs),
                partial(keep_up, self._db, partial(gaps.reread_folders, self._db), only=()),
            ),
            event_handlers=(
                subscribe(TaskMerged, gaps.on_merged),
                subscribe(WorkStopped, _stop),
                subscribe(ProjectRemoved, _forget_project),
            ),
            approval_handlers={
                entries.KIND: entries.carry_out,
                folders.KIND: folders.carry_out,
                FAILED: on_retry(KnowledgeJob, _again),
            },
        )

    async def _due(self, running: frozenset[KnowledgeJob]) -> list[AgentJob]:
        return [
            AgentJob(
                job,
                CrashCounter(job.holder),
                run=partial(self._read_folder if job.request.kind == "folder" else self._draft, job),
                on_failure=partial(_fail, job),
                holders=(job.holder,),
            )
            for job in await knowledge_jobs.every(self._db)
        ]

    async def _read_folder(self, job: KnowledgeJob) -> None:
        try:
            found = await self._pages(job)
        except NotFound:
            if job.request.asked:
                raise
            found = []  # The merge deleted the folder.
        indexed = await folders.index(found, Secrets(self._app.home).values())
        async with self._db.transaction() as tx:
            if await knowledge_jobs.end(tx, job) and not await folders.offer(tx, job, indexed):
                await _tell(
                    tx, job, phrase("{path} has nothing that is not public already.", path=job.request.sources[0])
                )

    async def _draft(self, job: KnowledgeJob) -> None:
        request, desk, secrets = (
            job.request,
            await desks.get(self._db, job.project_id),
            Secrets(self._app.home).values(),
        )
        if not request.asked:
            await money_left(self._db, self._app.config.now, job.project_id, desk)
        source, questions = redact(await self._source(job), secrets), await self._questions(job)
        share = SOURCES_SHARE if request.kind == "sources" else CONTEXT_SHARE
        lists = knowledge.entries_for(desk, f"{questions}\n{source}", share // 2)
        known = [entry for listed in lists.values() for entry in listed]
        owner = await people.first_owner(self._db)
        prompt = self._app.rosters.of(job.project_id).render(
            "messages/knowledge.md",
            request=request,
            lists=lists,
            topics=desk.topics,
            source=material(source[:share], share),
            questions=material(questions),
            language=owner.language[:12] if owner else "en",
        )
        run_owner = RunOwner(
            job.holder, job.project_id, background=not request.asked, guest=request.kind == "questions"
        )
        outcome = await self._runner.run(
            self._runner.staff_job(ROLE, prompt, DraftedEntries, job.project_id), run_owner
        )
        if outcome.answer is None:
            raise KinError("{cause}", cause=why_no_answer(ROLE, outcome))
        fit = [_fit(one, known, source if questions else None, secrets) for one in outcome.answer.entries]
        drafted = entries.readable([one for one in fit if one])
        cut = phrase("I read only the first {most} characters. Publish a long manual as a folder.", most=share)
        async with self._db.transaction() as tx:
            if not await knowledge_jobs.end(tx, job):
                return
            if drafted:
                await entries.offer(tx, job, drafted, cut if len(source) > share else None)
            elif questions and outcome.answer.question.strip():
                await entries.ask_for_answer(tx, job, outcome.answer.question)
            else:
                await _tell(
                    tx, job, phrase("I found nothing new there for the clients of {project}.", project=job.project_id)
                )

    async def _source(self, job: KnowledgeJob) -> str:
        """What entries may be drawn from. No client wrote any of it."""
        request, parts = job.request, []
        if request.kind == "merge":
            task, check = (
                await tasks.get(self._db, request.task_id or ""),
                await checks.latest(self._db, request.task_id or ""),
            )
            diff = check.diff.read_text("utf-8", "replace") if check and check.diff.exists() else ""
            return f"{'' if task.source.untrusted else task.title}\n{task.summary}\n\n{diff}"
        for message_id in request.messages:
            question = await conversations.message(self._db, message_id)
            if answer := question and await knowledge_jobs.answer_to(self._db, question):
                parts.append(f"# The team answered one client\n{answer.text[:QUESTION_SHARE]}")
        with suppress(*[NotFound] if request.messages else []):
            parts += [f"# {page.name}\n{await asyncio.to_thread(page.text)}" for page in await self._pages(job)]
        return "\n\n".join(parts)

    async def _questions(self, job: KnowledgeJob) -> str:
        asked = [await conversations.message(self._db, one) for one in job.request.messages]
        return "\n".join(f"- {transcript.own_words(one)[:QUESTION_SHARE]}" for one in asked if one)

    async def _pages(self, job: KnowledgeJob) -> list[SourcePage]:
        workspace = await project_workspace(self._app, await projects.get(self._db, job.project_id), "knowledge")
        request, commit = job.request, await workspace.base()
        found = [await sources.from_file(path) for path in request.files]
        for source in request.sources:
            if sources.is_web_address(source):
                found.append(await sources.from_web(source))
            else:
                found += await sources.from_repository(workspace.repository, commit, source)
        return found or await sources.readme(workspace.repository, commit)


def _fit(entry: DraftedEntry, known: list[str], trusted: str | None, secrets: list[str]) -> DraftedEntry | None:
    """The entry, if it is news and holds no secret. One that strangers prompted may name only `trusted` links."""
    text, replaces = entry.text.strip(), entry.replaces.strip()
    if STRUCK in redact(take_secrets(text)[0], secrets) or (trusted is not None and leaks.flaw(text, trusted, secrets)):
        return None
    entry = entry.model_copy(update={"text": text, "replaces": replaces if replaces in known else ""})
    return entry if text not in known and (text or entry.replaces) else None


async def _tell(tx: Tx, job: KnowledgeJob, news: Phrase) -> None:
    if job.request.asked:
        await outbox.notify(tx, job.request.address, news)


async def _fail(job: KnowledgeJob, tx: Tx, why: Phrase) -> None:
    logger.warning("The desk of {} learnt nothing: {}", job.project_id, why)
    news = phrase("The support desk of {project} learnt nothing. {cause}", project=job.project_id, cause=why)
    if await knowledge_jobs.end(tx, job) and (job.request.asked or job.request.kind == "folder"):
        card = {"kind": FAILED, "prompt": news, "address": job.request.address, "project_id": job.project_id}
        await offer_retry(tx, job, words=job.request.comment, owner_only=True, **card)


async def _again(tx: Tx, _: Approval, job: KnowledgeJob) -> None:
    await knowledge_jobs.add(tx, (await projects.get(tx, job.project_id)).id, job.request)


async def _stop(tx: Tx, event: WorkStopped) -> None:
    if await stopped_by(tx, event, Right.OWN):
        for job in await knowledge_jobs.every(tx):
            await knowledge_jobs.end(tx, job)


async def _forget_project(tx: Tx, event: ProjectRemoved) -> None:
    for job in await knowledge_jobs.every(tx):
        if job.project_id == event.project_id:
            await knowledge_jobs.end(tx, job)
