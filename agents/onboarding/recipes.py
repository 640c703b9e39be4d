"""Judging an environment: whether a trial shows working checks, and what is wrong with an agent's recipe."""

import re
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path

from agents.execution.workspace.copies import files_to_copy
from agents.execution.workspace.setup import SETUP_SECONDS
from agents.projects.projects import valid_settings
from agents.tasks.evidence import gates_of_tests, some
from storage.config.project_settings import ProjectSettings
from storage.config.secrets import redact
from storage.errors import KinError
from storage.onboarding.environments import EnvironmentRecipe, EnvironmentWork, OutsideAccess
from storage.onboarding.onboardings import ProjectDraft
from storage.phrases import Phrase, phrase
from storage.tasks.checks import GateResult

FEW_FAILURES = 3
FAILING_SHARE = 0.1
"""More failures than both of these point at the environment, and not at a few rotten tests."""
NOT_GATES = ("setup", "services")
ENV_FILE_BYTES = 100_000

_HIDES_FAILURE = re.compile(r"(\|\||;) *(true|:|exit 0|echo\b[^;&|]*) *\)? *$|--exit-zero|--pass-?[wW]ith-?[nN]o-?[tT]")
_WHOLE_FILE = re.compile(r" \]$|Test suite failed to run$|_FailedTest\b|^[^\s:]+\.(py|[cm]?[jt]sx?)$")
"""How Vitest, Jest, unittest, pytest and Node name a file of tests that did not load."""
_ASSIGNMENT = re.compile(r"^\s*(?:export +)?([A-Za-z_]\w*) *= *[\"']?([^\"'\r\n]+)", re.MULTILINE)
_DATABASE_URL = re.compile(r"(jdbc:)?(postgres|postgis|mysql|mariadb|mongodb|rediss?|mssql)[\w+]*://")
_DATABASE_NAME = re.compile(r"(^|_)((DB|DATABASE)_?(NAME|DATABASE)?|PGDATABASE)$")


def gates_ran(draft: ProjectDraft) -> bool:
    return not draft.troubles and not any(gate.name in NOT_GATES and gate.broken for gate in draft.trial)


def tests_work(draft: ProjectDraft) -> bool:
    """Whether there are gates of tests, and each ran some and passed nearly all."""
    names = gates_of_tests(draft.settings.gates)
    tried = [gate for gate in draft.trial if gate.name in names]
    return bool(tried) and all(gate.passed and not _doubt(draft, gate) for gate in tried)


def needs_agent(draft: ProjectDraft) -> bool:
    if draft.troubles:  # Nothing could be tried, so nothing of the agent's could be either.
        return False
    if draft.has_tests or not gates_ran(draft):
        return not tests_work(draft)
    return bool(draft.trial) and not any(gate.passed for gate in draft.trial)


def for_agent(draft: ProjectDraft) -> ProjectDraft:
    """The draft, with a session for the agent if it has none yet."""
    work = draft.work or EnvironmentWork(session=str(uuid.uuid4()), before=draft.settings)
    return draft.changed(work=work if work.applied else work.changed(before=draft.settings), troubles=())


def merit(draft: ProjectDraft) -> tuple[bool, bool, int, int]:
    passing = [gate for gate in draft.trial if gate.passed and not gate.rewrote]
    tests = sum(draft.tests_passed.get(gate.name, 0) for gate in passing)
    return gates_ran(draft), tests_work(draft), tests, len(passing)


def only_passing(draft: ProjectDraft, owners: Mapping[str, str]) -> tuple[ProjectDraft, tuple[Phrase, ...]]:
    """The draft without the gates that would stop every task, and a note that names them. The owner's own stay."""
    kept = tuple(
        gate
        for gate in draft.trial
        if (gate.passed and not gate.rewrote and draft.tests_passed.get(gate.name) != 0)
        or owners.get(gate.name) == gate.command
    )
    gates = {gate.name: gate.command for gate in kept}
    names = ", ".join(name for name in draft.settings.gates if name not in gates)
    notes = (phrase("Left out, because Kin did not see them pass: {gates}.", gates=names),) if names else ()
    return draft.changed(settings=draft.settings.model_copy(update={"gates": gates}), trial=kept), notes


def trial_faults(draft: ProjectDraft) -> dict[str, str]:
    """For each command that is not fit to keep as it is, why not."""
    return {gate.name: fault for gate in draft.trial if (fault := _fault(draft, gate))}


