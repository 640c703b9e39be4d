"""What a commit's files say about how to set a project up and check it. Nothing is run, and no model is asked."""

import re
import shlex
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from posixpath import basename, join

from agents.execution.workspace.repository import Repository
from agents.onboarding.file_tests import Folder
from agents.onboarding.hosts import configured_hosts
from agents.onboarding.interpreters import python_for
from agents.onboarding.scripts import (
    builds_in_order,
    dependencies,
    is_unfit,
    runs_every_member,
    runs_some_members,
    script_of,
)
from agents.projects.projects import valid_settings
from agents.roster.presets import Preset, matching_presets
from agents.tasks.evidence import gates_of_tests, is_test, some
from storage.config.project_settings import ProjectSettings
from storage.memory.memory import Module
from storage.phrases import Phrase, phrase
from storage.record import Record

MAX_APPS = 12
APP_DEPTH = 3
PYTHON = "{python}"
ENV_SAMPLES = (".env.test", ".env.example")

_NOT_AN_APP = re.compile(
    r"(^|/)(\.[^/]*|node_modules|vendor|third[_-]party|examples?|samples?|templates?|docs?|([\w-]+[_-])?tests?|testdata"
    r"|fixtures|__\w+__|bench(marks?|es)?|dist|build)(/|$)"
)


class Detected(Record):
    settings: ProjectSettings
    apps: tuple[Module, ...]
    notes: tuple[Phrase, ...]


@dataclass(frozen=True)
class _App:
    """One stack in one folder."""

    folder: Folder
    preset: Preset
    setup: tuple[str, ...]
    gates: dict[str, str]
    scripts: dict[str, str]
    """What each gate's script runs, also for those that were left out as unfit."""
    workspace: "_App | None" = None
    """The app above it whose setup serves it too."""


async def detect(
    repository: Repository, branch: str, presets: Mapping[str, Preset], only: Preset | None = None
) -> Detected:
    """With `only`, that preset is taken for the root whatever its files say, and other stacks are left out."""
    commit = await repository.tip(branch)
    files = await repository.files(commit)
    if only:
        presets = {name: one for name, one in presets.items() if _language(one) == _language(only)}
    paths = _app_paths(files, presets)
    root, *inner = folders = _folders(repository, commit, files, paths[:MAX_APPS])
    apps = [await _app(root, preset) for preset in ([only] if only else _stacks(presets, root))]
    for folder in inner:
        for preset in _stacks(presets, folder):
            workspace = await _workspace(apps, folder, preset)
            app = await _app(folder, workspace.preset if workspace else preset)
            apps.append(replace(app, setup=(), workspace=workspace) if workspace else app)
    copies, samples = await _environment(repository, folders)
    values = {
        "stack": ", ".join(dict.fromkeys(app.preset.summary for app in apps))[:1000],
        "setup": " && ".join([*samples, *(_setup(app) for app in apps if app.setup)]) or None,
        "gates": _gates(apps, await _built_first(apps)),
        "hosts": sorted({host for folder in folders for host in await configured_hosts(folder)}),
        "copy_files": copies,
    }
    modules = {app.folder.path: app.preset.summary for app in apps if app.folder.path}
    return Detected(
        settings=valid_settings(values),
        apps=tuple(Module(name=path[-80:], path=path, summary=stack) for path, stack in modules.items()),
        notes=_notes(folders, apps, paths[MAX_APPS:]),
    )


def _language(preset: Preset) -> str:
    return preset.language or preset.name


def _app_paths(files: Sequence[str], presets: Mapping[str, Preset]) -> list[str]:
    markers = {file for preset in presets.values() if preset.priority >= 0 for file in preset.detect}
    found = [file.rpartition("/") for file in files]
    packages = {path for path, _, name in found if name == "__init__.py"}  # There a setup.py is one more module.
    paths = {
        path for path, _, name in found if path and name in markers and (name != "setup.py" or path not in packages)
    }
    usable = (path for path in paths if path.count("/") < APP_DEPTH and path.isprintable())
    return sorted((path for path in usable if not _NOT_AN_APP.search(path)), key=lambda path: (path.count("/"), path))


