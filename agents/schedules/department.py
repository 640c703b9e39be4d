"""The schedules' share of the background work."""

from functools import partial

from agents.departments import Department
from agents.office import Office
from agents.schedules import changes
from storage import schedules
from storage.db import Tx
from storage.events import Event


def scheduling(office: Office) -> Department:
    return Department(
        workers=(partial(_keep_time, office),),
        decisions={changes.APPROVAL: changes.carry_out},
        reactions={"project.removed": _pause_its_schedules},
    )


async def _keep_time(office: Office) -> None:
    from agents.schedules.clock import Clock  # APScheduler is slow to import.

    await Clock(office).run()


async def _pause_its_schedules(tx: Tx, event: Event) -> None:
    """The id may come back for another repository."""
    await schedules.pause_project(tx, event.project_id or "")
