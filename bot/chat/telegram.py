"""The owner's bot. It serves the people who were let in, and does nothing at all for anyone else."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any

from loguru import logger

from agents.auth import pairing
from agents.intake.edits import edit
from agents.intake.worker import NOT_HANDLED, Intake
from agents.runtime.addresses import chat_of
from agents.runtime.context import AppContext
from agents.runtime.workers import Worker, keep_up
from bot.chat.attachments import AttachmentFetcher
from bot.chat.dispatcher import SECRET_REDACTED, Chat, ChatContext, paste_of
from bot.chat.menus import MenuSync
from bot.chat.notifications import is_quiet, tell_trouble
from bot.chat.reading import PARTS_APART, message_of, refusal
from bot.chat.typing_indicator import show_writing
from bot.chat.voice import Transcriber, whisper
from bot.locales.words import words_for
from bot.telegram.client import BotClient
from bot.telegram.incoming import (
    Other,
    Sender,
    Tapped,
    Written,
    parse,
    with_original,
    with_secrets_sealed,
    without_secrets,
)
from bot.telegram.pacing import Pace
from bot.telegram.polling import poll
from bot.telegram.sender import deliver
from storage.auth import people
from storage.auth.people import Person
from storage.chat import inbox, messages
from storage.chat.inbox import InboxUpdate
from storage.chat.messages import NewMessage
from storage.config.sealing import seal, unseal
from storage.config.secrets import Secrets
from storage.db import Tx
from storage.phrases import Phrase, phrase
from storage.runtime import outbox
from storage.runtime.outbox import OWNER, Address, OutboxMessage

CHANNEL = OWNER.channel
BURST_SECONDS = 1
GARBLED = phrase(
    "Telegram took part of that secret for formatting, so nothing was done."
    " Send it again with the value between backticks."
)


class OwnerBot:
    def __init__(
        self,
        app: AppContext,
        telegram: BotClient,
        chat: Chat,
        intake: Intake,
        pace: Pace,
        transcribe: Transcriber | None = None,
        *,
        update_handlers: Mapping[str, Callable[[Tx, Other], Awaitable[None]]] | None = None,
        scrub: Callable[[dict[str, Any]], dict[str, Any]] = dict,
    ) -> None:
        """`update_handlers` take, by kind, what is neither a message nor a tap. `scrub` sees each update first."""
        self._app = app
        self._db = app.db
        self._telegram = telegram
        self._chat = chat
        self._attachments = AttachmentFetcher(app, telegram, chat.dispatcher, transcribe or partial(whisper, app))
        self._secrets = Secrets(app.home)
        self._owner_language = "en"
        self._greeted_at: dict[int, float] = {}
        intake.drafts.screens[CHANNEL] = partial(show_writing, app, telegram)
        self._pace = pace
        self._updates = update_handlers or {}
        self._scrub = scrub
        self._tasks = asyncio.TaskGroup()

    async def run(self) -> None:
        async with self._tasks as group:
            group.create_task(
                poll(self._db, self._telegram, CHANNEL, screen=self._screen, report=self._report, pace=self._pace)
            )
            group.create_task(keep_up(self._db, self._read_inbox))
            group.create_task(self._attachments.run())
            group.create_task(MenuSync(self._app, self._telegram, self._chat, self._pace).run())
            group.create_task(
                deliver(
                    self._db,
                    self._telegram,
                    CHANNEL,
                    self._chat.renderer.draw,
                    home_chat=self._home_chat,
                    tables=("people",),
                    quiet=lambda: is_quiet(self._app.config.now, time.time()),
                    secrets=self._secrets.values,
                    say=lambda text: words_for(self._owner_language).say(text),
                    pace=self._pace,
                )
            )

    def _screen(self, raw: dict[str, Any]) -> dict[str, Any]:
        sealing = partial(seal, self._app.home)
        clean = without_secrets(self._scrub(with_secrets_sealed(raw, sealing)), self._secrets.last_known())
        raw = with_original(clean, raw, sealing)
        if isinstance(update := parse(raw), Written):
            self._tasks.create_task(self._show_seen(update))
        return raw

    async def _show_seen(self, written: Written) -> None:
        """It goes out before the update is stored: Telegram would send the update again after a crash."""
        silent = written.edited or written.had_secret or written.text.startswith("/") or refusal(written)
        if silent or not written.private or written.sender.id <= 0 or not await people.get(self._db, written.sender.id):
            return
        last, self._greeted_at[written.chat] = self._greeted_at.get(written.chat, 0), time.monotonic()
        if not (written.album or written.forwarded_from) or time.monotonic() - last > BURST_SECONDS:
            await self._telegram.react(written.chat, written.message_id, "👀")

    async def _home_chat(self) -> int | None:
        """The sender asks before each post, which keeps its language current too."""
        owner = await people.first_owner(self._db)
        self._owner_language = owner.language if owner else "en"
        return owner.id if owner else None

    async def _report(self, trouble: Phrase | None) -> None:
        if trouble:
            logger.warning("{}", trouble)
            async with self._db.transaction() as tx:
                await tell_trouble(tx, trouble)

    async def _read_inbox(self) -> None:
        for arrival in await inbox.unhandled(self._db, CHANNEL):
            async with self._db.transaction() as tx:
                feedback = await self._guarded(tx, arrival)
                await inbox.handled(tx, arrival.id)
            if feedback:
                self._tasks.create_task(feedback())

    async def _guarded(self, tx: Tx, arrival: InboxUpdate) -> Worker | None:
        try:
            async with tx.attempt():
                return await self._handle(tx, parse(arrival.raw))
        except Exception:
            logger.exception("An update could not be handled")
            await outbox.notify(tx, OWNER, NOT_HANDLED)
            return None

    async def _handle(self, tx: Tx, update: Written | Tapped | Other) -> Worker | None:
        """Returns what to show at once, which need not survive a crash."""
        if isinstance(update, Other):
            if handler := self._updates.get(update.kind):
                await handler(tx, update)
            return None
        if update.sender.id <= 0 or update.sender.is_bot or (isinstance(update, Written) and not update.private):
            return None
        person = await _recognise(tx, update.sender)
        if person is None:
            if isinstance(update, Tapped):
                return lambda: self._telegram.answer_tap(update.query_id)
            await self._pair(tx, update)
            return None
        chat = ChatContext(person, await _address(tx, person, update.thread))
        if isinstance(update, Tapped):
            answer = await self._chat.dispatcher.tap(tx, chat, update.verb, update.arg)
            words = words_for(person.language)
            return lambda: self._telegram.answer_tap(update.query_id, words.say(answer) if answer else "")
        return await self._written(tx, chat, update)

    async def _written(self, tx: Tx, chat: ChatContext, written: Written) -> Worker | None:
        message = message_of(written, chat.address)
        if written.original:
            original = unseal(self._app.home, written.original)
            if await self._chat.dispatcher.took_exact_words(tx, chat, original, await _replied_to(tx, written)):
                return None
        if written.garbled:
            await outbox.notify(tx, chat.address, GARBLED)
            return partial(self._erase, written)
        typed = {name: unseal(self._app.home, value) for name, value in written.sealed.items()}
        if await self._chat.dispatcher.took_secrets(tx, chat, message.text, typed):
            return partial(self._erase, written)
        if written.had_secret:
            await outbox.notify(tx, chat.address, SECRET_REDACTED)
        if written.edited:
            await edit(tx, self._app.rosters, chat.person, message)
        else:
            await self._receive(tx, chat, written, message)
        return partial(self._erase, written) if written.had_secret else None

    async def _receive(self, tx: Tx, chat: ChatContext, written: Written, message: NewMessage) -> None:
        # After downtime, messages that were written hours apart arrive together.
        begun = await paste_of(tx, chat)
        if begun and (paste := begun[-1].unread) and written.date - paste.written_at > PARTS_APART:
            await self._chat.dispatcher.complete(tx, chat, *begun)
        if problem := refusal(written):
            await outbox.notify(tx, chat.address, problem)
            if not written.text:
                return
        reply_to = await _replied_to(tx, written)
        if written.reply_to and (own := await messages.by_origin(tx, chat.address, written.reply_to)):
            about = own.tasks[0] if own.tasks else None
            message = message.model_copy(update={"attachments": own.attachments, "about": about})
        await self._chat.dispatcher.receive(tx, chat, message, reply_to)

    async def _erase(self, written: Written) -> None:
        await self._telegram.delete(written.chat, written.message_id)

    async def _pair(self, tx: Tx, written: Written) -> None:
        command, _, code = written.text.partition(" ")
        sender = written.sender
        if command == "/start" and (
            person := await pairing.join(tx, code.strip(), sender.id, sender.name, sender.language or "en")
        ):
            logger.info("{} joined as {}", person.name, person.role)
            await outbox.post(tx, await _address(tx, person, None), "welcome")


async def _replied_to(tx: Tx, written: Written) -> OutboxMessage | None:
    return await outbox.post_of(tx, CHANNEL, written.chat, written.reply_to) if written.reply_to else None


async def _recognise(tx: Tx, sender: Sender) -> Person | None:
    known = await people.get(tx, sender.id)
    if known is None:
        return None
    person = known.model_copy(update={"name": sender.name, "language": sender.language or known.language})
    if person != known:
        await people.save(tx, person)
    return person


async def _address(tx: Tx, person: Person, thread: int | None) -> Address:
    return Address(chat=(await chat_of(tx, person.id)).chat, thread=thread)
