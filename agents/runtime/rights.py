"""Who may do what. Every use case asks here, so the answer is the same in chat, CLI, REST and MCP."""

from collections.abc import Awaitable
from enum import IntEnum
from typing import Protocol, TypeVar

from storage.auth.people import AccessLevel, Person
from storage.errors import Forbidden, NotFound


class ProjectRecord(Protocol):
    @property
    def project_id(self) -> str | None: ...


R = TypeVar("R", bound=ProjectRecord)


class Right(IntEnum):
    READ = 1
    WORK = 2
    """Open and steer tasks, and decide their approvals."""
    OWN = 3
    """Settings, money, deploys, people and anything that runs outside the sandbox."""


_HIGHEST = {AccessLevel.VIEWER: Right.READ, AccessLevel.MEMBER: Right.WORK, AccessLevel.OWNER: Right.OWN}


def visible(person: Person) -> tuple[str, ...] | None:
    """The projects that a person may see. None is all of them, and work that belongs to none."""
    return None if person.role is AccessLevel.OWNER else person.projects


def may(person: Person, right: Right, project_id: str | None = None) -> bool:
    projects = visible(person)
    return right <= _HIGHEST[person.role] and (projects is None or project_id in projects)


def may_anywhere(person: Person, right: Right) -> bool:
    return right <= _HIGHEST[person.role]


def require(person: Person, right: Right, project_id: str | None = None) -> None:
    if not may(person, right, project_id):
        raise Forbidden("You do not have the right to do that here. Ask the owner.")


def sees(person: Person, record: ProjectRecord) -> bool:
    return may(person, Right.OWN if getattr(record, "owner_only", False) else Right.READ, record.project_id)


async def seen(person: Person, loading: Awaitable[R], right: Right = Right.READ) -> R:
    """The record that `loading` gives, if the person sees it and has the right in its project.

    A teammate gets one answer for what does not exist and for what is in another project, so ids cannot be probed.
    """
    try:
        record = await loading
    except NotFound:
        if visible(person) is None:
            raise
    else:
        if may(person, Right.READ, record.project_id):
            require(person, right if sees(person, record) else Right.OWN, record.project_id)
            return record
    raise NotFound("There is no such thing in your projects.")
