"""Sends the outbox to Telegram. Each chat with messages due gets a worker, which renders and sends them in order."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from loguru import logger

from agents.runtime.workers import Jobs, Worker, keep_running
from bot.cards.card import Card
from bot.telegram.client import BotClient
from bot.telegram.failures import ChatUnavailable, TelegramError, TelegramRefused, Uncertain
from bot.telegram.message_sync import MessageSync, changes
from bot.telegram.pacing import TELEGRAM_PACE, Pace, Pacer
from bot.telegram.pieces import Piece, pieces_of
from storage.chat import deliveries
from storage.db import Database
from storage.errors import KinError
from storage.phrases import Phrase
from storage.runtime.outbox import OutboxMessage

Draw = Callable[[OutboxMessage], Awaitable[Card | None]]

DRAW_ATTEMPTS = 3


def never() -> bool:
    return False


async def deliver(
    db: Database,
    client: BotClient,
    channel: str,
    draw: Draw,
    *,
    home_chat: Callable[[], Awaitable[int | None]],
    quiet: Callable[[], bool] = never,
    tables: tuple[str, ...] = (),
    secrets: Callable[[], Sequence[str]] = tuple,
    say: Callable[[Phrase], str] = str,
    pace: Pace = TELEGRAM_PACE,
) -> None:
    """Sends a channel's outbox until cancelled. `secrets` are redacted, and `say` translates Kin's own notices."""
    async with db.transaction() as tx:
        await deliveries.forget_other_bots(tx, channel, client.bot_id)
    sync = MessageSync(db, client, Pacer(pace, client.flood_waits), pace)
    sender = _Sender(sync, channel, draw, home_chat, quiet, secrets, say)
    await keep_running(db, Jobs(sender.lanes), only=("outbox", *tables))


@dataclass(frozen=True)
class _Sender:
    sync: MessageSync
    channel: str
    draw: Draw
    home_chat: Callable[[], Awaitable[int | None]]
    quiet: Callable[[], bool]
    secrets: Callable[[], Sequence[str]]
    say: Callable[[Phrase], str]

    async def lanes(self, running: frozenset[int]) -> dict[int, Worker]:
        """A worker for each chat with messages due. Running ones stay listed, since each ends by itself when done."""
        due = await deliveries.chats_due(self.sync.db, self.channel)
        if None in due:
            due.add(await self.home_chat())
        if not running:
            self.sync.pacer.forget_idle()
        return {chat: _Lane(self, chat).run for chat in due | running if chat is not None}


class _Lane:
    def __init__(self, sender: _Sender, chat: int) -> None:
        self._sender = sender
        self._sync = sender.sync
        self._db = sender.sync.db
        self._chat = chat
        self._failures = 0
        self._put_off: dict[int, tuple[int, float]] = {}  # By post: which revision waits, and until when.
        self._first_tried: dict[int, float] = {}
        self._set_aside: set[int] = set()  # Those that still failed when the patience for them ran out.
        self._in_flight: dict[int, asyncio.Task[bool]] = {}
        self._failed_draws: dict[int, int] = {}

    async def run(self) -> None:
        with self._db.watch("outbox") as changed:
            async with asyncio.TaskGroup() as attempts:
                while True:
                    await self._sync.pacer.ready(self._chat)
                    changed.clear()
                    self._in_flight = {post_id: one for post_id, one in self._in_flight.items() if not one.done()}
                    is_home = await self._sender.home_chat() == self._chat
                    due = await deliveries.due(self._db, self._sender.channel, self._chat, is_home=is_home)
                    posts = [post for post in due if post.id not in self._in_flight]
                    if not (posts or self._in_flight):
                        return
                    if ready := [post for post in posts if self._wait_for(post) <= 0]:
                        post = self._next(ready)
                        self._in_flight[post.id] = attempt = attempts.create_task(self._attempt(post))
                        attempt.add_done_callback(lambda _: changed.set())
                        await self._follow(post, attempt)
                        continue
                    with suppress(TimeoutError):
                        async with asyncio.timeout(min(map(self._wait_for, posts), default=None)):
                            await changed.wait()

    def _wait_for(self, post: OutboxMessage) -> float:
        revision, until = self._put_off.get(post.id, (0, 0))
        return until - time.monotonic() if revision == post.revision else 0

    def _next(self, ready: list[OutboxMessage]) -> OutboxMessage:
        """New messages in their order, then edits in turn, so that a busy card cannot starve the others.

        When more messages wait than the chat takes at once, those that need a person go first.
        """
        ready = [post for post in ready if post.id not in self._set_aside] or ready
        if not (new := [post for post in ready if not post.sent_revision]):
            return min(ready, key=lambda post: self._sync.pacer.progress.edited_at(post.id))
        asking = (post for post in new if post.approval_id or (post.kind == "task" and post.ring))
        return next(asking, new[0]) if len(new) > self._sync.pace.chat_burst else new[0]

    def _patience_left(self, post: OutboxMessage) -> float:
        now = time.monotonic()
        return self._first_tried.setdefault(post.id, now) + self._sync.pace.patience - now

    async def _follow(self, post: OutboxMessage, attempt: asyncio.Task[bool]) -> None:
        """Keeps the chat's order by waiting for the attempt. One that takes too long goes on beside later ones."""
        await asyncio.wait([attempt], timeout=max(self._patience_left(post), self._sync.pace.patience / 10))
        if attempt.done() and not attempt.result():
            await self._back_off(post)

    async def _attempt(self, post: OutboxMessage) -> bool:
        """Returns False if the message has to be tried again."""
        pace = self._sync.pace
        try:
            await self._show_or_give_up(post)
        except Exception as failure:
            if not self._failures:
                known = isinstance(failure, KinError)
                logger.opt(exception=not known).warning("Sending on {}: {}", self._sender.channel, failure)
            if isinstance(failure, Uncertain) and post.doubts >= pace.resends:
                # Each try may be one more copy in the chat, so they grow rarer, and the posts behind go on.
                self._postpone(post, pace.longest_retry * 2 ** (post.doubts - pace.resends))
            elif (left := self._patience_left(post)) <= 0:
                self._set_aside.add(post.id)
                self._postpone(post, min(pace.patience - left, pace.longest_retry * 10))
            return False
        self._failures = 0
        self._first_tried.pop(post.id, None)
        self._set_aside.discard(post.id)
        return True

    async def _show_or_give_up(self, post: OutboxMessage) -> None:
        try:
            return await self._show(post)
        except ChatUnavailable as failure:
            return await self._lose(post, failure.cause)
        except TelegramRefused as failure:
            return await self._skip(post, failure.cause)

    def _postpone(self, post: OutboxMessage, seconds: float) -> None:
        self._put_off[post.id] = post.revision, time.monotonic() + seconds

    async def _show(self, post: OutboxMessage) -> None:
        sent = await deliveries.of(self._db, post, self._chat)
        pieces = [] if post.collapsed and not sent else await self._drawn(post)
        if pieces is None:
            return
        if not pieces:
            await self._sync.settle(post)
            return
        due, progress = changes(post, pieces, sent), self._sync.pacer.progress
        if due.only_progress and post.sent_revision and not post.collapsed:
            if (early := progress.due_at(self._chat, post.id) - time.monotonic()) > 0:
                self._postpone(post, early)
                return
            progress.spend(self._chat, post.id, time.monotonic())
        rings = post.ring and not (post.sent_revision and sent) and not self._sender.quiet()
        ringing = next((piece for piece in pieces if piece.name == "text 0"), pieces[0]).name
        await self._sync.apply(post, self._chat, due, ringing=ringing if rings else None)

    async def _drawn(self, post: OutboxMessage) -> list[Piece] | None:
        """The rendered pieces, or None if rendering failed.

        Later messages are sent while this one waits for a retry.
        """
        secrets = self._sender.secrets()  # While they cannot be read, posts wait and none is given up.
        try:
            card = await self._sender.draw(post)
            return pieces_of(card, secrets, self._sender.say) if card else []
        except Exception as error:
            logger.opt(exception=not isinstance(error, KinError)).error("Cannot draw post {}", post.id)
            failed = self._failed_draws[post.id] = self._failed_draws.get(post.id, 0) + 1
            if isinstance(error, KinError) or failed >= DRAW_ATTEMPTS:
                await self._skip(post, str(error) if isinstance(error, KinError) else type(error).__name__)
            else:
                self._postpone(post, self._sync.pace.retry_after(failed))
            return None

    async def _back_off(self, post: OutboxMessage) -> None:
        """Waits until Telegram answers again. An outage is no message's fault, and uses up no resends or patience."""
        self._failures += 1
        await asyncio.sleep(min(self._sync.pace.retry_after(self._failures), self._patience_left(post)))
        while not await self._answers():
            self._first_tried.clear()
            self._failures += 1
            await asyncio.sleep(self._sync.pace.retry_after(self._failures))

    async def _answers(self) -> bool:
        if self._sync.client.flood_waits.left(self._chat) > 0:  # The pacer waits for as long as Telegram asked.
            return True
        try:
            await self._sync.client.identify()
        except TelegramError:
            return False
        return True

    async def _skip(self, post: OutboxMessage, reason: str) -> None:
        """Gives up on this revision of the message. A later revision is still tried."""
        logger.warning("Revision {} of post {} is skipped: {}", post.revision, post.id, reason)
        await self._sync.settle(post)

    async def _lose(self, post: OutboxMessage, reason: str) -> None:
        logger.warning("Post {} is given up: {}", post.id, reason)
        async with self._db.transaction() as tx:
            await deliveries.end(tx, post)
