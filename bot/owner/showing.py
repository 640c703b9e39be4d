"""Asking how things stand, by command or in words. Either way a card is drawn from the rows."""

from typing import Literal

from agents import approvals
from agents.actions import Action, Request
from agents.task_lists import STATUSES
from bot.owner.arguments import first_word, number, project_and_rest
from bot.owner.desk import Handler, Visit
from bot.owner.memory import list_decisions
from bot.owner.tasks import open_diff, open_task
from storage import outbox, pages
from storage.approvals import Approval
from storage.db import Tx
from storage.outbox import OWNER, Post
from storage.phrases import KinError, Phrase, phrase
from storage.record import Record

INBOX_BATCH = 5
LAST_PAGE = 100_000


class Show(Record):
    kind: Literal["show"]
    what: Literal["status", "inbox", "projects", "task", "diff", "cost", "tasks", "decisions", "search", "settings"]
    project: str | None = None
    text: str = ""


def show_action() -> Action:
    return Action(Show, _show)


async def _show(tx: Tx, request: Request, wanted: Show) -> None:
    visit, project, text = Visit(request.person, request.address), wanted.project or None, wanted.text.strip()
    match wanted.what:
        case "inbox":
            await inbox(tx, visit, "")
        case "task":
            await open_task(tx, visit, text)
        case "diff":
            await open_diff(tx, visit, text)
        case "cost":
            await outbox.post(tx, visit.address, "cost", project=project, period=text)
        case "tasks":
            await _list_tasks(tx, visit, project, text)
        case "search":
            await outbox.post(tx, visit.address, "tasks", page=0, project=project, query=text)
        case "decisions":
            await list_decisions(tx, visit, project, text)
        case kind:
            await outbox.post(tx, visit.address, kind, page=0, project=project)


def card(kind: str) -> Handler:
    async def run(tx: Tx, visit: Visit, arg: str) -> None:
        await outbox.post(tx, visit.address, kind, page=0)

    return run


async def start(tx: Tx, visit: Visit, arg: str) -> None:
    """Telegram sends /start when a chat is begun or unblocked, and until then it refused every card."""
    await outbox.post(tx, visit.address, "welcome")
    if await approvals.waiting_for(tx, visit.person):
        await inbox(tx, visit, "")


async def cost(tx: Tx, visit: Visit, arg: str) -> None:
    project, period = await project_and_rest(tx, visit.person, arg)
    if project is None:
        first, last = first_word(period)
        project, rest = await project_and_rest(tx, visit.person, last)
        period = f"{first} {rest}".strip()
    await outbox.post(tx, visit.address, "cost", project=project, period=period)


async def tasks(tx: Tx, visit: Visit, arg: str) -> None:
    await _list_tasks(tx, visit, *await project_and_rest(tx, visit.person, arg))


async def _list_tasks(tx: Tx, visit: Visit, project: str | None, arg: str) -> None:
    first, rest = first_word(arg)
    status, query = (first.lower(), rest) if first.lower() in STATUSES else (None, arg)
    await outbox.post(tx, visit.address, "tasks", page=0, project=project, status=status, query=query)


async def search(tx: Tx, visit: Visit, arg: str) -> None:
    if not arg:
        raise KinError("Say what to look for: /search coupon rounding")
    project, query = await project_and_rest(tx, visit.person, arg)
    await outbox.post(tx, visit.address, "tasks", page=0, project=project if query else None, query=query or arg)


async def inbox(tx: Tx, visit: Visit, arg: str) -> None:
    """Brings each decision's own card down, so nothing is approved from a summary. `arg` is the last one shown."""
    waiting = [one for one in await approvals.waiting_for(tx, visit.person) if one.id > (number(arg) or 0)]
    if not waiting:
        await outbox.notify(tx, visit.address, phrase("Nothing waits for you."))
    for approval in {one.card_slot: one for one in waiting[:INBOX_BATCH]}.values():
        await _bring_down(tx, visit, approval)
    if left := waiting[INBOX_BATCH:]:
        await outbox.post(tx, visit.address, "inbox", ring=False, left=len(left), after=waiting[INBOX_BATCH - 1].id)


async def _bring_down(tx: Tx, visit: Visit, approval: Approval) -> None:
    if approval.slot and (old := await pages.holder(tx, approval.slot)):
        await _post_again(tx, visit, old)
    else:
        await approvals.show(tx, approval, visit.address)


async def turn_page(tx: Tx, visit: Visit, arg: str) -> Phrase | None:
    post_id, _, wanted = arg.partition(":")
    post, page = await outbox.get(tx, number(post_id) or 0), min(number(wanted) or 0, LAST_PAGE)
    if post is None or "page" not in post.args or post.address.chat != visit.address.chat:
        return phrase("That card is out of date. Use the newest one.")
    if visit.address.channel == post.address.channel == OWNER.channel:
        await pages.turn(tx, post, page)
    else:  # Only Telegram can edit what it has shown.
        await _post_again(tx, visit, post.model_copy(update={"args": post.args | {"page": page}}))
    return None


async def _post_again(tx: Tx, visit: Visit, old: Post) -> None:
    await outbox.post(
        tx, visit.address, old.kind, slot=old.slot, task_id=old.task_id, approval_id=old.approval_id, **old.args
    )
