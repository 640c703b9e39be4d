"""What a person may see of deploys."""

from agents.runtime.reading import check_page, scope
from agents.runtime.rights import Right, may, require, seen
from storage.auth.people import Person
from storage.config.home import Home
from storage.db import Reader
from storage.deploys import deploys, shipments
from storage.deploys.deploys import Deploy, DeployState
from storage.phrases import Phrase
from storage.record import Record


class DeployView(Record):
    id: int
    project: str
    state: DeployState
    commit: str
    previous: str
    takes_back: int | None
    """The deploy that it undoes, if it is a rollback."""
    task: str | None
    """The merge that led to it."""
    tasks: tuple[str, ...]
    """What went live with it."""
    approval_id: int | None
    approved_by: int | None
    unasked: bool
    remarks: tuple[Phrase, ...]
    excerpt: str
    created_at: float
    finished_at: float | None


async def deploy_view(db: Reader, person: Person, deploy_id: int) -> DeployView:
    return await _view(db, person, await seen(person, deploys.get(db, deploy_id)))


async def list_deploys(
    db: Reader, person: Person, project_id: str | None = None, *, limit: int = 20, offset: int = 0
) -> list[DeployView]:
    """Newest first."""
    check_page(limit, offset)
    found = await deploys.newest(db, await scope(db, person, project_id), limit, offset)
    return [await _view(db, person, deploy) for deploy in found]


async def deploy_log(db: Reader, home: Home, person: Person, deploy_id: int) -> str:
    """What its commands printed, in the order they ran."""
    require(person, Right.OWN)
    files = deploys.logs(home, await deploys.get(db, deploy_id)).glob("*.log")
    in_order = sorted(files, key=lambda file: file.stat().st_mtime_ns)
    return "\n".join(f"== {file.stem} ==\n{file.read_text('utf-8', 'replace')}" for file in in_order)


async def _view(db: Reader, person: Person, deploy: Deploy) -> DeployView:
    """The commands run with the owner's keys, so only an owner sees what they printed."""
    is_owner = may(person, Right.OWN)
    return DeployView(
        id=deploy.id,
        project=deploy.project_id,
        state=deploy.state,
        commit=deploy.revision,
        previous=deploy.previous,
        takes_back=deploy.takes_back,
        task=deploy.task_id,
        tasks=await shipments.of_deploy(db, deploy.id),
        approval_id=deploy.approval_id,
        approved_by=deploy.approved_by,
        unasked=deploy.unasked,
        remarks=deploy.remarks if is_owner else (),
        excerpt=deploy.excerpt if is_owner else "",
        created_at=deploy.created_at,
        finished_at=deploy.finished_at,
    )
