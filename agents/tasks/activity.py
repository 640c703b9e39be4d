"""What a person may see of the work itself: runs, their events, gate logs and documents. Secrets are redacted."""

import asyncio
import os
from collections.abc import Iterable
from pathlib import Path

from agents.runtime.reading import check_page, id_for, readable_task
from agents.runtime.rights import Right, require, seen
from agents.tasks.events import TaskSteered
from storage.auth.people import Person
from storage.billing.runs import Run
from storage.config.home import Home
from storage.config.secrets import Secrets, redact, redact_json
from storage.db import Reader
from storage.errors import NotFound
from storage.record import Record
from storage.reports import activity
from storage.runtime import events
from storage.runtime.events import Event
from storage.tasks import documents, tasks

TAIL_BYTES = 6000
LOG_BYTES = 2**20


class GateRun(Record):
    check: int
    commit: str
    name: str
    command: str
    passed: bool
    seconds: float
    at: float
    tail: str
    """The end of its log."""


async def read_run(db: Reader, person: Person, run_id: int) -> Run:
    return await seen(person, activity.run(db, run_id))


async def run_events(db: Reader, home: Home, person: Person, run_id: int, after: int, limit: int) -> list[Event]:
    """Oldest first."""
    check_page(limit, 0)
    run = await read_run(db, person, run_id)
    if run.task_id:
        await readable_task(db, person, run.task_id)
    else:  # Such as an analysis, which may have been given the daily numbers.
        require(person, Right.OWN)
    return await _shown(db, home, person, await activity.events_of_run(db, run.id, after, limit))


async def task_events(db: Reader, home: Home, person: Person, task_id: str, after: int, limit: int) -> list[Event]:
    """Oldest first."""
    check_page(limit, 0)
    task = await readable_task(db, person, task_id)
    return await _shown(db, home, person, await events.of_task(db, task.id, after, limit))


async def task_log(db: Reader, home: Home, person: Person, task_id: str, limit: int, offset: int) -> list[Event]:
    """Newest first."""
    check_page(limit, offset)
    task = await readable_task(db, person, task_id)
    return await _shown(db, home, person, await activity.newest_events(db, task.id, limit, offset))


async def gate_runs(db: Reader, home: Home, person: Person, task_id: str, limit: int, offset: int) -> list[GateRun]:
    """The gate results of every round, the latest first."""
    check_page(limit, offset)
    checks = await activity.newest_checks(db, (await readable_task(db, person, task_id)).id)
    ran = [(check, gate) for check in checks if not check.result.accepted for gate in check.result.gates]
    return [
        GateRun.model_validate(
            dict(
                gate,
                check=check.id,
                commit=check.result.commit,
                at=check.created_at,
                tail=_tail(home, gate.log, TAIL_BYTES) or redact(gate.excerpt),
            )
        )
        for check, gate in ran[offset : offset + limit]
    ]


async def gate_log(db: Reader, home: Home, person: Person, task_id: str, check_id: int, name: str) -> str:
    for check in await activity.newest_checks(db, (await readable_task(db, person, task_id)).id):
        for gate in check.result.gates:
            if (check.id, gate.name) == (check_id, name) and gate.log.is_file():
                return _tail(home, gate.log, LOG_BYTES)
    raise NotFound("There is no such log of the gate {gate}. Old logs are deleted.", gate=name)


async def document_file(db: Reader, home: Home, person: Person, task_id: str, name: str) -> Path | bytes:
    """A text comes without secrets, as it does in the chat."""
    for document in await documents.of_task(db, (await readable_task(db, person, task_id)).id):
        if document.name == name and (path := documents.path(home, document)).is_file():
            return path if document.is_picture else await without_secrets(home, path)
    raise NotFound("There is no document {name}.", name=name)


async def without_secrets(home: Home, file: Path | bytes) -> bytes:
    def redacted() -> bytes:
        text = (file.read_bytes() if isinstance(file, Path) else file).decode(errors="surrogateescape")
        return redact(text, Secrets(home).values()).encode(errors="surrogateescape")

    return await asyncio.to_thread(redacted)


async def _shown(db: Reader, home: Home, person: Person, found: Iterable[Event]) -> list[Event]:
    known, shown = Secrets(home).values(), []
    for event in found:
        data = redact_json(event.data, known)
        if event.kind == TaskSteered.kind and (needed := await tasks.find(db, data.get("on", ""))):
            data["on"] = id_for(person, needed)
        shown.append(event.model_copy(update={"data": data}))
    return shown


def _tail(home: Home, log: Path, most: int) -> str:
    """The end of a log, in whole lines, since half a secret would not be recognised and redacted."""
    if not log.is_file():
        return ""
    with log.open("rb") as file:
        start = file.seek(max(file.seek(0, os.SEEK_END) - most, 0))
        text = file.read(most).decode(errors="replace")
    return redact("…\n" + text.partition("\n")[2] if start else text, Secrets(home).values())
