"""Work stops before the disk is full, and goes on when there is room again."""

import os
import time

from agents.office import Office
from agents.upkeep.parking import Charge, park, redraw
from agents.workers import keep_up
from storage import outbox, state, tasks, waits
from storage.db import Tx
from storage.disk import Space, anything_waits, space
from storage.phrases import phrase
from storage.tasks import Status
from storage.waits import Reason

LOW = "disk.low"
LOOK_SECONDS = 2
BALLAST_BYTES = 2**20
STOPPED = (Status.PLANNING, Status.QUEUED, Status.RUNNING, Status.CHECKING)
"""A merge is left to finish, since it frees the task's worktrees."""


class DiskWatch:
    def __init__(self, office: Office) -> None:
        self._office = office
        # Given up when space runs out, so that even a disk that filled at a stroke has room for the notice.
        self._ballast = office.home.root / "ballast"

    async def run(self) -> None:
        await keep_up(self._office.db, ["tasks"], self._look)

    async def _look(self) -> float:
        db, room = self._office.db, space(self._office.home.root)
        was_low = await state.get(db, LOW)
        if room.low or (was_low and room.free < room.enough):
            self._ballast.unlink(missing_ok=True)
            async with db.transaction() as tx:
                if not was_low:
                    await self._say_low(tx, room)
                await _stop_tasks(tx)
        elif was_low or await anything_waits(db):
            async with db.transaction() as tx:
                await state.put(tx, LOW, None)
                await redraw(tx, await waits.release(tx, reason=Reason.DISK))
                if was_low:
                    await outbox.notify(
                        tx, outbox.OWNER, phrase("The disk has room again, and work goes on."), ring=False
                    )
        elif room.free >= room.enough and not self._ballast.exists():
            self._ballast.write_bytes(os.urandom(BALLAST_BYTES))  # Zeros would take no room where files are compressed.
        return time.time() + LOOK_SECONDS

    async def _say_low(self, tx: Tx, room: Space) -> None:
        await state.put(tx, LOW, True)
        notice = phrase(
            "The disk is nearly full: {free} MB left at {path}. Tasks wait, and nothing is lost. "
            "They go on by themselves once {enough} MB is free. The folder cache there is safe to delete.",
            free=room.free >> 20,
            path=self._office.home.root,
            enough=(room.enough >> 20) + 1,
        )
        await outbox.notify(tx, outbox.OWNER, notice)


async def _stop_tasks(tx: Tx) -> None:
    for task in await tasks.in_status(tx, STOPPED):
        holder = waits.for_task(task.id)
        held = any((wait.holder, wait.reason) == (holder, Reason.DISK) for wait in await waits.of_task(tx, task.id))
        if not (held or task.is_feature):
            await park(tx, Charge(holder, task_id=task.id), Reason.DISK)
