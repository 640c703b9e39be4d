"""The feature that takes each onboarding through whatever stage its row is at."""

import asyncio
from functools import partial

from agents.execution.engine.transcripts import forget_session
from agents.execution.runner import Runner
from agents.execution.workspace.adoption import find_repository, init
from agents.execution.workspace.repository import Repository
from agents.execution.workspace.upstream import Upstream
from agents.onboarding import adding, environment, folders, ideas, recipes, stages, trial, upkeep
from agents.onboarding.detection import detect
from agents.onboarding.events import OnboardingDropped, OnboardingMoved, OnboardingTrying
from agents.onboarding.progress import show_progress
from agents.onboarding.sources import fetch, is_plain_folder
from agents.runtime.approvals import RETRY
from agents.runtime.context import AppContext
from agents.runtime.features import Feature, subscribe
from agents.runtime.queue import AgentJob, AgentQueue, CrashCounter, is_about_crashes
from agents.runtime.rights import Right
from agents.runtime.workers import keep_running, keep_up
from agents.tasks.events import TaskCancelled, TaskDone, TaskFailed, TaskMerged, WorkStopped
from agents.tasks.house_rules import found_rules
from agents.tasks.stopping import stopped_by
from storage.config.project_settings import ProjectSettings
from storage.config.secrets import Secrets
from storage.db import Tx
from storage.errors import KinError
from storage.onboarding import onboardings
from storage.onboarding.onboardings import AT_ONCE, ENDED, WORKING, Onboarding, OnboardingStage, ProjectDraft, Purpose
from storage.phrases import Phrase, phrase
from storage.projects import projects
from storage.runtime.approvals import Approval


