"""The chat on any screen: what a command, a tap or a reply does. Every answer goes out through the outbox."""

import re
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from agents.intake.worker import NOT_HANDLED, receive_message
from agents.runtime.approvals import decide, open_choice
from agents.runtime.arguments import number
from agents.runtime.calls import Call, IntakeRequest
from agents.runtime.context import AppContext
from agents.runtime.failures import explained
from agents.runtime.rights import Right, may
from agents.tasks.operations import read_task
from agents.tasks.pipeline.attachments import attach, with_attachments
from agents.tasks.tuning_operations import say_to_task
from bot.cards.renderer import CardRenderer
from bot.chat import pending_comments
from bot.chat.operations import ChatCommand, Handler
from bot.chat.secrets import OwnSecrets, take_up_secrets
from storage.auth.people import Person
from storage.chat import messages
from storage.chat.messages import Disposition, Message, NewMessage
from storage.config.secrets import Secrets
from storage.config.typed_secrets import take_secrets
from storage.db import Reader, Tx
from storage.errors import KinError
from storage.phrases import Phrase, phrase
from storage.runtime import approvals, events, outbox, waits
from storage.runtime.outbox import Address, OutboxMessage
from storage.runtime.waits import Reason, Wait
from storage.tasks import tasks

NEXT_PART_SECONDS = 1
SHORT_COMMAND = 200
SECRET_REDACTED = phrase("That held a key or a password. I struck it out and kept the rest, and no model sees it.")
_COMMAND = re.compile(r"/(\w[\w-]*)(?:@\w+)?(?:\s+(.*))?", re.DOTALL)


@dataclass(frozen=True)
class ChatContext:
    person: Person
    address: Address


ReplyHandler = Callable[[Call, OutboxMessage, str], Awaitable[None]]
ExactWordsHandler = Callable[[Call, OutboxMessage | None, str], Awaitable[bool]]
"""Sees a message before its secrets are struck out, and returns whether it dealt with it."""


