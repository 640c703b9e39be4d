"""The routes that answer with a file."""

from typing import Annotated, Literal

from fastapi import APIRouter, Response
from pydantic import Field

from agents.execution.operations import Period, read_cost
from agents.runtime.parameters import Id
from agents.runtime.rights import Right, require, seen
from agents.support import views
from agents.tasks.activity import document_file, gate_log
from bot.cards.metrics import chart
from bot.cards.support import message_file
from bot.rest.caller import CurrentCaller
from bot.rest.cards import approval_card, card_file
from bot.rest.errors import blaming
from bot.rest.files import download, spreadsheet
from storage.errors import NotFound
from storage.growth import metrics
from storage.record import Record, Strict
from storage.runtime import approvals
from storage.tasks.documents import safe_name

router = APIRouter(tags=["downloads"])


class DownloadRequest(Strict):
    path: Annotated[str, Field(pattern=r"^/api/[!-~]*$", max_length=2000)]


class DownloadLink(Record):
    path: str


@router.get("/tasks/{task}/gates/{check}/{name}", response_class=Response)
async def download_gate_log(caller: CurrentCaller, task: str, check: Id, name: str) -> Response:
    """What a gate printed in one check of a task."""
    log = await gate_log(caller.db, caller.home, caller.person, task, check, name)
    return download(safe_name(f"{task}-{name}.log"), log.encode())


@router.get("/tasks/{task}/documents/{name}", response_class=Response)
async def download_document(caller: CurrentCaller, task: str, name: str) -> Response:
    """A document that a task produced."""
    return download(name, await document_file(caller.db, caller.home, caller.person, task, name))


@router.get("/conversations/{conversation}/files/{message}", response_class=Response)
async def download_client_file(caller: CurrentCaller, conversation: Id, message: Id) -> Response:
    """The picture, recording or document that came with a client's message."""
    found = await views.message_view(caller.db, caller.person, message)
    if found and found.conversation_id == conversation and (file := message_file(found)):
        return download(file.name, file.content)
    raise NotFound("That message has no file.")


@router.get("/approvals/{approval}/files/{name}", response_class=Response)
async def download_approval_file(caller: CurrentCaller, approval: Id, name: str) -> Response:
    """A file on the approval's card."""
    asked = await seen(caller.person, approvals.get(caller.db, approval), Right.WORK)
    return await card_file(caller, await approval_card(caller, asked), name)


@router.get("/projects/{project}/metrics.png", response_class=Response)
async def download_chart(caller: CurrentCaller, project: str, name: str) -> Response:
    """One of a project's daily numbers, with its deploys marked."""
    require(caller.person, Right.OWN)
    ctx = caller.dashboard.chat.renderer.ctx(caller.person)
    picture = await chart(ctx, project, {"": await metrics.series(caller.db, project, name)})
    return download(picture.name, picture.content)


@router.post("/downloads", status_code=201)
async def link_to_download(caller: CurrentCaller, body: DownloadRequest) -> DownloadLink:
    """A path that gives this one file for five minutes with no token, for Telegram to fetch."""
    return DownloadLink(path=caller.dashboard.download_links.add(caller.secret, body.path))


@router.get("/cost.csv", response_class=Response)
async def export_cost(
    caller: CurrentCaller,
    by: Literal["project", "role", "model", "day"] = "day",
    period: Period = "7d",
    project: str | None = None,
) -> Response:
    """What it cost, as a spreadsheet."""
    with blaming("period"):
        report = await read_cost(caller.call, period=period, project=project)
    name = f"kin-cost-by-{by}.csv"
    if by == "day":
        return spreadsheet(name, [("day", "usd"), *((one.day, one.usd) for one in report.by_day)])
    shares = {"project": report.by_project, "role": report.by_role, "model": report.by_model}[by]
    return spreadsheet(name, [(by, "usd", "runs"), *((one.name, one.usd, one.runs) for one in shares)])
