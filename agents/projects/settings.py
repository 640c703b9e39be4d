"""Reading and changing a project's settings, or Kin's own, by dotted name. No project means Kin's own."""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

from pydantic import BaseModel

from agents.projects import projects as project_changes
from agents.projects.events import SettingsChanged
from agents.runtime.rights import Right, require
from storage.auth.people import Person
from storage.config.project_settings import ProjectSettings
from storage.config.secrets import redact
from storage.config.settings import Config, Settings, name_parts
from storage.db import Reader, Tx
from storage.errors import KinError, NotFound
from storage.projects import projects
from storage.record import Record
from storage.runtime.events import publish

# Kin's other settings decide who gets in, where tokens are sent and what the sandbox hides.
KIN_FROM_AFAR = ("timezone", "quiet_hours", "approve_plans", "approve_plans_above", "budgets", "limits")
PROJECT_ON_MACHINE = ("forge", "engine", "mcp_servers")
SECRET = ("telegram_token", "telegram_proxy", "heartbeat_url", "mcp_servers")
PROSE = ("about", "stack", "audience", "tone", "jurisdiction", "languages")
LONGEST_VALUE = 4000
_NAME = re.compile(r"\w+(\.[\w:-]+){0,3}")
_PHONE_PUNCTUATION = re.compile(r"[“”‘’]|(?<!\S)[—–]\w")

S = TypeVar("S", Settings, ProjectSettings)


class Setting(Record):
    name: str
    value: Any
    is_default: bool


class Change(Record):
    project: str | None
    name: str
    old: Any
    new: Any
    reset: bool
    """`new` is the default, so the name is taken out rather than written."""


async def list_settings(
    db: Reader, settings: Settings, person: Person, project: str | None = None, *, on_machine: bool = False
) -> list[Setting]:
    """The settings that the caller may change. `on_machine` is true only for a command typed in Kin's own terminal."""
    require(person, Right.OWN)
    current = (await projects.get(db, project)).settings if project else settings
    changed = dict(_flat(current.model_dump(mode="json", exclude_defaults=True)))
    return [
        Setting(name=name, value=value, is_default=name not in changed)
        for name, value in _flat(_values(current))
        if _reachable(project, name, on_machine)
    ]


async def read_change(
    db: Reader, config: Config, actor: Person, project: str | None, name: str, typed: str, *, on_machine: bool = False
) -> Change:
    """What a typed value would change. Lists have commas, and `default` or `none` puts the default back."""
    require(actor, Right.OWN)
    found, name, typed = await projects.get(db, project) if project else None, name.strip(), typed.strip()
    _check_name(project, name, on_machine)
    old = _at(await _current(db, config.now, project), name)
    after = with_typed(found.settings, name, typed) if found else _read(config.preview, name, typed, old)
    new, reset = _at(_values(after), name), _readings(typed, old) == [None]
    change = Change(project=found.id if found else None, name=name, old=old, new=new, reset=reset)
    _check_effect(change, on_machine)
    return change


def with_typed(settings: ProjectSettings, name: str, typed: str) -> ProjectSettings:
    return _read(partial(project_changes.with_setting, settings), name, typed, value_of(settings, name))


def value_of(settings: ProjectSettings, name: str) -> Any:
    return _at(_values(settings), name)


def _read(put: Callable[[str, object], S], name: str, typed: str, old: object) -> S:
    _check_value(name, typed)
    problems = []
    for value in _readings(typed, old):
        try:
            return put(name, value)
        except KinError as problem:
            problems.append(problem)
    raise problems[0]


async def check_unchanged(db: Reader, config: Config, change: Change) -> None:
    """Refuses if the value has changed since it was shown. The new value is accepted, as a crash may have left it."""
    now = _at(await _current(db, config.now, change.project), change.name)
    if now not in (change.old, change.new):
        raise KinError("{name} has become {now} meanwhile, so it was left alone.", name=change.name, now=shown(now))