class Dispatcher:
    def __init__(
        self,
        app: AppContext,
        commands: Sequence[ChatCommand],
        taps: Mapping[str, Handler],
        replies: Mapping[str, ReplyHandler],
        exact_words: ExactWordsHandler,
        own_secrets: OwnSecrets,
    ) -> None:
        self._app = app
        self._secrets = Secrets(app.home)
        self.commands = {command.name: command for command in commands}
        self._taps = {"decide": _decide, **taps}
        self._replies = replies
        self._exact_words = exact_words
        self._own_secrets = own_secrets

    async def tap(self, tx: Tx, chat: ChatContext, verb: str, arg: str) -> Phrase | None:
        try:
            if verb not in self._taps:
                raise KinError("That card is out of date. Use the newest one.")
            async with tx.attempt():
                return await self._taps[verb](self._call(tx, chat), arg)
        except Exception as error:
            return explained(error, "Handling a message or a tap", NOT_HANDLED)

    async def receive(
        self, tx: Tx, chat: ChatContext, message: NewMessage, reply_to: OutboxMessage | None = None
    ) -> int | None:
        """Returns the stored message's id when it went to Intake, or waits to be read."""
        text, typed = take_secrets(message.text)
        clean = messages.redacted(message.model_copy(update={"text": text}), self._secrets.last_known())
        if clean.text != message.text and await self.took_exact_words(tx, chat, message.text, reply_to):
            return None
        if await self.took_secrets(tx, chat, text, typed):
            return None
        if clean != message:
            await outbox.notify(tx, chat.address, SECRET_REDACTED)
        message = clean.model_copy(update={"about": message.about or (reply_to.task_id if reply_to else None)})
        if message.unread:
            unread = message.unread.model_copy(update={"reply_to": reply_to.id if reply_to else None})
            message = message.model_copy(update={"unread": unread})
        if begun := await self._begun_paste(tx, chat, message):
            return await self._continue_paste(tx, chat, begun, message)
        if message.unread:
            return await _hold(tx, chat, message)
        if (touched := await self._direct(tx, chat, message, reply_to)) is not None:
            if message.origin:  # Kept, so that an edit or a late part can find what it led to.
                stored = await messages.add(tx, message, chat.person.id)
                await messages.settle(tx, (stored,), fate=Disposition.DIRECT, tasks=touched)
            return None
        message_id = await receive_message(tx, chat.person, message)
        await _await_next_part(tx, message_id, message)
        return message_id

    async def took_exact_words(self, tx: Tx, chat: ChatContext, text: str, reply_to: OutboxMessage | None) -> bool:
        try:
            async with tx.attempt():
                return await self._exact_words(self._call(tx, chat), reply_to, text)
        except KinError as error:
            await outbox.notify(tx, chat.address, error.phrase)
            return True

    async def took_secrets(self, tx: Tx, chat: ChatContext, text: str, typed: Mapping[str, str]) -> bool:
        """Keeps or offers to keep what was struck out of `text`. True if the message asked for nothing else."""
        return bool(typed) and await take_up_secrets(self._call(tx, chat), text, typed, self._own_secrets)

    async def complete(self, tx: Tx, chat: ChatContext, *read: Message) -> None:
        """Takes up a message that waited to be read, or all the parts of one paste."""
        first, ids = read[0], tuple(one.id for one in read)
        reply_to = await outbox.get(tx, first.unread.reply_to or 0) if first.unread else None
        for one in read:
            await messages.rewrite(tx, one.model_copy(update={"unread": None}))
            await waits.release(tx, holder=one.holder)
        whole = messages.redacted(first.model_copy(update={"text": messages.words_of(read)}) if read[1:] else first)
        if not (whole.words or whole.attachments or (whole.material and not reply_to)):
            await messages.settle(tx, ids, fate=Disposition.DIRECT)
        elif (touched := await self._direct(tx, chat, whole, reply_to)) is not None:
            await messages.settle(tx, ids, fate=Disposition.DIRECT, tasks=touched)
        else:
            await _await_next_part(tx, first.id, first)

    def _call(self, tx: Tx, chat: ChatContext) -> Call:
        return Call(self._app, tx, chat.person, chat.address, in_chat=True)

    async def _begun_paste(self, tx: Tx, chat: ChatContext, message: NewMessage) -> list[Message]:
        """The parts of a long paste that this message continues. A short command never does."""
        command = _COMMAND.fullmatch(message.text.strip())
        if command and command[1].lower() in self.commands and len(message.text) < SHORT_COMMAND:
            return []
        is_text = message.text and not (message.unread and message.unread.upload)
        return await paste_of(tx, chat) if is_text else []

    async def _continue_paste(self, tx: Tx, chat: ChatContext, begun: list[Message], message: NewMessage) -> int:
        message_id = await _hold(tx, chat, message)
        if message.unread is None:
            stored = [one for one in await messages.pending(tx) if one.id == message_id]
            await self.complete(tx, chat, *begun, *stored)
        return message_id

    async def _direct(
        self, tx: Tx, chat: ChatContext, message: NewMessage, reply_to: OutboxMessage | None
    ) -> tuple[str, ...] | None:
        """Handles what needs no Intake, and returns the tasks that it spoke to. None leaves it to Intake."""
        before = await events.last_id(tx)
        try:
            async with tx.attempt():
                handled = await self._handled(tx, chat, message, reply_to)
        except Exception as error:
            await pending_comments.forget(tx, chat.person, chat.address)
            await outbox.notify(tx, chat.address, explained(error, "Handling a message or a tap", NOT_HANDLED))
            return ()
        return await messages.tasks_touched(tx, before) if handled else None

    async def _handled(self, tx: Tx, chat: ChatContext, message: NewMessage, reply_to: OutboxMessage | None) -> bool:
        if not message.words.strip():
            return bool(reply_to and message.attachments and await self._say_to_task(tx, chat, reply_to, message))
        tapped = await pending_comments.take(tx, chat.person, chat.address)
        if command := _COMMAND.fullmatch(message.text.strip()):
            before = await events.last_id(tx)
            await self._command(tx, chat, command[1].lower(), (command[2] or "").strip(), message.attachments)
            for task_id in await messages.tasks_touched(tx, before) if message.attachments or message.material else ():
                await attach(tx, chat.person, await tasks.get(tx, task_id), message.material, message.attachments)
        elif reply_to:
            return await self._reply(tx, chat, reply_to, message)
        elif tapped:
            await self._comment(tx, chat, tapped.approval_id, tapped.choice, message)
        else:
            return False
        return True

    async def _command(self, tx: Tx, chat: ChatContext, name: str, arg: str, files: tuple[Path, ...]) -> None:
        if name in self.commands:
            if answer := await self.commands[name].run(replace(self._call(tx, chat), attachments=files), arg):
                await outbox.notify(tx, chat.address, answer)
        elif (task := await tasks.find(tx, name)) and may(chat.person, Right.READ, task.project_id):
            # A task's id is written as a command so that it can be tapped.
            await read_task.in_chat(self._call(tx, chat), task=name)
        else:
            raise KinError("There is no command /{name}. /help lists them.", name=name)

    async def _reply(self, tx: Tx, chat: ChatContext, post: OutboxMessage, message: NewMessage) -> bool:
        if post.kind in self._replies:
            if message.heard or message.attachments:
                raise KinError("Answer that one with typed text only.")
            await self._replies[post.kind](self._call(tx, chat), post, message.text.strip())
            return True
        if post.approval_id:
            approval = await approvals.get(tx, post.approval_id)
            by_reply = next((choice.key for choice in approval.choices if choice.by_reply), None)
            if key := post.args.get("choice") or by_reply:
                await self._comment(tx, chat, approval.id, key, message)
                return True
        return await self._say_to_task(tx, chat, post, message)

    async def _comment(self, tx: Tx, chat: ChatContext, approval_id: int, key: str, message: NewMessage) -> None:
        approval, choice = await open_choice(tx, chat.person, approval_id, key)
        if message.heard and not (choice.by_reply and approval.task_id):
            raise KinError("A transcript may be wrong, so it decides nothing here. Tap the button again and type.")
        await decide(tx, chat.person, approval.id, key, await self._with_files(tx, chat, approval.task_id, message))

    async def _say_to_task(self, tx: Tx, chat: ChatContext, post: OutboxMessage, message: NewMessage) -> bool:
        task = await tasks.find(tx, post.task_id or "")
        if task is None or task.is_feature or task.status in tasks.ENDED:
            return False
        await say_to_task(self._call(tx, chat), task=task.id, text=await self._with_files(tx, chat, task.id, message))
        await outbox.notify(tx, chat.address, phrase("Passed on to {task}.", task=task.id), task_id=task.id, ring=False)
        return True

    async def _with_files(self, tx: Tx, chat: ChatContext, task_id: str | None, message: NewMessage) -> str:
        """Gives the message's files to the task, and returns its words with their paths."""
        if not message.attachments:
            return message.words.strip()
        if task_id is None:
            raise KinError("Answer that one with typed text only.")
        request = IntakeRequest(chat.person, chat.address, message.words, "", message.attachments)
        return await with_attachments(tx, self._app.rosters, await tasks.get(tx, task_id), request)


