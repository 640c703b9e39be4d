"""Checks of the bot, its owner and the Claude login. None calls getUpdates, which would break the daemon's poll."""

import os
from urllib.parse import urlsplit

from aiogram import methods

from agents.execution import payers
from agents.execution.engine.login import check_login
from agents.runtime.context import AppContext
from bot.chat.token import owner_token
from bot.doctor.diagnosis import CheckWarning
from bot.telegram.client import BotClient, client_for
from bot.telegram.failures import BadToken
from storage.auth import people
from storage.config.home import Home
from storage.config.secrets import Secrets
from storage.config.settings import Settings
from storage.db import Reader
from storage.errors import KinError
from storage.phrases import Phrase, phrase


async def check_token(home: Home, settings: Settings) -> Phrase:
    try:
        async with _bot_client(home, settings) as client:
            return phrase("Telegram knows it as @{name}.", name=(await client.identify()).username)
    except BadToken as error:
        raise KinError(
            "{cause} Put it in KIN_TELEGRAM_TOKEN if you use that, or else enter it when `kin serve` asks.",
            cause=error.phrase,
        ) from None


async def check_webhook(home: Home, settings: Settings) -> Phrase:
    async with _bot_client(home, settings) as client:
        webhook = await client.call(methods.GetWebhookInfo(), 15)
    if webhook.url:
        raise KinError(
            "A webhook at {host} takes this bot's messages, so Kin gets none. Give Kin a new bot or, if nothing "
            "needs the webhook, open {api}/bot<token>/deleteWebhook with your token in it.",
            host=urlsplit(webhook.url).hostname,  # The rest of the address is usually a secret.
            api=settings.telegram_api.rstrip("/"),
        )
    return phrase("None is set, so messages reach Kin.")


async def check_owner(db: Reader, settings: Settings) -> Phrase:
    stored = await people.first_owner(db)
    # An owner who came from the settings is dropped at the next start, unless the settings still name them.
    if owner := settings.owner_id or (stored and not await people.is_configured_owner(db, stored.id) and stored.id):
        return phrase("Telegram user {id}.", id=owner)
    raise KinError("Kin has no owner yet. Run `kin serve` and open the link that it prints, or set KIN_OWNER_ID.")


async def check_billing() -> Phrase:
    login = await check_login()
    account = login.account or login.method
    if login.subscription:
        payer = phrase("Your Claude subscription pays ({account}), so Kin's dollars are estimates.", account=account)
    else:
        payer = phrase("The account behind {account} pays by use, not a subscription.", account=account)
    if gateway := urlsplit(os.environ.get("ANTHROPIC_BASE_URL", "")).hostname:
        payer = phrase("{payer} Requests go to {host}.", payer=payer, host=gateway)
    return phrase("{payer} No model was called, so an expired login would not show here.", payer=payer)


async def check_guests(app: AppContext) -> Phrase:
    if payers.guest_key(app):
        return phrase("Work for clients and teammates runs on the guest key.")
    if not (await check_login()).subscription:
        return phrase("Work for clients and teammates runs on your own key.")
    if await payers.guests(app.db):
        raise CheckWarning("{cause}", cause=payers.TERMS)
    return phrase(
        "Only you use Kin. Anthropic's terms keep a subscription for ordinary, individual use, so run "
        "`kin guest-key set` before you add a client bot or a teammate."
    )


def _bot_client(home: Home, settings: Settings) -> BotClient:
    token = owner_token(settings, Secrets(home))
    if not token and home.is_claimed():
        raise KinError(
            "This shell has no bot token. If the Kin that is running has one, set the same KIN_ variables here, or use "
            "`kin doctor --service`. If not, run `kin serve` in a terminal to enter one."
        )
    if not token:
        raise KinError("Kin has no bot token. Run `kin serve` in a terminal to enter one, or set KIN_TELEGRAM_TOKEN.")
    return client_for(settings, token)
