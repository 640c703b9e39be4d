"""Intake: it reads what a person wrote, answers, and routes what they asked for."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any

from agents.actions import Action, Request, answer_type
from agents.departments import Department
from agents.engine.protocol import Job
from agents.office import Office
from agents.rights import Right, may, visible
from agents.runner import Charge, Parked, Runner, why_no_answer
from agents.team.briefing import clip, material, pictures
from agents.workers import Jobs, Worker, keep_running
from storage import events, messages, outbox, people, projects, tasks, waits
from storage.db import Tx
from storage.messages import Message, NewMessage
from storage.people import Person
from storage.phrases import KinError, phrase

HISTORY = 12
HISTORY_SHARE = 500
NEW_SHARE = 12_000
TASKS_SHOWN = 20
MAX_ACTIONS = 20


async def hear(tx: Tx, person: Person, message: NewMessage) -> int:
    """Stores a message for Intake. One that comes before the last was acted on joins it."""
    message_id = await messages.add(tx, message, person.id)
    await events.record(tx, "message.heard", person_id=person.id, message_id=message_id)
    return message_id


class Intake:
    def __init__(self, office: Office, runner: Runner, actions: Sequence[Action]) -> None:
        self._office = office
        self._db = office.db
        self._runner = runner
        self._actions = {action.kind: action for action in actions}
        self._answer = answer_type(actions)
        self.jobs = Jobs(self._wanted)

    def department(self) -> Department:
        return Department(workers=(partial(keep_running, self._db, ["messages", "waits"], self.jobs),))

    def job(self, prompt: str = "") -> Job[Any]:
        roster = self._office.rosters.of(None)
        job = self._runner.staff_job("intake", prompt, self._answer)
        guide = "\n".join(roster.render(f"actions/{kind}.md").strip() for kind in self._actions)
        return replace(job, system=f"{job.system}\n{guide}")

    async def _wanted(self, running: frozenset[Any]) -> dict[tuple[Message, ...], Worker]:
        """A request is keyed by its messages, so one more of them cancels the run and starts another."""
        batches: dict[object, list[Message]] = defaultdict(list)
        for message in await messages.pending(self._db):
            batches[message.address, message.person_id].append(message)
        waiting = await waits.holders(self._db) if batches else frozenset()
        ready = [tuple(batch) for batch in batches.values() if not any(one.holder in waiting for one in batch)]
        return {batch: partial(self._handle, batch) for batch in ready}

    async def _handle(self, batch: tuple[Message, ...]) -> None:
        person = await people.get(self._db, batch[0].person_id or 0)
        if person is None:  # They were removed while their message waited.
            async with self._db.transaction() as tx:
                return await messages.settle(tx, tuple(message.id for message in batch))
        request = Request(
            person=person,
            address=batch[0].address,
            text="\n".join(message.text for message in batch if message.text),
            material="\n\n".join(message.material for message in batch if message.material),
            attachments=tuple(path for message in batch for path in message.attachments),
        )
        job = replace(self.job(await self._prompt(person, batch)), images=pictures(request.attachments))
        try:
            outcome = await self._runner.run(job, Charge(batch[0].holder))
        except Parked:
            return None
        async with self._db.transaction() as tx:
            if not set(batch) <= set(await messages.pending(tx)):
                return None
            await messages.settle(tx, tuple(message.id for message in batch))
            if outcome.answer is None:
                notice = phrase(
                    "{cause}\nNothing was done. Write again, or use /new.",
                    cause=why_no_answer("Intake", outcome),
                )
                await outbox.notify(tx, request.address, notice)
            else:
                await self._act(tx, request, outcome.answer.reply, outcome.answer.actions)
        return None

    async def _act(self, tx: Tx, request: Request, reply: str, wanted: Sequence[Any]) -> None:
        if reply.strip():
            await outbox.post(tx, request.address, "reply", text=reply)
        done = []
        for one in wanted[:MAX_ACTIONS]:
            action = self._actions[one.kind]
            try:
                if not request.text.strip() and not action.on_material:
                    raise KinError("Forwarded text gives no orders. Tell me what to do with it.")
                async with tx.attempt():
                    await action.perform(tx, request, one)
                done.append(f"[{one.kind} done]")
            except KinError as error:
                await outbox.notify(tx, request.address, error.phrase)
                done.append(f"[{one.kind} refused: {error}]")
        if len(wanted) > MAX_ACTIONS:
            notice = phrase("I took the first {most} requests. Send the rest again.", most=MAX_ACTIONS)
            await outbox.notify(tx, request.address, notice)
        await messages.add(tx, NewMessage(address=request.address, text=" ".join([reply, *done])), None)

    async def _prompt(self, person: Person, batch: Sequence[Message]) -> str:
        db = self._db
        known = [project for project in await projects.active(db) if may(person, Right.READ, project.id)]
        history = await messages.recent(db, batch[0].address, HISTORY)
        share = NEW_SHARE // len(batch)
        return self._office.rosters.of(None).render(
            "messages/intake.md",
            projects=known,
            about_length=160 if len(known) <= 20 else 60,
            tasks=await tasks.newest(db, projects=visible(person), limit=TASKS_SHOWN),
            history=[
                (
                    "You" if one.person_id is None else "Person",
                    f"{clip(one.text, HISTORY_SHARE)} {material(one.material, HISTORY_SHARE)}".strip(),
                )
                for one in history
            ],
            messages=[(one, clip(one.text, max(share, 4096)), material(one.material, share)) for one in batch],
            now=datetime.now(self._office.config.now.zone).strftime("%a %Y-%m-%d %H:%M %Z"),
        )