def _folders(repository: Repository, commit: str, files: Sequence[str], paths: Sequence[str]) -> list[Folder]:
    """The root folder, then the apps' folders. Each file belongs to the innermost."""
    owned: dict[str, list[str]] = defaultdict(list)
    prefixes = [*(f"{path}/" for path in reversed(paths)), ""]
    for file in files:
        prefix = next(prefix for prefix in prefixes if file.startswith(prefix))
        owned[prefix.rstrip("/")].append(file.removeprefix(prefix))
    return [Folder(repository, commit, path, owned[path]) for path in ("", *paths)]


def _stacks(presets: Mapping[str, Preset], folder: Folder) -> list[Preset]:
    best: dict[str, Preset] = {}
    for preset in matching_presets(presets, folder.files):
        if preset.priority >= 0 or not best:
            best.setdefault(_language(preset), preset)
    return list(best.values())


async def _workspace(apps: Sequence[_App], folder: Folder, preset: Preset) -> _App | None:
    for app in reversed(apps):
        above = folder.path.startswith(f"{app.folder.path}/") or not app.folder.path
        if above and _language(app.preset) == _language(preset) and await app.folder.shows(app.preset.workspace):
            return app
    return None


async def _app(folder: Folder, preset: Preset) -> _App:
    async def applying(commands: Mapping[str, str]) -> list[tuple[str, str]]:
        found = {
            name: command
            for name, command in commands.items()
            if name not in preset.when or await folder.shows(preset.when[name])
        }
        scripts.update({name: await script_of(folder, command) for name, command in found.items()})
        return [(name, command) for name, command in found.items() if not is_unfit(scripts[name])]

    scripts: dict[str, str] = {}
    gates = dict(await applying(preset.gates))
    if not gates_of_tests(gates):
        gates.update((await applying(preset.fallbacks))[:1])
    gates = {name: command for name, command in gates.items() if not _inside_another(name, gates, scripts)}
    more = [step.run for step in preset.more_setup if not step.when or await folder.shows(step.when)]
    setup = tuple(filter(None, [preset.setup, *more]))
    if any(PYTHON in step for step in setup):
        python = await python_for(folder)
        setup = tuple(step.replace(PYTHON, python) for step in setup)
    return _App(folder, preset, setup, gates, scripts)


def _inside_another(gate: str, gates: Mapping[str, str], scripts: Mapping[str, str]) -> bool:
    """Whether another gate's script runs this one too, as `test` often runs `lint`."""
    own = set(scripts[gate].splitlines())
    return bool(own) and any(own < set(scripts[other].splitlines()) for other in gates)


def _inside(folder: Folder, command: str) -> str:
    if not folder.path:
        return command
    path = f"./{folder.path}" if folder.path.startswith("-") else folder.path
    return f"cd {shlex.quote(path)} && {command}"


def _setup(app: _App) -> str:
    command = _inside(app.folder, " && ".join(app.setup))
    return f"({command})" if app.folder.path else command


async def _built_first(apps: Sequence[_App]) -> list[_App]:
    """The members of a workspace whose build another member's tests may import, each after those that it needs."""
    members = [app for app in apps if app.workspace and not builds_in_order(app.workspace.scripts.get("test", ""))]
    unseen = {str(await app.folder.value("package.json", "name")): app for app in members}
    ordered = []

    async def visit(app: _App) -> None:
        for name in await dependencies(app.folder):
            if needed := unseen.pop(name, None):
                await visit(needed)
                script = await script_of(needed.folder, needed.preset.fallbacks.get("build", ""))
                if script and not is_unfit(script):
                    ordered.append(needed)

    for app in members:
        if gates_of_tests(app.gates) or any(map(is_test, app.folder.files)):  # The root's gate may run them.
            await visit(app)
    return ordered


