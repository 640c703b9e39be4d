"""The desk's worker: it takes waiting conversations and fixed tickets through the agents, a few at a time."""

from dataclasses import dataclass
from functools import partial

from agents.execution.runner import Runner
from agents.runtime.context import AppContext
from agents.runtime.failures import explained
from agents.runtime.parking import Parked
from agents.runtime.queue import AgentJob, AgentQueue, CrashCounter
from agents.support import fixes, lines, outcomes, waiting
from agents.support.answers import NewTicket
from agents.support.languages import Translate
from agents.support.outcomes import Advice, Findings
from agents.support.staff import Case, Checked, SupportAgents, open_case
from storage.db import Reader, Tx
from storage.phrases import Phrase, phrase
from storage.runtime import outbox, waits
from storage.support import conversations, tickets
from storage.support.conversations import ClientDisposition
from storage.support.tickets import Ticket, TicketStage

DESK = "The support desk"
AT_ONCE = 2
BATCH = 10  # An album. The guard sees every picture of a batch.


@dataclass(frozen=True)
class _Work:
    project_id: str
    conversation_id: int
    ticket_id: int | None = None

    @property
    def holder(self) -> str:
        return f"ticket:{self.ticket_id}" if self.ticket_id else waiting.holder(self.conversation_id)


class Responder:
    def __init__(self, app: AppContext, runner: Runner, translate: Translate) -> None:
        self._db = app.db
        self._staff = SupportAgents(app, runner)
        self._translate = translate
        self.jobs = AgentQueue(app.db, self._due, lambda _: {"conversations": AT_ONCE})

    async def advise(self, case: Case) -> Advice | None:
        """Takes relayed messages through the agents at once, for a person who waits at a command."""
        try:
            found = await self._screen(case)
            if found is None:
                new = await conversations.messages(self._db, case.conversation.id, len(case.new))
                found = await self._consult(case := await open_case(self._db, case.conversation, new))
        except Exception as error:
            found = Findings(
                trouble=waiting.cannot_run(error.reason) if isinstance(error, Parked) else explained(error, DESK)
            )
        async with self._db.transaction() as tx:
            return await _settle(tx, case, found)

    async def _due(self, running: frozenset[_Work]) -> list[AgentJob]:
        """A project with nothing running goes first, so that one bot's flood cannot starve the others."""
        due: list[_Work] = []
        if len(running) < AT_ONCE:
            fixed = reversed(await tickets.newest(self._db, None, [TicketStage.MERGED], AT_ONCE * 2))
            due += [_Work(one.project_id, one.conversation_id, one.id) for one in fixed]
            due += [_Work(one.project_id, one.id) for one in await conversations.waiting(self._db)]
            parked = await waits.holders(self._db)
            due = [work for work in due if work.holder not in parked]
        first: dict[str, _Work] = {}
        for work in (*running, *due):
            first.setdefault(work.project_id, work)
        return [
            AgentJob(
                work,
                CrashCounter(work.holder),
                run=partial(self._run, work),
                on_failure=partial(self._fail, work),
                holders=(work.holder,),
            )
            for work in list(dict.fromkeys((*running, *first.values(), *due)))[:AT_ONCE]
        ]

    async def _run(self, work: _Work) -> None:
        if (case := await _case(self._db, work)) is None:
            return
        if work.ticket_id is None:
            screened = case.new[0].fate is ClientDisposition.SCREENED
            if found := await (self._consult(case) if screened else self._screen(case)):
                async with self._db.transaction() as tx:
                    await _settle(tx, case, found)
        elif ticket := await tickets.find(self._db, work.ticket_id):
            checked = await self._write_fix_reply(case, ticket)
            async with self._db.transaction() as tx:
                await self._offer_fix_reply(tx, case, ticket, checked)

    async def _fail(self, work: _Work, tx: Tx, why: Phrase) -> None:
        """Hands the messages to a person, or offers the standard text about the fix."""
        if (case := await _case(tx, work)) is None:
            return
        if work.ticket_id is None:
            waited = await open_case(tx, case.conversation, await conversations.pending(tx, case.conversation.id))
            await _settle(tx, waited, Findings(trouble=why))
        elif ticket := await tickets.find(tx, work.ticket_id):
            await self._offer_fix_reply(tx, case, ticket, Checked(doubt=why))

    async def _screen(self, case: Case) -> Findings | None:
        """None if the guard passed the messages."""
        screening = await self._staff.screen(case)
        if screening.verdict != "pass":
            return Findings(screening)
        async with self._db.transaction() as tx:
            await outcomes.admit(tx, case, screening)
        return None

    async def _consult(self, case: Case) -> Findings:
        answer = await self._staff.answer(case)
        if case.queued and await outcomes.is_overtaken(self._db, case):
            return Findings(answer=answer)  # It will be dropped, so it is not worth checking.
        reply, filed = answer.reply.strip(), answer.ticket is not None or answer.still_broken
        handed_over = answer.needs_owner and case.conversation.relay is None  # A fixed line tells the client.
        checked = await self._staff.check(case, reply, filed=filed) if reply and not handed_over else Checked()
        if answer.ticket is None:
            return Findings(answer=answer, checked=checked)
        same_as = await self._staff.same_as(case, answer.ticket)
        return Findings(None, answer, checked, same_as, await self._fix_draft(case, answer.ticket))

    async def _fix_draft(self, case: Case, ticket: NewTicket) -> str:
        """The agent's words for when it is fixed, if it wrote any and they pass. Otherwise the standard text."""
        draft = ticket.when_fixed.strip()
        if draft and (await self._staff.check(case, draft, fixed=True)).doubt is None:
            return draft
        return self._translate(case.conversation.language, lines.FIXED)

    async def _write_fix_reply(self, case: Case, ticket: Ticket) -> Checked:
        try:
            reply = (await self._staff.answer(case, fixed=ticket)).reply.strip()
            return await self._staff.check(case, reply, fixed=True) if reply else Checked()
        except Parked as parked:  # The standard text is true, so the news need not wait.
            return Checked(doubt=waiting.cannot_run(parked.reason))

    async def _offer_fix_reply(self, tx: Tx, case: Case, ticket: Ticket, checked: Checked) -> None:
        """When the agents wrote no reply, a standard text is offered."""
        reply = checked.text or self._translate(case.conversation.language, lines.FIXED)
        doubt = checked.doubt
        if doubt and not checked.text:
            doubt = phrase("{cause} This is the standard text instead.", cause=doubt)
        now = await tickets.find(tx, ticket.id)
        if now and now.stage is TicketStage.MERGED and now.task_id == ticket.task_id:
            await tickets.change(tx, now.id, reply=reply, doubt=doubt)
            await fixes.offer(tx, now.model_copy(update={"reply": reply, "doubt": doubt}))


async def _case(db: Reader, work: _Work) -> Case | None:
    """What the guard is shown, or the support agent once the guard has seen everything. None if nothing is due."""
    conversation = await conversations.find(db, work.conversation_id)
    if conversation is None:
        return None
    if work.ticket_id is not None:
        return await open_case(db, conversation)
    pending = await conversations.pending(db, conversation.id)
    if not pending or any(one.file_id for one in pending):  # Or a file that has just come would pass unseen.
        return None
    unscreened = [one for one in pending if one.fate is ClientDisposition.PENDING]
    return await open_case(db, conversation, unscreened[:BATCH] or pending)


async def _settle(tx: Tx, case: Case, found: Findings) -> Advice | None:
    advice = await outcomes.settle(tx, case, found)
    if advice and case.conversation.relay and case.queued:
        await outbox.post(tx, case.conversation.relay, "client_advice", conversation=advice.conversation, advice=advice)
    return advice
