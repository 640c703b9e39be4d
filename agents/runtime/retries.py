"""Retry cards: a request that failed is kept on one, so that nobody has to write it again."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from agents.runtime.approvals import DISCARD, RETRY, ask
from agents.runtime.features import ApprovalHandler
from storage.db import Tx
from storage.record import Record
from storage.runtime import outbox
from storage.runtime.approvals import Approval, Proposal

R = TypeVar("R", bound=Record)

SHOWN = 1000


async def offer_retry(tx: Tx, request: Record, *, words: str = "", **card: object) -> None:
    """`card` has the fields of a proposal. Someone who may tap nothing gets only the cause, and the owner the card."""
    detail = words if len(words) <= SHOWN else f"{words[:SHOWN]}…"
    kept = {"choices": (RETRY, DISCARD), "detail": detail, "data": request.model_dump(mode="json")}
    proposal = Proposal.model_validate(card | kept)
    if (await ask(tx, proposal)).address.chat != proposal.address.chat:
        await outbox.notify(tx, proposal.address, proposal.prompt)


def on_retry(shape: type[R], again: Callable[[Tx, Approval, R], Awaitable[object]]) -> ApprovalHandler:
    async def handle(tx: Tx, approval: Approval) -> None:
        if approval.choice == RETRY.key:
            await again(tx, approval, shape.model_validate(approval.data))

    return handle
