"""One OS sandbox that lives across many commands. Setup, agents, gates and previews each run in one."""

import asyncio
import contextlib
import os
import re
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from agents.execution.process import bubblewrap
from agents.execution.process.enclosure import Enclosure
from agents.execution.process.environment import shell_argv
from agents.execution.process.limits import THREADS_PER_PROCESS, until_exceeded, until_hung
from agents.execution.process.network import SandboxNetwork
from agents.execution.process.output import OutputCollector
from agents.execution.process.packages import login_files
from agents.execution.process.path_tokens import STAND_IN
from agents.execution.process.policy import Policy
from agents.execution.process.program import TIMED_OUT, OnLine, ProgramResult
from agents.execution.process.services import ServiceFailed, ended, until_ready, variable
from agents.execution.process.streams import Drains, input_file, line_pipe
from agents.execution.process.supervision import Supervisor, supervisor_argv
from agents.runtime.cancellation import despite_cancellation
from storage.errors import KinError
from storage.phrases import Phrase, phrase

KILLED = 137
START_SECONDS = 30
HEAD_START_SECONDS = 0.1
"""Starting takes a core, which an agent that is about to send its first request needs first."""
WITHHELD = "A repository that is only being tried gets no login file and no private address."
_NO_LOGIN = re.compile(r"\bE40[17]\b|\b40[17]\b.{0,20}(Unauthorized|Auth)|HTTP error 40[17]|User for \S+:")


class SandboxDown(KinError):
    """The sandbox could not start."""

    cause = ""


@dataclass(frozen=True)
class CommandResult(ProgramResult):
    refused: tuple[str, ...] = ()
    """The hosts that the proxy refused while the command ran."""


