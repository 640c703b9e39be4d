"""A circuit breaker for the provider's trouble. A hold is as wide as its cause, one run probes it, and the rest
resume one by one.
"""

import re
import time
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any
from zoneinfo import ZoneInfo

from agents.execution.engine.protocol import Ending, Outcome
from agents.execution.events import AccountFreed, AccountHeld
from agents.execution.hold_notices import announce, announce_end
from agents.runtime.parking import RunOwner, park, redraw
from agents.runtime.workers import keep_up
from storage.billing import account, runs
from storage.billing.account import CAUSES, Hold
from storage.db import Database, Reader, Tx
from storage.runtime import waits
from storage.runtime.events import publish
from storage.runtime.waits import Reason

TROUBLE = {Ending.LOGIN: Reason.LOGIN, Ending.USAGE_LIMIT: Reason.USAGE_LIMIT, Ending.OVERLOADED: Reason.OVERLOAD}
FIRST_WAIT = {Reason.OVERLOAD: 5.0, Reason.LOGIN: 15.0, Reason.USAGE_LIMIT: 60.0}
LONGEST_WAIT = 600
RELAPSE_SECONDS = 900
"""An overload that returns this soon is the same one."""
TOGETHER_SECONDS = 60
"""Two pieces of work that fail within this time have one cause."""
LASTING_FAILURES = 8
"""After this many tries, about ten minutes, an overload is worth a notice that rings."""
EMPTY_TRIES = 2
SUSPECT_FAILURES = 2
"""After this many tries, the fault may lie with the request and not with the provider."""
LONGEST_PROBE = 1200
RESUME_GAP = 1.0


@dataclass(frozen=True)
class Attempt:
    """A piece of work on one model. `run_owner.guest` says which account it uses."""

    run_owner: RunOwner
    model: str

    def is_under(self, hold: Hold) -> bool:
        in_scope = hold.model in ("", family(self.model)) and hold.holder in ("", self.run_owner.holder)
        return in_scope and hold.guest == self.run_owner.guest and not hold.lifted


def family(model: str) -> str:
    """Limits are set on a family of models, whichever of its names or versions a role uses."""
    known = re.search("opus|sonnet|haiku", model)
    return known[0] if known else model


async def may_probe(db: Reader, hold: Hold) -> bool:
    # A hold from the future means that the clock was set back, and its end cannot be trusted.
    now = time.time()
    return not hold.changed_at <= now < hold.until and not await runs.is_open(db, hold.probe, now - LONGEST_PROBE)


async def route(tx: Tx, attempt: Attempt) -> Attempt | Hold:
    """The attempt to make, on another model if the owner chose one for the time being, or the hold that stops it."""
    closed = [hold for hold in await account.holds(tx) if not hold.lifted and not await may_probe(tx, hold)]
    substitute = next((hold.substitute for hold in closed if hold.substitute and attempt.is_under(hold)), None)
    attempt = replace(attempt, model=substitute or attempt.model)
    return next(filter(attempt.is_under, closed), attempt)


async def begin_probe(tx: Tx, attempt: Attempt, run_id: int) -> None:
    for hold in filter(attempt.is_under, await account.holds(tx)):
        await account.save_hold(tx, hold, probe=run_id)


async def note_trouble(tx: Tx, run_id: int, attempt: Attempt, outcome: Outcome[Any], zone: ZoneInfo) -> Reason | None:
    """Parks the work if its run ended by the provider's doing, and returns why."""
    # A task has rounds and a Retry of its own. A message has nothing else to save it from an empty answer.
    reason = Reason.OVERLOAD if outcome.empty and not attempt.run_owner.task_id else TROUBLE.get(outcome.ending)
    if reason is None:
        return None
    now = time.time()
    await account.forget_holds(tx, now - RELAPSE_SECONDS)
    known = await account.holds(tx)
    hold = _new_hold(attempt, reason, outcome.one_model, known, now)
    last = next((one for one in known if one.scope == hold.scope), None)
    if last and not last.lifted and last.probe != run_id and CAUSES.index(reason) <= CAUSES.index(last.reason):
        return await _wait_after(tx, attempt, last)  # It was under way when the hold began, and says nothing new.
    hold = _backed_off(hold, last, outcome.resets_at)
    if outcome.empty and hold.failures > EMPTY_TRIES:
        return None
    hold = await account.save_hold(tx, hold)
    lasting = reason is Reason.OVERLOAD and hold.failures == LASTING_FAILURES
    postponed = last and hold.resets_at and hold.resets_at > (last.resets_at or 0) + LONGEST_WAIT
    if (hold.failures == 1 or lasting or postponed) and not _told_already(hold, known):
        await publish(tx, AccountHeld(reason=reason, until=hold.until))
        await announce(tx, hold, outcome.detail, zone, ring=lasting or reason is not Reason.OVERLOAD)
    return await _wait_after(tx, attempt, hold)


async def _wait_after(tx: Tx, attempt: Attempt, hold: Hold) -> Reason:
    """Work that can move to another model waits only for its turn."""
    await park(tx, attempt.run_owner, hold.reason, hold_id=None if hold.substitute else hold.id)
    return hold.reason


