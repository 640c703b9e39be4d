"""Runs every clients' channel. Each listens and sends by itself, so one channel's trouble is its own."""

import asyncio
from collections import defaultdict
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path

from agents.runtime.context import AppContext
from agents.runtime.workers import Jobs, Worker, keep_running, keep_up
from agents.support import bots, connections
from bot.chat import voice
from bot.clients.arriving_mail import delete_unused_spools
from bot.clients.fetching import FileFetcher
from bot.clients.mailbox import open_mailbox
from bot.clients.offers import check_mailboxes, check_offers
from bot.clients.sending import ReplySender
from bot.clients.telegram import ClientBots
from bot.clients.transport import OpenTransport
from bot.telegram.client import BotClient
from bot.telegram.pacing import Pace
from storage.config.sealing import unseal
from storage.errors import KinError
from storage.support import channels
from storage.support.channels import Channel, Medium

TRANSCRIBING_SECONDS = 300


class ChannelSupervisor:
    def __init__(self, app: AppContext, owner_telegram: BotClient, pace: Pace) -> None:
        self._app = app
        self._db = app.db.low_priority()  # However many clients write, the owner is not kept waiting.
        self._owner_telegram = owner_telegram
        self._pace = pace
        self._bots = ClientBots(app, self._db, owner_telegram.bot_id, pace)
        self._transports: dict[Medium, OpenTransport] = {
            Medium.TELEGRAM: self._bots.open,
            Medium.EMAIL: partial(open_mailbox, self._db, app.home),
        }
        self._transcribing = asyncio.Lock()
        self._serving = defaultdict[str, asyncio.Lock](asyncio.Lock)

    async def run(self) -> None:
        async with self._db.transaction() as tx:
            await bots.note_owner_bot(tx, self._owner_telegram.bot_id)
        async with asyncio.TaskGroup() as group:
            group.create_task(keep_running(self._db, Jobs(self._channels)))
            group.create_task(keep_up(self._db, partial(self._bots.read_updates, group)))
            group.create_task(keep_up(self._db, partial(check_offers, self._app, self._owner_telegram)))
            group.create_task(keep_up(self._db, partial(check_mailboxes, self._app)))
            group.create_task(keep_up(self._db, partial(delete_unused_spools, self._db, self._app.home)))

    async def _channels(self, running: frozenset[object]) -> dict[tuple[str, str], Worker]:
        return {(one.id, one.sealed): partial(self._serve, one) for one in await channels.every(self._db)}

    async def _serve(self, channel: Channel) -> None:
        db, home = self._db, self._app.home
        # With a new token, it waits for the old connection to end, or it would doubt a reply that is still leaving.
        async with self._serving[channel.id], AsyncExitStack() as stack:
            try:
                opening = self._transports[channel.medium](channel, unseal(home, channel.sealed))
                transport = await stack.enter_async_context(opening)
            except KinError as error:
                async with db.transaction() as tx:
                    await connections.report(tx, channel, error.phrase)
                await asyncio.Event().wait()  # Until the channel is removed or connected again.
            async with asyncio.TaskGroup() as group:
                group.create_task(transport.listen())
                group.create_task(ReplySender(db, home, self._pace, channel, transport).run())
                group.create_task(FileFetcher(db, home, self._transcribe, channel, transport).run())

    async def _transcribe(self, recording: Path) -> str:
        """One speech model is in memory, however many clients speak. A mail does not say how long its recording is."""
        async with self._transcribing, asyncio.timeout(TRANSCRIBING_SECONDS):
            return await voice.whisper(self._app, recording)
