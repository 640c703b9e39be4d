"""Looking at a project without working on it: checkouts that last as long as the look."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

from agents.engine.protocol import A, Job
from agents.office import Office
from agents.pipeline.site import Site, project_site
from agents.workspace.litter import delete
from agents.workspace.repository import Repository
from agents.workspace.worktree import Worktree
from storage import projects
from storage.projects import Project

READING = ("Read", "Glob", "Grep")
SUFFIX = ".look"


@asynccontextmanager
async def look_at(office: Office, project: Project, name: str, *readable: Path) -> AsyncIterator[Site]:
    """All in the site's folder goes at the end. What a crash leaves is taken up by the next look of that name."""
    site = await project_site(office, project, name + SUFFIX, *readable)
    folder = office.home.folder("worktrees", site.name)
    folder.touch()  # So that it is not taken for abandoned.
    try:
        yield site
    finally:
        await asyncio.shield(_remove(folder, [site.repository]))


async def reading(site: Site, commit: str, job: Job[A]) -> Job[A]:
    """The job, able to read and search that commit. It can write and run nothing."""
    worktree = site.worktree("code")
    await worktree.show(commit)
    return replace(job, tools=(*READING, *job.tools), policy=site.policy_for(worktree, writable=False))


async def clear_abandoned(office: Office, before: float) -> None:
    """Those whose look was cut off by a crash and never taken up again."""
    for folder in list(office.home.folder("worktrees").glob(f"*{SUFFIX}")):
        if folder.stat().st_mtime < before:
            await _remove(folder, map(Repository, await projects.paths(office.db)))


async def _remove(folder: Path, repositories: Iterable[Repository]) -> None:
    names = [path.name for path in folder.glob("*")]
    for repository in repositories:
        for name in names:
            await Worktree(repository, folder / name).remove()
    await asyncio.to_thread(delete, folder)
