"""Applying a preset to a project that Kin already has: what would change, and then the change."""

from agents.memory import written_decision
from agents.office import Office
from agents.onboarding.detection import detect
from agents.projects import replace_project, valid_settings
from agents.team.presets import Preset
from agents.team.roster import Roster
from agents.workspace.repository import Repository
from storage import memory, projects
from storage.db import Tx
from storage.memory import DecisionKind, NewDecision
from storage.people import Person
from storage.phrases import KinError, NotFound
from storage.project_settings import ProjectSettings
from storage.projects import Project
from storage.record import Record


class PresetPreview(Record):
    project: Project
    settings: ProjectSettings
    conventions: tuple[NewDecision, ...]


def find_preset(roster: Roster, name: str) -> Preset:
    if name not in roster.presets:
        known = ", ".join(sorted(roster.presets))
        raise NotFound("There is no preset {name}. The presets are: {known}.", name=name, known=known)
    return roster.presets[name]


async def preview_preset(office: Office, project_id: str, name: str) -> PresetPreview:
    """The preset's setup and gates replace those of the same name. The project's others stay."""
    project = await projects.get(office.db, project_id)
    roster, old = office.rosters.of(project.id), project.settings
    preset = find_preset(roster, name)
    found = (await detect(Repository(project.path), project.branch, roster.presets, only=preset)).settings
    changes = {
        "stack": old.stack or found.stack,
        "setup": found.setup if preset.setup or preset.more_setup else old.setup,
        "gates": old.gates | found.gates,
        "hosts": list(dict.fromkeys((*old.hosts, *preset.hosts))),
    }
    conventions = tuple(written_decision(line, DecisionKind.CONVENTION) for line in preset.conventions)
    return PresetPreview(project=project, settings=valid_settings(old.model_dump() | changes), conventions=conventions)


async def apply_preset(tx: Tx, actor: Person, preview: PresetPreview) -> None:
    project = preview.project
    if await projects.get(tx, project.id) != project:
        raise KinError("{project} has changed since the preview, so nothing was applied.", project=project.id)
    await replace_project(tx, actor, project.id, project.path, project.branch, preview.settings)
    for convention in preview.conventions:
        await memory.add_decision(tx, project.id, convention)
