"""Finishing the messages that could not be read at once: files, speech, and long text that comes in parts."""

import asyncio
import time
from functools import partial
from pathlib import Path
from typing import Any

from loguru import logger

from agents.execution.team.briefing import pictures
from agents.runtime.clipping import clip
from agents.runtime.context import AppContext
from agents.runtime.workers import Jobs, Worker, keep_running
from bot.chat.dispatcher import ChatContext, Dispatcher, paste_of
from bot.chat.voice import Transcriber, is_suspect
from bot.telegram.client import BotClient
from storage.auth import people
from storage.chat import messages
from storage.chat.messages import Message, Unread, Upload
from storage.config.secrets import Secrets, redact
from storage.config.typed_secrets import take_secrets
from storage.errors import KinError
from storage.phrases import Phrase, phrase
from storage.runtime import outbox

DOWNLOADS_AT_ONCE = 4
EXCERPT = 6000

Read = tuple[Message, Phrase | None]
"""The message as it now stands, and what to tell its sender."""


class AttachmentFetcher:
    def __init__(self, app: AppContext, telegram: BotClient, dispatcher: Dispatcher, transcribe: Transcriber) -> None:
        self._app = app
        self._db = app.db
        self._telegram = telegram
        self._dispatcher = dispatcher
        self._transcribe = transcribe
        self._downloads = asyncio.Semaphore(DOWNLOADS_AT_ONCE)
        self._transcribing = asyncio.Lock()

    async def run(self) -> None:
        await keep_running(self._db, Jobs(self._wanted))

    async def _wanted(self, running: frozenset[Any]) -> dict[Message, Worker]:
        """Of a paste's parts only the last is waited on, since each new one gives the rest more time."""
        unread = [(one, one.unread) for one in await messages.pending(self._db) if one.unread]
        latest = {one.id if why.upload else (one.address, one.person_id): (one, why) for one, why in unread}
        return {one: partial(self._finish, one, why) for one, why in latest.values()}

    async def _finish(self, message: Message, why: Unread) -> None:
        await asyncio.sleep(why.until - time.time())
        upload = why.upload
        read, notice = await self._fetch(message, upload) if upload else (message, None)
        async with self._db.transaction() as tx:
            if message not in await messages.pending(tx):
                return
            person = await people.get(tx, message.person_id)
            if person is None:
                await messages.settle(tx, (message.id,))
                return
            if notice:
                await outbox.notify(tx, message.address, notice, ring=False)
            chat = ChatContext(person, message.address)
            whole = [read] if upload else await paste_of(tx, chat)
            if whole[-1].id == message.id:
                await self._dispatcher.complete(tx, chat, *whole)

    async def _fetch(self, message: Message, upload: Upload) -> Read:
        path = self._app.home.root / "uploads" / f"{message.id}-{upload.name}"
        try:
            async with self._downloads:
                await self._telegram.download(upload.file_id, path)
            if upload.speech:
                return await self._read_speech(message, upload, path)
            return await asyncio.to_thread(self._attach, message, upload, path)
        except KinError as error:
            problem = error.phrase
        except Exception as error:
            logger.exception("{} could not be read", path.name)
            cause = str(error)[:200] or type(error).__name__
            problem = phrase("I could not read that ({cause}). Send it again, or type it.", cause=cause)
        keeps_words = message.text or "\n" in message.material  # A forward's first line only names its sender.
        return message if keeps_words else message.model_copy(update={"material": ""}), problem

    async def _read_speech(self, message: Message, upload: Upload, path: Path) -> Read:
        try:
            async with self._transcribing:
                heard = (await self._transcribe(path)).strip()
        finally:
            path.unlink(missing_ok=True)
        if not heard:
            raise KinError("I heard no words in that. Say it again, or type it.")
        if is_suspect(heard):
            raise KinError("I heard “{heard}”, which is probably noise. Say it again, or type it.", heard=heard[:200])
        if not upload.own and message.unread and message.unread.reply_to:  # A card takes files, not material.
            transcript = path.with_name(f"{path.name}.txt")
            await asyncio.to_thread(transcript.write_text, redact(heard), "utf-8")
            message = message.model_copy(update={"attachments": (*message.attachments, transcript)})
        update = {"heard": heard} if upload.own else {"material": f"{message.material}\n{heard}".strip()}
        return message.model_copy(update=update), phrase("🎙 {heard}", heard=redact(heard))

    def _attach(self, message: Message, upload: Upload, path: Path) -> Read:
        message = message.model_copy(update={"attachments": (*message.attachments, path)})
        if pictures([path]):
            return message, None
        content = path.read_bytes()
        if b"\0" in content or content.startswith(b"%PDF"):
            return message, phrase("I cannot read {name} myself. It is kept for the team.", name=upload.name)
        text, notice = content.decode(errors="surrogateescape"), None
        if (clean := redact(take_secrets(text)[0], Secrets(self._app.home).values())) != text:
            path.write_bytes(clean.encode(errors="surrogateescape"))
            notice = phrase("{name} held a key or a token, which I struck out.", name=upload.name)
        excerpt = f"{message.material}\nFile {upload.name}:\n{clip(clean, EXCERPT)}".strip()
        return message.model_copy(update={"material": excerpt}), notice
