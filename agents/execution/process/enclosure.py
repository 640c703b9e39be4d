"""Lays out what one sandbox sees: its folders, git folder and variables, and the command line that confines it."""

import asyncio
import os
import sys
from contextlib import AsyncExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from agents.execution.process import seatbelt
from agents.execution.process.browser import install_screenshot
from agents.execution.process.bubblewrap import bubblewrap
from agents.execution.process.environment import DOWNLOAD_CACHES, command_path, download_variables, expanded
from agents.execution.process.layers import layered
from agents.execution.process.package_managers import install_command
from agents.execution.process.packages import PackageSettings, files_with_logins, login_files
from agents.execution.process.policy import Policy
from agents.execution.process.private_git import lend, make_private_git, worktree_state
from agents.execution.process.scratch import make_scratch, new_scratch, remove_scratch
from agents.execution.process.services import service_variables
from agents.execution.process.supervision import supervisor_paths

_IN_CACHE = {".gradle": "gradle", ".cargo": "cargo"}
"""The tools that look for their settings beside their cache."""


@dataclass
class Enclosure:
    policy: Policy
    """The policy that was asked for, with all that the sandbox itself needs."""
    scratch: Path
    packages: PackageSettings
    mounts: dict[Path, list[str]] = field(default_factory=dict)
    _git_state: Path | None = None

    @classmethod
    async def build(cls, policy: Policy, stack: AsyncExitStack) -> Self:
        """What it makes on disk is removed when `stack` closes."""
        make_scratch(scratch := new_scratch())
        stack.push_async_callback(asyncio.to_thread, remove_scratch, scratch)
        self = cls(
            policy,
            scratch,
            await asyncio.to_thread(PackageSettings.read, trusted=policy.trusted or not policy.enforced),
        )
        await asyncio.to_thread(self._make_folders)
        if policy.enforced:
            self._git_state = policy.repository and worktree_state(policy.repository, policy.folder.resolve())
            await self._add_layers(stack)
            await asyncio.to_thread(self._add_home)
        return self

    @property
    def has_mounts(self) -> bool:
        """Whether the sandbox has a file system and a loopback of its own, as on Linux."""
        return self.policy.enforced and sys.platform == "linux"

    @property
    def tmp(self) -> Path:
        return Path("/tmp") if self.has_mounts else self.scratch / "tmp"

    @property
    def output(self) -> Path:
        """Where Kin puts files for commands to read, such as long output."""
        return self.scratch / "output"

    @property
    def commands(self) -> Path:
        """Kin's own commands for the sandbox."""
        return self.output / "bin"

    def environment(self) -> dict[str, str]:
        policy = self.policy
        env = policy.environment() | dict(self.packages.variables)
        env |= self.packages.certificate_variables(self.output, env)
        if policy.trusted and self.packages.tokens:  # Agents can read the project's cache.
            env |= download_variables(self.tmp / "downloads")
        kins = (self.commands, *([Path(env["KIN_TOOLS"], "bin")] if policy.cache else []))
        env |= {"PATH": command_path(policy.folder, *kins), "PWD": str(policy.folder), "TMPDIR": str(self.tmp)}
        if self.has_mounts and not os.getuid():
            env |= {"USER": "kin", "LOGNAME": "kin"}
        elif policy.enforced and not self.has_mounts:
            env |= seatbelt.variables(self.scratch / "home", self.tmp)
        env |= service_variables(policy.services, self.tmp)
        return env | {name: expanded(value, env) for name, value in policy.env.items()}

    async def add_git(self, stack: AsyncExitStack) -> None:
        """Call it before `wrapper`. It is apart from `build` because a long history takes seconds to copy."""
        if not ((repository := self.policy.repository) and (state := self._git_state)):
            return
        private, link = self.scratch / "git", self.policy.folder.resolve() / ".git"
        history = self.policy.history or self.scratch / "history"
        self._allow(readable=await make_private_git(repository, state, history, private))
        stack.enter_context(lend(link, state, None if self.has_mounts else private))
        if self.has_mounts:
            self.mounts[link] = ["--bind", str(private), str(link), "--ro-bind", f"{private}/refs", f"{link}/refs"]
        else:
            self._allow(writable=[private])

    def wrapper(self, open_ports: set[int]) -> list[str]:
        """The command line, up to the program that it confines. It blocks: call it in a thread."""
        if not self.policy.enforced:
            return []
        if self.has_mounts:
            return bubblewrap(self.policy, self.scratch, self.mounts)
        return ["/usr/bin/sandbox-exec", "-p", seatbelt.profile(self.policy, open_ports, seatbelt.busy_ports())]

    def _make_folders(self) -> None:
        policy = self.policy
        for folder in (self.output, self.commands, self.scratch / "tmp", self.scratch / "home"):
            folder.mkdir()
        for path in policy.writable_paths():  # A sandbox can make a folder writable only if it exists.
            if not path.exists() and path != policy.folder and (path == policy.cache or not path.suffix):
                path.mkdir(parents=True, exist_ok=True)
        covered = policy.hidden_paths()
        exposed = (file for file in files_with_logins() if not any(map(file.resolve().is_relative_to, covered)))
        self.policy = replace(policy, hidden=(*policy.hidden, *exposed))
        named = (value for value in self.packages.variables.values() if value.startswith("/"))
        self._allow(readable=[self.output, *supervisor_paths(), *filter(Path.is_file, map(Path, named))])
        self._allow(readable=install_screenshot(self.commands))
        install_command(self.commands)
        if not self.has_mounts:
            self._allow(writable=[self.scratch / "tmp", self.scratch / "home"])

    async def _add_layers(self, stack: AsyncExitStack) -> None:
        policy, thrown_away = self.policy, self.scratch
        if policy.disposable and policy.layer:  # Beside the worktree, where a copy can share its blocks.
            thrown_away = policy.layer.with_name(f"{self.scratch.name}.layer")
            stack.push_async_callback(asyncio.to_thread, remove_scratch, thrown_away)
        if policy.cache and policy.layer:
            cache = policy.cache.resolve()
            place, self.mounts[cache] = await asyncio.to_thread(layered, cache, policy.layer, skip=DOWNLOAD_CACHES)
            self.policy = replace(self.policy, cache=place)
            self._allow(readable=[cache])
        if policy.disposable:
            folder = policy.folder.resolve()
            place, self.mounts[folder] = await asyncio.to_thread(layered, folder, thrown_away, skip=(".git",))
            self.policy = replace(self.policy, folder=place)
            self._allow(readable=[folder], writable=[place])

    def _add_home(self) -> None:
        """Shows trusted setup the owner's logins. Without mounts, HOME is a new folder with links to what is shown."""
        home, stand_ins = Path.home().resolve(), self.scratch / "home"
        shown = {name: text.encode() for name, text in self.packages.files.items()}
        if self.has_mounts and shown:  # In a folder that the owner has made readable, the real file stays.
            readable = self.policy.readable_paths()
            shown = {name: data for name, data in shown.items() if not any(map((home / name).is_relative_to, readable))}
        if self.policy.trusted:
            shown = {str(file.relative_to(home)): file.read_bytes() for file in login_files()}
        for name, data in shown.items():
            (copy := stand_ins / name).parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(data)
            if self.has_mounts:
                self.mounts[home / name] = ["--ro-bind", str(copy), str(home / name)]
                # Other code may have put links in its cache, so nothing is mounted there for it.
                if self.policy.trusted and self.policy.cache and (folder := _IN_CACHE.get(copy.parent.name)):
                    target = self.policy.cache.resolve() / folder / copy.name
                    self.mounts[target] = ["--ro-bind", str(copy), str(target)]
        if not self.has_mounts:
            seatbelt.fill_home(self.scratch / "home", self.commands, self.policy.toolchains)

    def _allow(self, readable: list[Path] = [], writable: list[Path] = []) -> None:  # noqa: B006
        policy = self.policy
        self.policy = replace(policy, readable=(*policy.readable, *readable), writable=(*policy.writable, *writable))