@dataclass(frozen=True)
class Chat:
    """The conversation, as Telegram, the terminal and the dashboard share it."""

    dispatcher: Dispatcher
    renderer: CardRenderer


async def paste_of(db: Reader, chat: ChatContext) -> list[Message]:
    """The parts so far of a paste whose rest may still come."""
    return [
        one
        for one in await messages.pending(db)
        if (one.address, one.person_id) == (chat.address, chat.person.id) and one.unread and not one.unread.upload
    ]


async def _hold(tx: Tx, chat: ChatContext, message: NewMessage) -> int:
    message_id = await receive_message(tx, chat.person, message)
    await waits.add(tx, Wait(holder=messages.holder(message_id), reason=Reason.INPUT))
    return message_id


async def _await_next_part(tx: Tx, message_id: int, message: NewMessage) -> None:
    """Albums and forwards come in bursts, and each part would start Intake anew."""
    if message.origin and (message.album or not message.words):
        until = time.time() + NEXT_PART_SECONDS
        await waits.add(tx, Wait(holder=messages.holder(message_id), reason=Reason.INPUT, until=until))


async def _decide(call: Call, arg: str) -> Phrase | None:
    approval_id, _, key = arg.partition(":")
    approval, choice = await open_choice(call.tx, call.person, number(approval_id) or 0, key)
    if choice.asks is None:
        await decide(call.tx, call.person, approval.id, key)
        return choice.label
    await pending_comments.ask_for_comment(call.tx, call.person, call.address, approval, key)
    return None