def _new_hold(attempt: Attempt, reason: Reason, one_model: bool, known: list[Hold], now: float) -> Hold:
    """An overload holds only the work that met it, until other work shows that the whole model is out."""
    work = attempt.run_owner
    model = family(attempt.model) if one_model else ""
    wide = Hold(guest=work.guest, model=model, reason=reason, until=now, changed_at=now)

    def confirms(other: Hold) -> bool:
        stranger = (other.task_id or other.holder) != (work.task_id or work.holder)
        just_now = other.guest == work.guest and now - other.changed_at < TOGETHER_SECONDS
        return other.scope == wide.scope or (other.reason is reason and stranger and just_now)

    if reason is not Reason.OVERLOAD:
        return wide
    if one_model and any(confirms(other) for other in known if not other.lifted):
        return wide
    return wide.model_copy(update={"model": "", "holder": work.holder, "task_id": work.task_id})


def _backed_off(hold: Hold, last: Hold | None, told: float | None) -> Hold:
    now, overload = hold.changed_at, hold.reason is Reason.OVERLOAD
    same = last if last and last.reason is hold.reason and (overload or not last.lifted) else None
    failures = same.failures + 1 if same else 1
    resets_at = told if told and told > now and hold.reason is Reason.USAGE_LIMIT else None
    wait = min(FIRST_WAIT[hold.reason] * 2 ** min(failures - 1, 16), LONGEST_WAIT)
    until = resets_at or max(told or 0, now + wait)
    changes = {"failures": failures, "resets_at": resets_at, "until": until, "substitute": same and same.substitute}
    return hold.model_copy(update=changes)


def _told_already(hold: Hold, known: list[Hold]) -> bool:
    """An outage holds many pieces of work, and only the first to get this far is announced.

    One piece that has been failing for long says nothing of an outage that begins beside it.
    """
    others = [one for one in known if one.scope != hold.scope and one.reason is Reason.OVERLOAD and not one.lifted]
    alike = [one for one in others if hold.holder or not one.holder or one.failures <= LASTING_FAILURES]
    return hold.reason is Reason.OVERLOAD and any(one.failures >= hold.failures for one in alike)


async def note_answer(tx: Tx, run_id: int) -> list[Hold]:
    """The model answered a run. The holds that it was probing end, and are returned."""
    ended = await account.lift_holds(tx, run_id)
    for hold in ended:
        await announce_end(tx, hold)
        if not hold.holder:
            await publish(tx, AccountFreed(reason=hold.reason))
            for narrow in await account.holds(tx):
                if narrow.holder and not narrow.lifted:
                    await account.save_hold(tx, narrow, until=time.time())
    return ended


async def _holds_on(db: Reader, holders: Collection[str]) -> list[Hold]:
    return [hold for hold in await account.holds(db) if hold.holder in holders and not hold.lifted]


async def keeps_failing(db: Reader, holder: str, since: float) -> bool:
    """Whether this work has failed repeatedly, the last time after `since`, with no sign that other work does."""
    return any(one.failures >= SUSPECT_FAILURES and one.changed_at >= since for one in await _holds_on(db, [holder]))


async def hasten(tx: Tx, holders: Collection[str]) -> None:
    """Lets this work try again now, if only its own failures hold it."""
    for hold in await _holds_on(tx, holders):
        await account.save_hold(tx, hold, until=time.time())


async def end_holds_on(tx: Tx, holders: Collection[str]) -> None:
    """For work that no longer waits, and so will never probe its own hold."""
    for hold in await _holds_on(tx, holders):
        await announce_end(tx, await account.save_hold(tx, hold, lifted=True, changed_at=time.time()))


class Resumption:
    """Releases held work one job at a time. While its hold lasts, the released job is the probe."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._next_turn = 0.0

    async def run(self) -> None:
        async with self._db.transaction() as tx:
            for hold in await account.holds(tx):
                if not hold.lifted and not hold.resets_at:  # A restart is how a new key, or more credit, arrives.
                    await account.save_hold(tx, hold, until=time.time())
        await keep_up(self._db, self._let_one_go)

    async def _let_one_go(self) -> float | None:
        if not (waiting := await account.held_back(self._db)):
            return None
        live = {hold.id: hold for hold in await account.holds(self._db) if not hold.lifted}
        closed = {one.id: one.until for one in live.values() if not await may_probe(self._db, one)}
        if not (free := [wait for wait in waiting if wait.hold_id not in closed]):
            return max(min(closed[wait.hold_id] for wait in waiting), time.time() + RESUME_GAP)
        if time.monotonic() >= self._next_turn:
            self._next_turn = time.monotonic() + RESUME_GAP
            # Messages go first, but probes go by age, so that one request that always fails cannot keep a hold.
            first = min(free, key=lambda wait: wait.hold_id in live or wait.task_id is not None)
            async with self._db.transaction() as tx:
                await redraw(tx, await waits.release(tx, holder=first.holder, reason=first.reason))
        return time.time() + self._next_turn - time.monotonic()