def _gates(apps: Sequence[_App], built_first: Sequence[_App]) -> dict[str, str]:
    gates: dict[str, str] = {}
    for app in built_first:
        gates[_gate_name(app, "build", gates)] = _inside(app.folder, app.preset.fallbacks["build"])
    for app in apps:
        for name, command in app.gates.items():
            if not _repeats(app, name, apps) and _inside(app.folder, command) not in gates.values():
                gates[_gate_name(app, name, gates)] = _inside(app.folder, command)
    return gates


def _repeats(app: _App, gate: str, apps: Sequence[_App]) -> bool:
    """In a workspace, a check runs either once at the root or in each member."""
    if not (root := app.workspace):
        tested = any(other.workspace is app and gates_of_tests(other.gates) for other in apps)
        return _left_to_members(app, gate, apps) or (tested and gate in app.preset.fallbacks and not app.scripts[gate])
    covering = [name for name in root.gates if _covers_members(root, name) and not _left_to_members(root, name, apps)]
    return gate in covering or (gate in app.preset.fallbacks and bool(gates_of_tests(dict.fromkeys(covering, ""))))


def _left_to_members(root: _App, gate: str, apps: Sequence[_App]) -> bool:
    members = [app for app in apps if app.workspace is root and gate in app.scripts]
    script = root.scripts[gate]
    if runs_every_member(script):
        return any(gate not in member.gates for member in members)  # The root's would run the unfit one too.
    if runs_some_members(script):
        return bool(members)
    own_code = any(is_test(file) or file.startswith("src/") for file in root.folder.files)
    return bool(members) and not script and not own_code and bool(gates_of_tests({gate: ""}))


def _covers_members(root: _App, gate: str) -> bool:
    """A linter at the root reads the whole tree, and so do some test runners. Any other tests only the root."""
    script = root.scripts[gate]
    if runs_some_members(script):
        return False
    whole_tree = not script or runs_every_member(script) or re.search(r"\b(vitest|jest)\b", script)
    return bool(whole_tree) or not gates_of_tests({gate: ""})


def _gate_name(app: _App, name: str, taken: Mapping[str, str]) -> str:
    path, language = app.folder.path, _language(app.preset)
    for prefix in (basename(path), path, f"{path}-{language}", f"{language}-{len(taken)}"):
        whole = f"{re.sub(r'[^A-Za-z0-9_]+', '-', prefix)}:{name}"[-40:].lstrip("-:")
        if whole not in taken:
            break
    return whole


async def _environment(repository: Repository, folders: Sequence[Folder]) -> tuple[list[str], list[str]]:
    """Uncommitted sample env files to copy, and commands that copy a committed one to `.env`. `.env` is never read."""
    git = replace(await repository.git(), env={"GIT_LITERAL_PATHSPECS": "0"})  # check-ignore refuses that mode.
    copies, commands = [], []
    for folder in folders:
        for name in ENV_SAMPLES:
            local = repository.root / folder.path / name
            if name not in folder.files and local.is_file() and not local.is_symlink():
                copies.append(join(folder.path, name))
        env = join(".", folder.path, ".env")
        sample = next((name for name in ENV_SAMPLES if name in folder.files), None)
        if sample and (await git.run("check-ignore", "--quiet", "--", env, accept=(0, 1, 128))).code == 0:
            commands.append(f"({_inside(folder, f'{{ [ -e .env ] || cp {sample} .env; }}')})")
    return copies, commands


def _notes(folders: Sequence[Folder], apps: Sequence[_App], left_out: Sequence[str]) -> tuple[Phrase, ...]:
    notes = []
    if unreadable := sorted(file for folder in folders for file in folder.unreadable):
        notes.append(phrase("These could not be read, so gates may be missing: {files}.", files=", ".join(unreadable)))
    if unfit := [join(app.folder.path, name) for app in apps for name, text in app.scripts.items() if is_unfit(text)]:
        notes.append(
            phrase("Not used, because they need a browser, rewrite files or never end: {scripts}.", scripts=some(unfit))
        )
    if left_out:
        notes.append(
            phrase("Only {most} apps were looked at. {count} more have no gates.", most=MAX_APPS, count=len(left_out))
        )
    return tuple(notes)
