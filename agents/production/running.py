"""Carrying out queued runs: a named command on Kin's machine, or a script with its check and undo over ssh."""

import shlex
from collections import Counter
from functools import partial

from agents.production import runs
from agents.production.requests import check_current
from agents.production.shell import LONGEST_OUTPUT, CommandOutput, merged_base, run_in, run_merged
from agents.runtime.clipping import clip
from agents.runtime.context import AppContext
from agents.runtime.failures import explained
from agents.runtime.queue import StaleEpoch
from agents.runtime.workers import Worker
from storage.errors import KinError
from storage.phrases import Phrase, phrase
from storage.production import command_runs
from storage.production.command_runs import CommandRun, CommandState
from storage.projects import projects
from storage.projects.projects import Project

READING_AT_ONCE = 4
CONNECT_SECONDS = 15
SSH_FAILED = 255
_SSH = ("ssh", "-T", "-o", "BatchMode=yes", "-o", "ServerAliveInterval=15", "-o", "ForwardAgent=no")
# The whole script is read before any of it runs. Otherwise a program in it that reads its input would eat the rest.
_REMOTE_SHELL = """sh -c 'exec sh -ec "$(cat)"'"""

Result = tuple[CommandState, Phrase | None, str]


async def runs_due(app: AppContext, running: frozenset[int]) -> dict[int, Worker]:
    """In each project, a few commands that read may run at once, and one that does not."""
    due: dict[int, Worker] = {}
    taken = Counter[tuple[str, bool]]()
    for run in await command_runs.unfinished(app.db):
        taken[lane := (run.project_id, run.request.reads)] += 1
        if taken[lane] <= (READING_AT_ONCE if run.request.reads else 1):
            due[run.id] = partial(carry_out_run, app, run.id)
    return due


async def carry_out_run(app: AppContext, run_id: int) -> None:
    """Runs it to its end. One that is already marked as running was interrupted, and is never repeated."""
    try:
        run = await command_runs.get(app.db, run_id)
        if run.state is CommandState.RUNNING:
            raise KinError("Kin went down while it was under way.")
        project = await projects.get(app.db, run.project_id)
        check_current(project, run.request)
        result = await (_script if run.request.server else _command)(app, project, run)
    except StaleEpoch:
        return
    except Exception as error:
        why = explained(error, f"The command run {run_id}")
        async with app.db.transaction() as tx:
            await runs.cut_off(tx, run_id, why)
    else:
        async with app.db.transaction() as tx:
            await runs.finish(tx, run_id, *result)


async def _begin(app: AppContext, run: CommandRun) -> None:
    async with app.db.transaction() as tx:
        if (await command_runs.get(tx, run.id)).ended:
            raise StaleEpoch
        await runs.begin(tx, run)


async def _command(app: AppContext, project: Project, run: CommandRun) -> Result:
    request, commit = run.request, await merged_base(app, project)
    await _begin(app, run)
    ran = await run_merged(
        app, project, request.command, seconds=request.seconds, stdin=request.input, commit=commit, reads=request.reads
    )
    if ran.timed_out and not request.reads:
        return CommandState.UNCERTAIN, ran.problem, ran.text
    return CommandState.DONE if ran.ok else CommandState.FAILED, ran.problem, ran.text


async def _script(app: AppContext, project: Project, run: CommandRun) -> Result:
    request, printed = run.request, list[str]()
    ssh = shlex.join([*_SSH, "-o", f"ConnectTimeout={CONNECT_SECONDS}", "--", request.server or "", _REMOTE_SHELL])

    async def remote(heading: str, script: str, seconds: float = request.seconds) -> CommandOutput:
        ran = await run_in(app, project, ssh, app.home.folder("commands"), seconds=seconds, stdin=script)
        printed.append(f"== {heading} ==\n{ran.text}".strip())
        return ran

    if not (reached := await remote("ssh", "true", 2 * CONNECT_SECONDS)).ok:
        return CommandState.NOT_RUN, phrase("Kin could not sign in to {server}.", server=request.server), reached.text
    printed.clear()
    await _begin(app, run)
    ran, why = await remote("script", request.command), phrase("The script failed.")
    if ran.ok and request.check:
        ran, why = await remote("check", request.check), phrase("The script ran, but its check failed.")
    state, outcome = CommandState.FAILED, why
    if ran.ok:
        state, outcome = CommandState.DONE, phrase("Its check passed.") if request.check else phrase("It ran.")
    elif _lost(ran):  # The script may still be running there, so the undo could race with it.
        state, outcome = CommandState.UNCERTAIN, phrase("The server stopped answering, so the undo was not run.")
    elif request.undo and (await remote("undo", request.undo)).ok:
        outcome = phrase("{failure} The undo succeeded.", failure=why)
    elif request.undo:
        state, outcome = CommandState.UNCERTAIN, phrase("{failure} The undo failed too.", failure=why)
    return state, outcome, "\n".join(clip(part, LONGEST_OUTPUT // len(printed)) for part in printed)


def _lost(ran: CommandOutput) -> bool:
    return ran.timed_out or ran.code == SSH_FAILED
