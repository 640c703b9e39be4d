"""Looking back over runs, events and checks, a page at a time."""

from storage.billing.runs import Run
from storage.db import Reader
from storage.db.scopes import Scope, within
from storage.errors import NotFound
from storage.record import Record
from storage.runtime.events import Event
from storage.tasks.checks import Check


class StoredCheck(Record):
    id: int
    result: Check
    created_at: float


async def run(db: Reader, run_id: int) -> Run:
    if found := await db.one(Run, "SELECT * FROM runs WHERE id = ?", run_id):
        return found
    raise NotFound("There is no run {run}.", run=run_id)


async def newest_runs(db: Reader, projects: Scope, limit: int, offset: int) -> list[Run]:
    if projects is None:
        return await db.all(Run, "SELECT * FROM runs ORDER BY id DESC LIMIT ? OFFSET ?", limit, offset)
    sql = f"""SELECT * FROM runs WHERE id IN (SELECT id FROM runs WHERE {within(projects)}
             ORDER BY id DESC LIMIT ? OFFSET ?) ORDER BY id DESC"""
    return await db.all(Run, sql, projects, limit, offset)


async def events_of_run(db: Reader, run_id: int, after: int, limit: int) -> list[Event]:
    sql = "SELECT * FROM events WHERE run_id = ? AND id > ? ORDER BY id LIMIT ?"
    return await db.all(Event, sql, run_id, after, limit)


async def newest_events(db: Reader, task_id: str, limit: int, offset: int) -> list[Event]:
    sql = "SELECT * FROM events WHERE task_id = ? ORDER BY id DESC LIMIT ? OFFSET ?"
    return await db.all(Event, sql, task_id, limit, offset)


async def newest_checks(db: Reader, task_id: str) -> list[StoredCheck]:
    return await db.all(StoredCheck, "SELECT * FROM checks WHERE task_id = ? ORDER BY id DESC", task_id)
