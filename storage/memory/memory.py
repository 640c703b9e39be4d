"""What a project has learnt: its decisions, its module map and its links to other projects."""

import time
from collections.abc import Iterable
from enum import StrEnum
from typing import Annotated

from pydantic import Field, StringConstraints

from storage.db import Reader, Tx
from storage.db.fulltext import index_text, match_query
from storage.errors import KinError, NotFound
from storage.record import Record, Strict

IN_FORCE = "successor IS NULL AND NOT retired"
RANK = "bm25(decision_index, 3, 2, 1)"  # Title, labels, body.
LARGEST_ID = 2**63 - 1
ALL_PROJECTS = "(all)"
"""Stands for the project of a rule that holds in every one, also in those that are added later."""
MOST_RULES = 20
MOST_TAGS = 20

Label = Annotated[str, StringConstraints(strip_whitespace=True, max_length=80)]


class DecisionKind(StrEnum):
    DECISION = "decision"
    GOTCHA = "gotcha"
    WORKAROUND = "workaround"
    REJECTED_APPROACH = "rejected_approach"
    CONVENTION = "convention"


class NewDecision(Strict):
    kind: DecisionKind
    title: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
    body: Annotated[str, StringConstraints(strip_whitespace=True, max_length=4000)]
    category: Label | None = None
    tags: Annotated[tuple[Label, ...], Field(max_length=MOST_TAGS, description="A client's words for it")] = ()
    module: Label | None = None
    replaces: Annotated[int | None, Field(description="Id of a decision this makes obsolete")] = None


class Decision(Record):
    id: int
    project_id: str
    kind: DecisionKind
    title: str
    body: str
    category: str | None
    tags: tuple[str, ...]
    module: str | None
    task_id: str | None
    successor: int | None
    retired: bool
    untrusted: bool = False
    """Intake worded it after reading outside text, so agents get it as material."""
    created_at: float


class Module(Strict):
    name: Annotated[Label, StringConstraints(min_length=1)]
    path: str
    summary: str = ""


class ProjectLink(Record):
    project_id: str
    other_id: str
    note: str


async def add_decision(
    tx: Tx, project_id: str, new: NewDecision, task_id: str | None = None, *, untrusted: bool = False
) -> int:
    """Returns the id of the decision now in force, which is an earlier one if this only repeats it."""
    old = await get_decision(tx, new.replaces, project_id) if new.replaces else None
    decision_id = await _repeated(tx, project_id, new, untrusted)
    if old and old.successor and old.successor != decision_id:
        raise KinError(
            "Decision {id} was already replaced by {successor}. Correct that one instead.",
            id=old.id,
            successor=old.successor,
        )
    decision_id = decision_id or await _insert(tx, project_id, new, task_id, untrusted)
    if old and old.id != decision_id:
        await _withdraw(tx, old.id, successor=decision_id)
    return decision_id


async def get_decision(db: Reader, decision_id: int, project_id: str | None = None) -> Decision:
    """Retired and replaced ones too. With `project_id`, another project's decision is not found."""
    found = await db.one(Decision, "SELECT * FROM decisions WHERE id = ?", min(max(decision_id, 0), LARGEST_ID))
    if not found or project_id not in (None, found.project_id):
        raise NotFound("There is no decision {id}.", id=decision_id)
    return found


async def correct_decision(tx: Tx, decision_id: int, new: NewDecision, *, untrusted: bool = False) -> int:
    """Stores `new` as the successor. It keeps the category, tags and module that it does not set."""
    old = await get_decision(tx, decision_id)
    kept = {name: getattr(old, name) for name in {"category", "tags", "module"} - new.model_fields_set}
    return await add_decision(
        tx, old.project_id, new.model_copy(update=kept | {"replaces": old.id}), untrusted=untrusted
    )


async def untagged(db: Reader, project_id: str, limit: int) -> list[Decision]:
    sql = f"SELECT * FROM decisions WHERE project_id = ? AND tags = '[]' AND NOT untrusted AND {IN_FORCE}"
    return await db.all(Decision, f"{sql} ORDER BY id DESC LIMIT ?", project_id, limit)


async def tag_decision(tx: Tx, decision_id: int, tags: tuple[str, ...]) -> None:
    """Gives tags to a decision in force that has none."""
    one = await get_decision(tx, decision_id)
    if not (one.tags or one.retired or one.successor):
        await tx.update("decisions", one.id, tags=tags)
        await _index(tx, one.id, one.model_copy(update={"tags": tags}))


