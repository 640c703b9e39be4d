"""An action that words alone may not take: a card shows exactly what it would do, and a tap does it."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from agents.execution.team.briefing import material
from agents.intake.actions import AnyAction, intake_actions
from agents.intake.reach import reachable
from agents.projects.settings import shown
from agents.runtime.approvals import APPROVE, DISCARD, ask, decider
from agents.runtime.arguments import choices
from agents.runtime.bindings import Binding
from agents.runtime.calls import Call, IntakeRequest
from agents.runtime.context import AppContext
from agents.runtime.rights import Right, may, require
from storage.chat import messages
from storage.db import Tx
from storage.errors import KinError
from storage.phrases import phrase
from storage.record import Record
from storage.runtime import events, outbox
from storage.runtime.approvals import Approval, Proposal
from storage.tasks import tasks
from storage.tasks.tasks import Source

APPROVAL = "intake_action"


class HeldAction(Record):
    action: dict[str, Any]
    text: str
    material: str
    attachments: tuple[Path, ...]
    project: str | None
    untrusted: bool


async def ask_first(call: Call, action: AnyAction, wanted: BaseModel) -> None:
    request, about = call.message, await action.describe(call, wanted)
    right = max(about.right, Right.WORK)
    project = about.project or (None if may(call.person, right) else next(iter(call.person.projects), None))
    require(call.person, right, project)
    prompt = phrase("Go ahead with this? {what}", what=about.what)
    if request.untrusted or request.material:
        prompt = phrase("{question}\n⚠️ I read text from outside the team, so check this first.", question=prompt)
    held = HeldAction.model_validate(vars(request) | {"action": wanted.model_dump(mode="json")})
    proposal = Proposal(
        kind=APPROVAL,
        prompt=prompt,
        choices=(APPROVE, DISCARD),
        detail="\n".join(f"{name}: {shown(value)}" for name, value in about.values.items()),
        data=held.model_dump(mode="json"),
        address=call.address,
        project_id=project,
        owner_only=right is Right.OWN,
    )
    await ask(call.tx, proposal)


async def carry_out(app: AppContext, actions: Mapping[str, AnyAction], tx: Tx, approval: Approval) -> None:
    """It is done with the rights of whoever tapped."""
    if approval.choice != APPROVE.key:
        return
    held, person, to = HeldAction.model_validate(approval.data), await decider(tx, approval), approval.address
    request = IntakeRequest(person, to, held.text, held.material, held.attachments, held.project, held.untrusted)
    action, fields, before = actions[held.action["kind"]], held.action, await events.last_id(tx)
    fields = _marked(fields) if held.untrusted else fields
    try:
        async with tx.attempt():
            call = Call(app, tx, person, to, in_chat=True, request=request)
            await action.perform(call, action.shape.model_validate(fields))
    except KinError as error:
        await outbox.notify(tx, to, error.phrase)
    for task in await tasks.these(tx, await messages.tasks_touched(tx, before)) if held.untrusted else ():
        if task.created_at >= (approval.decided_at or 0) and not task.source.untrusted:
            await tasks.change(tx, task.id, source=Source.CLIENT)


def card_words(fixed: Collection[str]) -> set[str]:
    """Every field that a card may name, and the values of the `fixed` ones, for translators."""
    own = (action.shape for action in intake_actions().values() if action.kind not in ("run", "show"))
    fields = [(name, one.annotation) for shape in own for name, one in shape.model_fields.items() if name != "kind"]
    for found in reachable().values():
        if found.can_run and not found.only_shows:
            fields += [(one.name, one.spelt_out().type) for one in found.operation.parameters(Binding(""))]
    return {str(word) for name, kind in fields for word in (name, *(choices(kind) if name in fixed else ()))}


def _marked(action: dict[str, Any]) -> dict[str, Any]:
    """Wraps words for a task's team, which would otherwise take them for the owner's own."""
    if action.get("do") in ("say", "retry"):
        return action | {"text": material(action["text"])}
    if comment := action.get("args", {}).get("comment"):
        return action | {"args": action["args"] | {"comment": material(comment)}}
    return action
