"""What `kin serve` makes sure of before it starts: a bot token, a Claude login and an owner."""

import sys
from getpass import getpass

import segno
from loguru import logger

from agents.auth import pairing
from agents.execution.engine.login import check_login
from agents.execution.process.sandbox import sandbox_problem
from agents.runtime.context import AppContext
from bot.chat.token import TOKEN, owner_token
from bot.telegram.client import client_for
from bot.telegram.failures import BadToken, TelegramError
from bot.terminal.output import say
from storage.auth.people import LOCAL, AccessLevel
from storage.config.secrets import Secrets
from storage.config.settings import Settings
from storage.db import state
from storage.errors import KinError


async def get_ready(app_context: AppContext) -> str:
    """Returns the owner bot's token."""
    settings = app_context.config.now
    logger.info("Time zone: {}", settings.zone)  # It may be unknown, and nothing could be answered without it.
    async with app_context.db.transaction() as tx:
        paired = await pairing.settle_owner(tx, settings.owner_id)
    token, username = await _token(settings, Secrets(app_context.home), paired)
    login = await check_login()
    logger.info("Claude login: {}", login.method)
    if settings.sandbox and (problem := await sandbox_problem()):
        logger.warning("The sandbox cannot start, so Kin will ask before it runs an agent's commands. {}", problem)
    for problem in app_context.rosters.of(None).problems:
        logger.warning("{}", problem)
    async with app_context.db.transaction() as tx:
        if username:
            await state.put(tx, pairing.BOT_USERNAME, username)
        link = None if paired else await pairing.invite(tx, LOCAL, AccessLevel.OWNER)
    if link:
        _show_link(link)
    return token


def _show_link(link: str) -> None:
    segno.make(link).terminal(compact=True)
    say(f"Scan the code or open this link in Telegram, then press Start. It works once.\n{link}")


async def _token(settings: Settings, secrets: Secrets, paired: bool) -> tuple[str, str | None]:
    if known := owner_token(settings, secrets):
        try:
            return known, await _username(settings, known)
        except BadToken as error:
            if settings.telegram_token or not sys.stdin.isatty():
                raise
            say(str(error))
        except TelegramError as error:
            if not paired:
                raise
            logger.warning("{} Kin will keep trying.", error)  # The network may come up after Kin does.
            return known, None
    return await _ask_for_token(settings, secrets)


async def _ask_for_token(settings: Settings, secrets: Secrets) -> tuple[str, str | None]:
    if not sys.stdin.isatty():
        raise KinError("Kin has no bot token. Run `kin serve` in a terminal to enter one, or set KIN_TELEGRAM_TOKEN.")
    say("Kin needs a Telegram bot of its own. Send /newbot to @BotFather, and paste the token that it gives you.")
    say("It is not shown as you paste it. Press Enter afterwards.")
    while True:
        token = getpass("Bot token: ").strip()
        try:
            username = await _username(settings, token)
        except BadToken as error:
            say(str(error))
        else:
            secrets.put(TOKEN, token)
            return token, username


async def _username(settings: Settings, token: str) -> str | None:
    async with client_for(settings, token) as telegram:
        return (await telegram.identify()).username