class Sandbox:
    """Its /tmp, its loopback and its background processes last until `open_sandbox` ends."""

    def __init__(self, enclosure: Enclosure, stack: contextlib.AsyncExitStack) -> None:
        self.policy, self.tmp, self.output = enclosure.policy, enclosure.tmp, enclosure.output
        self.has_browser = (enclosure.commands / "screenshot").exists()
        self.tokens = enclosure.packages.tokens if self.policy.trusted else frozenset()
        """The registries' tokens that its commands know."""
        self.problem: Phrase | None = None
        """Why the sandbox ended early. Every command then fails with this."""
        self.network = SandboxNetwork(enclosure)
        self._enclosure = enclosure
        self._env: dict[str, str] = {}
        self._supervisor: Supervisor | None = None
        self._stopping: asyncio.Task[str] | None = None
        self._drains = Drains()
        self._services: dict[str, asyncio.Task[ProgramResult]] = {}
        self._watching: asyncio.Task[None] | None = None
        self._needed = asyncio.Event()
        self._git = stack.push_async_exit(contextlib.AsyncExitStack())
        self._starting = asyncio.create_task(self._start())
        stack.push_async_callback(self._close)

    async def run(
        self, command: str, *, seconds: float, log: Path | None = None, env: Mapping[str, str] = {}
    ) -> CommandResult:
        return await self.run_argv(shell_argv(command), seconds=seconds, log=log, env=env)

    async def run_argv(
        self,
        argv: Sequence[str],
        *,
        seconds: float | None,
        log: Path | None = None,
        env: Mapping[str, str] = {},
        stdin: bytes | None = None,
        stdout: int | None = None,
        on_line: OnLine | None = None,
    ) -> CommandResult:
        """Runs a program in the sandbox's folder. What it leaves in the background lives on, unless time runs out.

        With `stdout` or `on_line`, standard output goes there, and only standard error to the tail and the log.
        """
        await self.started()
        assert self._supervisor
        started, output, code = time.monotonic(), OutputCollector(log, list(self.tokens)), None
        limit = asyncio.timeout(seconds)
        hang = asyncio.create_task(self._stop_if_hung(limit, output)) if seconds and self.policy.idle_seconds else None
        try:
            with input_file(stdin) as source, self.network.dialer.refusals() as refused:
                async with limit, line_pipe(on_line) as lines:
                    streams = (source, lines or stdout or output.writer, output.writer)
                    code = await self._supervisor.run(argv, {**self._env, **env}, streams)
        except TimeoutError:
            if not limit.expired():
                raise
        finally:
            hung = hang is not None and not hang.cancel()
            self._drains.add(output.reader) if output.finish() else os.close(output.reader)
        if limit.expired():
            code = TIMED_OUT
        elif code is None:
            await self._end(phrase("The sandbox ended while a command ran."))
            code = KILLED
        notes = self._notes(refused, output.tail, failed=code != 0)
        if hung and limit.expired():
            notes += "\n[Kin stopped it as hung: it was doing no work. It may be waiting for a service or for input.]\n"
        if log and notes:
            with contextlib.suppress(OSError), log.open("a", encoding="utf-8") as file:
                file.write(notes)
        return CommandResult(code, output.tail + notes, time.monotonic() - started, limit.expired(), tuple(refused))

    async def started(self) -> None:
        """Raises `SandboxDown` if it cannot start."""
        self._needed.set()
        await asyncio.shield(self._starting)

    async def start_services(self) -> None:
        """Starts them in order, each when the one before is ready."""
        for name, service in self.policy.services.items():
            log = self.output / f"{name}.log"
            await self.run(f'mkdir -m 700 "${variable(name, "DATA")}"', seconds=START_SECONDS)
            running = self._services[name] = asyncio.create_task(
                self.run_argv(shell_argv(service.run), seconds=None, log=log)
            )
            await until_ready(name, service, running, log, partial(self.run, seconds=service.seconds))

    def _notes(self, refused: list[str], tail: str, *, failed: bool) -> str:
        """What a command's own output would not explain."""
        notes = []
        if refused:
            notes.append(f"Kin's sandbox refused to connect to {', '.join(refused)}: not in the project's `hosts`.")
        if self.problem:
            notes.append(str(self.problem))
        elif failed:
            stopped = {
                name: task.result() for name, task in self._services.items() if task.done() and not task.cancelled()
            }
            notes += [str(ended(name, result)) for name, result in stopped.items() if not result.ok]
            if self.policy.merged and self.policy.on_trial and (refused or self._lacks_login(tail)):
                notes.append(WITHHELD)
            elif self.policy.merged and _NO_LOGIN.search(tail):
                notes.append(
                    "A login is missing or wrong. Kin takes logins from your ~/.npmrc, pip.conf, uv.toml, ~/.netrc "
                    "and proxy variables, and passes on no other variable. docs/sandbox.md lists more files."
                )
            if not self.policy.merged and self._enclosure.packages.tokens and STAND_IN in tail:
                notes.append("That registry's address holds a token, which only setup of merged code gets.")
            if "No space left on device" in tail and self._enclosure.has_mounts:
                notes.append(
                    f"/tmp holds {self.policy.limits.step_scratch_mb} MB. The setting is limits.step_scratch_mb."
                )
        return "".join(f"\n[{note}]\n" for note in notes)

    def _lacks_login(self, tail: str) -> bool:
        return bool(
            (self._enclosure.packages.tokens and STAND_IN in tail) or (_NO_LOGIN.search(tail) and login_files())
        )

    async def _start(self) -> None:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._needed.wait(), HEAD_START_SECONDS)
        try:
            await self._enclosure.add_git(self._git)
        except KinError as failure:
            self.problem = failure.phrase
            raise
        open_ports = await self.network.prepare()
        wrapper = await asyncio.to_thread(self._enclosure.wrapper, open_ports)
        self._env = await asyncio.to_thread(self._enclosure.environment)
        # Only in a user namespace of its own does the kernel count a sandbox's threads apart from the owner's.
        cap = [str(self.policy.limits.step_processes * THREADS_PER_PROCESS)] if self._enclosure.has_mounts else []
        supervisor = self._supervisor = Supervisor([*wrapper, *supervisor_argv(), *cap], self.policy.folder)
        await supervisor.start()
        listeners = None
        with contextlib.suppress(TimeoutError):
            listeners = await asyncio.wait_for(supervisor.listen(self.network.addresses()), START_SECONDS)
        if listeners is None or supervisor.process is None:
            cause = (await self._stop())[-300:]
            error = SandboxDown("The sandbox does not start: {cause}\nRun `kin doctor`.", cause=cause)
            self.problem, error.cause = error.phrase, cause
            raise error
        self._env |= await self.network.serve(listeners, self._env)
        self._watching = asyncio.create_task(self._watch(supervisor.process.pid))

    async def _watch(self, pid: int) -> None:
        await self._end(await until_exceeded(pid, self.policy.limits))

    async def _stop_if_hung(self, limit: asyncio.Timeout, output: OutputCollector) -> None:
        assert self._supervisor and self._supervisor.process and self.policy.idle_seconds
        await until_hung(self._supervisor.process.pid, self.policy.idle_seconds, lambda: output.size)
        if not limit.expired():
            limit.reschedule(0)

    async def _end(self, problem: Phrase) -> None:
        self.problem = self.problem or problem
        await self._stop()

    async def _stop(self) -> str:
        if self._supervisor is None:
            return ""
        self._stopping = self._stopping or asyncio.create_task(self._supervisor.stop())
        return await asyncio.shield(self._stopping)

    async def _close(self) -> None:
        self._needed.set()
        await asyncio.gather(self._starting, return_exceptions=True)
        tasks = [*self._services.values(), *filter(None, [self._watching])]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._stop()
        await self.network.close()
        self._drains.close()


