"""Trying a project before it is added: one run of its setup and gates, and the read-only survey."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from posixpath import dirname, normpath

from agents.execution.process.environment import DOWNLOAD_CACHES
from agents.execution.process.sandbox import WITHHELD, sandbox_problem
from agents.execution.process.scratch import delete
from agents.execution.runner import Runner, why_no_answer
from agents.execution.team.briefing import material
from agents.onboarding.adding import filled
from agents.onboarding.progress import following_logs
from agents.projects.settings import PROSE
from agents.runtime.context import AppContext
from agents.runtime.parking import Parked, RunOwner
from agents.tasks.checkouts import SUFFIX, reading, temporary_workspace
from agents.tasks.evidence import is_test
from agents.tasks.machine_services import machine_services
from agents.tasks.pipeline.gates import against_base, run_gates
from agents.tasks.results.reading import read_results
from agents.tasks.workspace import TaskWorkspace, worktrees_of
from storage.config.project_settings import ProjectSettings
from storage.errors import KinError
from storage.memory.memory import Module
from storage.onboarding.onboardings import Onboarding, ProjectDraft, Purpose
from storage.phrases import Phrase, phrase
from storage.projects import projects
from storage.projects.projects import Project
from storage.record import Record
from storage.tasks.checks import GateResult

MAX_MODULES = 30
LINE_CHARACTERS = 200
FILES_SHOWN = 400
CROWDED_FOLDER = 20
FILES_OF_CROWDED = 5
README_SHARE = 6000
SURVEY_TURNS = 30
SURVEY_DOLLARS = 1.0
IDLE_SECONDS = 60
_SOURCES = (
    *(".py", ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".go", ".rs", ".java", ".kt", ".scala", ".rb", ".php"),
    *(".cs", ".fs", ".swift", ".dart", ".exs", ".c", ".cc", ".cpp", ".sh", ".bats", ".lua", ".clj", ".hs", ".t"),
)


class Survey(Record):
    about: str
    stack: str = ""
    audience: str = ""
    tone: str = ""
    jurisdiction: str = ""
    modules: tuple[Module, ...] = ()

    def card(self) -> ProjectSettings:
        return ProjectSettings.model_validate({name: one_line(text) for name, text in self if name in PROSE})


def one_line(text: str) -> str:
    return " ".join(text.split())[:LINE_CHARACTERS]


def tidy_modules(modules: Iterable[Module]) -> tuple[Module, ...]:
    """A module's path confines the steps that work on it, so it must be inside the repository."""
    tidy = (Module(name=one_line(one.name), path=normpath(one.path), summary=one_line(one.summary)) for one in modules)
    inside = (one for one in tidy if one.path.isprintable() and not one.path.startswith(("/", "~", "..")))
    return tuple({one.name: one for one in inside}.values())[:MAX_MODULES]


def logs_of(app: AppContext, one: Onboarding) -> Path:
    return app.home.folder("logs", f"onboarding-{one.id}")


async def try_gates(app: AppContext, one: Onboarding, draft: ProjectDraft) -> ProjectDraft:
    """Runs the draft's setup and gates in a new worktree, with nothing installed."""
    draft, logs = draft.changed(trial=(), troubles=(), tests_passed={}), logs_of(app, one)
    try:
        async with trial_workspace(app, one, draft, "trial") as (workspace, commit):
            draft = draft.changed(has_tests=has_tests(await workspace.repository.files(commit)))
            runs = bool(draft.settings.setup or draft.settings.gates)
            if (runs or draft.has_tests) and app.config.now.sandbox and (problem := await sandbox_problem()):
                why = phrase("Nothing was tried, because the sandbox cannot start. {problem}", problem=problem)
                return _troubled(draft, why)
            if not runs:
                return draft
            async with following_logs(app.db, one, logs), machine_services(workspace, commit, logs):
                results = await run_gates(workspace, commit, draft.settings.gates, logs)
    except KinError as error:
        return _troubled(draft, error.phrase)
    if not workspace.untrusted_setup and await asyncio.to_thread(_needs_trust, results):
        why = phrase(
            "Its setup seems to need one of your login files or a private address, which it gets only once you"
            " approve it. So its gates were not tried."
        )
        draft = _troubled(draft, why)
    counts = await asyncio.to_thread(_tests_passed, results)
    return draft.changed(trial=tuple(against_base(gate, gate) for gate in results), tests_passed=counts)


def has_tests(files: Iterable[str]) -> bool:
    return any(is_test(file) and file.endswith(_SOURCES) for file in files)


def listing(files: Sequence[str]) -> str:
    """The files nearest the root. A crowded folder shows only its first few, so that it hides no other."""
    by_folder = defaultdict(list)
    for file in sorted(files):
        by_folder[dirname(file)].append(file)
    lines = []
    for folder, inside in by_folder.items():
        if folder and len(inside) > CROWDED_FOLDER:
            inside[FILES_OF_CROWDED:] = [f"{folder}/… {len(inside) - FILES_OF_CROWDED} more"]
        lines += inside
    return material("\n".join(sorted(sorted(lines, key=lambda line: line.count("/"))[:FILES_SHOWN])))


