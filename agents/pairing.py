"""Letting a person in by a one-time link."""

import secrets
import time

from agents.rights import Right, require
from storage import events, people, projects
from storage.db import Tx
from storage.people import Invite, Person, Standing

INVITE_HOURS = 48


async def invite(tx: Tx, actor: Person, role: Standing, project_ids: tuple[str, ...] = ()) -> str:
    """Returns the code for a `t.me/<bot>?start=<code>` link. Only its digest is stored."""
    require(actor, Right.OWN)
    known = tuple([(await projects.get(tx, project_id)).id for project_id in project_ids])
    code = secrets.token_urlsafe(18)
    await people.add_invite(tx, code, Invite(role=role, projects=known), time.time() + INVITE_HOURS * 3600)
    await events.record(tx, "person.invited", person_id=actor.id, role=role, projects=known)
    return code


async def join(tx: Tx, code: str, person_id: int, name: str, language: str) -> Person | None:
    offer = await people.take_invite(tx, code)
    if offer is None:
        return None
    person = Person(id=person_id, name=name, role=offer.role, projects=offer.projects, language=language)
    await people.save(tx, person)
    await events.record(tx, "person.joined", person_id=person.id, name=name, role=person.role)
    return person
