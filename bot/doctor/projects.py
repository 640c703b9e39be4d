"""Checks of each project, and of the owner's overrides. None of a project's commands is run."""

import re
import shlex
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from agents.execution.process.command import run_command
from agents.runtime.context import AppContext
from agents.schedules.recipes import recipes
from agents.tasks.previews.capture import find_browser
from agents.tasks.workspace import TaskWorkspace, project_workspace
from bot.doctor.diagnosis import CheckWarning
from storage.config.home import typed_path
from storage.errors import KinError
from storage.phrases import Phrase, phrase
from storage.projects import projects
from storage.projects.projects import Project

_SEPARATOR = re.compile(r"[;&|(\n]+")
_BEFORE_A_PROGRAM = re.compile(r"\w+=.*|if|then|else|elif|while|until|do|time|exec|env|[!{]", re.DOTALL)
_PROGRAM = re.compile(r"[A-Za-z][\w.+-]*|~?/[^$`*?]+")
_OPAQUE = re.compile(r"PATH=.*|<<-?|\|\||case", re.DOTALL)
_CHANGES_PATH = ("source", ".", "eval")


async def check_project(app: AppContext, project: Project, *, sandboxed: bool) -> Phrase:
    workspace = await project_workspace(app, project, "doctor")
    try:
        await workspace.repository.tip(project.branch)
    except KinError as error:
        raise KinError("{cause} Bring the branch back, or add the project again.", cause=error.phrase) from None
    if missing := await _missing_programs(workspace, sandboxed):
        raise KinError(
            "Its setup, gates or services name {programs}, which they would not find. Install that and put it on "
            "Kin's PATH. If the sandbox hides it in your home, add its folder to `toolchains` in config.yaml.",
            programs=", ".join(missing),
        )
    if project.settings.preview:
        find_browser()
    if not project.settings.gates:
        raise CheckWarning(
            "With no gates, its changes are not checked. Add one: `kin project set {id} gates.test COMMAND`.",
            id=project.id,
        )
    gates = ", ".join(project.settings.gates)
    return phrase("{path}, on {branch}. Gates: {gates}.", path=project.path, branch=project.branch, gates=gates)


async def check_overrides(app: AppContext) -> Phrase:
    problems: list[Phrase] = []
    for project_id in (None, *(project.id for project in await projects.active(app.db))):
        recipes(app.rosters, project_id)  # They are read on first use, which is when a broken one is noted.
        problems += app.rosters.of(project_id).problems
    if problems:
        listed = "\n".join(dict.fromkeys(map(str, problems)))
        raise KinError("Kin leaves these out until you mend or delete them:\n{problems}", problems=listed)
    return phrase("All roles, routes, prompts and recipes load.")


def programs(command: str) -> list[str]:
    """The programs that a shell command surely needs. Relative paths are left out, since setup makes those."""
    words = shlex.shlex(command.replace("\\\n", " "), posix=True, punctuation_chars="();<>|&\n")
    words.whitespace, words.whitespace_split = " \t\r", True
    found, expected = [], True
    with suppress(ValueError):
        for word in words:
            if _OPAQUE.fullmatch(word) or (expected and word in _CHANGES_PATH):
                break
            if _SEPARATOR.fullmatch(word):
                expected = True
            elif expected and not _BEFORE_A_PROGRAM.fullmatch(word):
                expected = False
                found += [word] if _PROGRAM.fullmatch(word) else []
    return [str(typed_path(word)) for word in found]


async def _missing_programs(workspace: TaskWorkspace, sandboxed: bool) -> list[str]:
    """The programs that its commands name but cannot find. The sandbox may hide what the owner's shell finds."""
    named = dict.fromkeys(program for command in workspace.policy.commands for program in programs(command))
    script = f'for name in {shlex.join(named)}; do command -v "$name" >/dev/null || echo "$name"; done'
    with tempfile.TemporaryDirectory() as folder:
        ran = await run_command(
            script,
            replace(workspace.policy, folder=Path(folder), enforced=sandboxed, cache=None, services={}),
            seconds=30,
        )
    if not ran.ok:
        raise KinError(
            "No command can start for it: {cause}\nCheck its `readable` folders.", cause=ran.tail.strip() or ran.code
        )
    return ran.tail.splitlines()
