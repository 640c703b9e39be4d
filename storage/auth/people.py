"""The owner, their teammates, and the one-time invitations by which they join."""

import time
from enum import StrEnum

from storage.auth.keys import digest
from storage.db import Reader, Tx
from storage.record import Record


class AccessLevel(StrEnum):
    OWNER = "owner"
    MEMBER = "member"
    VIEWER = "viewer"


class Person(Record):
    id: int
    """Their Telegram user id."""
    name: str
    role: AccessLevel
    projects: tuple[str, ...] = ()
    """What a member or viewer may see. An owner sees everything."""
    language: str = "en"


class Invite(Record):
    role: AccessLevel
    projects: tuple[str, ...]


LOCAL = Person(id=0, name="terminal", role=AccessLevel.OWNER)
"""Whoever can run `kin` on this machine."""

KIN = Person(id=-1, name="Kin", role=AccessLevel.OWNER)
"""Kin itself, acting on a rule that the owner switched on."""


async def get(db: Reader, person_id: int | None) -> Person | None:
    if person_id is None:
        return None
    built_in = {LOCAL.id: LOCAL, KIN.id: KIN}.get(person_id)
    return built_in or await db.one(Person, "SELECT * FROM people WHERE id = ?", person_id)


async def everyone(db: Reader) -> list[Person]:
    return await db.all(Person, "SELECT * FROM people ORDER BY joined_at")


async def has_teammates(db: Reader, project_id: str | None) -> bool:
    return any(one.role is not AccessLevel.OWNER and project_id in one.projects for one in await everyone(db))


async def first_owner(db: Reader) -> Person | None:
    sql = "SELECT * FROM people WHERE role = 'owner' ORDER BY from_settings DESC, joined_at LIMIT 1"
    return await db.one(Person, sql)


async def save(tx: Tx, person: Person) -> None:
    await tx.execute(
        "INSERT INTO people VALUES (?1, ?2, ?3, ?4, ?5, 0, ?6)"
        " ON CONFLICT DO UPDATE SET name = ?2, role = ?3, projects = ?4, language = ?5",
        person.id,
        person.name,
        person.role,
        person.projects,
        person.language,
        time.time(),
    )


async def remove(tx: Tx, person_id: int) -> None:
    await tx.execute("REPLACE INTO former_people SELECT id, name FROM people WHERE id = ?", person_id)
    await tx.execute("DELETE FROM people WHERE id = ?", person_id)


async def is_configured_owner(db: Reader, person_id: int) -> bool:
    return bool(await db.value("SELECT from_settings FROM people WHERE id = ?", person_id))


async def set_configured_owner(tx: Tx, person_id: int | None) -> Person | None:
    """Makes the person named by the `owner_id` setting an owner.

    Whoever was an owner only through the setting's previous value is removed from the team, and returned.
    """
    if former := await tx.one(Person, "SELECT * FROM people WHERE from_settings AND id IS NOT ?", person_id):
        await remove(tx, former.id)
    if person_id is not None:
        # An owner who has projects is a teammate whom the first release promoted here, and did not mark.
        await tx.execute(
            "INSERT INTO people VALUES (?, 'Owner', 'owner', '[]', 'en', 1, ?) ON CONFLICT DO UPDATE SET"
            " from_settings = from_settings OR role != 'owner' OR projects != '[]', role = 'owner', projects = '[]'",
            person_id,
            time.time(),
        )
    return former


async def add_invite(tx: Tx, code: str, invite: Invite, expires_at: float) -> None:
    await tx.insert("invites", digest=digest(code), role=invite.role, projects=invite.projects, expires_at=expires_at)


async def take_invite(tx: Tx, code: str) -> Invite | None:
    sql = "DELETE FROM invites WHERE digest = ? AND expires_at > ? RETURNING role, projects"
    return await tx.one(Invite, sql, digest(code), time.time())


async def forget_project(tx: Tx, project_id: str) -> None:
    """Removes the project from every teammate's rights and from every invitation."""
    for table in ("people", "invites"):
        rest = f"SELECT json_group_array(value) FROM json_each({table}.projects) WHERE value != ?"
        await tx.execute(f"UPDATE {table} SET projects = ({rest})", project_id)


async def drop_owner_invites(tx: Tx) -> None:
    await tx.execute("DELETE FROM invites WHERE role = 'owner'")
