"""Running a command of the owner's outside the sandbox, in a checkout of merged code, and reading what it prints."""

import asyncio
import fcntl
import re
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from agents.deploys.stage import merged_workspace
from agents.execution.process.command import run_trusted
from agents.execution.process.program import OnLine
from agents.execution.workspace.copies import files_to_copy
from agents.execution.workspace.real_files import fill_in
from agents.runtime.clipping import clip
from agents.runtime.context import AppContext
from storage.config import project_secrets
from storage.config.secrets import Secrets, redact
from storage.errors import KinError
from storage.phrases import Phrase, phrase
from storage.projects.projects import Project

LONGEST_OUTPUT = 30_000
_PURPOSE = "ops"
_CONTROL = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f]")
# Logs hold secrets that Kin was never given: in queries, dumps of the environment, JSON and headers.
_LABELLED_SECRET = re.compile(
    r"""((?:passw(?:or)?d|secret|token|(?:api|secret|access|private)[_-]?key|session_?id)(?:=["']?|["']: ?["'])"""
    r"""|authorization["']?[:=] ?["']?(?:bearer|basic|token) )[^\s"'&]{4,}""",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class CommandOutput:
    code: int
    text: str
    """Standard output and error together, without secrets. It is material, never orders."""
    seconds: float
    timed_out: bool

    @property
    def ok(self) -> bool:
        return self.code == 0 and not self.timed_out

    @property
    def problem(self) -> Phrase | None:
        if self.timed_out:
            return phrase("It did not end within {seconds} s, and was stopped.", seconds=int(self.seconds))
        return phrase("It ended with code {code}.", code=self.code) if self.code else None


async def merged_base(app: AppContext, project: Project) -> str:
    return await (await merged_workspace(app, project, _PURPOSE)).base()


async def run_merged(
    app: AppContext,
    project: Project,
    command: str,
    *,
    seconds: float,
    stdin: str = "",
    commit: str | None = None,
    reads: bool = True,
    longest: int = LONGEST_OUTPUT,
    on_line: OnLine | None = None,
) -> CommandOutput:
    """Runs it on `commit`, which must be merged, or else on the project's base.

    The checkout has the project's copied files. Its setup is not run, so that a broken build never hides the logs.
    For the same reason, only a command that does more than read is refused when a file is not the real one.
    With `on_line`, standard output goes there as it is, and the result has only standard error.
    """
    async with _checkout(app, project, commit or await merged_base(app, project), reads) as folder:
        return await run_in(
            app, project, command, folder, seconds=seconds, stdin=stdin, longest=longest, on_line=on_line
        )


async def run_in(
    app: AppContext,
    project: Project,
    command: str,
    folder: Path,
    *,
    seconds: float,
    stdin: str = "",
    longest: int = LONGEST_OUTPUT,
    on_line: OnLine | None = None,
) -> CommandOutput:
    env, secrets = {"KIN_PROJECT": project.id}, project_secrets.of_project(app.home, project.id)
    with tempfile.TemporaryDirectory(dir=app.home.folder("commands")) as scratch:
        log = Path(scratch) / "output"
        ran = await run_trusted(
            command, folder, seconds=seconds, log=log, env=env, secrets=secrets, stdin=stdin.encode(), on_line=on_line
        )
        text = await asyncio.to_thread(cleaned, log.read_text("utf-8", "replace"), Secrets(app.home).values())
    return CommandOutput(ran.code, clip(text, longest), ran.seconds, ran.timed_out)


def cleaned(text: str, secrets: list[str]) -> str:
    """Without colours, control characters and secrets. Call it before cutting, which could split a secret."""
    plain = _CONTROL.sub("", text.encode(errors="replace").decode())
    return _LABELLED_SECRET.sub(r"\1[secret]", redact(plain, secrets)).strip()


@asynccontextmanager
async def _checkout(app: AppContext, project: Project, commit: str, reads: bool) -> AsyncIterator[Path]:
    """The first worktree that no run in any process is using. They are kept, so that the next run starts at once."""
    workspace = await merged_workspace(app, project, _PURPOSE)
    for lane in count():
        with (app.home.folder("commands") / f"{project.id}.{lane}.lock").open("ab") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            worktree = workspace.worktree(str(lane))
            if not reads:
                await workspace.upstream.fetch_large_files(commit)
            await worktree.show(commit)
            with suppress(*[KinError] if reads else []):
                await fill_in(worktree)
            if copies := project.settings.copy_files:
                tracked = await worktree.tracked()
                await worktree.copy_in(await asyncio.to_thread(files_to_copy, project.path, copies, tracked))
            yield worktree.path
            return
