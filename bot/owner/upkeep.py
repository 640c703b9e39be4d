"""Budgets, the provider's and the machine's bad days, backups and pruning, as a part of Kin."""

from typing import TYPE_CHECKING

from agents.departments import Department
from agents.office import Office
from agents.runner import Runner
from agents.upkeep.budget_cards import budget_cards
from agents.upkeep.daily import Daily
from agents.upkeep.disk_watch import DiskWatch
from agents.upkeep.provider import Resumption
from agents.workers import keep_up
from bot.parts import Part

if TYPE_CHECKING:
    from bot.telegram.line import Line


def upkeep_part(office: Office, runner: Runner) -> Part:
    async def know_who_pays() -> None:
        await keep_up(office.db, [], runner.admission.know_who_pays)

    async def beat(line: "Line") -> None:
        from bot.owner.heartbeat import Heartbeat

        await Heartbeat(office).run(line)

    workers = (know_who_pays, Resumption(office.db).run, DiskWatch(office).run, Daily(office).run)
    return Part(departments=(budget_cards(office), Department(workers=workers)), services=(beat,))
