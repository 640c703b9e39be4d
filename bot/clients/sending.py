"""Sends a channel's waiting messages, each conversation's in order, and records what became of every one."""

import asyncio
from dataclasses import dataclass
from functools import partial

from loguru import logger

from agents.runtime.cancellation import finish_within
from agents.runtime.failures import explained
from agents.runtime.workers import Jobs, Worker, keep_running
from agents.support import delivery
from bot.clients.transport import MayHaveArrived, Outgoing, PeerUnavailable, Transport, Undeliverable
from bot.locales.words import words_for
from bot.telegram.pacing import Pace
from storage.config.home import Home
from storage.config.sealing import unseal
from storage.db import Database
from storage.errors import KinError
from storage.support import conversations, replies
from storage.support.channels import Channel
from storage.support.conversations import ClientMessage, Conversation

GRACE_SECONDS = 3


@dataclass(frozen=True)
class ReplySender:
    db: Database
    home: Home
    pace: Pace
    channel: Channel
    transport: Transport

    async def run(self) -> None:
        await keep_running(self.db, Jobs(self._lanes), only=(replies.queued_in(self.channel.id),))

    async def _lanes(self, running: frozenset[int]) -> dict[int, Worker]:
        """Running ones stay listed, since each ends by itself when its conversation has nothing left."""
        due = await replies.conversations_due(self.db, self.channel.id)
        return {one: partial(self._lane, one) for one in (*running, *due)}

    async def _lane(self, conversation_id: int) -> None:
        failures = 0
        while conversation := await conversations.find(self.db, conversation_id):
            await self.transport.ready(conversation)
            if not (waiting := await replies.waiting_for(self.db, conversation_id)):
                return
            if await finish_within(GRACE_SECONDS, self._attempt(conversation, waiting[0])):
                if not waiting[1:]:
                    return
                failures = 0
            else:
                await asyncio.sleep(self.pace.retry_after(failures := failures + 1))

    async def _attempt(self, conversation: Conversation, message: ClientMessage) -> bool:
        """False if the message still waits."""
        words = words_for(conversation.language)
        text = words.say(message.line) if message.line else message.text
        try:
            if message.attempted:  # Kin went down while it was leaving.
                raise MayHaveArrived
            exact = unseal(self.home, message.sealed) if message.sealed else text
            await self.transport.send(Outgoing(conversation, message, exact, words, partial(self._leaving, message)))
            record = partial(delivery.delivered, text=text)
        except MayHaveArrived:
            record = partial(delivery.failed, cause=delivery.UNSURE)
        except Undeliverable as error:
            record = partial(delivery.failed, cause=error.phrase, until_they_write=isinstance(error, PeerUnavailable))
        except KinError as error:
            if error.phrase != message.cause:
                logger.warning("A message to client {} waits: {}", conversation.id, error)
            async with self.db.transaction() as tx:
                await delivery.postponed(tx, conversation, message, error.phrase)
            return False
        except Exception as error:
            record = partial(delivery.failed, cause=explained(error, f"A message to client {conversation.id}"))
        async with self.db.transaction() as tx:
            await record(tx, conversation, message)
        return True

    async def _leaving(self, message: ClientMessage, origin: str | None) -> None:
        """Stored first, so that a crash cannot hide the attempt. A fixed line in a chat is not worth that write."""
        if origin or not message.line:
            async with self.db.transaction() as tx:
                await conversations.change_message(tx, message.id, attempted=True, origin=origin)
