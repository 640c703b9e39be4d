"""Makes a worktree ready to run: the owner's ignored files, and the project's setup when it is due."""

import asyncio
import contextlib
import os
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from agents.execution.process.path_tokens import strike_from_files
from agents.execution.process.policy import Policy
from agents.execution.process.sandbox import CommandResult, open_sandbox
from agents.execution.workspace import setup_record
from agents.execution.workspace.artifacts import delete
from agents.execution.workspace.copies import files_to_copy
from agents.execution.workspace.rebuilding import without_installers
from agents.execution.workspace.setup_record import SetupRecord, digest, inputs_digest, key, path_of
from agents.execution.workspace.worktree import Worktree
from storage.config.home import replace_file

SETUP_SECONDS = 1800
MOST_REWRITTEN = 50
"""A build may rewrite a few files among the packages. With more, they are installed anew."""


@dataclass(frozen=True)
class SetupResult(CommandResult):
    reached: frozenset[str] = frozenset()
    """The hosts that it reached, as entries for `hosts`."""
    private: frozenset[str] = frozenset()
    """The local and private addresses that it reached, which are closed to unmerged code."""


async def prepare(
    worktree: Worktree,
    policy: Policy,
    *,
    command: str | None,
    copies: tuple[str, ...],
    log: Path,
    pristine: bool,
    untouched: bool = False,
) -> SetupResult | None:
    """Returns how the setup command ended, or None when it was not due.

    With `pristine`, only the commit, the copies and what setup made are left. If a package has changed since, it all
    goes and setup runs again. What was built from other sources is built again, without the installers if that works.

    `untouched` says that nothing has run in the worktree since it was last made pristine, which saves reading the state
    of every package file. Set `policy.merged` only for a worktree that has just been reset to a merged commit.
    """
    if not (command or copies or pristine):
        return None
    tracked = await worktree.tracked()
    files = await asyncio.to_thread(files_to_copy, worktree.repository.root, copies, tracked)
    setup = _Setup(
        worktree,
        replace(policy, folder=worktree.path, writable=(worktree.path,)),
        command or "",
        log,
        pristine,
        untouched,
        tracked,
        files,
        await worktree.state(),
    )
    record = await asyncio.to_thread(setup.matching_record) if command else None
    present = await setup.fingerprints(deep=pristine and not untouched and record is not None)
    current = record is not None and await asyncio.to_thread(setup.is_current, record, present)
    if record and current:
        await setup.keep_only(record.made if pristine else present, present)
        return None
    if record and pristine and (rest := without_installers(setup.command)):
        if rebuilt := await setup.rebuild(record, rest, present):
            return rebuilt
        present = await setup.fingerprints(deep=False)
    from_nothing = pristine or (policy.merged and command)  # What an agent left must not run as merged code.
    await setup.keep_only({} if from_nothing else present, present)
    return await setup.install() if command else None


