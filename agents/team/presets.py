"""A preset: how projects of one stack are recognised, set up, checked and written."""

from collections.abc import Mapping
from pathlib import Path

from agents.team.roles import Line, Name
from storage.project_settings import Command, Host, InsidePath
from storage.record import Strict


class Preset(Strict):
    name: Name
    summary: Line
    detect: tuple[InsidePath, ...] = ()
    """Any one of these files marks the stack."""
    priority: int = 0
    """Among presets that match the highest wins, so that a lock file outranks a bare manifest."""
    setup: Command | None = None
    gates: dict[Name, Command] = {}  # noqa: RUF012
    hosts: tuple[Host, ...] = ()
    conventions: tuple[Line, ...] = ()


def matching_presets(presets: Mapping[str, Preset], folder: Path) -> list[Preset]:
    """The presets that recognise `folder`, best first."""
    found = [preset for preset in presets.values() if any((folder / file).exists() for file in preset.detect)]
    return sorted(found, key=lambda preset: (-preset.priority, preset.name))
