"""Where a task's work happens: its worktrees, its files, and the sandbox around them."""

from collections.abc import Container
from dataclasses import dataclass, replace
from pathlib import Path

from agents.approvals import DISCARD, RETRY, ask_and_wait
from agents.office import Office
from agents.process.policy import Policy
from agents.process.program import Finished
from agents.process.sandbox import sandbox_problem
from agents.runner import Parked
from agents.workspace.repository import Repository
from agents.workspace.setup import prepare
from agents.workspace.upstream import Upstream
from agents.workspace.worktree import Worktree
from storage import approvals, projects, waits
from storage.approvals import Choice, Proposal
from storage.home import Home, typed_path
from storage.phrases import phrase
from storage.projects import Project
from storage.tasks import Task
from storage.waits import Reason

UNSANDBOXED = Choice(key="unsandboxed", label=phrase("Run without a sandbox"))


def worktrees_of(home: Home, name: str) -> Path:
    return home.root / "worktrees" / name


@dataclass(frozen=True)
class Site:
    """One project's repository as a place to work. `name` keeps its worktrees apart from any others."""

    home: Home
    name: str
    project: Project
    repository: Repository
    policy: Policy

    @property
    def upstream(self) -> Upstream:
        return Upstream(self.repository, self.project.branch)

    async def base(self) -> str:
        """Where work starts and lands. A pull request must not carry the owner's unpushed commits."""
        if self.project.settings.landing == "pull_request":
            return await self.upstream.published_tip()
        return await self.upstream.newest_tip()

    def worktree(self, name: str) -> Worktree:
        return Worktree(self.repository, worktrees_of(self.home, self.name) / name)

    def policy_for(self, worktree: Worktree, *, writable: bool = True) -> Policy:
        return replace(self.policy, folder=worktree.path, writable=(worktree.path,) if writable else ())

    async def set_up(self, worktree: Worktree, log: Path, *, pristine: bool = False) -> Finished | None:
        settings = self.project.settings
        return await prepare(
            worktree, self.policy, command=settings.setup, copies=settings.copy_files, log=log, pristine=pristine
        )

    async def stage(self, name: str, commit: str, log: Path) -> tuple[Worktree, Finished | None]:
        """A worktree with only that commit, the copies and what setup made. With it, the setup if that failed."""
        worktree = self.worktree(name)
        await worktree.show(commit)
        setup = await self.set_up(worktree, log, pristine=True)
        return worktree, None if setup and setup.ok else setup

    async def commit(self, worktree: Worktree, message: str) -> str:
        return await worktree.commit(message, copies=self.project.settings.copy_files)

    async def clear(self, keep: Container[str] = ()) -> None:
        """Removes its worktrees, with whatever they hold."""
        for path in list(worktrees_of(self.home, self.name).glob("*")):
            if path.name not in keep:
                await self.worktree(path.name).remove()


async def bare_policy(office: Office, folder: Path, *readable: Path) -> Policy:
    """Nothing to write, and nothing of Kin's or of any project's to read but `folder` and `readable`."""
    settings = office.config.now
    return Policy(
        folder=folder,
        hidden=(office.home.root, *await projects.paths(office.db)),
        readable=(*readable, *map(typed_path, settings.toolchains)),
        enforced=settings.sandbox,
    )


async def project_site(office: Office, project: Project, name: str, *readable: Path) -> Site:
    repository = Repository(project.path)
    allowed = map(typed_path, project.settings.readable)
    policy = await bare_policy(office, worktrees_of(office.home, name), await repository.git_dir(), *readable, *allowed)
    commands = (project.settings.setup or "", *project.settings.gates.values())
    policy = replace(
        policy, cache=office.home.folder("cache", project.id), hosts=project.settings.hosts, commands=commands
    )
    return Site(office.home, name, project, repository, policy)


async def task_site(office: Office, task: Task) -> Site | None:
    """None for work that belongs to no project."""
    project = await projects.find(office.db, task.project_id)
    if project is None:
        return None
    return await project_site(office, project, task.id, office.home.task_files(task.id), *task.attachments)


class Clearance:
    """Whether a task's commands may run here: in the sandbox, or without it because the owner said so."""

    def __init__(self, office: Office) -> None:
        self._office = office
        self._sandbox_works = False

    async def grant(self, task: Task, policy: Policy) -> Policy:
        """Raises `Parked` after asking the owner, when there is no sandbox and no word from them."""
        if task.unsandboxed or not policy.enforced:
            return replace(policy, enforced=False)
        if self._sandbox_works or (problem := await sandbox_problem()) is None:
            self._sandbox_works = True
            return policy
        proposal = Proposal(
            kind="sandbox",
            prompt=phrase(
                "{task} has to run commands that an agent wrote, and the sandbox cannot start. {problem}"
                " Without a sandbox they can read and change all that you can.",
                task=task.id,
                problem=problem,
            ),
            choices=(RETRY, UNSANDBOXED, DISCARD),
            address=task.address,
            project_id=task.project_id,
            task_id=task.id,
            owner_only=True,
        )
        async with self._office.db.transaction() as tx:
            if not await approvals.pending(tx, task_id=task.id, kind=proposal.kind):
                await ask_and_wait(tx, proposal, waits.for_task(task.id), Reason.PERMISSION)
        raise Parked