async def retire_decision(tx: Tx, decision_id: int) -> None:
    await _withdraw(tx, (await get_decision(tx, decision_id)).id, retired=True)


async def list_decisions(db: Reader, project_id: str | None, limit: int = 20, offset: int = 0) -> list[Decision]:
    """Those in force, newest first. None means every project."""
    scope = "project_id = ?" if project_id else "? IS NULL"
    sql = f"SELECT * FROM decisions WHERE {scope} AND {IN_FORCE} ORDER BY id DESC LIMIT ? OFFSET ?"
    return await db.all(Decision, sql, project_id, limit, offset)


async def search_decisions(db: Reader, project_id: str | None, query: str, limit: int = 20) -> list[Decision]:
    """Those in force, best match first. None means every project."""
    if not (match := match_query(query)):
        return []
    sql = f"""SELECT decisions.* FROM decision_index CROSS JOIN decisions ON id = decision_index.rowid
              WHERE decision_index MATCH ? AND project_id = coalesce(?, project_id)
              ORDER BY {RANK}, id DESC LIMIT ?"""
    return await db.all(Decision, sql, match, project_id, limit)


async def set_modules(tx: Tx, project_id: str, new: Iterable[Module]) -> None:
    """Replaces the whole map. Of two modules with one name, the later is kept."""
    await tx.execute("DELETE FROM modules WHERE project_id = ?", project_id)
    for module in {module.name: module for module in new}.values():
        await tx.insert("modules", project_id=project_id, **module.model_dump())


async def modules(db: Reader, project_id: str) -> list[Module]:
    sql = "SELECT name, path, summary FROM modules WHERE project_id = ? ORDER BY rowid"
    return await db.all(Module, sql, project_id)


async def link_projects(tx: Tx, project_id: str, other_id: str, note: str = "") -> None:
    """A link runs both ways: each project's agents may be shown the other's decisions."""
    if project_id == other_id:
        raise KinError("A project cannot be linked to itself.")
    for ends in ((project_id, other_id), (other_id, project_id)):
        await tx.execute("INSERT OR REPLACE INTO project_links VALUES (?, ?, ?)", *ends, note)


async def unlink_projects(tx: Tx, project_id: str, other_id: str) -> None:
    for ends in ((project_id, other_id), (other_id, project_id)):
        await tx.execute("DELETE FROM project_links WHERE project_id = ? AND other_id = ?", *ends)


async def links(db: Reader, project_id: str) -> list[ProjectLink]:
    sql = (
        "SELECT * FROM project_links WHERE project_id = ?"
        " AND other_id NOT IN (SELECT id FROM projects WHERE removed) ORDER BY other_id"
    )
    return await db.all(ProjectLink, sql, project_id)


async def _repeated(tx: Tx, project_id: str, new: NewDecision, untrusted: bool) -> int | None:
    sql = f"SELECT * FROM decisions WHERE project_id = ? AND title = ? AND body = ? AND untrusted <= ? AND {IN_FORCE}"
    for same in await tx.all(Decision, sql, project_id, new.title, new.body, untrusted):
        relabelled = (same.category, same.tags, same.module) != (new.category, new.tags, new.module)
        if same.kind is new.kind and not (relabelled and same.id == new.replaces):
            return same.id
    return None


async def _insert(tx: Tx, project_id: str, new: NewDecision, task_id: str | None, untrusted: bool) -> int:
    columns = new.model_dump(exclude={"replaces"})
    decision_id = await tx.insert(
        "decisions", project_id=project_id, task_id=task_id, untrusted=untrusted, created_at=time.time(), **columns
    )
    await _index(tx, decision_id, new)
    return decision_id


async def _index(tx: Tx, decision_id: int, one: NewDecision | Decision) -> None:
    labels = " ".join(filter(None, [one.category, one.module, *one.tags]))
    await tx.execute(
        "REPLACE INTO decision_index (rowid, title, labels, body) VALUES (?, ?, ?, ?)",
        decision_id,
        *map(index_text, (one.title, labels, one.body)),
    )


async def _withdraw(tx: Tx, decision_id: int, **reason: object) -> None:
    await tx.update("decisions", decision_id, **reason)
    await tx.execute("DELETE FROM decision_index WHERE rowid = ?", decision_id)