async def apply_change(tx: Tx, config: Config, actor: Person, change: Change) -> None:
    require(actor, Right.OWN)
    await check_unchanged(tx, config, change)
    value = None if change.reset else change.new
    if change.project:
        await project_changes.change_setting(tx, actor, change.project, change.name, value)
        return
    try:
        config.change(change.name, value)
    except OSError as error:
        raise KinError("Cannot save the settings: {cause}.", cause=error.strerror) from None
    await publish(tx, SettingsChanged(person_id=actor.id, name=change.name, value=value))


def shown(value: object) -> str:
    """The value exactly as it is stored, with invisible characters escaped."""
    if value in (None, "", [], {}):
        return "—"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, str) and value.isprintable():
        return value
    written = json.dumps(value, ensure_ascii=False)
    return "".join(sign if sign.isprintable() else ascii(sign)[1:-1] for sign in written)


def _check_name(project: str | None, name: str, on_machine: bool) -> None:
    if not _NAME.fullmatch(name) or not _exists(ProjectSettings if project else Settings, *name.split(".")):
        listing = f"/settings {project or ''}".strip()
        raise NotFound("There is no setting {name}. {command} lists them.", name=name[:60], command=listing)
    if on_machine and not _reachable(project, name, on_machine):
        where = "kin project import" if project else "config.yaml"
        raise NotFound(
            "{name} may hold a secret, so it is not typed as an argument. Use {where}.", name=name, where=where
        )
    if not _reachable(project, name, on_machine):
        raise NotFound("{name} guards Kin or holds a secret, so it is changed only on Kin's machine.", name=name)


def _check_value(name: str, typed: str) -> None:
    if not typed or len(typed) > LONGEST_VALUE:
        raise KinError("Give {name} a value of up to {most} characters, or: default", name=name, most=LONGEST_VALUE)
    if redact(typed) != typed:
        raise KinError("That value holds a secret. Keep it out of settings and read it from a file or a variable.")
    if name not in PROSE and _PHONE_PUNCTUATION.search(typed):
        raise KinError("That has curly quotes or a long dash, which a shell does not read as quotes or --.")


def _exists(model: type[BaseModel], name: str, *inner: str) -> bool:
    """Whether the dotted name is a setting. Inside a mapping, such as `gates`, any name is."""
    if name not in model.model_fields:
        return False
    kind = model.model_fields[name].annotation
    return _exists(kind, *inner) if inner and isinstance(kind, type) and issubclass(kind, BaseModel) else True


def _check_effect(change: Change, on_machine: bool) -> None:
    if change.new == change.old:
        values = {"name": change.name, "value": shown(change.old)}
        if change.project:
            raise KinError("{name} is already {value}.", **values)
        raise KinError("{name} stays {value}: it is that already, or a KIN_ variable holds it there.", **values)
    if change.name == "readable" and not on_machine and not set(change.new) <= set(change.old):
        raise KinError("Paths can only be taken off readable from here. Add one on Kin's machine.")


def _reachable(project: str | None, name: str, on_machine: bool) -> bool:
    group = name.partition(".")[0]
    from_afar = group not in PROJECT_ON_MACHINE if project else group in KIN_FROM_AFAR
    return group not in SECRET and (on_machine or from_afar)


def _readings(typed: str, old: object) -> list[object]:
    """The values that the text may mean, likeliest first. The setting's type picks one."""
    if typed.lower() in ("default", "none") or (typed.lower() == "off" and not isinstance(old, bool)):
        return [None]
    items = [item for part in re.split(r"[,\n]", typed.strip("[]")) if (item := part.strip(" \"'"))]
    return [items] if isinstance(old, list) else [typed, typed.strip("$ "), items]


async def _current(db: Reader, settings: Settings, project: str | None) -> dict[str, Any]:
    return _values((await projects.get(db, project)).settings if project else settings)


def _values(settings: Settings | ProjectSettings) -> dict[str, Any]:
    return settings.model_dump(mode="json", exclude=set(SECRET))


def _at(values: Any, name: str) -> Any:
    for part in name_parts(name):
        values = values.get(part) if isinstance(values, dict) else None
    return values


def _flat(values: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if value and isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
