"""A preset: how projects of one stack are recognised, set up, checked and written."""

from collections.abc import Container, Mapping

from agents.roster.roles import Line, Name
from storage.config.project_settings import Command, Host, InsidePath
from storage.record import Strict

Signs = tuple[Line, ...]
"""Conditions on a project's files, of which any one must hold. agents/onboarding/file_tests.py gives their syntax."""


class SetupStep(Strict):
    run: Command
    when: Signs = ()


class Preset(Strict):
    name: Name
    summary: Line
    language: Name | None = None
    """One folder gets the best preset of each language."""
    detect: tuple[InsidePath, ...] = ()
    """Any one of these files marks the stack."""
    priority: int = 0
    """The highest wins, so that a lock file outranks a bare manifest. Below zero it is a last resort."""
    workspace: Signs = ()
    """When these hold, the root's setup also serves the apps of this language in its subfolders."""
    setup: Command | None = None
    more_setup: tuple[SetupStep, ...] = ()
    probe: Command | None = None
    """Fetches any small package in an empty folder, which shows Kin the hosts that this stack's packages come from."""
    gates: dict[Name, Command] = {}  # noqa: RUF012
    fallbacks: dict[Name, Command] = {}  # noqa: RUF012
    """Where no gate runs tests, the first of these that applies is added."""
    when: dict[Name, Signs] = {}  # noqa: RUF012
    """The conditions for each gate or fallback, by its name. One that is not named here always applies."""
    hosts: tuple[Host, ...] = ()
    conventions: tuple[Line, ...] = ()


def matching_presets(presets: Mapping[str, Preset], files: Container[str]) -> list[Preset]:
    """The presets that recognise a folder with these files, best first."""
    found = [preset for preset in presets.values() if any(file in files for file in preset.detect)]
    return sorted(found, key=lambda preset: (-preset.priority, preset.name))
