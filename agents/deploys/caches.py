"""Pruning the package caches of deploys, hooks and named commands, which are kept apart from those of tasks."""

import asyncio
import time
from pathlib import Path

from agents.execution.process.environment import DOWNLOAD_CACHES
from agents.execution.workspace.artifacts import delete
from agents.runtime.context import AppContext
from agents.tasks.workspace import worktrees_of
from storage.deploys import deploys, hooks
from storage.durations import DAY

DOWNLOADS_DAYS = 30
_ONLY_DOWNLOADS = set(DOWNLOAD_CACHES) - {"yarn"}
"""Yarn's Plug'n'Play runs packages straight from its cache."""


async def prune_caches(app: AppContext) -> None:
    """A live release may run on a Python or a tool from its cache, so those stay as long as any worktree does."""
    caches = [path for kind in ("deploy", "hook", "ops") for path in app.home.root.glob(f"cache/*.{kind}")]
    for cache in caches:
        if await deploys.approved(app.db, cache.stem) or await hooks.due(app.db):
            continue
        for folder in _unneeded(cache, in_use=any(worktrees_of(app.home, cache.name).glob("*"))):
            await asyncio.to_thread(delete, folder)


def _unneeded(cache: Path, *, in_use: bool) -> list[Path]:
    if not (emptied := cache / ".emptied").exists():
        emptied.touch()
    if emptied.stat().st_mtime > time.time() - DOWNLOADS_DAYS * DAY:
        return []
    return [*(cache / name for name in _ONLY_DOWNLOADS), emptied] if in_use else [cache]