class Onboarder:
    def __init__(self, app: AppContext, runner: Runner) -> None:
        self._app = app
        self._db = app.db
        self._runner = runner
        self.jobs = AgentQueue(app.db, self._due, lambda _: {"onboardings": AT_ONCE})

    def feature(self) -> Feature:
        return Feature(
            stoppable=(self.jobs,),
            workers=(partial(keep_running, self._db, self.jobs), partial(keep_up, self._db, self._forget_sessions)),
            event_handlers=(
                subscribe(TaskDone, ideas.after_task),
                subscribe(TaskCancelled, ideas.after_task),
                subscribe(TaskFailed, upkeep.after_failure),
                subscribe(TaskMerged, upkeep.after_merge),
                subscribe(WorkStopped, _stop),
                subscribe(OnboardingTrying, self._forget_login),
                subscribe(OnboardingDropped, self._forget_login),
            ),
            approval_handlers={stages.KIND: partial(_decided, self._app)},
        )

    async def _due(self, running: frozenset[tuple[int, OnboardingStage]]) -> list[AgentJob]:
        return [
            AgentJob(
                (one.id, one.stage),
                CrashCounter(f"{one.slot}:{one.stage}"),
                run=partial(self._advance, one),
                on_failure=partial(_fail, one),
                cleanup=partial(self._forget_downloads_if_ended, one),
                holders=(one.slot,),
            )
            for one in await onboardings.unfinished(self._db)
            if one.stage in WORKING
        ]

    async def _advance(self, one: Onboarding) -> None:
        await show_progress(self._db, one, "")
        match one.stage:
            case OnboardingStage.READING:
                await ideas.read_blueprint(self._app, self._runner, one)
            case OnboardingStage.CREATING:
                await ideas.create(self._app, one)
            case OnboardingStage.OPENING:
                await self._open(one)
            case OnboardingStage.TRYING:
                await self._after_trial(one, await trial.try_gates(self._app, one, one.draft))
            case OnboardingStage.MENDING:
                draft = await environment.EnvironmentAgent(self._app, self._runner, one).work()
                ready = draft.surveyed or (draft.work and draft.work.asked)
                await self._store(one, OnboardingStage.ASKED if ready else OnboardingStage.SURVEYING, draft)
            case OnboardingStage.SURVEYING:
                await self._store(one, OnboardingStage.ASKED, await trial.survey(self._app, self._runner, one))

    async def _after_trial(self, one: Onboarding, draft: ProjectDraft) -> None:
        if recipes.needs_agent(draft) and not draft.owners_commands:
            await self._store(one, OnboardingStage.MENDING, recipes.for_agent(draft))
        elif draft.purpose is not Purpose.ADD and draft.settings == draft.original and not draft.owners_commands:
            await self._store(one, OnboardingStage.DROPPED, draft)
        else:
            if draft.has_tests and recipes.tests_work(draft) and not draft.owners_commands:
                draft, left_out = recipes.only_passing(draft, draft.original.gates)
                draft = draft.changed(notes=(*draft.notes, *left_out))
            await self._store(one, OnboardingStage.ASKED if draft.surveyed else OnboardingStage.SURVEYING, draft)

    async def _open_folder(self, one: Onboarding) -> None:
        presets = self._app.rosters.of(None).presets.values()
        found = await asyncio.to_thread(folders.repositories_in, one.draft.path, presets)
        async with self._db.transaction() as tx:
            await stages.current(tx, one)
            taken = {project.path for project in await projects.active(tx)}
            if not found:
                await adding.offer_init(tx, one)
            elif new := tuple(path for path in found if path not in taken):
                await folders.offer_repositories(tx, one, one.draft.changed(repositories=new))
            else:
                raise KinError("Every repository in {path} is a project already.", path=one.draft.path)

    async def _open(self, one: Onboarding) -> None:
        draft = one.draft
        if draft.since and trial.has_tests(await Repository(draft.path).files(draft.since)):
            return await self._store(one, OnboardingStage.DROPPED, draft)  # They are not its first.
        if draft.url:
            await fetch(Secrets(self._app.home).get(adding.login_secret(one)) or draft.url, draft.path)
        elif draft.may_init:
            await init(draft.path)
        elif is_plain_folder(draft.path):
            return await self._open_folder(one)
        root, default_branch = await find_repository(draft.path)
        branch = draft.branch or default_branch
        found = await detect(Repository(root), branch, self._app.rosters.of(draft.project_id).presets)
        settings = adding.filled(draft.settings, found.settings)
        if draft.purpose is Purpose.FIRST_TESTS:
            settings = settings.model_copy(update={"gates": found.settings.gates | draft.settings.gates})
        if (
            not await projects.find(self._db, draft.project_id)
            and await Upstream(Repository(root), branch).is_followed()
        ):
            settings = adding.filled(settings, ProjectSettings(landing="push"))
        draft = draft.changed(
            branch=branch,
            stack_detected=not draft.settings.stack,
            settings=settings,
            modules=draft.modules or found.apps,
            notes=found.notes,
            rules=await found_rules(self._app.home, draft.project_id, root, branch),
        )
        return await self._store(one, OnboardingStage.TRYING, draft)

    async def _store(self, one: Onboarding, stage: OnboardingStage, draft: ProjectDraft) -> None:
        if stage is not OnboardingStage.MENDING:
            await trial.forget_downloads(self._app, one)
        async with self._db.transaction() as tx:
            await stages.current(tx, one)
            if stage is OnboardingStage.ASKED:
                await adding.offer_project(tx, one, draft)
                return
            moved = await stages.move(tx, one, stage, draft)
            if stage is OnboardingStage.MENDING and draft.purpose is not Purpose.ADD and one.draft.work is None:
                await stages.show(tx, moved, ring=False)  # Only now is there something to tell, and money to spend.

    async def _forget_downloads_if_ended(self, one: Onboarding) -> None:
        if (await onboardings.get(self._db, one.id)).stage in ENDED:
            await trial.forget_downloads(self._app, one)

    async def _forget_sessions(self) -> None:
        """Deletes the agent's transcripts, which are kept only so that it can go on after the owner's answer."""
        for one in await onboardings.ended_with_work(self._db):
            await forget_session(one.draft.work.session if one.draft.work else "")
            async with self._db.transaction() as tx:
                await onboardings.change(tx, one.id, draft=one.draft.changed(work=None))

    async def _forget_login(self, tx: Tx, event: OnboardingMoved) -> None:
        name = adding.login_secret(await onboardings.get(tx, event.onboarding_id))
        if (secrets := Secrets(self._app.home)).get(name):
            secrets.put(name, None)


async def _fail(one: Onboarding, tx: Tx, why: Phrase) -> None:
    """Nothing is dropped for crashes, which say nothing of the repository, or once the owner has written about it."""
    if (fresh := await onboardings.get(tx, one.id)).stage is not one.stage:
        return
    if is_about_crashes(why) or fresh.draft.comments:
        resumes = adding.LOOK if one.stage is OnboardingStage.OPENING else RETRY
        await stages.offer(tx, fresh, fresh.draft, why, RETRY.model_copy(update={"key": resumes.key}))
    else:
        await stages.fail(tx, fresh, why)


async def _decided(app: AppContext, tx: Tx, approval: Approval) -> None:
    one = await onboardings.get(tx, int(approval.subject))
    if one.stage is not OnboardingStage.ASKED:
        return
    if approval.choice == "discard":
        await stages.move(tx, one, OnboardingStage.DROPPED, one.draft.changed(troubles=()))
    elif one.task_id:
        await ideas.carry_out(tx, one, approval)
    else:
        await adding.carry_out(tx, app, one, approval)


async def _stop(tx: Tx, event: WorkStopped) -> None:
    for one in await onboardings.unfinished(tx):
        if one.stoppable and await stopped_by(tx, event, Right.OWN, began=one.opened_at):
            await stages.fail(tx, one, phrase("Stopped."))