def _fault(draft: ProjectDraft, gate: GateResult) -> str:
    if gate.timed_out:
        minutes = SETUP_SECONDS / 60 if gate.name == "setup" else draft.settings.gate_minutes
        late = gate.seconds >= minutes * 60
        return f"Kin stopped it at its limit of {minutes:g} minutes." if late else "Kin stopped it as hung."
    if gate.killed:
        return "It was killed before it ended, most likely for memory. Try fewer workers."
    if not gate.passed and gate.failures:
        return "It failed. Kin cannot record its failed tests as known, since something else failed or did not run."
    if not gate.passed:
        return "It failed."
    if gate.rewrote:
        return f"It changed committed files, which a gate may not do: {some(gate.rewrote)}"
    return _doubt(draft, gate)


def _doubt(draft: ProjectDraft, gate: GateResult) -> str:
    passed, failed = draft.tests_passed.get(gate.name), len(gate.known_failures)
    if passed == 0:
        return "It ran no test."
    if failed > max(FEW_FAILURES, FAILING_SHARE * (failed + (passed or 0))):
        return f"{failed} tests fail, which suggests that something is missing from the environment."
    # One such failure may hide any number of tests. The agent may find that the file is simply rotten.
    if not (draft.work and draft.work.applied) and (files := list(filter(_WHOLE_FILE.search, gate.known_failures))):
        return f"These could not be loaded, which suggests that a package or a build is missing: {some(files)}"
    return ""


def with_recipe(settings: ProjectSettings, recipe: EnvironmentRecipe) -> ProjectSettings:
    """Whatever reaches outside the sandbox is left as it is."""
    return valid_settings(settings.model_dump() | recipe.model_dump(include={"setup", "services", "env", "gates"}))


def with_access(settings: ProjectSettings, access: OutsideAccess) -> ProjectSettings:
    values = settings.model_dump()
    for name, value in access.model_dump(exclude_defaults=True).items():
        values[name] = value if isinstance(value, str) else tuple(dict.fromkeys((*values[name], *value)))
    return valid_settings(values)


def not_yet_allowed(settings: ProjectSettings, access: OutsideAccess) -> OutsideAccess | None:
    new: dict[str, object] = {}
    for name, value in access.model_dump(exclude_defaults=True).items():
        if isinstance(value, str):
            new[name] = None if value == getattr(settings, name) else value
        else:
            new[name] = tuple(item for item in value if item not in getattr(settings, name))
    return OutsideAccess.model_validate(new) if any(new.values()) else None


def recipe_faults(draft: ProjectDraft, recipe: EnvironmentRecipe) -> Iterator[str]:
    """What can be told without running it. It blocks: call it in a thread."""
    commands = list(recipe.gates.values())
    for name, command in recipe.gates.items():
        if name in NOT_GATES:
            yield f"A gate cannot be called {name}."
        if _HIDES_FAILURE.search(command):
            yield f"The gate {name} would pass whatever happens."
        if commands.count(command) > 1:
            yield f"The gate {name} repeats another."
    try:
        settings = with_access(with_recipe(draft.settings, recipe), recipe.outside)
        copied = files_to_copy(draft.path, settings.copy_files, ())
    except KinError as error:
        yield str(error)
        return
    if copied and redact(written := recipe.model_dump_json()) != written:
        yield "The recipe holds what looks like a password or a key. It is shown in the chat, so it must hold none."
    reaches_servers = settings.ports or settings.gate_network or any(":" in host for host in settings.hosts)
    if reaches_servers and (real := _real_databases(draft.path, [Path(".env"), *copied], settings)):
        yield f"These lead to the owner's own database, so `env` must point each at a scratch one: {', '.join(real)}"


def _real_databases(root: Path, files: list[Path], settings: ProjectSettings) -> list[str]:
    """The variables in the owner's env files that name a database, and that the settings leave as they are."""
    names = []
    for file in (root / file for file in files if "env" in file.name and not re.search("example|sample", file.name)):
        if file.is_file() and file.stat().st_size < ENV_FILE_BYTES:
            for name, value in _ASSIGNMENT.findall(file.read_text("utf-8-sig", "replace")):
                is_database = _DATABASE_URL.match(value) or _DATABASE_NAME.search(name)
                if is_database and _database(settings.env.get(name, value)) == _database(value):
                    names.append(name)
    return list(dict.fromkeys(names))


def _database(value: str) -> str:
    """The database's own name, which another login or spelling of the host would not change."""
    if "$KIN_" in value or "${KIN_" in value:  # A service inside the sandbox.
        return value
    return re.sub(r"^.*://[^/]*/?|\?.*| +#.*", "", value).strip()
