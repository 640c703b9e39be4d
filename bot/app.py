"""Where Kin is put together, and how the daemon runs."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from loguru import logger

from agents.analyses.worker import Analyses
from agents.deploys.worker import DeployWorker
from agents.execution.abandoned import close_abandoned_runs
from agents.execution.budget_cards import budget_cards
from agents.execution.engine.claude import ClaudeEngine
from agents.execution.engine.engines import Engines
from agents.execution.payers import ask_for_guest_key
from agents.execution.provider import Resumption
from agents.execution.runner import Runner
from agents.growth.feature import growth_feature
from agents.growth.proposals import experiment_tools
from agents.intake.code_guide import CodeGuide
from agents.intake.worker import Intake
from agents.integrations.obsidian import VaultSync
from agents.integrations.publishing import publishing_feature
from agents.integrations.worker import Forges
from agents.maintenance.daily import DailyMaintenance
from agents.maintenance.disk_watch import DiskWatch
from agents.memory.search import search_feature
from agents.onboarding.overrides import override_watch
from agents.onboarding.time_zone import time_zone_question
from agents.onboarding.worker import Onboarder
from agents.production.feature import production_feature
from agents.production.tools import production_tools
from agents.projects.changes import changes_feature
from agents.runtime.context import AppContext
from agents.runtime.features import Feature, run_features
from agents.runtime.workers import keep_up
from agents.schedules.feature import scheduling
from agents.support import mailboxes
from agents.support.feature import support_feature
from agents.support.learning import Learner
from agents.support.responder import Responder
from agents.tasks.joint_merge import joint_merge_feature
from agents.tasks.pipeline import autonomy
from agents.tasks.pipeline.worker import Pipeline
from agents.tasks.quality import quality_feature
from agents.tasks.stopping import stopping
from bot.cards import support, support_desk, support_tickets
from bot.cards.guide import draw_help
from bot.cards.kinds import RENDERERS
from bot.cards.renderer import CardRenderer
from bot.chat import commands
from bot.chat.dispatcher import Chat, Dispatcher
from bot.chat.operations import ChatCommand, CommandForm, derived_commands, derived_taps
from bot.chat.typing_indicator import show_writing
from bot.clients import commands as client_commands
from bot.clients import tokens
from bot.dashboard.links import WEBHOOK_SECRET, send_link, take_webhook_secret
from bot.dashboard.service import serve_dashboard
from bot.locales.words import words_for
from bot.rest.context import DashboardContext
from bot.telegram.pacing import TELEGRAM_PACE, Pace
from storage.phrases import phrase
from storage.runtime.outbox import OWNER

MENU_START = ("status", "inbox", "new", "tasks", "task", "projects", "cost", "stop", "help")
"""The commands that lead the menu. The others follow by feature."""


@dataclass(frozen=True)
class Kin:
    app: AppContext
    chat: Chat
    features: Sequence[Feature]
    intake: Intake
    guide: CodeGuide
    engine: ClaudeEngine

    async def work(self) -> None:
        """Runs the workers until it is cancelled. Only the process that has claimed the home may."""
        await close_abandoned_runs(self.app)
        warm = Feature(workers=(partial(keep_up, self.app.db, self._keep_warm, only=()),))
        try:
            await run_features(self.app.db, [warm, *self.features])
        finally:
            await self.engine.close()

    async def _keep_warm(self) -> None:
        """Repeated now and then, since a warm process is useless once Intake's prompt, model or budget changes."""
        self.engine.keep_warm(self.intake.job())


def responder_for(app: AppContext, runner: Runner) -> Responder:
    return Responder(app, runner, lambda language, text: words_for(language).say(text))


