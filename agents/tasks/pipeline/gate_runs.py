"""A task's runs of the gates, on any commit. A result that is known for the same tree can stand in for a run."""

import asyncio
import hashlib
import re
import shutil
from collections.abc import Collection, Mapping
from contextlib import AsyncExitStack
from pathlib import Path

from agents.execution.workspace.copies import files_to_copy
from agents.execution.workspace.setup_record import is_manifest
from agents.tasks import evidence
from agents.tasks.pipeline.gates import run_gates
from agents.tasks.prepared.pool import WorktreePool, reaches_outside, runs_beside
from agents.tasks.workspace import TaskWorkspace
from storage.db import Database
from storage.tasks import gate_results
from storage.tasks.checks import Check, GateResult

_READS_HISTORY = re.compile(r"\bgit\b|commit")


def changes_packages(check: Check) -> bool:
    """Such a change has a worktree of its own for the gates, so that it installs once however often it is checked."""
    return any(is_manifest(file.path) for file in check.files)


class GateRuns:
    """Call `close` to give back the worktrees that it borrowed."""

    def __init__(
        self, db: Database, pool: WorktreePool, workspace: TaskWorkspace, check: Check, *, fresh: bool
    ) -> None:
        """With `fresh`, a repeat is the point, so nothing counts as known."""
        self.workspace = workspace
        self._db = db
        self._settings = workspace.project.settings
        self._fresh = fresh
        self._logs = workspace.home.task_files(workspace.name, "logs")
        self._pool = pool
        self._base = check.base
        self._borrows = not changes_packages(check)
        self._loans = AsyncExitStack()
        self._untouched: set[str] = set()

    async def borrow(self) -> None:
        """Gets the gates their worktree, if they have none yet."""
        if self._borrows:
            self._borrows = False
            await self._borrowed("gates", wait=True)

    async def spare(self, place: str) -> bool:
        """Whether a run can go on in `place`, beside the gates, with no packages to install first."""
        if not runs_beside(self._settings, enforced=self.workspace.policy.enforced):
            return False
        return await self._borrowed(place, wait=False) or not self._settings.setup

    async def _borrowed(self, place: str, *, wait: bool) -> bool:
        if lent := await self._loans.enter_async_context(self._pool.lent(self.workspace, place, self._base, wait=wait)):
            self._untouched.add(place)
        return lent

    async def close(self) -> None:
        await self._loans.aclose()

    async def run(self, commit: str, names: Collection[str]) -> tuple[GateResult, ...]:
        """Runs those gates, and the earlier ones that they may build on."""
        gates = evidence.needed_for(self._settings.gates, names)
        keys = await self._keys(commit, gates)
        results = await self.run_commands(commit, gates, "gates", logs="")
        lasting = {keys[one.name]: one for one in results if one.name in keys and not one.unfinished}
        async with self._db.transaction() as tx:
            await gate_results.remember(tx, lasting)
        return results

    async def run_commands(
        self, commit: str, commands: Mapping[str, str], place: str, *, logs: str
    ) -> tuple[GateResult, ...]:
        """Runs them as gates in the worktree called `place`, and remembers nothing."""
        if place == "gates":
            await self.borrow()
        untouched = place in self._untouched
        self._untouched.discard(place)
        return await run_gates(self.workspace, commit, commands, self._logs / logs, place, untouched=untouched)

    async def known(self, commit: str, names: Collection[str]) -> tuple[GateResult, ...] | None:
        """The earlier results of those gates on the same files and settings, or None unless it has them all."""
        keys = {} if self._fresh else await self._keys(commit, names)
        found = [await gate_results.find(self._db, keys[name]) if name in keys else None for name in names]
        results = [one for one in found if one and one.log.exists()]
        return await asyncio.to_thread(tuple, map(self._adopted, results)) if len(results) == len(names) else None

    async def result(self, commit: str, names: Collection[str]) -> dict[str, GateResult]:
        return {one.name: one for one in await self.known(commit, names) or await self.run(commit, names)}

    def _adopted(self, result: GateResult) -> GateResult:
        """The result with its log among this task's files, since a task may read no other's."""
        if result.log.is_relative_to(self._logs):
            return result
        self._logs.mkdir(parents=True, exist_ok=True)
        return result.model_copy(update={"log": Path(shutil.copy(result.log, self._logs))})

    async def _keys(self, commit: str, names: Collection[str]) -> dict[str, str]:
        """A key for each gate whose result depends only on the tree, the settings and the copied files."""
        if reaches_outside(self._settings):
            return {}
        project, tree = self.workspace.project, await tree_of(self.workspace, commit)
        copies = await asyncio.to_thread(_stamps, project.path, self._settings.copy_files)
        shared = (project.id, tree, self._settings.model_dump_json(), copies, self.workspace.policy.enforced)
        return {
            name: hashlib.sha256(ascii((*shared, name)).encode()).hexdigest()
            for name in names
            if not _READS_HISTORY.search(self._settings.gates[name])
        }


async def tree_of(workspace: TaskWorkspace, commit: str) -> str:
    return await (await workspace.repository.git())("rev-parse", f"{commit}^{{tree}}")


def _stamps(root: Path, copies: tuple[str, ...]) -> list[tuple[Path, int]]:
    return [
        (file, (root / file).stat(follow_symlinks=(root / file).exists()).st_ctime_ns)
        for file in files_to_copy(root, copies, ())
    ]
