"""Forges and Obsidian, in the chat."""

from typing import Literal

from agents.actions import Action, Request
from agents.office import Office
from agents.sync import connection
from agents.sync.obsidian import Keeper
from agents.sync.worker import Forges
from bot.owner.arguments import number
from bot.owner.desk import Command, Visit
from bot.parts import Part
from storage.db import Tx
from storage.phrases import KinError, Phrase, phrase
from storage.record import Record


class OpenIssue(Record):
    kind: Literal["open_issue"]
    task: str


def sync_part(office: Office) -> Part:
    return Part(
        departments=[Forges(office).department(), Keeper(office.db).department()],
        actions=[Action(OpenIssue, _offer_issue)],
        commands=[
            Command(
                "issue",
                phrase("Open a task's issue, or take one: /issue SHOP-4, /issue shop 12"),
                _issue,
                in_menu=False,
            ),
            Command("sync", phrase("Check a project's forge now: /sync shop"), _sync, in_menu=False),
        ],
    )


async def _offer_issue(tx: Tx, request: Request, wanted: OpenIssue) -> None:
    await connection.offer_issue(tx, request.person, wanted.task, request.address)


async def _issue(tx: Tx, visit: Visit, arg: str) -> Phrase:
    match arg.replace("#", " ").split():
        case [task_id]:
            task = await connection.open_issue(tx, visit.person, task_id)
            return phrase("Opening an issue for {task}.", task=task.id)
        case [project_id, written] if issue := number(written):
            await connection.take_issue(tx, visit.person, project_id, issue)
            return phrase("Fetching issue {number}.", number=issue)
    raise KinError("Write /issue SHOP-4 to open an issue for a task, or /issue shop 12 to make a task of an issue.")


async def _sync(tx: Tx, visit: Visit, arg: str) -> Phrase:
    names = [arg] if arg else [line.project for line in await connection.forge_lines(tx, visit.person)]
    if not names:
        raise KinError("No project has a forge. Connect one in a terminal: kin forge connect shop")
    for name in names:
        await connection.sync_now(tx, visit.person, name)
    return phrase("Checking the forge of {projects}.", projects=", ".join(names))
