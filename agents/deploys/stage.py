"""A clean worktree of one merged commit, ready for a command that runs with the owner's rights."""

from dataclasses import replace
from pathlib import Path

from agents.office import Office
from agents.pipeline.evidence import command_failed
from agents.pipeline.site import Site, project_site
from agents.process.sandbox import sandbox_problem
from storage.projects import Project


async def merged_site(office: Office, project: Project, purpose: str) -> Site:
    """It has its own package cache: unmerged code can write to the usual one, and this build runs unconfined."""
    name = f"{project.id}.{purpose}"
    site = await project_site(office, project, name)
    return replace(site, policy=replace(site.policy, cache=office.home.folder("cache", name)))


async def stage(site: Site, name: str, commit: str, log: Path) -> Path:
    """Safe to repeat. Setup stays in the sandbox wherever there is one."""
    await site.upstream.fetch_large_files(commit)
    if site.project.settings.setup and site.policy.enforced and await sandbox_problem():
        site = replace(site, policy=replace(site.policy, enforced=False))
    worktree, failed = await site.stage(name, commit, log)
    if failed:
        raise command_failed("setup", failed)
    return worktree.path
