"""Reading the words that follow a chat command, or ride on a button, as an operation's input."""

from collections.abc import Iterable
from itertools import takewhile
from typing import Any, Literal, get_args, get_origin

from agents.runtime.bindings import Binding
from agents.runtime.calls import Call
from agents.runtime.operations import Operation, Parameter
from agents.runtime.rights import Right, may, require
from storage.auth.people import Person
from storage.chat import topics
from storage.db import Reader
from storage.projects import projects


class UsageMismatch(Exception):
    """The words do not fit the usage line."""


def first_word(arg: str) -> tuple[str, str]:
    """The first word, and the rest with its line breaks."""
    first, *rest = arg.split(maxsplit=1) or [""]
    return first, "".join(rest).strip()


def number(word: str) -> int | None:
    digits = word.removeprefix("#")
    return int(digits) if digits.isascii() and digits.isdecimal() and len(digits) < 18 else None


async def project_and_rest(db: Reader, person: Person, arg: str) -> tuple[str | None, str]:
    """Takes off the first word if it names one of the person's projects."""
    first, rest = first_word(arg)
    named = first.lower().rstrip(":,")
    return (named, rest) if named in await _readable_projects(db, person) else (None, arg.strip())


async def read_arguments(call: Call, operation: Operation, binding: Binding, text: str) -> dict[str, Any]:
    """Optional words may come in any order, and each goes to the first parameter that it fits."""
    parameters = {one.name: one.spelt_out() for one in operation.parameters(binding)}
    left, values, text = list(binding.positionals), dict[str, Any](), text.strip()
    known = await _readable_projects(call.db, call.person) if "project" in parameters else []
    while left and text:
        word, rest = first_word(text)
        optional = list(takewhile(lambda one: one.optional and not one.variadic, left))
        spare = rest or all(one.optional for one in left)  # The last word is kept for a required parameter.
        fitting = (one for one in optional if spare and _fitted(parameters[one.name], word, known) is not None)
        taker = next(fitting, None) or (left[0] if len(left) == 1 or not optional else None)
        if taker is None:
            left = left[len(optional) :]
            continue
        left.remove(taker)
        parameter = parameters[taker.name]
        if taker.variadic:
            many = get_origin(parameter.type) is tuple
            values[taker.name], text = text.replace(",", " ").split() if many else text, ""
        elif (value := _fitted(parameter, word, known)) is not None:
            values[taker.name], text = value, rest
        elif taker.name != "project" or values:
            raise UsageMismatch
        elif not (left and left[-1].variadic):
            values["project"], text = word, rest
        elif usual := known[0] if len(known) == 1 else await topics.project_at(call.db, call.address):
            values["project"] = usual  # The word is the start of the text, as in `/new fix the total`.
        elif parameter.default is ...:
            require(call.person, Right.READ, word.lower())
            await projects.get(call.db, word)  # Its error says that there is no such project.
            raise UsageMismatch
    if text or any(not one.optional for one in left):
        raise UsageMismatch
    return values


async def _readable_projects(db: Reader, person: Person) -> list[str]:
    return [project.id for project in await projects.active(db) if may(person, Right.READ, project.id)]


def _fitted(parameter: Parameter, word: str, known_projects: list[str]) -> str | None:
    """The word as the parameter takes it, or None if it cannot be a value of that parameter."""
    if known := known_projects if parameter.name == "project" else list(choices(parameter.type)):
        return tidy if (tidy := word.lower().rstrip(":,")) in known else None
    if parameter.type is int:
        return word if number(word) is not None else None
    return None if parameter.name == "project" else word


def choices(kind: Any) -> Iterable[str]:
    if get_origin(kind) is Literal:
        return get_args(kind)
    members = getattr(kind, "__members__", {}).values()
    return [*members, *(choice for inner in get_args(kind) for choice in choices(inner))]
