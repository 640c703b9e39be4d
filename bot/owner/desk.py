"""The chat on any screen: what a command, a tap or a reply does. Every answer goes out through the outbox."""

import re
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass

from agents.approvals import decide, open_choice
from agents.intake import hear
from agents.pipeline import lifecycle, steering
from agents.rights import Right, require
from agents.team.roster import Rosters
from storage import approvals, outbox, state, tasks
from storage.db import Tx
from storage.messages import NewMessage
from storage.outbox import Address, Post
from storage.people import Person
from storage.phrases import KinError, Phrase, phrase
from storage.record import Record

COMMENT_SECONDS = 600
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


class _Awaited(Record):
    """A choice that was tapped and still lacks its comment."""

    approval_id: int
    choice: str
    until: float


class Desk:
    def __init__(
        self,
        rosters: Rosters,
        commands: Sequence[Command],
        taps: Mapping[str, Handler],
        replies: Mapping[str, ReplyHandler],
    ) -> None:
        self._rosters = rosters
        self.commands = {command.name: command for command in commands}
        self._taps = {"decide": _decide, **taps}
        self._replies = replies

    async def tap(self, tx: Tx, visit: Visit, verb: str, arg: str) -> Phrase | None:
        try:
            if verb not in self._taps:
                raise KinError("That card is out of date. Use the newest one.")
            async with tx.attempt():
                return await self._taps[verb](tx, visit, arg)
        except KinError as error:
            return error.phrase

    async def receive(self, tx: Tx, visit: Visit, message: NewMessage, reply_to: Post | None = None) -> int | None:
        """Returns the stored message's id when it went to Intake."""
        try:
            async with tx.attempt():
                if await self._handled(tx, visit, message, reply_to):
                    return None
                about = message.about or (reply_to.task_id if reply_to else None)
                return await hear(tx, visit.person, message.model_copy(update={"about": about}))
        except KinError as error:
            await state.put(tx, _awaited_name(visit), None)
            await outbox.notify(tx, visit.address, error.phrase)
            return None

    async def _handled(self, tx: Tx, visit: Visit, message: NewMessage, reply_to: Post | None) -> bool:
        words = message.text.strip()
        if not words:
            return False
        awaited = await _take_awaited(tx, visit)
        if command := _COMMAND.fullmatch(words):
            await self._command(tx, visit, command[1].lower(), (command[2] or "").strip())
        elif reply_to:
            return await self._reply(tx, visit, reply_to, words)
        elif awaited:
            await decide(tx, visit.person, awaited.approval_id, awaited.choice, words)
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

    async def _reply(self, tx: Tx, visit: Visit, post: Post, words: str) -> bool:
        if post.kind in self._replies:
            await self._replies[post.kind](tx, visit, post, words)
            return True
        if post.approval_id:
            approval = await approvals.get(tx, post.approval_id)
            by_reply = next((choice.key for choice in approval.choices if choice.by_reply), None)
            if key := post.args.get("choice") or by_reply:
                await decide(tx, visit.person, approval.id, key, words)
                return True
        task = await tasks.find(tx, post.task_id or "")
        if task is None or task.status in tasks.ENDED:
            return False
        await steering.say(tx, self._rosters, visit.person, task.id, words)
        await outbox.notify(
            tx, visit.address, phrase("Passed on to {task}.", task=task.id), task_id=task.id, ring=False
        )
        return True


async def show_task(tx: Tx, visit: Visit, task_id: str) -> None:
    task = await tasks.get(tx, task_id)
    require(visit.person, Right.READ, task.project_id)
    await lifecycle.show(tx, task, visit.address)


async def _decide(tx: Tx, visit: Visit, arg: str) -> Phrase | None:
    number, _, key = arg.partition(":")
    known = number.isascii() and number.isdecimal() and len(number) < 18
    approval, choice = await open_choice(tx, visit.person, int(number) if known else 0, key)
    if choice.asks is None:
        await decide(tx, visit.person, approval.id, key)
        return choice.label
    awaited = _Awaited(approval_id=approval.id, choice=key, until=time.time() + COMMENT_SECONDS)
    await state.put(tx, _awaited_name(visit), awaited)
    await outbox.post(tx, visit.address, "comment", task_id=approval.task_id, approval_id=approval.id, choice=key)
    return None


def _awaited_name(visit: Visit) -> str:
    return f"comment:{visit.address.channel}:{visit.address.thread}:{visit.person.id}"


async def _take_awaited(tx: Tx, visit: Visit) -> _Awaited | None:
    """People often type their comment without replying to the prompt, so the next message counts too."""
    stored = await state.get(tx, _awaited_name(visit))
    if stored is None:
        return None
    await state.put(tx, _awaited_name(visit), None)
    awaited = _Awaited.model_validate(stored)
    still_open = (await approvals.get(tx, awaited.approval_id)).state is approvals.State.PENDING
    return awaited if still_open and awaited.until > time.time() else None
