"""Acting on what the agents made of a client's messages: the ticket, the reply, or a hand-over."""

import re
import time
from dataclasses import dataclass, field

from agents.support import gaps, holding, leaks, lines, outbound, ticketing, transcript
from agents.support.answers import Screening, SupportAnswer
from agents.support.events import ClientScreened
from agents.support.staff import Case, Checked
from agents.tasks.pipeline.lifecycle import MAX_TITLE
from storage.db import Reader, Tx
from storage.phrases import Phrase, phrase
from storage.record import Record
from storage.runtime import outbox
from storage.runtime.events import publish
from storage.support import conversations, desks, replies, tickets
from storage.support.conversations import Author, ClientDisposition, Conversation, DeliveryState, FileKind
from storage.support.desks import Replies, SupportDesk
from storage.support.tickets import ClientReport
from storage.tasks import tasks

LONGEST_BRIEF = 4000
MOST_QUESTIONS = 6
LONGEST_SEARCH = 200
_STILL_BROKEN = re.compile(
    r"\bstill (broken|not working|(does ?n[o'’]?t) work)|(вс[её] (ещ[её]|равно)|по-прежнему|до сих пор) не работает",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Findings:
    """What the agents produced. `screening` is a verdict that stopped the messages, and `trouble` a failure."""

    screening: Screening | None = None
    answer: SupportAnswer | None = None
    checked: Checked = field(default_factory=Checked)
    same_as: str | None = None
    fix_draft: str = ""
    trouble: Phrase | None = None


class Advice(Record):
    """A suggested reply and ticket, for a person who relays the client's messages."""

    conversation: int
    reply: str = ""
    questions: tuple[str, ...] = ()
    task_id: str | None = None
    title: str = ""
    note: Phrase | None = None


async def admit(tx: Tx, case: Case, screening: Screening) -> None:
    """Stores the guard's pass, so that it is not asked again if the answer has to wait."""
    if await _still_stands(tx, case):
        fate = case.new[0].fate
        await _log_verdict(
            tx, case, screening, ClientDisposition.SCREENED if fate is ClientDisposition.PENDING else fate
        )


async def is_overtaken(db: Reader, case: Case) -> bool:
    """Whether the client has written more since the case was opened, so that one answer should cover all of it."""
    return any(one.fate is ClientDisposition.PENDING for one in await conversations.pending(db, case.conversation.id))


async def settle(tx: Tx, case: Case, found: Findings) -> Advice | None:
    """Applies the findings, unless the messages were edited, added to or taken from the agents while they worked."""
    if not await _still_stands(tx, case) or (found.answer and case.queued and await is_overtaken(tx, case)):
        return None
    conversation, task_id = await conversations.get(tx, case.conversation.id), None
    rejected = found.screening is not None and found.screening.verdict == "reject"
    if found.answer:
        await conversations.settle(tx, case.new, ClientDisposition.PASSED)
        await holding.lapse_matter(tx, conversation, "deferred", "waiting")
        task_id = await _ticket(tx, case, found)
        if found.answer.needs_owner and task_id is None:
            await gaps.note_unanswered(tx, conversation.project_id, max(case.new, key=lambda one: len(one.text)))
    elif found.screening:
        await _log_verdict(
            tx, case, found.screening, ClientDisposition.REJECTED if rejected else ClientDisposition.HANDED
        )
    else:
        await conversations.settle(tx, case.new, ClientDisposition.DEFERRED)
    note = _note(found, task_id)
    if conversation.relay:
        return await _advise(tx, conversation, found, task_id, note)
    if rejected:
        await outbound.tell(tx, conversation, lines.REFUSED)
    elif found.answer and found.checked.text and not found.answer.needs_owner:
        await _reply(tx, case, found.answer, Checked(found.checked.text, note), task_id)
    elif note:
        failed = not (found.answer or found.screening)
        await holding.hand_over(tx, conversation, note, "deferred" if failed else None, retry=failed)
    await outbox.redraw(tx, conversation.slot)
    return None


async def _still_stands(db: Reader, case: Case) -> bool:
    return [await conversations.message(db, one.id) for one in case.new] == list(case.new)


async def _log_verdict(tx: Tx, case: Case, screening: Screening, fate: ClientDisposition) -> None:
    verdict = {"category": screening.category, "reason": screening.remark, "search": screening.search[:LONGEST_SEARCH]}
    await conversations.settle(tx, case.new, fate, **verdict)
    client = case.conversation
    disposition = ClientDisposition.PASSED if screening.verdict == "pass" else fate
    await publish(
        tx,
        ClientScreened(
            disposition=disposition, project_id=client.project_id, client=client.id, category=screening.category
        ),
    )


def _note(found: Findings, task_id: str | None) -> Phrase | None:
    """Why a person should look, if they should."""
    if found.screening and found.screening.verdict == "reject":
        return phrase("The guard rejected it: {reason}", reason=found.screening.remark)
    if found.screening and found.screening.verdict == "escalate":
        return phrase("The guard passed it to you: {reason}", reason=found.screening.remark)
    if found.answer is None or found.checked.doubt:
        return found.trouble or found.checked.doubt
    if found.answer.ticket and task_id is None:
        return phrase("They already have {most} open tickets, so no other was filed.", most=ticketing.OPEN_A_CLIENT)
    if found.answer.needs_owner or not (found.checked.text or task_id):
        return phrase("The support agent cannot answer this.")
    return None


async def _ticket(tx: Tx, case: Case, found: Findings) -> str | None:
    answer, said = found.answer, "\n".join(map(transcript.own_words, case.new))
    reported = await tickets.of_conversation(tx, case.conversation.id)
    since = max((one.answered_at or 0 for one in reported), default=0)
    if fixed := next((one for one in reported if one.answered_at == since), None):
        moved_on = any(one.created_at > since for one in reported)  # The words are then about the newer problem.
        if (answer and answer.still_broken) or (_STILL_BROKEN.search(leaks.plain(said)) and not moved_on):
            return await ticketing.reopen(tx, fixed, said)
    if answer is None or answer.ticket is None:
        return None
    own = [one for one in case.history if one.author is Author.CLIENT and one.created_at > since] + list(case.new)
    report = ClientReport(
        title=leaks.untappable(answer.ticket.title)[:MAX_TITLE],
        brief=answer.ticket.brief[:LONGEST_BRIEF],
        words="\n".join(transcript.for_agents(one) for one in own if one.text or not one.picture),
        pictures=tuple(one.attachment for one in own if one.attachment and one.file_kind is not FileKind.VOICE),
        fix_draft=found.fix_draft,
    )
    return await ticketing.file(tx, case.conversation, report, found.same_as)


async def _reply(tx: Tx, case: Case, answer: SupportAnswer, checked: Checked, filed: str | None) -> None:
    conversation = case.conversation
    desk = await desks.get(tx, conversation.project_id)
    if checked.doubt is None and goes_unasked(desk, answer, case.public.is_empty):
        if await outbound.may_write_unasked(tx, conversation):
            await outbound.send(tx, conversation, Author.SUPPORT, checked.text)
            return
        checked = Checked(
            checked.text, phrase("This address, or the mailbox, has had all the automatic mail that it may for now.")
        )
    await holding.hold_reply(tx, conversation, checked.text, checked.doubt, Author.SUPPORT, filed=filed)
    if desk.replies is not Replies.REVIEW:
        await outbound.tell(tx, conversation, lines.HANDED_OVER)
    else:
        await _ask_for_details(tx, case, filed)


async def _ask_for_details(tx: Tx, case: Case, filed: str | None) -> None:
    """While the reply waits for a person, the client who reports a problem is asked the standard questions, once."""
    conversation, categories = case.conversation, {one.category for one in case.new} - {None}
    asks = any("?" in transcript.own_words(one) for one in case.new)
    is_problem = "bug" in categories if categories else filed is not None or not asks
    told = await replies.lines_since(tx, conversation.id, time.time() - outbound.VISIT_SECONDS)
    if not outbound.in_chat(conversation):  # Mail is confirmed only now that it has passed the guard, and only once.
        if not told:
            await outbound.tell(tx, conversation, lines.RECEIVED_WITH_QUESTIONS if is_problem else lines.RECEIVED)
    elif is_problem and lines.QUESTIONS not in told:
        await outbound.tell(tx, conversation, lines.QUESTIONS)


def goes_unasked(desk: SupportDesk, answer: SupportAnswer, knows_nothing: bool) -> bool:
    if desk.replies is not Replies.ASSIST:
        return desk.replies is Replies.AUTO
    reply = answer.reply.strip()
    if answer.ticket or answer.kind == "other":
        return False
    if answer.kind is None:
        return reply.endswith("?") or any(reply in entry for entry in desk.faq)
    return "?" in reply if answer.kind == "question" else not knows_nothing


async def _advise(
    tx: Tx, conversation: Conversation, found: Findings, task_id: str | None, note: Phrase | None
) -> Advice:
    reply = found.checked.text
    questions = tuple(map(leaks.untappable, found.answer.questions[:MOST_QUESTIONS])) if found.answer and reply else ()
    if reply:
        await conversations.say(
            tx, conversation, Author.SUPPORT, reply, ClientDisposition.SENT, delivery=DeliveryState.TO_COPY
        )
    title = (await tasks.get(tx, task_id)).title if task_id else ""
    return Advice(
        conversation=conversation.id, reply=reply, questions=questions, task_id=task_id, title=title, note=note
    )
