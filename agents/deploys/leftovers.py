"""Saving what an app wrote into its release's worktree, such as a database or uploads, before that is removed."""

import asyncio
import shutil
from collections.abc import Container
from contextlib import suppress
from pathlib import Path

from agents.execution.process.git import GitError
from agents.execution.workspace.worktree import Worktree
from agents.runtime.context import AppContext
from agents.tasks.workspace import TaskWorkspace, worktrees_of
from storage.deploys import deploys
from storage.errors import NotFound
from storage.phrases import Phrase, phrase

_NO_DATA = (".log", ".out", ".pid", ".pyc")


async def clear_releases(app: AppContext, workspace: TaskWorkspace, keep: Container[str]) -> list[Phrase]:
    """Removes the worktrees of all other deploys, and returns what to tell the owner."""
    told = []
    for folder in list(worktrees_of(app.home, workspace.name).glob("*")):
        if folder.name.isdecimal() and folder.name not in keep:
            with suppress(NotFound):
                old, worktree = await deploys.get(app.db, int(folder.name)), workspace.worktree(folder.name)
                paths, to = await _uncommitted(worktree), deploys.logs(app.home, old) / "written"
                if old.finished_at and await asyncio.to_thread(_move_newer, worktree.path, paths, old.finished_at, to):
                    told.append(
                        phrase(
                            "An earlier release wrote files into its own folder, which no later one sees."
                            " They are kept in {path}. Have the app store its data elsewhere.",
                            path=to,
                        )
                    )
    await workspace.clear(keep)
    return told


async def _uncommitted(worktree: Worktree) -> list[str]:
    try:
        new, ignored = await worktree.new_files()
        return [*new, *ignored, *await worktree.edited()]
    except GitError:  # Git no longer knows the worktree, so any file may be the app's.
        every = await asyncio.to_thread(list, worktree.path.rglob("*"))
        return [str(path.relative_to(worktree.path)) for path in every]


def _move_newer(top: Path, paths: list[str], since: float, to: Path) -> bool:
    files = (path for path in paths if not path.endswith(_NO_DATA) and (top / path).is_file())
    written = [path for path in files if (top / path).lstat().st_mtime > since]
    # SQLite may have written only to its log since, which is of no use without the database.
    databases = {path.removesuffix("-wal") for path in written}.intersection(paths)
    for path in {*written, *databases}:
        (to / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(top / path, to / path)
    return bool(written)
