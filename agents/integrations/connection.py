"""What a person can ask of a project's forge. These only write rows; the worker does the rest."""

from agents.integrations.events import IssueWanted
from agents.projects.projects import change_setting
from agents.runtime.approvals import ask
from agents.runtime.rights import Right, may, require, seen
from agents.tasks import privacy
from agents.tasks.pipeline import lifecycle
from storage.auth.people import KIN, Person
from storage.config.project_settings import ForgeSettings
from storage.db import Reader, Tx
from storage.errors import KinError
from storage.integrations import forges, issues, pull_requests
from storage.integrations.forges import ForgeConnection
from storage.phrases import Phrase, phrase
from storage.projects import projects
from storage.record import Record
from storage.runtime.approvals import Approval, Choice, Proposal
from storage.runtime.outbox import Address
from storage.tasks import tasks
from storage.tasks.tasks import ENDED, Task

OPEN_ISSUE = "open_issue"
LARGEST_NUMBER = 2**31


class ForgeLine(Record):
    project: str
    address: ForgeSettings
    landing: str
    problem: Phrase | None


def token_name(project_id: str, place: str) -> str:
    """The name of the token's secret. It includes the host, so a changed address is never sent the old one's token."""
    return f"forge:{project_id}:{place.rsplit('/', 2)[0]}"


async def connect(
    tx: Tx, actor: Person, project_id: str, address: ForgeSettings, newest: int | None, now: float
) -> None:
    """Issues up to `newest` are left alone; with None, every open one becomes a draft.

    A new token for the same repository goes on from where the old one stopped, if that one read issues.
    """
    before = (await projects.get(tx, project_id)).settings.forge
    project = await change_setting(tx, actor, project_id, "forge", address.model_dump())
    known = await forges.find(tx, project.id)
    if newest is None:
        await forges.add(tx, project.id, forges.place(address), 0, 0)
    elif known and known.place == forges.place(address) and before and before.issues:
        await forges.change(tx, project.id, poll_at=0, limited_until=0)
    else:
        await forges.add(tx, project.id, forges.place(address), newest, now)


async def disconnect(tx: Tx, actor: Person, project_id: str) -> ForgeSettings:
    require(actor, Right.OWN)
    project = await projects.get(tx, project_id)
    if project.settings.forge is None:
        raise KinError("{project} has no forge.", project=project.id)
    known = await forges.find(tx, project.id)
    pulls = await pull_requests.followed(tx, known) if known else []
    if unfinished := [one.task_id for one in pulls if (await tasks.get(tx, one.task_id)).status not in ENDED]:
        raise KinError(
            "These tasks wait for pull requests: {tasks}. Finish or cancel them first.", tasks=", ".join(unfinished)
        )
    await change_setting(tx, actor, project.id, "forge", None)
    await forges.remove(tx, project.id)
    return project.settings.forge


async def forge_lines(db: Reader, person: Person) -> list[ForgeLine]:
    lines = []
    for project in await projects.active(db):
        if (address := project.settings.forge) and may(person, Right.READ, project.id):
            try:
                problem = (await forges.of_project(db, project)).problem
            except KinError as error:
                problem = error.phrase
            lines.append(
                ForgeLine(project=project.id, address=address, landing=project.settings.landing, problem=problem)
            )
    return lines


async def sync_now(tx: Tx, actor: Person, project_id: str) -> None:
    project = await projects.get(tx, project_id)
    require(actor, Right.WORK, project.id)
    await forges.change(tx, (await forges.of_project(tx, project)).id, poll_at=0)


async def open_issue(tx: Tx, actor: Person, task_id: str) -> Task:
    task, forge = await _without_issue(tx, actor, task_id)
    await issues.add(tx, forge, task_id=task.id)
    await lifecycle.record(tx, task, IssueWanted(), actor)
    return task


async def offer_issue(tx: Tx, actor: Person, task_id: str, to: Address) -> None:
    """Asks for approval to open an issue, since a request in words publishes nothing by itself."""
    task, forge = await _without_issue(tx, actor, task_id)
    proposal = Proposal(
        kind=OPEN_ISSUE,
        prompt=phrase("Open an issue for {task} on {place}?", task=task.id, place=forge.place),
        detail=privacy.title(task),
        choices=(Choice(key="open", label=phrase("Open issue"), tone="success"), Choice(key="no", label=phrase("No"))),
        address=to,
        project_id=task.project_id,
        task_id=task.id,
    )
    await ask(tx, proposal)


async def issue_decided(tx: Tx, approval: Approval) -> None:
    if approval.choice == "open":
        await open_issue(tx, KIN, approval.task_id or "")


async def take_issue(tx: Tx, actor: Person, project_id: str, number: int) -> None:
    """Makes a draft of an issue that has no task under way, such as one from before Kin was connected."""
    forge = await _for_issues(tx, actor, project_id)
    if not 0 < number < LARGEST_NUMBER:
        raise KinError("There is no issue {number}.", number=number)
    link = await issues.numbered(tx, forge, number)
    if link and link.task_id and (task := await tasks.get(tx, link.task_id)).status not in ENDED:
        await lifecycle.show(tx, task)
    elif link is None or link.task_id:
        await issues.add(tx, forge, number=number)


async def _without_issue(tx: Tx, actor: Person, task_id: str) -> tuple[Task, ForgeConnection]:
    task = await seen(actor, tasks.get(tx, task_id), Right.WORK)
    if task.project_id is None:
        raise KinError("{task} belongs to no project, so it has no forge.", task=task.id)
    if task.status in ENDED:
        raise KinError("{task} is already {status}.", task=task.id, status=lifecycle.describe(task.status))
    if link := await issues.of_task(tx, task.id):
        raise KinError("{task} already has an issue. {url}", task=task.id, url=link.url or "")
    return task, await _for_issues(tx, actor, task.project_id)


async def _for_issues(tx: Tx, actor: Person, project_id: str) -> ForgeConnection:
    project = await projects.get(tx, project_id)
    require(actor, Right.WORK, project.id)
    if project.settings.forge and not project.settings.forge.issues:
        raise KinError("Issue sync is off for {project}. Connect it again without --no-issues.", project=project.id)
    return await forges.of_project(tx, project)
