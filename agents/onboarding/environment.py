"""The environment agent: it works out a recipe in a shell, and Kin tries each one from a clean worktree."""

import asyncio
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import yaml
from pydantic import ValidationError

from agents.execution.engine.protocol import CostEvent, Ending, Outcome, RunEvent, ToolCallEvent
from agents.execution.process.environment import command_path
from agents.execution.runner import Runner, why_no_answer
from agents.execution.team.briefing import material
from agents.execution.workspace.copies import files_to_copy
from agents.onboarding import recipes, trial
from agents.onboarding.interpreters import installed_pythons
from agents.onboarding.progress import show_progress
from agents.onboarding.registries import learn_registries
from agents.runtime.context import AppContext
from agents.runtime.parking import Parked, RunOwner, why_parked
from agents.tasks.evidence import plain
from agents.tasks.machine_services import services_behind_ports
from agents.tasks.workspace import TaskWorkspace
from storage.onboarding.environments import EnvironmentRecipe, OutsideAccess
from storage.onboarding.onboardings import Onboarding, ProjectDraft, Purpose
from storage.phrases import Phrase, phrase

ROLE = "environment"
MOST_RECIPES = 4
DOLLARS = 3.0
TURNS = 60
OUTPUT_SHARE = 9000
PROGRAMS = (
    *("node", "npm", "pnpm", "yarn", "bun", "uv", "poetry", "go", "cargo", "java", "mvn", "php", "ruby", "gcc", "make"),
    *("postgres", "redis-server", "mysqld", "mongod", "memcached", "chromium", "docker"),
)


