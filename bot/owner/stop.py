"""/stop."""

from collections.abc import Callable, Iterable

from agents.office import Office
from agents.stopping import stop_everything, stopping
from agents.workers import Jobs
from bot.owner.desk import Command, Visit
from bot.parts import Part
from storage.db import Tx
from storage.phrases import phrase


def stop_part(office: Office, pools: Callable[[], Iterable[Jobs]]) -> Part:
    return Part(
        departments=[stopping(office.db, pools)], commands=[Command("stop", phrase("Stop all work now"), _stop)]
    )


async def _stop(tx: Tx, visit: Visit, arg: str) -> None:
    await stop_everything(tx, visit.person, visit.address)
