"""Runs one program through the launcher, with a limit on its time and its output."""

import asyncio
import contextlib
import os
import tempfile
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from agents.execution.process.launch import Launch, launcher_argv
from agents.execution.process.output import OutputCollector
from storage.errors import KinError

LINE_BYTES = 16 * 1024 * 1024
TIMED_OUT = 124

OnLine = Callable[[str], Awaitable[None]]


@dataclass(frozen=True)
class ProgramResult:
    code: int
    """The exit code, as in a shell: 127 for a missing program, 128 + N after signal N, 124 when time ran out."""
    tail: str
    seconds: float
    timed_out: bool = False

    @property
    def ok(self) -> bool:
        return self.code == 0 and not self.timed_out


async def run_program(
    argv: Sequence[str],
    folder: Path,
    env: Mapping[str, str],
    *,
    seconds: float,
    log: Path | None = None,
    stdin: bytes | None = None,
    on_line: OnLine | None = None,
    leave_running: bool = False,
    secrets: Sequence[str] = (),
) -> ProgramResult:
    """Runs `argv` with exactly `env` and no sandbox of its own: see `sandbox.open_sandbox` for that.

    With `on_line`, standard output goes there line by line, and only standard error to the tail and log.
    Every process has exited before this returns or raises, unless `leave_running` is set.
    """
    launch = Launch(argv[0], tuple(env), folder, leave_running)
    started = time.monotonic()
    output = OutputCollector(log, secrets)
    try:
        process = await _start(argv, launch, env, stdin, output, piped=on_line is not None)
        code = await _watch(process, launch, seconds, on_line)
    finally:
        try:
            if output.finish() and leave_running:
                await _drain_forever(output.reader)
        finally:
            os.close(output.reader)
    return ProgramResult(TIMED_OUT if code is None else code, output.tail, time.monotonic() - started, code is None)


async def _start(
    argv: Sequence[str],
    launch: Launch,
    env: Mapping[str, str],
    stdin: bytes | None,
    output: OutputCollector,
    piped: bool,
) -> asyncio.subprocess.Process:
    try:
        with tempfile.TemporaryFile() as source:  # Unlike a pipe, a file never blocks until the program reads.
            source.write(stdin or b"")
            source.seek(0)
            return await asyncio.create_subprocess_exec(
                *launcher_argv(),
                *argv[1:],
                cwd=launch.folder,
                env={**env, **launch.env},
                stdin=source if stdin else asyncio.subprocess.DEVNULL,
                stdout=asyncio.subprocess.PIPE if piped else output.writer,
                stderr=output.writer,
                limit=LINE_BYTES,
            )
    except (OSError, ValueError) as error:
        raise KinError("Cannot start a command in {folder}: {cause}", folder=launch.folder, cause=error) from None
    except asyncio.CancelledError:
        await launch.stop()
        raise


async def _watch(
    process: asyncio.subprocess.Process, launch: Launch, seconds: float, on_line: OnLine | None
) -> int | None:
    """The exit code, or None when time ran out."""
    limit = asyncio.timeout(seconds)
    try:
        async with limit:
            if on_line and process.stdout:
                await relay_lines(process.stdout, on_line)
            code = await process.wait()
            return code if code >= 0 else 128 - code
    except TimeoutError:
        if limit.expired():
            return None
        raise
    finally:
        if process.returncode is None or process.returncode < 0:
            with contextlib.suppress(ProcessLookupError):
                process.terminate()
            await launch.stop()
            await process.communicate()


async def relay_lines(stdout: asyncio.StreamReader, on_line: OnLine) -> None:
    while True:
        try:
            line = await stdout.readline()
        except ValueError:
            raise KinError("A program printed a line of over {size} MB.", size=LINE_BYTES >> 20) from None
        if not line:
            return
        await on_line(line.decode(errors="replace").rstrip("\r\n"))


async def _drain_forever(pipe: int) -> None:
    """Leaves a detached `cat` reading the pipe, or a server left running would die of SIGPIPE when it prints."""
    os.set_blocking(pipe, True)
    quiet = asyncio.subprocess.DEVNULL
    shell = await asyncio.create_subprocess_shell(
        "exec 3<&0; /bin/cat <&3 &",
        stdin=pipe,
        stdout=quiet,
        stderr=quiet,
        env={},
        cwd="/",
        start_new_session=True,
    )
    await shell.wait()
