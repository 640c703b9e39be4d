"""Approvals: asking a person for a decision, and storing their answer."""

import re
from typing import Any

from agents.runtime.addresses import permitted_address
from agents.runtime.events import ApprovalAsked, ApprovalDecided, ApprovalEvent, ApprovalWithdrawn
from agents.runtime.redaction import struck
from agents.runtime.rights import Right, may, seen
from storage.auth import people
from storage.auth.people import Person
from storage.chat import topics
from storage.config.home import Home
from storage.config.secrets import redact
from storage.config.typed_secrets import STRUCK
from storage.db import Reader, Tx
from storage.errors import Forbidden, KinError
from storage.phrases import phrase
from storage.runtime import approvals, outbox, waits
from storage.runtime.approvals import Approval, ApprovalState, Choice, Proposal
from storage.runtime.events import publish
from storage.runtime.waits import Reason, Wait
from storage.tasks import tasks

APPROVE = Choice(key="approve", label=phrase("Approve"), tone="success")
DISCARD = Choice(key="discard", label=phrase("Discard"), tone="danger")
RETRY = Choice(key="retry", label=phrase("Retry"), tone="primary")
CHANGE = Choice(key="change", label=phrase("Change"), asks=phrase("What should change?"), by_reply=True)

_ASSENT = re.compile(
    r"(?:\b(?:yes|yep|ok|okay|sure|fine|good|great|lgtm|go|ahead|approved?|allow|accept|merge|ship|it|please|thanks"
    r"|да|ок|окей|ага|давай|хорошо|отлично|одобряю|разрешаю|согласен|согласна|мержи|сливай|вливай|спасибо)\b"
    r"|[\s,.!+👍👌✅\ufe0f🏻-🏿]){1,20}",
    re.IGNORECASE,
)


class AlreadyDecided(KinError):
    pass


async def ask(tx: Tx, proposal: Proposal) -> Approval:
    if proposal.task_id and (task := await tasks.find(tx, proposal.task_id)) and task.owner_only:
        proposal = proposal.model_copy(update={"owner_only": True})
    address = await permitted_address(tx, proposal.address, right_to_decide(proposal), proposal.project_id)
    address = await topics.place(tx, address, proposal.project_id)
    approval = await approvals.add(tx, proposal.model_copy(update={"address": address}))
    await _record(tx, ApprovalAsked, approval)
    if approval.slot is None:
        await show(tx, approval, approval.address)
    return approval


async def ask_and_wait(tx: Tx, proposal: Proposal, holder: str, reason: Reason) -> None:
    """Asks, and parks `holder` until the decision has been carried out."""
    approval = await ask(tx, proposal)
    await waits.add(tx, Wait(holder=holder, reason=reason, task_id=approval.task_id, approval_id=approval.id))


async def show(tx: Tx, approval: Approval, to: outbox.Address) -> None:
    await outbox.post(tx, to, "approval", slot=approval.card_slot, task_id=approval.task_id, approval_id=approval.id)


async def open_choice(db: Reader, actor: Person, approval_id: int, key: str) -> tuple[Approval, Choice]:
    """Raises unless this person could make this choice now."""
    approval = await seen(actor, approvals.get(db, approval_id), Right.WORK)
    if approval.state is ApprovalState.DECIDED:
        raise AlreadyDecided("That was already decided.")
    if approval.state is ApprovalState.WITHDRAWN:
        raise AlreadyDecided("That card is out of date. Use the newest one.")
    if choice := approval.option(key):
        return approval, choice
    known = ", ".join(choice.key for choice in approval.choices)
    raise KinError("{choice} is not one of the choices: {known}.", choice=key, known=known)


async def decide(
    tx: Tx, actor: Person, approval_id: int, key: str, comment: str = "", home: Home | None = None
) -> Choice:
    """Stores the decision, once. The feature that asked carries it out. With `home`, the comment is as it was typed."""
    approval, choice = await open_choice(tx, actor, approval_id, key)
    typed = comment.strip()
    comment = struck(home, typed) if home and choice.verbatim else redact(typed)
    if home and choice.seals and comment != typed and STRUCK not in typed:
        from storage.config.sealing import seal  # Slow to import, and commands that only read load this module.

        await approvals.keep_sealed(tx, approval, seal(home, typed))
    elif choice.verbatim and STRUCK in comment:
        raise KinError(
            "That holds what looks like a secret, so it was not sent. Write it in the client's conversation."
        )
    if choice.asks and not comment:
        raise KinError("That choice needs a comment. {question}", question=choice.asks)
    if choice.key == CHANGE.key:
        refuse_assent(comment)
    await approvals.close(tx, approval.id, ApprovalState.DECIDED, key, comment, actor.id)
    await _record(tx, ApprovalDecided, approval, actor.id, choice=key, comment=comment)
    await outbox.redraw(tx, approval.card_slot)
    return choice


async def decider(db: Reader, approval: Approval) -> Person:
    if person := await people.get(db, approval.decided_by):
        return person
    raise Forbidden("Whoever approved that change has left, so it was not made.")


def refuse_assent(words: str) -> None:
    """Raises for a bare "yes".

    It would be taken as a request for changes, and cancel the card that it meant to approve.
    """
    if _ASSENT.fullmatch(words):
        raise KinError("Words approve nothing, so nothing was done. Tap the button on the card.")


async def withdraw(tx: Tx, approval: Approval) -> None:
    """Cancels a pending approval. Its buttons stop working, and whatever waited for it goes on."""
    await approvals.close(tx, approval.id, ApprovalState.WITHDRAWN)
    await waits.release(tx, approval_id=approval.id)
    await _record(tx, ApprovalWithdrawn, approval)
    await outbox.redraw(tx, approval.card_slot)


async def withdraw_older(tx: Tx, kind: str, before: float) -> list[Approval]:
    old = [one for one in await approvals.pending(tx, kind=kind) if one.created_at < before]
    for approval in old:
        await withdraw(tx, approval)
    return old


async def named_approval(db: Reader, person: Person, name: str) -> Approval:
    """Finds an approval by its number, or by the id of a task that has exactly one pending."""
    if name.isascii() and name.isdecimal() and len(name) < 18:
        return await seen(person, approvals.get(db, int(name)))
    task = await seen(person, tasks.get(db, name))
    asked = await approvals.pending(db, task_id=task.id)
    if len(asked) == 1:
        return asked[0]
    numbers = ", ".join(str(one.id) for one in asked)
    if asked:
        raise KinError("{task} asks several things. Name one: {numbers}.", task=task.id, numbers=numbers)
    raise KinError("{task} is not waiting for a decision.", task=task.id)


def plain_yes(approval: Approval) -> str:
    """The choice on the green button.

    A card without one, such as a merge despite failed gates, needs its choice named.
    """
    for choice in approval.choices:
        if choice.tone == "success":
            return choice.key
    raise KinError("Name one of the choices: {known}.", known=", ".join(choice.key for choice in approval.choices))


async def waiting_for(db: Reader, person: Person) -> list[Approval]:
    return [one for one in await approvals.pending(db) if may(person, right_to_decide(one), one.project_id)]


def right_to_decide(proposal: Proposal) -> Right:
    return Right.OWN if proposal.owner_only else Right.WORK


async def _record(
    tx: Tx, event: type[ApprovalEvent], approval: Approval, person_id: int | None = None, **data: Any
) -> None:
    await publish(
        tx,
        event(
            project_id=approval.project_id,
            task_id=approval.task_id,
            person_id=person_id,
            approval_id=approval.id,
            about=approval.kind,
            subject=approval.subject,
            **data,
        ),
    )
