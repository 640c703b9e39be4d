"""A test gate's command, changed so that its runner starts only the given tests."""

import json
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from posixpath import basename, normpath

from agents.tasks.results.cases import NewTests

_TO_THE_END = r"([^|<>&;()#\n]*)$"
_PYTEST = re.compile(rf"\bpytest\b{_TO_THE_END}")
_UNITTEST = re.compile(rf"(?:-m unittest|(?:manage\.py|django-admin|-m django) test)\b{_TO_THE_END}")
_JEST = re.compile(rf"\b(?:jest|vitest|react-scripts test)\b{_TO_THE_END}")
_SCRIPT = re.compile(rf"\b(?P<tool>npm|pnpm|yarn|bun) (?:run )?(?P<name>\w[\w:.-]*){_TO_THE_END}")
_PLAIN_NAME = re.compile(r"\w[\w.-]*")


def folder_of(command: str) -> str:
    """Where the command runs, as the start of a path."""
    moves = re.match(r"cd (?:\./)?(\w[\w./-]*) &&", command)
    return f"{normpath(moves[1])}/" if moves else ""


def selecting(command: str, tests: Sequence[NewTests], manifest: str) -> str | None:
    """None if the command does not end in a known runner of those tests, or selects tests in its own way.

    `manifest` is the package.json in the command's folder.
    """
    command = command.strip()
    tests = [one for one in tests if one.path.startswith(folder_of(command))]
    if found := _PYTEST.search(command) or _UNITTEST.search(command):
        names = [name for one in tests if one.path.endswith(".py") for name in _python_names(one)]
        words = ["-k", " or ".join(names)] if found.re is _PYTEST else [word for one in names for word in ("-k", one)]
        return _with(command, names, words) if " -k" not in found[1] else None
    files = [one.path for one in tests if re.search(r"\.[cm]?[jt]sx?$", one.path)]
    names, runner, passing_on = [basename(file) for file in files], command, []
    if (script := _SCRIPT.search(command)) and (text := _script(manifest, script["name"])):
        runner = text + script[3]
        passing_on = ["--"] if script["tool"] == "npm" and "--" not in script[3].split() else []
    if not (found := _JEST.search(runner)):
        return None
    # These runners start whatever matches any one of their arguments.
    if any(f"/{normpath(word)}/" in f"/{file}" for word in found[1].split() for file in files):
        return None
    return _with(command, names, [*passing_on, *names])


def _python_names(tests: NewTests) -> list[str]:
    return [title for title in tests.titles if title.startswith("test")] or [tests.stem]


def _script(manifest: str, name: str) -> str:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        return str(json.loads(manifest)["scripts"][name])
    return ""


def _with(command: str, names: Sequence[str], words: Sequence[str]) -> str | None:
    return f"{command} {shlex.join(words)}" if names and all(map(_PLAIN_NAME.fullmatch, names)) else None
