"""What people can do with a project's memory: search it, add to it, correct it, and share it between projects."""

from itertools import chain, zip_longest

from pydantic import ValidationError

from agents.memory.events import DecisionChange, DecisionChanged, ProjectLinked
from agents.runtime.parameters import EVERY_PROJECT
from agents.runtime.reading import check_page, scope
from agents.runtime.rights import Right, may, require, seen
from storage.auth.people import Person
from storage.config.secrets import redact
from storage.config.yamlfile import explain
from storage.db import Reader, Tx
from storage.errors import KinError
from storage.memory import memory
from storage.memory.memory import ALL_PROJECTS, MOST_RULES, Decision, DecisionKind, NewDecision, ProjectLink
from storage.projects import projects
from storage.runtime import outbox
from storage.runtime.events import publish

TITLE_LENGTH = 200
NOTE_LENGTH = 1000


def written_decision(text: str, kind: DecisionKind = DecisionKind.DECISION) -> NewDecision:
    """The first line is the title and the rest the body. `gotcha: ...` and the like name the kind."""
    label, colon, rest = text.partition(":")
    if colon and (named := "_".join(label.lower().split())) in list(DecisionKind):
        kind, text = DecisionKind(named), rest
    title, _, body = text.strip().partition("\n")
    if not title:
        raise KinError("Say what to remember.")
    if len(title) > TITLE_LENGTH:
        title, body = title[: TITLE_LENGTH - 1] + "…", text
    try:
        return NewDecision(kind=kind, title=title, body=body)
    except ValidationError as error:
        raise KinError("That cannot be remembered. {cause}", cause=explain(error)) from None


async def find_decisions(
    db: Reader, person: Person, *, project: str | None = None, query: str = "", limit: int = 20, offset: int = 0
) -> list[Decision]:
    """The decisions in force: newest first, or best match first with a `query`."""
    check_page(limit, offset)
    within, end = await scope(db, person, project), offset + limit
    each = [None] if within is None else [*within, *([ALL_PROJECTS] if may(person, Right.OWN) else [])]
    if query.strip():
        ranked = [await memory.search_decisions(db, one, query, end) for one in each]
        return [one for one in chain.from_iterable(zip_longest(*ranked)) if one][offset:end]
    newest = chain.from_iterable([await memory.list_decisions(db, one, end) for one in each])
    return sorted(newest, key=lambda one: -one.id)[offset:end]


async def read_decision(db: Reader, person: Person, decision_id: int) -> Decision:
    return await seen(person, memory.get_decision(db, decision_id))


async def add_decision(
    tx: Tx, actor: Person, project_id: str, new: NewDecision, *, untrusted: bool = False
) -> Decision:
    """Only an owner may add one for every project."""
    require(actor, Right.WORK, project_id.strip().lower())
    if project_id == EVERY_PROJECT:
        _check_room_for_rule(await memory.list_decisions(tx, ALL_PROJECTS, MOST_RULES))
    project_id = ALL_PROJECTS if project_id == EVERY_PROJECT else (await projects.get(tx, project_id)).id
    added = await memory.add_decision(tx, project_id, _redacted(new), untrusted=untrusted)
    return await publish_change(tx, actor, "added", added)


def _check_room_for_rule(rules: list[Decision]) -> None:
    if len(rules) >= MOST_RULES:
        raise KinError("There may be up to {most} rules for all projects. Retire one first.", most=MOST_RULES)


async def replace_decision(
    tx: Tx, actor: Person, decision_id: int, new: NewDecision, *, untrusted: bool = False
) -> Decision:
    """Returns the successor. The caller has checked the right."""
    await outbox.redraw(tx, slot(decision_id))
    successor = await memory.correct_decision(tx, decision_id, _redacted(new), untrusted=untrusted)
    return await publish_change(tx, actor, "corrected", successor)


def slot(decision_id: int) -> str:
    return f"decision:{decision_id}"


async def link_projects(tx: Tx, actor: Person, project_id: str, other_id: str, note: str = "") -> None:
    """Only the owner may, because each project's agents will then read the other's decisions."""
    require(actor, Right.OWN)
    if len(note) > NOTE_LENGTH:
        raise KinError("A link's note may have up to {most} characters.", most=NOTE_LENGTH)
    one, other = await projects.get(tx, project_id), await projects.get(tx, other_id)
    await memory.link_projects(tx, one.id, other.id, note)
    await publish(tx, ProjectLinked(project_id=one.id, person_id=actor.id, other=other.id))


async def linked_projects(db: Reader, person: Person, project_id: str) -> list[ProjectLink]:
    require(person, Right.READ, project_id)
    return [link for link in await memory.links(db, project_id) if may(person, Right.READ, link.other_id)]


def _redacted(new: NewDecision) -> NewDecision:
    return new.model_copy(update={"title": redact(new.title), "body": redact(new.body)})


async def publish_change(tx: Tx, actor: Person, change: DecisionChange, decision_id: int) -> Decision:
    decision = await memory.get_decision(tx, decision_id)
    await publish(
        tx,
        DecisionChanged(
            change=change,
            project_id=decision.project_id,
            person_id=actor.id,
            decision_id=decision.id,
            title=decision.title,
        ),
    )
    return decision