class EnvironmentAgent:
    """One spell of the agent's work. It ends with a draft to offer, or with a question in `work.asked`."""

    def __init__(self, app: AppContext, runner: Runner, one: Onboarding) -> None:
        assert one.draft.work
        self._app = app
        self._runner = runner
        self._one = one
        self._work = one.draft.work
        self._best = self._latest = one.draft
        self._rejected: list[str] = []
        self._spent = 0.0

    async def work(self) -> ProjectDraft:
        async with trial.trial_workspace(self._app, self._one, self._one.draft, "shell") as (workspace, commit):
            try:
                trouble = await self._propose(workspace, commit)
            except Parked as parked:
                if self._one.draft.purpose is not Purpose.ADD:  # Nobody is waiting, so the work can.
                    raise
                trouble = phrase("The environment agent could not run. {cause}", cause=why_parked(parked.reason))
        return self._best.changed(work=self._work) if self._work.asked else self._proven(trouble)

    async def _propose(self, workspace: TaskWorkspace, commit: str) -> Phrase | None:
        if waiting := self._work.waiting:
            self._work = self._work.changed(waiting=None)
            whole = await self._try(waiting)
            self._best = self._latest
            if whole:
                return None
        elif not (self._work.resumes or (self._best.settings.setup and recipes.gates_ran(self._best))):
            empty = self._app.home.folder("worktrees", workspace.name, "empty")
            await learn_registries(self._app, self._best.path, await workspace.repository.files(commit), empty)
        await self._check_out(workspace, commit)
        for left in reversed(range(MOST_RECIPES)):
            outcome = await self._ask(workspace, commit, left)
            if outcome.access:
                return self._ask_for_hosts(outcome.access.target.split())
            if (recipe := outcome.answer) is None:
                return why_no_answer(ROLE, outcome)
            self._rejected = await asyncio.to_thread(list, recipes.recipe_faults(self._best, recipe))
            asked = recipes.not_yet_allowed(self._best.settings, recipe.outside)
            if asked in self._work.denied:
                self._rejected.append("The owner has refused what `outside` asks for.")
            if self._rejected:
                continue
            if asked:
                self._work = self._work.changed(asked=asked, waiting=recipe)
                return None
            if await self._try(recipe):
                return None
        return None

    def _ask_for_hosts(self, hosts: list[str]) -> Phrase | None:
        try:
            self._work = self._work.changed(asked=OutsideAccess(hosts=tuple(hosts)))
        except ValidationError:  # An IPv6 address, which `hosts` cannot hold.
            return phrase("The environment agent found no way to run the tests.")
        return None

    async def _try(self, recipe: EnvironmentRecipe) -> bool:
        """Keeps the recipe if it is the best so far, and returns whether it leaves nothing to mend."""
        self._work = self._work.changed(needs=recipe.needs)
        if not (recipe.setup or recipe.gates):
            return True
        settings = recipes.with_recipe(self._best.settings, recipe)
        proposed = self._best.changed(settings=settings, work=self._work.changed(applied=True))
        self._latest = await trial.try_gates(self._app, self._one, proposed)
        whole = recipes.gates_ran(self._latest) and not recipes.trial_faults(self._latest)
        # The owner's words may ask for fewer gates, so a faultless recipe wins unless it loses working tests.
        keeps_tests = recipes.tests_work(self._latest) or not recipes.tests_work(self._best)
        if (whole and keeps_tests) or recipes.merit(self._latest) > recipes.merit(self._best):
            self._best, self._work = self._latest, self._work.changed(applied=True)
        return whole

    def _proven(self, trouble: Phrase | None) -> ProjectDraft:
        """The best draft, without any command of the agent's that Kin did not see pass."""
        draft, work = self._best, self._work
        troubles = (*draft.troubles, *filter(None, [trouble]))
        if work.applied and not (recipes.gates_ran(draft) and (draft.trial or not draft.settings.gates)):
            draft, work = draft.changed(settings=work.before, trial=()), work.changed(applied=False)
        elif work.applied:
            owners = work.before.gates if draft.purpose is Purpose.REPAIR else {}
            draft, left_out = recipes.only_passing(draft, owners)
            troubles += left_out
        if not (troubles or work.needs or recipes.tests_work(draft)) and draft.has_tests:
            troubles += (phrase("The environment agent found no way to run the tests."),)
        return draft.changed(work=work, troubles=troubles)

    async def _check_out(self, workspace: TaskWorkspace, commit: str) -> None:
        worktree, draft = workspace.worktree("code"), self._one.draft
        await worktree.show(commit)
        tracked = await worktree.tracked()
        await worktree.copy_in(await asyncio.to_thread(files_to_copy, draft.path, draft.settings.copy_files, tracked))

    async def _ask(self, workspace: TaskWorkspace, commit: str, left: int) -> Outcome[EnvironmentRecipe]:
        one, known = self._one, self._one.draft.purpose is not Purpose.ADD
        project_id = one.draft.project_id if known else None
        job = self._runner.staff_job(ROLE, await self._prompt(workspace, commit, left), EnvironmentRecipe, project_id)
        caps = self._runner.caps()
        job = replace(
            job,
            caps=replace(caps, turns=min(caps.turns, TURNS), usd=min(caps.usd, DOLLARS - self._spent)),
            # A service that does not start must not keep the agent from its shell.
            policy=replace(await workspace.checking_policy(workspace.worktree("code")), services={}),
            tools=("Bash",),
            refused_hosts=tuple(host for access in self._work.denied for host in access.hosts),
            session=self._work.session,
            resume=self._work.resumes,
        )
        payer = RunOwner(one.slot, project_id=project_id, person_id=None if known else one.person_id, background=known)
        async with services_behind_ports(workspace, commit, trial.logs_of(self._app, one)):
            outcome = await self._runner.run(job, payer, self._listen)
        self._work = self._work.changed(resumes=outcome.ending is not Ending.LOST_SESSION)
        if job.resume and not self._work.resumes:
            return await self._ask(workspace, commit, left)
        self._work = self._work.changed(allowed=None)
        return outcome

    async def _listen(self, event: RunEvent) -> None:
        if isinstance(event, CostEvent):
            self._spent += event.usd
        elif isinstance(event, ToolCallEvent) and event.tool == "Bash":
            await show_progress(self._app.db, self._one, event.purpose or event.target)

    async def _prompt(self, workspace: TaskWorkspace, commit: str, left: int) -> str:
        draft, work = self._latest, self._work
        faults = {} if self._rejected else recipes.trial_faults(draft)
        outputs = {gate.name: await asyncio.to_thread(gate.output) for gate in draft.trial if gate.name in faults}
        share = OUTPUT_SHARE // max(len(outputs), 1)
        return self._app.rosters.of(draft.project_id).render(
            "messages/environment.md",
            draft=draft,
            work=work,
            fresh_worktree=not self._spent,
            settings=_as_yaml(draft.settings.model_dump(mode="json", include=set(_RECIPE), exclude_defaults=True)),
            allowed=work.allowed and _as_yaml(work.allowed.model_dump(mode="json", exclude_defaults=True)),
            denied=[_as_yaml(access.model_dump(mode="json", exclude_defaults=True)) for access in work.denied],
            rejected=self._rejected,
            faults=faults,
            outputs={name: material(plain(output)[-share:], share) for name, output in outputs.items()},
            left=left,
            files=trial.listing(await workspace.repository.files(commit)),
            **await asyncio.to_thread(_machine),
        )


_RECIPE = ("setup", "services", "env", "gates", *OutsideAccess.model_fields)


def _as_yaml(values: object) -> str:
    return yaml.safe_dump(values, allow_unicode=True, sort_keys=False, width=1000).strip()


def _machine() -> dict[str, object]:
    path = command_path(Path(os.devnull))
    present = [name for name in PROGRAMS if shutil.which(name, path=path)]
    node = ""
    with suppress(OSError, subprocess.TimeoutExpired):
        node = subprocess.run(["node", "--version"], cwd="/", capture_output=True, text=True, timeout=20).stdout
    return {
        "system": sys.platform,
        "pythons": installed_pythons().values(),
        "present": [f"node {node}".strip() if name == "node" else name for name in present],
        "missing": [name for name in PROGRAMS if name not in present],
    }
