"""Intake: it reads what a person wrote, answers, and routes what they asked for."""

import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from loguru import logger

from agents.execution import provider
from agents.execution.engine.protocol import Job
from agents.execution.engine.schema import compact_schema
from agents.execution.runner import Runner, why_no_answer
from agents.execution.team.briefing import pictures
from agents.intake import answers, confirmations, edits, failures, multipart
from agents.intake.actions import answer_type, intake_actions
from agents.intake.context import intake_prompt, json_size
from agents.intake.drafts import PartialAnswers
from agents.intake.events import MessageReceived
from agents.intake.looking import Lookout
from agents.projects import batches
from agents.runtime.calls import Call, IntakeRequest
from agents.runtime.context import AppContext
from agents.runtime.features import Feature
from agents.runtime.parking import Parked, RunOwner, why_parked
from agents.runtime.queue import AgentJob, AgentQueue, CrashCounter
from agents.runtime.retries import on_retry
from agents.runtime.workers import keep_running
from agents.tasks.pipeline.attachments import add_to_task
from storage.auth import people
from storage.auth.people import AccessLevel, Person
from storage.chat import messages
from storage.chat.messages import Disposition, Message, NewMessage
from storage.db import Reader, Tx
from storage.errors import KinError
from storage.phrases import Phrase, phrase
from storage.runtime import events, outbox, waits
from storage.runtime.events import publish
from storage.runtime.outbox import Address
from storage.runtime.waits import Reason

TURNS = 12
MAX_PICTURES = 20
ENVELOPE_BYTES = 1800  # What the CLI, the template and the tools' schemas add to a request.
NOBODY = Person(id=0, name="", role=AccessLevel.VIEWER, projects=())
NOT_HANDLED = phrase("Kin could not handle a message. Its log has the details.")
PASSED_OVER = phrase("Claude keeps failing on this message, though it answered a later one.")

Batch = tuple[Message, ...]


async def receive_message(tx: Tx, person: Person, message: NewMessage) -> int:
    """Stores a message for Intake. One that comes before the last was acted on joins it, and ends its pause."""
    if earlier := [one.holder for one in await _pending(tx, message.address, person.id)]:
        await provider.hasten(tx, earlier)
        await waits.release(tx, holder=earlier[0], reason=Reason.CRASH)
    message_id = await messages.add(tx, message, person.id)
    await publish(tx, MessageReceived(person_id=person.id, message_id=message_id))
    return message_id


