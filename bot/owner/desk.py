"""The chat on any screen: what a command, a tap or a reply does. Every answer goes out through the outbox."""

import re
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass

from loguru import logger

from agents.actions import Request
from agents.approvals import decide, open_choice
from agents.conversation import parts
from agents.intake import NOT_HANDLED, hear
from agents.office import Office
from agents.pipeline import lifecycle, steering
from agents.reading import readable_task
from bot.owner import awaited
from bot.owner.arguments import number
from storage import approvals, events, messages, outbox, tasks, waits
from storage.db import Reader, Tx
from storage.messages import Fate, Message, NewMessage
from storage.outbox import Address, Post
from storage.people import Person
from storage.phrases import KinError, Phrase, phrase
from storage.secrets import Secrets
from storage.waits import Reason, Wait

NEXT_PART_SECONDS = 1
SHORT_COMMAND = 200
SECRET_STRUCK = phrase("That held a key or a password. I struck it out and kept the rest, and no model sees it.")
_COMMAND = re.compile(r"/(\w[\w-]*)(?:@\w+)?(?:\s+(.*))?", re.DOTALL)


@dataclass(frozen=True)
class Visit:
    person: Person
    address: Address


Handler = Callable[[Tx, Visit, str], Awaitable[Phrase | None]]
"""Takes a command's or a button's argument. What it returns is said back in a word."""

ReplyHandler = Callable[[Tx, Visit, Post, str], Awaitable[None]]


@dataclass(frozen=True)
class Command:
    name: str
    about: Phrase
    run: Handler
    in_menu: bool = True


class Desk:
    def __init__(
        self,
        office: Office,
        commands: Sequence[Command],
        taps: Mapping[str, Handler],
        replies: Mapping[str, ReplyHandler],
    ) -> None:
        self._rosters = office.rosters
        self._secrets = Secrets(office.home)
        self.commands = {command.name: command for command in commands}
        self._taps = {"decide": _decide, **taps}
        self._replies = replies

    async def tap(self, tx: Tx, visit: Visit, verb: str, arg: str) -> Phrase | None:
        try:
            if verb not in self._taps:
                raise KinError("That card is out of date. Use the newest one.")
            async with tx.attempt():
                return await self._taps[verb](tx, visit, arg)
        except Exception as error:
            return _explained(error)

    async def receive(self, tx: Tx, visit: Visit, message: NewMessage, reply_to: Post | None = None) -> int | None:
        """Returns the stored message's id when it went to Intake, or waits to be read."""
        if (clean := messages.struck(message, self._secrets.last_known())) != message:
            await outbox.notify(tx, visit.address, SECRET_STRUCK)
        message = clean.model_copy(update={"about": message.about or (reply_to.task_id if reply_to else None)})
        if message.unread:
            unread = message.unread.model_copy(update={"reply_to": reply_to.id if reply_to else None})
            message = message.model_copy(update={"unread": unread})
        if begun := await self._begun_paste(tx, visit, message):
            return await self._go_on(tx, visit, begun, message)
        if message.unread:
            return await _hold(tx, visit, message)
        if (touched := await self._direct(tx, visit, message, reply_to)) is not None:
            if message.origin:  # Kept, so that an edit or a late part can find what it led to.
                stored = await messages.add(tx, message, visit.person.id)
                await messages.settle(tx, (stored,), fate=Fate.DIRECT, tasks=touched)
            return None
        message_id = await hear(tx, visit.person, message)
        await _await_next_part(tx, message_id, message)
        return message_id

    async def complete(self, tx: Tx, visit: Visit, *read: Message) -> None:
        """Takes up a message that waited to be read, or all the parts of one paste."""
        first, ids = read[0], tuple(one.id for one in read)
        reply_to = await outbox.get(tx, first.unread.reply_to or 0) if first.unread else None
        for one in read:
            await messages.rewrite(tx, one.model_copy(update={"unread": None}))
            await waits.release(tx, holder=one.holder)
        whole = messages.struck(first.model_copy(update={"text": messages.words_of(read)}) if read[1:] else first)
        if not (whole.words or whole.attachments or (whole.material and not reply_to)):
            await messages.settle(tx, ids, fate=Fate.DIRECT)
        elif (touched := await self._direct(tx, visit, whole, reply_to)) is not None:
            await messages.settle(tx, ids, fate=Fate.DIRECT, tasks=touched)
        else:
            await _await_next_part(tx, first.id, first)

    async def _begun_paste(self, tx: Tx, visit: Visit, message: NewMessage) -> list[Message]:
        """The parts of a long paste that this message continues. A short command never does."""
        command = _COMMAND.fullmatch(message.text.strip())
        if command and command[1].lower() in self.commands and len(message.text) < SHORT_COMMAND:
            return []
        is_text = message.text and not (message.unread and message.unread.upload)
        return await paste_of(tx, visit) if is_text else []

    async def _go_on(self, tx: Tx, visit: Visit, begun: list[Message], message: NewMessage) -> int:
        message_id = await _hold(tx, visit, message)
        if message.unread is None:
            stored = [one for one in await messages.pending(tx) if one.id == message_id]
            await self.complete(tx, visit, *begun, *stored)
        return message_id

    async def _direct(self, tx: Tx, visit: Visit, message: NewMessage, reply_to: Post | None) -> tuple[str, ...] | None:
        """Handles what needs no Intake, and returns the tasks that it spoke to. None leaves it to Intake."""
        before = await events.last_id(tx)
        try:
            async with tx.attempt():
                handled = await self._handled(tx, visit, message, reply_to)
        except Exception as error:
            await awaited.forget(tx, visit.person, visit.address)
            await outbox.notify(tx, visit.address, _explained(error))
            return ()
        return await messages.tasks_touched(tx, before) if handled else None

    async def _handled(self, tx: Tx, visit: Visit, message: NewMessage, reply_to: Post | None) -> bool:
        if not message.words.strip():
            return bool(reply_to and message.attachments and await self._speak(tx, visit, reply_to, message))
        tapped = await awaited.take(tx, visit.person, visit.address)
        if command := _COMMAND.fullmatch(message.text.strip()):
            before = await events.last_id(tx)
            await self._command(tx, visit, command[1].lower(), (command[2] or "").strip())
            for task_id in await messages.tasks_touched(tx, before) if message.attachments or message.material else ():
                await parts.enclose(
                    tx, visit.person, await tasks.get(tx, task_id), message.material, message.attachments
                )
        elif reply_to:
            return await self._reply(tx, visit, reply_to, message)
        elif tapped:
            await self._comment(tx, visit, tapped.approval_id, tapped.choice, message)
        else:
            return False
        return True

    async def _command(self, tx: Tx, visit: Visit, name: str, arg: str) -> None:
        if name in self.commands:
            if answer := await self.commands[name].run(tx, visit, arg):
                await outbox.notify(tx, visit.address, answer)
        elif await tasks.find(tx, name):  # A task's id is written as a command so that it can be tapped.
            await show_task(tx, visit, name)
        else:
            raise KinError("There is no command /{name}. /help lists them.", name=name)

    async def _reply(self, tx: Tx, visit: Visit, post: Post, message: NewMessage) -> bool:
        if post.kind in self._replies:
            if message.heard or message.attachments:
                raise KinError("Answer that one with typed text only.")
            await self._replies[post.kind](tx, visit, post, message.text.strip())
            return True
        if post.approval_id:
            approval = await approvals.get(tx, post.approval_id)
            by_reply = next((choice.key for choice in approval.choices if choice.by_reply), None)
            if key := post.args.get("choice") or by_reply:
                await self._comment(tx, visit, approval.id, key, message)
                return True
        return await self._speak(tx, visit, post, message)

    async def _comment(self, tx: Tx, visit: Visit, approval_id: int, key: str, message: NewMessage) -> None:
        approval, choice = await open_choice(tx, visit.person, approval_id, key)
        if message.heard and not (choice.by_reply and approval.task_id):
            raise KinError("A transcript may be wrong, so it decides nothing here. Tap the button again and type.")
        await decide(tx, visit.person, approval.id, key, await self._with_files(tx, visit, approval.task_id, message))

    async def _speak(self, tx: Tx, visit: Visit, post: Post, message: NewMessage) -> bool:
        task = await tasks.find(tx, post.task_id or "")
        if task is None or task.is_feature or task.status in tasks.ENDED:
            return False
        await steering.say(
            tx, self._rosters, visit.person, task.id, await self._with_files(tx, visit, task.id, message)
        )
        await outbox.notify(
            tx, visit.address, phrase("Passed on to {task}.", task=task.id), task_id=task.id, ring=False
        )
        return True

    async def _with_files(self, tx: Tx, visit: Visit, task_id: str | None, message: NewMessage) -> str:
        """Gives the message's files to the task, and returns its words with their paths."""
        if not message.attachments:
            return message.words.strip()
        if task_id is None:
            raise KinError("Answer that one with typed text only.")
        request = Request(visit.person, visit.address, message.words, "", message.attachments)
        return await parts.with_enclosures(tx, self._rosters, await tasks.get(tx, task_id), request)


