"""Where Kin is put together, and how the daemon runs."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from loguru import logger

from agents.departments import Department, run_departments
from agents.engine.claude import ClaudeEngine
from agents.engine.engines import Engines
from agents.intake import Intake
from agents.office import Office
from agents.pipeline.worker import Pipeline
from agents.runner import Runner
from agents.upkeep.abandoned import close_abandoned_runs
from agents.workers import keep_up
from bot.cards.canvas import Painter
from bot.clients.part import support_part
from bot.dashboard.part import dashboard_part
from bot.locales.words import Languages
from bot.owner.commands import commands_part
from bot.owner.desk import Desk
from bot.owner.onboarding import onboarding_part
from bot.owner.questions import questions_part
from bot.owner.releases import releases_part
from bot.owner.schedules import schedules_part
from bot.owner.stop import stop_part
from bot.owner.sync import sync_part
from bot.owner.tasks import tasks_part
from bot.owner.team import team_part
from bot.owner.upkeep import upkeep_part
from bot.parts import Chat, Part
from bot.telegram.pacing import TELEGRAM_PACE, Pace


@dataclass(frozen=True)
class Kin:
    office: Office
    chat: Chat
    parts: Sequence[Part]
    intake: Intake
    engine: ClaudeEngine

    async def work(self) -> None:
        """Runs the workers until it is cancelled. Only the process that has claimed the home may."""
        await close_abandoned_runs(self.office)
        spare = Department(workers=(partial(keep_up, self.office.db, [], self._keep_spare),))
        departments = [spare, self.intake.department(), *(one for part in self.parts for one in part.departments)]
        try:
            await run_departments(self.office.db, departments)
        finally:
            await self.engine.close()

    async def _keep_spare(self) -> None:
        """Done again now and then, since a spare is of no use once Intake's prompt, model or budget is changed."""
        self.engine.keep_spare(self.intake.job())


def build(office: Office, pace: Pace = TELEGRAM_PACE) -> Kin:
    engine = ClaudeEngine(office.home)
    runner = Runner(office, Engines(engine, office.config))
    pipeline = Pipeline(office, runner)
    languages = Languages()
    parts: list[Part] = [
        commands_part(office, lambda: chat.desk.commands.values()),
        tasks_part(office, pipeline),
        stop_part(office, lambda: [intake.jobs, *(jobs for part in parts for jobs in part.stoppable)]),
        questions_part(office, runner),
        onboarding_part(office, runner),
        support_part(office, runner, languages, pace),
        schedules_part(office, runner),
        releases_part(office),
        sync_part(office),
        team_part(),
        upkeep_part(office, runner),
        dashboard_part(office, lambda: chat),
    ]
    desk = Desk(
        office,
        [command for part in parts for command in part.commands],
        {verb: tap for part in parts for verb, tap in part.taps.items()},
        {kind: reply for part in parts for kind, reply in part.replies.items()},
    )
    drawers = {kind: drawer for part in parts for kind, drawer in part.cards.items()}
    chat: Chat = Chat(desk, Painter(office.db, office.home, office.config, languages, drawers))
    intake = Intake(office, runner, [action for part in parts for action in part.actions])
    return Kin(office, chat, parts, intake, engine)


async def serve(office: Office, token: str, pace: Pace = TELEGRAM_PACE) -> None:
    """Runs until it is cancelled, and raises only once every agent and gate has ended."""
    # `kin chat` has no use for aiogram.
    from bot.owner.telegram import OwnerBot
    from bot.telegram.line import line_for

    kin, settings = build(office, pace), office.config.now
    async with (
        line_for(settings, token) as line,
        asyncio.TaskGroup() as group,
    ):
        group.create_task(kin.work())
        group.create_task(OwnerBot(office, line, kin.chat, kin.parts, kin.intake, pace).run())
        for part in kin.parts:
            for service in part.services:
                group.create_task(service(line))
        logger.info("Kin is running. Its home is {}", office.home.root)