def _needs_trust(gates: Iterable[GateResult]) -> bool:
    return any(gate.name == "setup" and WITHHELD in gate.output() for gate in gates)


def _tests_passed(gates: Iterable[GateResult]) -> dict[str, int]:
    read = {gate.name: read_results(gate.command, gate.output()) for gate in gates}
    return {name: results.passed for name, results in read.items() if results and results.passed is not None}


async def survey(app: AppContext, runner: Runner, one: Onboarding) -> ProjectDraft:
    """Has an agent describe the project. If none can run now, the project is offered without a survey."""
    draft = one.draft
    async with trial_workspace(app, one, draft, "survey") as (workspace, commit):
        files = await workspace.repository.files(commit)
        job = runner.staff_job("survey", await _prompt(app, workspace, commit, files), Survey)
        caps = replace(job.caps, turns=SURVEY_TURNS, usd=min(job.caps.usd, SURVEY_DOLLARS))
        job = await reading(workspace, commit, replace(job, caps=caps))
        try:
            outcome = await runner.run(job, RunOwner(one.slot, person_id=one.person_id))
        except Parked:
            return _troubled(draft, phrase("No survey was made, because Claude cannot be used right now."))
    if outcome.answer is None:
        return _troubled(draft, why_no_answer("survey", outcome))
    real = tuple(
        module
        for module in tidy_modules(outcome.answer.modules)
        if module.path == "." or any(f"{file}/".startswith(f"{module.path}/") for file in files)
    )
    settings = _described(draft, outcome.answer.card())
    return draft.changed(settings=settings, modules=real or draft.modules, surveyed=True)


def _described(draft: ProjectDraft, card: ProjectSettings) -> ProjectSettings:
    """Merges the survey into the draft. The owner's values win, but a stack that was only detected is replaced."""
    stack = card.stack if card.stack and draft.stack_detected else draft.settings.stack
    return filled(draft.settings.model_copy(update={"stack": stack}), card)


def _troubled(draft: ProjectDraft, trouble: Phrase) -> ProjectDraft:
    return draft.changed(troubles=(*draft.troubles, trouble))


async def _prompt(app: AppContext, workspace: TaskWorkspace, commit: str, files: list[str]) -> str:
    readme = next((file for file in files if "/" not in file and file.lower().startswith("readme")), None)
    return app.rosters.of(None).render(
        "messages/survey.md",
        project=workspace.project,
        count=len(files),
        files=listing(files),
        readme=material(await workspace.repository.read(commit, readme) or "", README_SHARE) if readme else "",
    )


async def forget_downloads(app: AppContext, one: Onboarding) -> None:
    await asyncio.to_thread(delete, worktrees_of(app.home, _downloads(one)))


def _downloads(one: Onboarding) -> str:
    """The folder in which what the presets' setup downloaded is kept for the agent and its recipes."""
    return f"onboarding-{one.id}-downloads{SUFFIX}"


def _keep_only_downloads(cache: Path) -> None:
    """A recipe must install its own tools, since the project will start with an empty cache."""
    for path in list(cache.iterdir()):
        if path.name not in DOWNLOAD_CACHES:
            delete(path)


@asynccontextmanager
async def trial_workspace(
    app: AppContext, one: Onboarding, draft: ProjectDraft, use: str
) -> AsyncIterator[tuple[TaskWorkspace, str]]:
    project = Project(
        id=draft.project_id,
        path=draft.path,
        branch=draft.branch or "",
        settings=draft.settings,
        removed=False,
        created_at=0,
    )
    async with temporary_workspace(app, project, f"onboarding-{one.id}-{use}", logs_of(app, one)) as workspace:
        # It is not among the projects yet, so nothing else hides the checkout and the secrets in it.
        # A repository that is then discarded must leave nothing in the cache of a later project with its id.
        own = app.home.folder("worktrees", workspace.name)
        cache = app.home.folder("worktrees", workspace.name if use == "survey" else _downloads(one), "cache")
        await asyncio.to_thread(_keep_only_downloads, cache)
        known = await projects.active(app.db)
        policy = replace(
            workspace.policy,
            on_trial=not any((each.path, each.branch) == (project.path, project.branch) for each in known),
            hidden=(*workspace.policy.hidden, draft.path),
            cache=cache,
            history=own / "history",
            idle_seconds=IDLE_SECONDS,
        )
        if agents := bool(draft.work and draft.work.applied):
            # A folder that a command names becomes readable, which only the owner's commands may bring about.
            before = draft.work.before if draft.work else draft.settings
            policy = replace(policy, commands=(before.setup or "", *before.gates.values()))
        base = workspace.repository.tip(project.branch) if draft.purpose is Purpose.ADD else workspace.base()
        yield replace(workspace, policy=policy, untrusted_setup=agents), await base
