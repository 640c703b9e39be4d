"""Where a task's work happens: its worktrees, its files, and the sandbox around them."""

from collections.abc import Container
from dataclasses import dataclass, replace
from pathlib import Path

from agents.execution.engine.transcripts import config_folder
from agents.execution.process.policy import Policy
from agents.execution.process.program import ProgramResult
from agents.execution.process.sandbox import sandbox_problem
from agents.execution.workspace.real_files import fill_in
from agents.execution.workspace.repository import Repository
from agents.execution.workspace.setup import SetupResult, prepare
from agents.execution.workspace.standing import Standing
from agents.execution.workspace.upstream import Upstream
from agents.execution.workspace.worktree import Worktree
from agents.projects import private_hosts
from agents.runtime.approvals import DISCARD, RETRY, ask_and_wait
from agents.runtime.context import AppContext
from agents.runtime.parking import Parked
from agents.tasks import remote
from storage.config.home import Home, typed_path
from storage.db import Database
from storage.phrases import phrase
from storage.projects import learned_hosts, projects
from storage.projects.projects import Project
from storage.runtime import approvals, outbox, waits
from storage.runtime.approvals import Choice, Proposal
from storage.runtime.waits import Reason
from storage.tasks import steps
from storage.tasks.tasks import Task

UNSANDBOXED = Choice(key="unsandboxed", label=phrase("Run without a sandbox"))


def worktrees_of(home: Home, name: str) -> Path:
    return home.root / "worktrees" / name


def prepared_of(home: Home) -> Path:
    return home.root / "prepared"


def borrowed(home: Home, link: Path) -> Path:
    """The prepared worktree that a link among a task's worktrees stands for."""
    return prepared_of(home).joinpath(*link.readlink().parts[-2:])


@dataclass(frozen=True)
class TaskWorkspace:
    """The worktrees and sandbox policy for work on one project. `name` keeps its worktrees apart from any others."""

    home: Home
    name: str
    project: Project
    repository: Repository
    policy: Policy
    db: Database
    granted_hosts: tuple[str, ...] = ()
    untrusted_setup: bool = False
    """The setup command is an agent's proposal, so it counts as unmerged code on any commit."""

    @property
    def upstream(self) -> Upstream:
        return Upstream(self.repository, self.project.branch)

    async def standing(self) -> Standing:
        return await remote.standing_of(self.project)

    async def base(self) -> str:
        """The commit that work starts from and lands on."""
        return (await self.standing()).tip

    def worktree(self, name: str) -> Worktree:
        path = worktrees_of(self.home, self.name) / name
        return Worktree(self.repository, borrowed(self.home, path) if path.is_symlink() else path)

    def policy_for(self, worktree: Worktree, *, writable: bool = True) -> Policy:
        return replace(
            self.policy,
            folder=worktree.path,
            writable=(worktree.path,) if writable else (),
            layer=worktrees_of(self.home, self.name) / f"{worktree.path.name}.cache",
        )

    async def checking_policy(self, worktree: Worktree) -> Policy:
        """The policy for what Kin runs itself: setup, gates and previews. It has the hosts granted to any step."""
        policy = await self.with_learned_hosts(self.policy_for(worktree))
        return replace(policy, hosts=(*policy.hosts, *self.granted_hosts))

    async def with_learned_hosts(self, policy: Policy) -> Policy:
        learned = await learned_hosts.of_repository(self.db, self.project.path)
        return replace(policy, hosts=tuple(dict.fromkeys((*policy.hosts, *learned))))

    async def set_up(
        self, worktree: Worktree, log: Path, *, pristine: bool = False, merged: bool = False, untouched: bool = False
    ) -> SetupResult | None:
        """Say `merged` only of a worktree that has just been reset to a merged commit."""
        settings, policy = self.project.settings, replace(await self.checking_policy(worktree), merged=merged)
        setup = await prepare(
            worktree,
            policy,
            command=settings.setup,
            copies=settings.copy_files,
            log=log,
            pristine=pristine,
            untouched=untouched,
        )
        if merged and setup and (setup.reached or setup.private):
            await self._learn(setup)
        return setup

    async def stage(
        self, name: str, commit: str, log: Path, *, real_files: bool = False, untouched: bool = False
    ) -> tuple[Worktree, ProgramResult | None]:
        """A worktree with only that commit, the copied files and what setup made.

        Also returns the setup's failure, if any. `real_files` runs the owner's filters, so it is for merged commits.
        Say `untouched` only of a prepared worktree that has just been lent.
        """
        worktree = self.worktree(name)
        await worktree.show(commit, clean=False)  # Setup knows which of the other files to keep.
        if real_files:
            await fill_in(worktree)
        merged = bool(self.project.settings.setup) and await self._is_merged(commit)
        setup = await self.set_up(worktree, log, pristine=True, merged=merged, untouched=untouched)
        if setup and not (setup.ok or setup.timed_out or merged or self.untrusted_setup):
            # The base's setup may name new hosts, or fill the cache by a login that only merged code gets.
            await worktree.show(await self.base())
            await self.set_up(worktree, log.with_suffix(".base.log"), pristine=True, merged=True)
            await worktree.show(commit)
            setup = await self.set_up(worktree, log, pristine=True)
        return worktree, None if setup and setup.ok else setup

    async def _is_merged(self, commit: str) -> bool:
        if self.untrusted_setup:
            return False
        if await self.repository.contains(await self.repository.tip(self.project.branch), commit):
            return True
        # Only a commit that was fetched can be merged elsewhere, so for a task's own the remote is not asked.
        git = await self.repository.git()
        fetched = await git("for-each-ref", "--count=1", f"--contains={commit}", "refs/kin/upstream", "refs/remotes")
        return bool(fetched) and await self.repository.contains(await self.base(), commit)

    async def _learn(self, setup: SetupResult) -> None:
        async with self.db.transaction() as tx:
            new = await learned_hosts.add(tx, self.project.path, setup.reached)
            if not await projects.find(tx, self.project.id):
                return
            if self.policy.enforced:
                await private_hosts.offer(tx, self.project, setup.private)
            if new:
                told = phrase(
                    "{project}: setup of the merged code reached {hosts}. Agents and gates may now reach them too.",
                    project=self.project.id,
                    hosts=", ".join(new),
                )
                await outbox.notify(tx, outbox.OWNER, told, ring=False)

    async def clear(self, keep: Container[str] = ()) -> None:
        """Removes its worktrees, with whatever they hold. Borrowed ones are only given back."""
        for path in list(worktrees_of(self.home, self.name).glob("*")):
            if path.is_symlink():
                path.unlink()
            elif path.name not in keep:
                await self.worktree(path.name).remove()


