"""The owner's `services_up` and `services_down`, which run outside the sandbox, shared by all of a project's work."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from weakref import WeakValueDictionary

from agents.execution.process.command import run_trusted
from agents.execution.workspace.real_files import fill_in
from agents.execution.workspace.worktree import Worktree
from agents.runtime.cancellation import despite_cancellation
from agents.tasks.evidence import excerpt
from agents.tasks.workspace import TaskWorkspace, worktrees_of
from storage.errors import KinError


@dataclass
class _Lease:
    users: int = 0
    changing: asyncio.Lock = field(default_factory=asyncio.Lock)
    stopping: AsyncExitStack = field(default_factory=AsyncExitStack)


_leases: WeakValueDictionary[Path, _Lease] = WeakValueDictionary()


@asynccontextmanager
async def machine_services(workspace: TaskWorkspace, base: str | None, logs: Path) -> AsyncIterator[None]:
    """The services are up during the block. The first to need them starts them, and the last to leave stops them."""
    if not workspace.project.settings.services_up:
        yield
        return
    shared = replace(workspace, name=f"{workspace.project.id}.services")
    lease = _leases.setdefault(worktrees_of(shared.home, shared.name), _Lease())
    async with lease.changing:
        if not lease.users:
            lease.stopping = await _start(shared, base or await workspace.base(), logs)
        lease.users += 1
    try:
        yield
    finally:
        await despite_cancellation(_leave(lease))


def services_behind_ports(
    workspace: TaskWorkspace | None, base: str | None, logs: Path
) -> AbstractAsyncContextManager[None]:
    """For steps and previews, which can reach the machine's services only through `ports`."""
    return machine_services(workspace, base, logs) if workspace and workspace.project.settings.ports else nullcontext()


async def _start(workspace: TaskWorkspace, base: str, logs: Path) -> AsyncExitStack:
    """The commands have the owner's rights, so they see only `base`, which is already merged."""
    settings, worktree = workspace.project.settings, workspace.worktree("services")
    seconds, stopping = settings.gate_minutes * 60, AsyncExitStack()
    await worktree.show(base)
    stopping.push_async_callback(worktree.remove)
    lacking = await _fill_in(workspace, worktree, base)
    if settings.services_down:
        stopping.push_async_callback(run_trusted, settings.services_down, worktree.path, seconds=seconds)
    try:
        started = await run_trusted(
            settings.services_up or "", worktree.path, seconds=seconds, log=logs / "services.log"
        )
        if not started.ok:
            output = "\n".join(filter(None, (excerpt(started.tail), lacking)))
            raise KinError("The project's services did not start:\n{output}", output=output)
    except BaseException:
        await despite_cancellation(stopping.aclose())
        raise
    return stopping


async def _fill_in(workspace: TaskWorkspace, worktree: Worktree, base: str) -> str:
    """Gives the commands the files that the owner's own checkout has, and says which are not real even there."""
    lacking = []
    for attempt in (partial(workspace.upstream.fetch_large_files, base), partial(fill_in, worktree)):
        try:
            await attempt()
        except KinError as error:
            lacking.append(str(error))
    return "\n".join(lacking)


async def _leave(lease: _Lease) -> None:
    async with lease.changing:
        lease.users -= 1
        if not lease.users:
            await lease.stopping.aclose()
