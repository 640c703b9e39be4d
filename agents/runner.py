"""Every run of an agent goes through here, to be recorded, and parked when the provider cannot serve it."""

import asyncio
import time
from dataclasses import dataclass
from functools import partial

from agents.engine.protocol import A, Acted, Caps, Ending, Engine, Event, Job, Listener, Outcome, Said, Spent
from agents.office import Office
from agents.process.policy import Policy
from storage import events, outbox, runs, waits
from storage.db import Tx
from storage.phrases import Phrase, phrase
from storage.waits import Reason, Wait

STAFF_SECONDS = 300
STAFF_TURNS = 8
PARKED_SECONDS = 60
SAID_CHARACTERS = 4000

_PROVIDER_TROUBLE = {
    Ending.LOGIN: Reason.LOGIN,
    Ending.USAGE_LIMIT: Reason.USAGE_LIMIT,
    Ending.OVERLOADED: Reason.OVERLOAD,
}


@dataclass(frozen=True)
class Charge:
    """Whose run it is."""

    holder: str
    """What is parked if the run cannot be made now."""
    project_id: str | None = None
    task_id: str | None = None
    step_id: int | None = None
    background: bool = False
    """Nobody asked for it just now, so it yields when quota is short."""


class Parked(Exception):
    """A wait is stored for the charge's holder. The caller only has to stop, and try again when it is due."""


class Runner:
    def __init__(self, office: Office, engine: Engine) -> None:
        self._office = office
        self._engine = engine

    def caps(self) -> Caps:
        settings = self._office.config.now
        return Caps(settings.limits.run_minutes * 60, settings.limits.run_turns, settings.budgets.run)

    def staff_job(self, name: str, prompt: str, answer: type[A], project_id: str | None = None) -> Job[A]:
        """A run with no tools, which only reads its prompt and answers."""
        roster, home = self._office.rosters.of(project_id), self._office.home
        staff = roster.staff(name)
        return Job(
            role=name,
            system=roster.system(name),
            prompt=prompt,
            answer=answer,
            model=staff.model,
            effort=staff.effort,
            caps=Caps(STAFF_SECONDS, STAFF_TURNS, self.caps().usd),
            policy=Policy(folder=home.folder("desk"), hidden=(home.root,)),
        )

    async def run(self, job: Job[A], charge: Charge, listen: Listener | None = None) -> Outcome[A]:
        db = self._office.db
        async with db.transaction() as tx:
            run_id = await runs.begin(
                tx,
                role=job.role,
                model=job.model,
                project_id=charge.project_id,
                task_id=charge.task_id,
                step_id=charge.step_id,
                session=job.session,
                allowance=job.caps.usd,
            )
        ending = "stopped"
        try:
            outcome = await self._engine.run(job, partial(self._record, run_id, job.role, charge, listen))
            ending = outcome.ending
        finally:
            await asyncio.shield(self._end(run_id, ending))
        if reason := _PROVIDER_TROUBLE.get(outcome.ending):
            async with db.transaction() as tx:
                await _park(tx, charge, reason, outcome)
            raise Parked
        return outcome

    async def _record(self, run_id: int, role: str, charge: Charge, listen: Listener | None, event: Event) -> None:
        if isinstance(event, Spent | Acted | Said):
            async with self._office.db.transaction() as tx:
                log = partial(events.record, tx, project_id=charge.project_id, task_id=charge.task_id, run_id=run_id)
                match event:
                    case Spent():
                        tokens = (event.input_tokens, event.output_tokens, event.cached_tokens)
                        await runs.spend(tx, run_id, event.usd, tokens, event.model)
                    case Acted():
                        await log("run.acted", role=role, tool=event.tool, target=event.target)
                    case Said():
                        await log("run.said", role=role, text=event.text[:SAID_CHARACTERS])
        if listen:
            await listen(event)

    async def _end(self, run_id: int, ending: str) -> None:
        async with self._office.db.transaction() as tx:
            await runs.end(tx, run_id, ending)


async def _park(tx: Tx, charge: Charge, reason: Reason, outcome: Outcome[A]) -> None:
    until = outcome.resets_at or time.time() + PARKED_SECONDS
    await waits.add(tx, Wait(holder=charge.holder, reason=reason, task_id=charge.task_id, until=until))
    await outbox.notify(tx, outbox.OWNER, phrase("Claude cannot be used right now: {cause}", cause=outcome.detail))


def why_no_answer(role: str, outcome: Outcome[A]) -> Phrase:
    match outcome.ending:
        case Ending.NO_ANSWER:
            return phrase(
                "The {role} agent answered in prose instead of the required form: {detail}",
                role=role,
                detail=outcome.detail[:500],
            )
        case Ending.OUT_OF_TIME:
            return phrase("The {role} agent ran out of time.", role=role)
        case Ending.OUT_OF_TURNS:
            return phrase("The {role} agent used all its turns.", role=role)
        case Ending.OUT_OF_MONEY:
            return phrase("The {role} agent reached the cost limit of one run.", role=role)
        case _:
            return phrase("The {role} agent stopped unexpectedly: {detail}", role=role, detail=outcome.detail[:500])