@dataclass(frozen=True)
class _Setup:
    worktree: Worktree
    policy: Policy
    command: str
    log: Path
    pristine: bool
    untouched: bool
    tracked: dict[str, str]
    copies: list[Path]
    state: Path

    async def fingerprints(self, *, deep: bool) -> dict[str, str]:
        folder, tops = self.worktree.path, await self.worktree.untracked()
        return await asyncio.to_thread(
            setup_record.fingerprints, folder, tops, deep=deep, confined=self.policy.enforced
        )

    def matching_record(self) -> SetupRecord | None:
        """The record of the last setup, or None if there is none, or its packages will not do."""
        record = setup_record.read(self.state)
        if record is None or (self.pristine and not (record.pristine and (record.merged or not self.policy.merged))):
            return None
        return record if record.inputs == self._inputs(record.copied) else None

    def is_current(self, record: SetupRecord, present: Mapping[str, str]) -> bool:
        if not self.pristine:  # An agent may change what is inside.
            return all(self._still_there(name, record) for name in setup_record.topmost(record.made))
        # Only the files' own state would show that another commit has been built since.
        same_build = not record.built or (record.sources == digest(self.tracked) and not self.untouched)
        return same_build and not self._changed(record, record.made, present)

    async def keep_only(self, kept: Mapping[str, str], present: Mapping[str, str]) -> None:
        await asyncio.to_thread(lambda: _delete_all(self.worktree.path, present.keys() - kept.keys()))
        await self.worktree.copy_in(self.copies)

    async def rebuild(self, record: SetupRecord, rest: str, present: Mapping[str, str]) -> SetupResult | None:
        """None unless `rest` made again all that the whole command had built, and all that has changed since."""
        kept, caches = await asyncio.to_thread(lambda: (record.installed(), record.build_caches()))
        changed = await asyncio.to_thread(self._changed, record, kept, present)
        if len(changed) > MOST_REWRITTEN:
            return None
        for name in changed:
            del kept[name]
        await self.keep_only(kept if self._changed(record, caches, present) else kept | caches, present)
        finished = await self._run(rest)
        await self.worktree.restore()
        outputs = (*record.built, *changed, *setup_record.topmost(caches))
        whole = all(os.path.lexists(self.worktree.path / path_of(name)) for name in outputs)
        return finished if finished.ok and whole else None

    async def install(self) -> SetupResult:
        (self.state / setup_record.FILE).unlink(missing_ok=True)
        if self.policy.layer and (self.pristine or self.policy.merged):
            await asyncio.to_thread(delete, self.policy.layer)
        # Unlike pip, uv leaves compiling to the first import, and what a gate compiles is deleted before the next run.
        finished = await self._run(self.command, {"UV_COMPILE_BYTECODE": "1"})
        if finished.ok:
            if self.pristine:
                await self.worktree.restore()  # An installer may rewrite a lock file, and gates judge the commit.
            await asyncio.to_thread(self._record, await self.fingerprints(deep=self.pristine))
        return finished

    async def _run(self, command: str, env: Mapping[str, str] = {}) -> SetupResult:
        policy = self.policy
        if policy.merged:  # Services need a loopback of their own, which leaves only the proxy as a way out.
            policy = replace(policy, layer=None, network=policy.trusted and not policy.services)
        async with open_sandbox(policy, services_optional=True) as sandbox:  # A service may need what setup installs.
            finished = await sandbox.run(command, seconds=SETUP_SECONDS, log=self.log, env=env)
        if sandbox.tokens:
            await asyncio.to_thread(strike_from_files, self.worktree.path, sandbox.tokens, self.tracked)
        dialer = sandbox.network.dialer
        return SetupResult(**vars(finished), reached=frozenset(dialer.reached), private=frozenset(dialer.private))

    def _record(self, present: Mapping[str, str]) -> None:
        made = setup_record.lasting(present, set(map(key, self.copies)))
        built = setup_record.built_paths(made) if self.pristine else ()
        record = SetupRecord(
            pristine=self.pristine,
            merged=self.policy.merged,
            made=made,
            built=built,
            sources=digest(self.tracked),
        )
        copied = setup_record.copied_sources(self.worktree.path, self.tracked, record.installed())
        record = record.model_copy(update={"copied": copied, "inputs": self._inputs(copied)})
        replace_file(self.state / setup_record.FILE, record.model_dump_json())

    def _inputs(self, copied: tuple[str, ...]) -> str:
        return inputs_digest(self.command, self.tracked, copied, dict(self.policy.env), _identity(self.policy.cache))

    def _changed(self, record: SetupRecord, made: Mapping[str, str], present: Mapping[str, str]) -> list[str]:
        return [
            name
            for name in (setup_record.topmost(made) if self.untouched else made)
            if (present[name] != made[name] if name in present else not self._may_be_unlisted(name, record))
        ]

    def _may_be_unlisted(self, name: str, record: SetupRecord) -> bool:
        """Git does not list a folder that this commit has files in."""
        exists = os.path.lexists(self.worktree.path / path_of(name))
        return record.made[name] == setup_record.FOLDER if exists else self._still_there(name, record)

    def _still_there(self, name: str, record: SetupRecord) -> bool:
        # A reset deletes a lock file that setup wrote beside the sources. That needs no new setup.
        beside_sources = setup_record.is_manifest(name) and name.rpartition("/")[0] not in record.made
        return beside_sources or os.path.lexists(self.worktree.path / path_of(name))


def _identity(cache: Path | None) -> str:
    """A random mark in the cache. Go and Cargo keep their packages there, so a deleted cache calls for a new setup."""
    if cache is None:
        return ""
    cache.mkdir(parents=True, exist_ok=True)
    with contextlib.suppress(FileExistsError):
        (cache / ".identity").symlink_to(secrets.token_hex(8))  # Unlike a file, a link appears whole or not at all.
    return str((cache / ".identity").readlink())


def _delete_all(folder: Path, names: Iterable[str]) -> None:
    for name in setup_record.topmost(set(names)):
        delete(folder / path_of(name))