class Intake:
    def __init__(self, app: AppContext, runner: Runner) -> None:
        self._app = app
        self._db = app.db
        self._runner = runner
        self._actions = intake_actions()
        self._answer = answer_type(list(self._actions.values()))
        self._schema_bytes = json_size(compact_schema(self._answer))
        self.jobs = AgentQueue(app.db, self._due)
        self._started = time.time()
        self.drafts = PartialAnswers()

    def feature(self) -> Feature:
        return Feature(
            stoppable=(self.jobs,),
            workers=(partial(keep_running, self._db, self.jobs),),
            approval_handlers={
                edits.CORRECTION: partial(edits.send_correction, self._app.rosters),
                confirmations.APPROVAL: partial(confirmations.carry_out, self._app, self._actions),
                failures.APPROVAL: on_retry(failures.FailedMessages, failures.read_again),
                batches.APPROVAL: partial(batches.carry_out, self._app.config),
            },
        )

    def job(self, prompt: str = "", lookout: Lookout | None = None) -> Job[Any]:
        """Without `lookout`, its tools see no project."""
        roster = self._app.rosters.of(None)
        job = self._runner.staff_job("intake", prompt, self._answer)
        guide = "\n".join(action.guide(roster) for action in self._actions.values())
        tools, caps = (lookout or Lookout(self._app, NOBODY)).tools(), replace(job.caps, turns=TURNS)
        return replace(job, system=f"{job.system}\n{guide}", own_tools=tools, caps=caps, urgent=True)

    async def _due(self, running: frozenset[Batch]) -> list[AgentJob]:
        """A request is keyed by its messages, so one more of them cancels the run and starts another."""
        grouped: dict[object, list[Message]] = defaultdict(list)
        for message in await messages.pending(self._db):
            grouped[message.address, message.person_id].append(message)
        return [
            AgentJob(
                batch,
                CrashCounter(batch[0].holder),
                run=partial(self._handle, batch),
                on_failure=partial(_fail, batch),
                on_park=partial(_reassure, batch),
                holders=tuple(one.holder for one in batch),
                urgent=batch[-1].created_at > self._started,
            )
            for batch in map(tuple, grouped.values())
            if not any(one.unread for one in batch)
        ]

    async def _handle(self, batch: Batch) -> None:
        person = await people.get(self._db, batch[0].person_id)
        if person is None:  # They were removed while their message waited.
            async with self._db.transaction() as tx:
                return await messages.settle(tx, _ids(batch))
        request = await multipart.request_of(self._db, person, batch)
        if (first := await multipart.late_for(self._db, batch)) and await self._join(first, batch, request):
            return None
        began = time.time()
        try:
            return await self._ask(batch, request)
        except Parked:
            if not await provider.keeps_failing(self._db, batch[0].holder, began):
                raise
            return await self._ask_later_ones(batch, person)

    async def _ask_later_ones(self, batch: Batch, person: Person) -> None:
        """Leaves out the first requests, one after another. In an outage the rest fail too, and all stay together."""
        for first, *_ in multipart.requests_in(batch)[1:]:
            skipped = batch.index(first)
            with suppress(Parked):
                return await self._ask(batch, await multipart.request_of(self._db, person, batch[skipped:]), skipped)
        raise Parked(Reason.OVERLOAD)

    async def _join(self, first: Sequence[Message], batch: Batch, request: IntakeRequest) -> bool:
        """Gives late parts to the tasks of their request, or has the whole request read again."""
        async with self._db.transaction() as tx:
            if not await _unchanged(tx, batch):
                return True
            if first[0].fate is Disposition.ANSWERED:
                await messages.settle(tx, _ids(first), pending=True)
                return True
            try:
                async with tx.attempt():
                    opened = await multipart.open_tasks(tx, first)
                    for task in opened:
                        await add_to_task(tx, self._app.rosters, task, request)
            except KinError:  # The task can take no more, so the parts are a request of their own.
                return False
            if ids := tuple(task.id for task in opened):
                await messages.settle(tx, _ids(batch), fate=Disposition.ACTED, tasks=ids)
                notice = phrase("Added to {task}.", task=", ".join(ids))
                await outbox.notify(tx, request.address, notice, task_id=ids[0], ring=False)
            return bool(ids)

    async def _ask(self, whole: Batch, request: IntakeRequest, skipped: int = 0) -> None:
        """Messages that were `skipped` then wait for a tap, since the later ones may have overruled them."""
        batch = whole[skipped:]
        job = self.job(lookout=(lookout := Lookout(self._app, request.person)))
        taken = json_size([job.system, *(one.description for one in job.own_tools)])
        taken += self._schema_bytes + ENVELOPE_BYTES
        prompt, lookout.read_untrusted = await intake_prompt(self._app, request, batch, taken)
        job = replace(job, prompt=prompt, images=pictures(request.attachments)[-MAX_PICTURES:])
        with self.drafts.writing(request.address) as draft:
            outcome = await self._runner.run(job, RunOwner(batch[0].holder, person_id=request.person.id), draft.listen)
        async with self._db.transaction() as tx:
            if not await _unchanged(tx, whole):
                return
            if skipped:
                await failures.set_aside(tx, whole[:skipped], PASSED_OVER)
            if outcome.answer is None:
                await failures.set_aside(tx, batch, why_no_answer("Intake", outcome))
            else:
                await self._carry_out(tx, batch, replace(request, untrusted=lookout.read_untrusted), outcome.answer)

    async def _carry_out(self, tx: Tx, batch: Batch, request: IntakeRequest, answer: Any) -> None:
        """Applies Intake's answer. Errors are caught here, or the request would stay pending and be paid for again."""
        before = await events.last_id(tx)
        try:
            async with tx.attempt():
                call = Call(self._app, tx, request.person, request.address, in_chat=True, request=request)
                acted = await answers.act(call, self._actions, answer.reply, answer.actions)
        except Exception:
            logger.exception("Intake's answer could not be carried out")
            await failures.set_aside(tx, batch, NOT_HANDLED)
            return
        fate = Disposition.ACTED if acted else Disposition.ANSWERED
        await messages.settle(tx, _ids(batch), fate=fate, tasks=await messages.tasks_touched(tx, before))
        if batch[1:]:
            await provider.end_holds_on(tx, [one.holder for one in batch[1:]])


async def _reassure(batch: Batch, tx: Tx) -> None:
    if await messages.reassure(tx, batch[0].id):
        await say_kept(tx, batch[0].address, batch[0].holder)


async def say_kept(tx: Tx, to: Address, holder: str) -> None:
    """Says why the answer is delayed, and blames Claude only when it is Claude."""
    kept = phrase("Your message is kept. I will answer as soon as Claude can be used again.")
    if own := await waits.reasons(tx, holder) & {Reason.BUDGET, Reason.DISK, Reason.CRASH}:
        kept = phrase("{cause} Your message is kept, and I will answer when I can.", cause=why_parked(min(own)))
    await outbox.notify(tx, to, kept, ring=False)


async def _fail(batch: Batch, tx: Tx, why: Phrase) -> None:
    if await _unchanged(tx, batch):
        await failures.set_aside(tx, batch, why)


def _ids(batch: Sequence[Message]) -> tuple[int, ...]:
    return tuple(message.id for message in batch)


async def _unchanged(tx: Tx, batch: Batch) -> bool:
    """Nothing was added, edited or stopped since the batch was read."""
    return batch == await _pending(tx, batch[0].address, batch[0].person_id)


async def _pending(db: Reader, address: Address, person_id: int | None) -> Batch:
    return tuple(one for one in await messages.pending(db) if (one.address, one.person_id) == (address, person_id))
