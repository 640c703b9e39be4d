"""Listing what waits for a decision, and deciding it."""

from typing import Annotated

from pydantic import Field

from agents.runtime import approvals
from agents.runtime.bindings import CliCommand, IntakeAction, McpTool, RestRoute, SlashCommand
from agents.runtime.calls import Call
from agents.runtime.operations import operation
from agents.runtime.parameters import Id, Limit, Name, Offset, Prose
from agents.runtime.rights import Right
from storage.chat import pages
from storage.phrases import Phrase, phrase, verbatim
from storage.runtime import outbox
from storage.runtime.approvals import Approval, Choice

INBOX_BATCH = 5
Comment = Annotated[Prose, Field(description="For a choice that needs words.")]


async def _inbox_cards(call: Call, waiting: list[Approval]) -> None:
    """Sends each decision's own card again, so that nothing is approved from a summary."""
    if not waiting:
        await outbox.notify(call.tx, call.address, phrase("Nothing waits for you."))
    for approval in {one.card_slot: one for one in waiting[:INBOX_BATCH]}.values():
        if approval.slot and (old := await pages.holder(call.db, approval.slot)):
            await call.post(old.kind, slot=old.slot, task_id=old.task_id, approval_id=old.approval_id, **old.args)
        else:
            await approvals.show(call.tx, approval, call.address)
    if left := waiting[INBOX_BATCH:]:
        await call.post("inbox", ring=False, left=len(left), after=waiting[INBOX_BATCH - 1].id)


@operation(
    phrase("Every decision that waits for you"),
    card=_inbox_cards,
    rest=RestRoute("GET /approvals", only=("limit", "offset"), defaults={"limit": 50}),
    cli=CliCommand("inbox", only=()),
    chat=SlashCommand("/inbox", menu=True),
    button="inbox [AFTER]",
    mcp=McpTool("waiting", only=()),
    intake=IntakeAction("show inbox", only=()),
)
async def list_approvals(call: Call, after: int = 0, limit: Limit = 10**9, offset: Offset = 0) -> list[Approval]:
    """Oldest first. Only a person can decide them, in the chat, the dashboard or the command line."""
    return [one for one in await approvals.waiting_for(call.db, call.person) if one.id > after][offset:][:limit]


@operation(
    phrase("Decide something that waits for you"),
    Right.WORK,
    approves=True,
    rest=RestRoute("POST /approvals/{approval}", blames="comment"),
)
async def decide_approval(call: Call, approval: Id, choice: Name, comment: Comment = "") -> Choice:
    """An approval is decided once. A second try, or one that is out of date, gets 409."""
    return await approvals.decide(call.tx, call.person, approval, choice, comment, call.app.home)


@operation(
    phrase("Decide something that waits for you"),
    Right.WORK,
    approves=True,
    cli=CliCommand("approve ID [CHOICE]", flags={"comment": "--comment -m"}),
)
async def approve(
    call: Call,
    id: Annotated[str, Field(description="From `kin inbox`, or a task that asks one thing.")],
    choice: Annotated[str | None, Field(description="By default the card's green button, if it has one.")] = None,
    comment: Comment = "",
) -> Phrase:
    approval = await approvals.named_approval(call.db, call.person, id)
    key = choice or approvals.plain_yes(approval)
    made = await approvals.decide(call.tx, call.person, approval.id, key, comment, call.app.home)
    said = verbatim(f"{approval.task_id or approval.kind}: {made.label}.")
    if call.app.home.is_claimed():
        return said
    return phrase("{decision} Kin is not running, and will carry it out when it starts.", decision=said)
