"""Sends, edits and deletes Telegram messages to match one outbox message, recording each step so it can resume."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, replace

from aiogram import methods
from loguru import logger

from agents.runtime.cancellation import finish_within
from bot.cards.card import File
from bot.telegram.client import BotClient
from bot.telegram.failures import TelegramRefused, Uncertain
from bot.telegram.formatting import Chunk
from bot.telegram.pacing import Pace, Pacer
from bot.telegram.pieces import Piece, is_attachment
from bot.telegram.requests import PieceRequest
from storage.chat import deliveries
from storage.chat.deliveries import Delivery
from storage.db import Database
from storage.runtime.outbox import OutboxMessage

GRACE_SECONDS = 3
UPLOAD_SECONDS = 300
_GONE = ("message to edit not found", "message can't be edited", "MESSAGE_ID_INVALID")


@dataclass(frozen=True)
class Changes:
    """What differs between a card and its messages."""

    writes: tuple[tuple[Piece, Delivery | None], ...]
    surplus: tuple[Delivery, ...]

    @property
    def only_progress(self) -> bool:
        """Whether the only changes are to the text of messages that were already sent."""
        same_buttons = (sent and sent.buttons == piece.buttons_digest for piece, sent in self.writes)
        return bool(self.writes) and not self.surplus and all(same_buttons)


def changes(post: OutboxMessage, pieces: list[Piece], sent: Mapping[str, Delivery]) -> Changes:
    def is_due(piece: Piece) -> bool:
        if there := sent.get(piece.name):
            return (there.content, there.buttons) != (piece.content_digest, piece.buttons_digest)
        return not (is_attachment(piece.name) and post.sent_revision and sent)

    names = {piece.name for piece in pieces}
    return Changes(
        tuple((piece, sent.get(piece.name)) for piece in pieces if is_due(piece)),
        tuple(there for name, there in sent.items() if name not in names and not is_attachment(name)),
    )


@dataclass(frozen=True)
class MessageSync:
    db: Database
    client: BotClient
    pacer: Pacer
    pace: Pace

    async def apply(self, post: OutboxMessage, chat: int, due: Changes, *, ringing: str | None) -> None:
        """Applies the changes and marks the revision as sent. Raises TelegramError at the first piece that fails.

        Only the piece named by `ringing` makes a notification sound.
        """
        last = due.writes[-1][0] if due.writes and not due.surplus else None
        for piece, sent in due.writes:
            request = PieceRequest(piece, chat, post.address.thread, silent=piece.name != ringing, last=piece is last)
            if sent and (await self._edit(request, sent.message_id) or not piece.keyboard):
                await self._record(post, request, sent.message_id)
            else:
                await self._send(post, replace(request, silent=True) if sent else request)
        for sent in due.surplus:
            await self._remove(post, sent)
        if last is None:
            await self.settle(post)

    async def settle(self, post: OutboxMessage) -> None:
        async with self.db.transaction() as tx:
            await deliveries.settle(tx, post)

    async def _send(self, post: OutboxMessage, request: PieceRequest) -> None:
        # A file that never gets through must not take the rest of its card with it.
        last_chance = post.doubts >= max(self.pace.resends, 1)
        attempt = request.without_file("upload failed") if last_chance else request
        while True:
            await self.pacer.spend(request.chat)
            try:
                return await finish_within(GRACE_SECONDS, self._send_once(post, request, attempt))
            except TelegramRefused as refusal:
                attempt = _plainer(attempt, refusal)

    async def _send_once(self, post: OutboxMessage, request: PieceRequest, attempt: PieceRequest) -> None:
        try:
            message = await self.client.call(attempt.sending(), self._seconds(request))
        except Uncertain:
            async with self.db.transaction() as tx:
                await deliveries.doubt(tx, post)
            raise
        await self._record(post, request, message.message_id)

    async def _edit(self, request: PieceRequest, message_id: int) -> bool:
        """False when the message is no longer there to edit."""
        while True:
            await self.pacer.spend(request.chat)
            try:
                await self.client.call(request.editing(message_id), self._seconds(request))
            except TelegramRefused as refusal:
                if any(words in refusal.cause for words in _GONE):
                    return False
                if "not modified" not in refusal.cause:
                    request = _plainer(request, refusal)
                    continue
            return True

    async def _remove(self, post: OutboxMessage, sent: Delivery) -> None:
        await self.pacer.spend(sent.chat)
        try:
            await self.client.call(methods.DeleteMessage(chat_id=sent.chat, message_id=sent.message_id))
        except TelegramRefused:
            if sent.piece.startswith("text"):  # After two days a message can only be emptied.
                await self._edit(PieceRequest(Piece(sent.piece, Chunk("…")), sent.chat, None, True), sent.message_id)
        async with self.db.transaction() as tx:
            await deliveries.forget(tx, post, sent.piece)

    async def _record(self, post: OutboxMessage, request: PieceRequest, message_id: int) -> None:
        piece = request.piece
        delivery = Delivery(
            piece=piece.name,
            bot_id=self.client.bot_id,
            chat=request.chat,
            message_id=message_id,
            content=piece.content_digest,
            buttons=piece.buttons_digest,
        )
        failures = 0
        while True:  # On a full disk, giving up here would send the message again and again.
            try:
                async with self.db.transaction() as tx:
                    return await deliveries.record(tx, post, delivery, last=request.last)
            except Exception as error:
                failures += 1
                logger.error("Cannot note that post {} was sent: {}", post.id, error)
                await asyncio.sleep(self.pace.retry_after(failures))

    def _seconds(self, request: PieceRequest) -> float:
        return UPLOAD_SECONDS if isinstance(request.piece.content, File) else self.pace.answer_within


def _plainer(request: PieceRequest, refusal: TelegramRefused) -> PieceRequest:
    if plainer := request.plainer(refusal.cause):
        logger.info("Trying a plainer message after: {}", refusal.cause)
        return plainer
    raise refusal