def _explained(error: Exception) -> Phrase:
    if isinstance(error, KinError):
        return error.phrase
    logger.opt(exception=error).error("A message or a tap could not be handled")
    return NOT_HANDLED


async def paste_of(db: Reader, visit: Visit) -> list[Message]:
    """The parts so far of a paste whose rest may still come."""
    return [
        one
        for one in await messages.pending(db)
        if (one.address, one.person_id) == (visit.address, visit.person.id) and one.unread and not one.unread.upload
    ]


async def _hold(tx: Tx, visit: Visit, message: NewMessage) -> int:
    message_id = await hear(tx, visit.person, message)
    await waits.add(tx, Wait(holder=messages.holder(message_id), reason=Reason.INPUT))
    return message_id


async def _await_next_part(tx: Tx, message_id: int, message: NewMessage) -> None:
    """Albums and forwards come in bursts, and each part would start Intake anew."""
    if message.origin and (message.album or not message.words):
        until = time.time() + NEXT_PART_SECONDS
        await waits.add(tx, Wait(holder=messages.holder(message_id), reason=Reason.INPUT, until=until))


async def show_task(tx: Tx, visit: Visit, task_id: str) -> None:
    await lifecycle.show(tx, await readable_task(tx, visit.person, task_id), visit.address)


async def _decide(tx: Tx, visit: Visit, arg: str) -> Phrase | None:
    approval_id, _, key = arg.partition(":")
    approval, choice = await open_choice(tx, visit.person, number(approval_id) or 0, key)
    if choice.asks is None:
        await decide(tx, visit.person, approval.id, key)
        return choice.label
    await awaited.ask_for_comment(tx, visit.person, visit.address, approval, key)
    return None
