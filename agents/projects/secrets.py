"""Keeping the secrets that the owner typed in a chat: at once after /secret, and otherwise after a tap."""

import re
from collections.abc import Mapping

from agents.projects.events import SecretChanged
from agents.runtime.approvals import DISCARD, ask, decider, withdraw_older
from agents.runtime.calls import Call
from agents.runtime.rights import Right, require
from storage.auth.people import Person
from storage.config import project_secrets
from storage.config.home import Home
from storage.config.secrets import Secrets
from storage.db import Database, Tx
from storage.phrases import Phrase, phrase, verbatim
from storage.projects import projects
from storage.runtime import approvals, outbox
from storage.runtime.approvals import Approval, Choice, Proposal
from storage.runtime.events import publish

APPROVAL = "secret"
MOST_BUTTONS = 40
_HELD = "offered:"


async def keep(tx: Tx, home: Home, actor: Person, project: str, values: Mapping[str, str]) -> Phrase:
    require(actor, Right.OWN)
    project = (await projects.get(tx, project)).id
    for name, value in values.items():  # First, since no transaction takes a file back.
        project_secrets.check(name, value)
    for name, value in values.items():
        project_secrets.put(home, project, name, value)
        await publish(tx, SecretChanged(project_id=project, person_id=actor.id, name=name))
    return phrase(
        "{project} keeps {names}. Only its deploy and ops commands get the value.",
        project=project,
        names=", ".join(values),
    )


async def offer(call: Call, words: str, values: Mapping[str, str]) -> None:
    """Asks which project they are for. Until the tap they wait in the secrets file, under the approval's number."""
    require(call.person, Right.OWN)
    for name, value in values.items():
        project_secrets.check(name, value)
    known, said = [one.id for one in await projects.active(call.db)], re.findall(r"[\w-]+", words.lower())
    named = [one for one in known if one in said] or known
    proposal = Proposal(
        kind=APPROVAL,
        prompt=phrase("Keep {names} for the deploy and ops commands of this project?", names=", ".join(values)),
        choices=(*(Choice(key=f"_{one}", label=verbatim(one)) for one in named[:MOST_BUTTONS]), DISCARD),
        address=call.address,
        owner_only=True,
    )
    approval = await ask(call.tx, proposal)
    for name, value in values.items():
        Secrets(call.app.home).put(_held(approval) + name, value)


async def carry_out(home: Home, tx: Tx, approval: Approval) -> None:
    values = Secrets(home).under(_held(approval))
    try:
        if values and approval.choice and approval.choice != DISCARD.key:
            kept = await keep(tx, home, await decider(tx, approval), approval.choice[1:], values)
            await outbox.notify(tx, approval.address, kept, ring=False)
    finally:
        for name in values:
            Secrets(home).put(_held(approval) + name, None)


async def expire_offers(db: Database, home: Home, before: float) -> None:
    """Forgets the values whose card nobody has tapped since `before`, and any that a crash left without a card."""
    async with db.transaction() as tx:
        for name in Secrets(home).under(_HELD):
            approval = await approvals.find(tx, int(name.partition(":")[0]))
            if not approval or approval.kind != APPROVAL or (approval.decided_at or approval.created_at) < before:
                Secrets(home).put(_HELD + name, None)
        await withdraw_older(tx, APPROVAL, before)


def _held(approval: Approval) -> str:
    return f"{_HELD}{approval.id}:"
