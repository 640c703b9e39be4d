"""The owner's bot. It serves the people who were let in, and does nothing at all for anyone else."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from typing import Any

from loguru import logger

from agents import pairing
from agents.intake import Intake
from agents.office import Office
from agents.workers import keep_up
from bot.owner.desk import Visit
from bot.parts import Chat, Part
from bot.telegram.incoming import Other, Sender, Tapped, Written, parse
from bot.telegram.line import Line
from bot.telegram.pacing import Pace
from bot.telegram.polling import poll
from bot.telegram.sender import deliver
from storage import inbox, outbox, people
from storage.db import Tx
from storage.inbox import Arrival
from storage.messages import NewMessage
from storage.outbox import OWNER, Address
from storage.people import Person
from storage.phrases import Phrase, phrase
from storage.secrets import Secrets

CHANNEL = OWNER.channel
Courtesy = Callable[[], Coroutine[Any, Any, None]]


class OwnerBot:
    def __init__(
        self, office: Office, line: Line, chat: Chat, parts: Sequence[Part], intake: Intake, pace: Pace
    ) -> None:
        self._office = office
        self._db = office.db
        self._line = line
        self._chat = chat
        self._intake = intake
        self._pace = pace
        self._updates = {kind: handler for part in parts for kind, handler in part.updates.items()}
        self._screens = [screen for part in parts for screen in part.screens]
        self._tasks = asyncio.TaskGroup()

    async def run(self) -> None:
        async with self._tasks as group:
            group.create_task(
                poll(self._db, self._line, CHANNEL, screen=self._screen, report=self._report, pace=self._pace)
            )
            group.create_task(keep_up(self._db, ["inbox"], self._read_inbox))
            group.create_task(
                deliver(
                    self._db,
                    self._line,
                    CHANNEL,
                    self._chat.painter.draw,
                    home_chat=self._home_chat,
                    tables=("people",),
                    secrets=Secrets(self._office.home).values,
                    pace=self._pace,
                )
            )

    def _screen(self, raw: dict[str, Any]) -> dict[str, Any]:
        for screen in self._screens:
            raw = screen(raw)
        return raw

    async def _home_chat(self) -> int | None:
        owner = await people.first_owner(self._db)
        return owner.id if owner else None

    async def _report(self, trouble: Phrase | None) -> None:
        if trouble:
            logger.warning("{}", trouble)
            async with self._db.transaction() as tx:
                await outbox.notify(tx, OWNER, trouble)

    async def _read_inbox(self) -> None:
        for arrival in await inbox.unhandled(self._db, CHANNEL):
            async with self._db.transaction() as tx:
                courtesy = await self._guarded(tx, arrival)
                await inbox.handled(tx, arrival.id)
            if courtesy:
                self._tasks.create_task(courtesy())

    async def _guarded(self, tx: Tx, arrival: Arrival) -> Courtesy | None:
        try:
            async with tx.attempt():
                return await self._handle(tx, parse(arrival.raw))
        except Exception:
            logger.exception("An update could not be handled")
            await outbox.notify(tx, OWNER, phrase("Kin could not handle a message. Its log has the details."))
            return None

    async def _handle(self, tx: Tx, update: Written | Tapped | Other) -> Courtesy | None:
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
                return lambda: self._line.answer_tap(update.query_id)
            await self._pair(tx, update)
            return None
        visit = Visit(person, await _address(tx, person, update.thread))
        if isinstance(update, Tapped):
            answer = await self._chat.desk.tap(tx, visit, update.verb, update.arg)
            words = self._chat.painter.languages.of(person.language)
            return lambda: self._line.answer_tap(update.query_id, words.say(answer) if answer else "")
        return await self._written(tx, visit, update)

    async def _written(self, tx: Tx, visit: Visit, written: Written) -> Courtesy | None:
        if written.edited:
            return None
        if written.media or written.unreadable or not written.text:
            await outbox.notify(tx, visit.address, phrase("I cannot read that. Write it as text."))
            return None
        reply_to = await outbox.post_of(tx, CHANNEL, written.chat, written.reply_to) if written.reply_to else None
        own, material = ("", written.text) if written.forwarded_from else (written.text, written.quote)
        message = NewMessage(address=visit.address, text=own, material=material)
        if await self._chat.desk.receive(tx, visit, message, reply_to):
            return lambda: self._line.react(written.chat, written.message_id, "👀")
        return None

    async def _pair(self, tx: Tx, written: Written) -> None:
        command, _, code = written.text.partition(" ")
        sender = written.sender
        if command == "/start" and (
            person := await pairing.join(tx, code.strip(), sender.id, sender.name, sender.language or "en")
        ):
            logger.info("{} joined as {}", person.name, person.role)
            await outbox.post(tx, await _address(tx, person, None), "help")


async def _recognise(tx: Tx, sender: Sender) -> Person | None:
    known = await people.get(tx, sender.id)
    if known is None:
        return None
    person = known.model_copy(update={"name": sender.name, "language": sender.language or known.language})
    if person != known:
        await people.save(tx, person)
    return person


async def _address(tx: Tx, person: Person, thread: int | None) -> Address:
    owner = await people.first_owner(tx)
    return Address(chat=None if owner and owner.id == person.id else person.id, thread=thread)