def build(app: AppContext) -> Kin:
    engine = ClaudeEngine(app.home)
    runner = Runner(app, Engines(engine, app.config))
    intake, guide = Intake(app, runner), CodeGuide(app, runner)
    know_who_pays = partial(keep_up, app.db, runner.admission.know_who_pays, only=())
    features: list[Feature] = [
        intake.feature(),
        search_feature(app),
        joint_merge_feature(),
        changes_feature(app),
        Pipeline(app, runner, lambda *step: (*production_tools(app, *step), *experiment_tools(app, *step))).feature(),
        stopping(app.db, lambda: [jobs for one in features for jobs in one.stoppable]),
        guide.feature(),
        Onboarder(app, runner).feature(),
        override_watch(app),
        time_zone_question(app),
        support_feature(app, responder_for(app, runner)),
        Learner(app, runner).feature(),
        scheduling(app),
        Analyses(app, runner).feature(),
        autonomy.feature(),
        *DeployWorker(app).features(),
        production_feature(app),
        growth_feature(app),
        Forges(app).feature(),
        publishing_feature(app),
        VaultSync(app.db).feature(),
        budget_cards(app),
        Feature(workers=(partial(keep_up, app.db, partial(ask_for_guest_key, app)),)),
        Feature(workers=(know_who_pays, Resumption(app.db).run, DiskWatch(app).run, DailyMaintenance(app).run)),
        quality_feature(app.db, app.rosters),
    ]
    return Kin(app, _chat(app), features, intake, guide, engine)


def chat_commands() -> list[ChatCommand]:
    forms = [CommandForm("", "Get a link that signs you in to the dashboard, once.")]
    sign_in = ChatCommand("open", phrase("Sign in to the dashboard"), send_link, forms)
    listed = [*derived_commands(), *commands.COMMANDS, *client_commands.COMMANDS, sign_in]
    return sorted(listed, key=lambda one: MENU_START.index(one.name) if one.name in MENU_START else len(MENU_START))


def _chat(app: AppContext) -> Chat:
    listed = chat_commands()
    taps = derived_taps() | commands.TAPS | client_commands.TAPS
    own_secrets = {mailboxes.PASSWORD_NAME: mailboxes.take_password, WEBHOOK_SECRET: take_webhook_secret}
    dispatcher = Dispatcher(
        app, listed, taps, commands.REPLIES | client_commands.REPLIES, client_commands.answer_with_secret, own_secrets
    )
    renderers = RENDERERS.copy()
    renderers.update({"help": partial(draw_help, listed), "client_bot_link": partial(tokens.draw_link, None)})
    renderers.update(client_file=support.draw_file, channel_connected=support_desk.draw_connected)
    renderers.update(task=support_tickets.draw_task_with_replies)
    return Chat(dispatcher, CardRenderer(app.db, app.home, app.config, renderers))


async def serve(app: AppContext, token: str, pace: Pace = TELEGRAM_PACE) -> None:
    """Runs until it is cancelled, and raises only once every agent and gate has ended."""
    # These import aiogram or aiohttp, which `kin chat` does not need.
    from agents.production.monitors import run_monitors
    from bot.chat.heartbeat import Heartbeat
    from bot.chat.telegram import OwnerBot
    from bot.clients.supervisor import ChannelSupervisor
    from bot.telegram.client import client_for
    from bot.telegram.reachability import Reachability

    kin, settings = build(app), app.config.now
    async with client_for(settings, token) as telegram, asyncio.TaskGroup() as group:
        kin.guide.drafts.screens[OWNER.channel] = partial(show_writing, app, telegram)
        kin.chat.renderer.renderers["client_bot_link"] = partial(tokens.draw_link, telegram)
        handlers = {tokens.PASTED: tokens.on_pasted, "managed_bot": tokens.on_managed}
        scrub = partial(tokens.take_out_token, app.home)
        for service in (
            kin.work(),
            OwnerBot(app, telegram, kin.chat, kin.intake, pace, update_handlers=handlers, scrub=scrub).run(),
            ChannelSupervisor(app, telegram, pace).run(),
            Heartbeat(app).run(telegram),
            run_monitors(app, Reachability(telegram).is_online),
            serve_dashboard(DashboardContext(app, kin.chat, token, telegram.poll_health), settings.dashboard_port),
        ):
            group.create_task(service)
        logger.info("Kin is running. Its home is {}", app.home.root)
