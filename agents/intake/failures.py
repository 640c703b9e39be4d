"""Messages that Intake could not handle. They wait on a Retry card, and stay out of later prompts."""

from collections.abc import Sequence

from agents.execution import provider
from agents.intake.multipart import requests_in
from agents.runtime.approvals import withdraw
from agents.runtime.retries import offer_retry
from agents.runtime.rights import Right, may, may_anywhere
from storage.auth import people
from storage.chat import messages
from storage.chat.messages import Disposition, Message
from storage.db import Tx
from storage.phrases import Phrase, phrase
from storage.record import Record
from storage.runtime import approvals
from storage.runtime.approvals import Approval

APPROVAL = "failed_messages"


class FailedMessages(Record):
    ids: tuple[int, ...]


async def set_aside(tx: Tx, batch: Sequence[Message], why: Phrase) -> None:
    """After a second failure each request gets its own card, so that the others can go on without the one at fault."""
    person, project = await people.get(tx, batch[0].person_id), None
    if person and may_anywhere(person, Right.WORK) and not may(person, Right.WORK):
        project = next(iter(person.projects), None)  # A teammate may decide only what belongs to a project of theirs.
    for parts in requests_in(batch) if any(one.fate is Disposition.FAILED for one in batch) else [batch]:
        failed = FailedMessages(ids=tuple(one.id for one in parts))
        await messages.settle(tx, failed.ids, fate=Disposition.FAILED)
        await offer_retry(
            tx,
            failed,
            words="" if project else messages.words_of(parts),  # The rest of that project's team can see the card.
            kind=APPROVAL,
            prompt=phrase("{cause}\nNothing was done, and the message is kept.", cause=why),
            address=parts[0].address,
            project_id=project,
        )
    await provider.end_holds_on(tx, [one.holder for one in batch])


async def read_again(tx: Tx, _: Approval, failed: FailedMessages) -> None:
    await messages.settle(tx, failed.ids, pending=True, fate=Disposition.FAILED)


async def take_back(tx: Tx, message: Message) -> bool:
    """Has a message read again without a tap. False if it is on no card."""
    for approval in await approvals.pending(tx, kind=APPROVAL):
        if message.id in (failed := FailedMessages.model_validate(approval.data)).ids:
            await withdraw(tx, approval)
            await read_again(tx, approval, failed)
            return True
    return False
