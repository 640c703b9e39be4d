"""Watching a task in a terminal until it ends or needs a person."""

import asyncio
from collections.abc import Sequence

from agents.execution.events import RunActed
from agents.runtime.features import caught_up
from agents.tasks.events import GateRan, StepDone, StepFailed, StepStarted
from agents.tasks.views import TaskView, task_view
from bot.terminal.output import say
from storage.auth.people import LOCAL
from storage.db import Database
from storage.runtime import events
from storage.runtime.events import Event
from storage.tasks import tasks

FAILED = 1
WAITING = 3


def exit_code(view: TaskView) -> int:
    return FAILED if view.status in ("failed", "cancelled") else WAITING if view.status in ("waiting", "draft") else 0


async def watch(db: Database, task_id: str, *, quietly: bool) -> TaskView:
    seen, others = 0, asyncio.create_task(db.notice_other_processes())
    try:
        with db.watch("events", "projects", "tasks", "steps", "waits", "state") as changed:
            while True:
                changed.clear()
                carried_out, task = await caught_up(db), await tasks.get(db, task_id)
                while new := await events.of_task(db, task.id, seen):
                    seen = new[-1].id
                    _print(() if quietly else new)
                if carried_out and task.shown_status not in tasks.WORKING:
                    return await task_view(db, LOCAL, task.id)
                await changed.wait()
    finally:
        others.cancel()


_PRINTED = {event.kind: event for event in (StepStarted, RunActed, StepDone, StepFailed, GateRan)}


def _print(new: Sequence[Event]) -> None:
    for row in new:
        match _PRINTED[row.kind].from_row(row) if row.kind in _PRINTED else None:
            case StepStarted(role=role):
                say(f"▸ {role}")
            case RunActed(role=role, tool=tool, target=target):
                say(f"  {role}: {tool} {target}")
            case StepDone(role=role, summary=summary):
                say(f"✓ {role}: " + summary.partition("\n")[0])
            case StepFailed(why=why):
                say(f"✗ {why}")
            case GateRan(passed=passed, name=name):
                say(f"{'✓' if passed else '✗'} gate {name}")
            case _ if row.kind in ("task.planning", "task.queued", "task.checking", "task.merging"):
                say(row.kind.removeprefix("task.") + "…")
