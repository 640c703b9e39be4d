"""The team as one project sees it: roles, routes, prompts and presets, with every override applied."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from agents.roster.layers import BUILT_IN, YAML_SUFFIXES, Layers, files_under, layer_folders
from agents.roster.presets import Preset
from agents.roster.roles import ModelChoice, Role
from agents.roster.routes import Route
from agents.roster.templates import Templates
from storage.config.home import Home
from storage.errors import KinError, NotFound
from storage.phrases import Phrase, phrase

R = TypeVar("R", bound=BaseModel)
Fingerprint = list[tuple[Path, int, int]]

SHARED_RULES = "shared/specialist.md"


class Roster:
    def __init__(self, folders: tuple[Path, ...]) -> None:
        self._layers = Layers(folders)
        self._templates = Templates(self._layers)
        self._entries: dict[tuple[str, type[BaseModel]], Mapping[str, Any]] = {}
        specialists, staff = self._layers.sections("specialists", "specialists", "staff")
        (routes,) = self._layers.sections("routes", "routes")
        self._callers = {entry.name for entry in staff if entry.file.parent == BUILT_IN}
        for entry in staff:
            if cause := _unknown({entry.name}, self._callers):
                self._layers.report_at(entry.file, entry.keys, cause)
        self._staff = self._layers.merge([entry for entry in staff if entry.name in self._callers], ModelChoice)
        self._declared = {entry.name for entry in specialists}
        self.roles: Mapping[str, Role] = self._layers.merge(specialists, Role, self._check_role)
        self.routes: Mapping[str, Route] = self._layers.merge(routes, Route, self._check_route)
        if self._drop_roles_with_broken_prompts():
            self.routes = self._layers.merge(routes, Route, self._check_route)

    @property
    def presets(self) -> Mapping[str, Preset]:
        return self.entries("presets", Preset)

    @property
    def problems(self) -> tuple[Phrase, ...]:
        """The overrides being ignored, and why. A wrong variable in a message shows only once it has been rendered."""
        self.entries("presets", Preset)
        for name, file in self._templates.overridden():
            self._check_prompt(name, file)
        for file in (file for folder in self._layers.folders for file in sorted(folder.glob("[!.]*"))):
            if file.suffix in YAML_SUFFIXES and file.stem not in ("specialists", "routes"):
                self._layers.report(phrase("{file} is not used: name it specialists.yaml or routes.yaml.", file=file))
        return tuple(self._layers.problems)

    def role(self, name: str) -> Role:
        if name not in self.roles:
            raise NotFound("There is no role {name}. The roles are: {known}.", name=name, known=", ".join(self.roles))
        return self.roles[name]

    def staff(self, name: str) -> ModelChoice:
        return self._staff[name]

    def system(self, name: str, role: Role | None = None) -> str:
        """A system prompt. Nothing in it depends on the task, so the provider's prompt cache hits.

        `role` stands in for the roster's own when a run has fewer tools.
        """
        values: dict[str, object] = {"roles": self.roles, "routes": self.routes}
        if name not in self.roles:
            return self._templates.render(f"{name}.md", values)
        values["role"] = role or self.roles[name]
        # The shared rules are added here, so that a role from a pack cannot forget them.
        return "\n\n".join(self._templates.render(part, values) for part in (f"roles/{name}.md", SHARED_RULES))

    def render(self, path: str, /, **values: object) -> str:
        return self._templates.render(path, values)

    def entries(self, folder: str, record: type[R]) -> Mapping[str, R]:
        """A record for each `<folder>/<name>.yaml`. A record with a `name` field gets the file's name."""
        if (folder, record) not in self._entries:
            self._entries[folder, record] = self._layers.merge(self._layers.files(folder), record)
        return self._entries[folder, record]

    def _check_prompt(self, name: str, file: Path) -> None:
        if name.startswith("roles/") and file.stem not in self._declared:
            self._layers.report(phrase("{file} is not used: specialists.yaml has no such role.", file=file))
        elif name == file.name and file.stem in self._declared - self._callers:
            self._layers.report(phrase("{file} is not used: a role's prompt belongs in roles/.", file=file))
        elif name == "pm.md":
            self.system("pm")
        elif name not in ("README.md", "rules.md"):  # These are plain text, not templates.
            self._templates.check(name)

    def _check_role(self, role: Role) -> Phrase | None:
        if role.name in self._callers:
            return phrase("this name belongs under staff")
        if not self._templates.exists(prompt := f"roles/{role.name}.md"):
            return phrase("its prompt {file} is missing", file=prompt)
        return _unknown(set(role.delegates_to), self._declared - {role.name})

    def _check_route(self, route: Route) -> Phrase | None:
        return _unknown(set(route.roles), set(self.roles))

    def _drop_roles_with_broken_prompts(self) -> bool:
        overridden, dropped = dict(self._templates.overridden()), set()
        shared = any(name.startswith("shared/") for name in overridden)
        for name in self.roles:
            if shared or f"roles/{name}.md" in overridden:
                try:
                    self.system(name)
                except KinError:  # No layer has a prompt that works, and each was reported.
                    dropped.add(name)
        self.roles = {name: role for name, role in self.roles.items() if name not in dropped}
        return bool(dropped)


def _unknown(named: set[str], known: set[str]) -> Phrase | None:
    if not (unknown := sorted(named - known)):
        return None
    return phrase("{name} is not one of: {known}", name=unknown[0], known=", ".join(sorted(known)))


def load_roster(home: Home, project_id: str | None) -> Roster:
    return Roster(layer_folders(home, project_id))


class Rosters:
    """A cache of rosters that reloads when their files change: an edit applies to the next run, with no restart."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._loaded: dict[tuple[Path, ...], tuple[Fingerprint, Roster]] = {}

    def of(self, project_id: str | None) -> Roster:
        folders = layer_folders(self._home, project_id)
        fingerprint = _fingerprint(folders)
        if folders not in self._loaded or self._loaded[folders][0] != fingerprint:
            self._loaded[folders] = fingerprint, Roster(folders)
        return self._loaded[folders][1]


def _fingerprint(folders: tuple[Path, ...]) -> Fingerprint:
    fingerprint = []
    for folder in folders[:-1]:  # The built-in layer changes only with Kin itself.
        for file in files_under(folder, ".md", *YAML_SUFFIXES):
            try:
                status = file.stat()
            except OSError:  # A dangling link, or a file in the middle of being saved.
                continue
            fingerprint.append((file, status.st_mtime_ns, status.st_size))
    return fingerprint