@contextlib.asynccontextmanager
async def open_sandbox(policy: Policy, *, services_optional: bool = False) -> AsyncIterator[Sandbox]:
    """A sandbox with its services running. Every process in it has ended when the block has, however it ends.

    Without services it starts in the background, while the caller gets ready for its first command.
    """
    stack = contextlib.AsyncExitStack()
    try:
        building = asyncio.ensure_future(Enclosure.build(policy, stack))
        await despite_cancellation(building)  # Its threads cannot be stopped, and what they make must be removed.
        sandbox = Sandbox(building.result(), stack)
        with contextlib.suppress(*([ServiceFailed] if services_optional else [])):
            await sandbox.start_services()
        yield sandbox
    finally:
        await despite_cancellation(stack.aclose())


async def sandbox_problem() -> Phrase | None:
    """Tries the sandbox, and says how to mend it if it does not start."""
    if sys.platform == "linux" and not bubblewrap.program():
        return phrase(
            "The sandbox needs bubblewrap. Install it with `sudo apt install bubblewrap` on Debian or Ubuntu, or "
            "`sudo dnf install bubblewrap` on Fedora."
        )
    try:
        with tempfile.TemporaryDirectory() as folder:
            async with open_sandbox(Policy(Path(folder))) as sandbox:
                finished = await sandbox.run(":", seconds=START_SECONDS)
        if finished.ok:
            return None
        cause = finished.tail.strip()[-300:] or finished.code
    except SandboxDown as error:
        cause = error.cause
    if sys.platform == "darwin":
        return phrase("The sandbox does not start: {cause}\nRun Kin outside any other sandbox.", cause=cause)
    return phrase(
        "The sandbox does not start: {cause}\nIt needs unprivileged user namespaces. On Ubuntu 24.04 and "
        "later AppArmor restricts them: give /usr/bin/bwrap a profile that allows `userns`, or run "
        "`sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`. On Debian and Fedora, "
        "`sysctl user.max_user_namespaces` must be above 0. In Docker, start the container with "
        "`--security-opt seccomp=unconfined --security-opt apparmor=unconfined "
        "--security-opt systempaths=unconfined`.",
        cause=cause,
    )