async def bare_policy(app: AppContext, folder: Path, *readable: Path) -> Policy:
    """A sandbox policy that writes nothing, and reads nothing of Kin's or a project's but `folder` and `readable`."""
    settings = app.config.now
    return Policy(
        folder=folder,
        hidden=(app.home.root, config_folder(), *await projects.paths(app.db), *app.hidden),
        readable=(*readable, *map(typed_path, settings.toolchains)),
        limits=settings.limits,
        enforced=settings.sandbox,
    )


async def project_workspace(app: AppContext, project: Project, name: str, *readable: Path) -> TaskWorkspace:
    repository = Repository(project.path)
    settings, folder = project.settings, worktrees_of(app.home, name)
    policy = replace(
        await bare_policy(app, folder, *readable, *map(typed_path, settings.readable)),
        repository=await repository.git_dir(),
        history=app.home.root / "cache" / f"{project.id}.history",
        cache=app.home.folder("cache", project.id),
        layer=folder / ".cache",
        hosts=(*settings.hosts, *await learned_hosts.of_repository(app.db, project.path)),
        ports=settings.ports,
        services=settings.services,
        env=settings.env,
        commands=(settings.setup or "", *settings.gates.values(), *(one.run for one in settings.services.values())),
    )
    return TaskWorkspace(app.home, name, project, repository, policy, app.db)


async def task_workspace(app: AppContext, task: Task) -> TaskWorkspace | None:
    """None for work that belongs to no project."""
    project = await projects.find(app.db, task.project_id)
    if project is None:
        return None
    workspace = await project_workspace(app, project, task.id, app.home.task_files(task.id), *task.attachments)
    grants = (grant for step in await steps.of_task(app.db, task.id) for grant in step.grants)
    return replace(workspace, granted_hosts=tuple(grant.target for grant in grants if grant.kind == "host"))


class SandboxCheck:
    """Whether a task's commands may run here: in the sandbox, or without it because the owner said so."""

    def __init__(self, app: AppContext) -> None:
        self._app = app
        self._sandbox_works = False

    async def grant(self, task: Task, policy: Policy) -> Policy:
        """The policy to run with. With no sandbox and no permission yet, it asks the owner and raises `Parked`."""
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
        async with self._app.db.transaction() as tx:
            if not await approvals.pending(tx, task_id=task.id, kind=proposal.kind):
                await ask_and_wait(tx, proposal, waits.for_task(task.id), Reason.PERMISSION)
        raise Parked
