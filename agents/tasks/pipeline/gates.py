"""Running a project's gates on exactly one commit, in a worktree that no agent has touched."""

import asyncio
import os
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path

from agents.execution.process.program import TIMED_OUT, ProgramResult
from agents.execution.process.sandbox import KILLED, Sandbox, open_sandbox
from agents.execution.process.services import ServiceFailed
from agents.tasks.evidence import excerpt, trouble
from agents.tasks.results.reading import read_results
from agents.tasks.workspace import TaskWorkspace
from storage.tasks.checks import GateResult

CANNOT_RUN = (126, 127)
MOST_REWRITTEN = 1000


async def run_gates(
    workspace: TaskWorkspace,
    commit: str,
    gates: Mapping[str, str],
    logs: Path,
    place: str = "gates",
    *,
    untouched: bool = False,
) -> tuple[GateResult, ...]:
    """A failed setup comes back as a broken gate called `setup`, and a failed service as one called `services`."""
    settings, log = workspace.project.settings, logs / f"{commit[:12]}.setup.log"
    worktree, failed = await workspace.stage(place, commit, log, untouched=untouched)
    if failed:
        return (_result("setup", settings.setup or "", failed, log).model_copy(update={"broken": True}),)
    policy = replace(await workspace.checking_policy(worktree), network=settings.gate_network)
    results = []
    sandbox: Sandbox | None = None
    async with AsyncExitStack() as running:
        for name, command in gates.items():
            log = logs / f"{commit[:12]}-{name}.log"
            try:
                sandbox = sandbox or await running.enter_async_context(open_sandbox(policy))
            except ServiceFailed as error:
                return (_broken_service(error, logs / f"{commit[:12]}.services.log"),)
            finished = await sandbox.run(command, seconds=settings.gate_minutes * 60, log=log, env={"CI": "1"})
            # Gates share a sandbox only for its services' data, and nothing may run while Kin's git writes files.
            if not policy.services or sandbox.problem or await worktree.edited():
                await running.aclose()
                sandbox = None
            rewrote = () if sandbox else await worktree.edited()
            if rewrote:  # A formatter or a generator did it, and each gate judges the commit.
                await worktree.restore()
            results.append(await asyncio.to_thread(_result, name, command, finished, log, rewrote, worktree.path))
    return tuple(results)


def _broken_service(error: ServiceFailed, log: Path) -> GateResult:
    log.parent.mkdir(parents=True, exist_ok=True)
    log.write_text(str(error), encoding="utf-8")
    return GateResult(name="services", command="", passed=False, seconds=0, excerpt=str(error), log=log, broken=True)


def _result(
    name: str, command: str, finished: ProgramResult, log: Path, rewrote: Sequence[str] = (), folder: Path | None = None
) -> GateResult:
    stopped = finished.timed_out or finished.code == KILLED
    result = GateResult(
        name=name,
        command=command,
        passed=finished.ok,
        seconds=finished.seconds,
        excerpt="" if finished.ok else trouble(finished) if stopped else excerpt(finished.tail),
        log=log,
        broken=finished.code in CANNOT_RUN,
        timed_out=finished.timed_out,
        killed=finished.code == KILLED,
        rewrote=tuple(os.fsencode(path).decode(errors="replace") for path in rewrote[:MOST_REWRITTEN]),
    )
    ended_by_itself = 0 < finished.code < TIMED_OUT
    tests = read_results(command, result.output(), folder) if ended_by_itself else None
    return result.model_copy(update={"failures": tests and tests.stored()})


def against_base(gate: GateResult, on_base: GateResult | None) -> GateResult:
    """The result with the base's failures set aside. To see a base's own, pass its result twice."""
    if gate.passed or on_base is None or on_base.passed:
        return gate
    if not (gate.failures and on_base.failures):
        return gate.model_copy(update={"fails_on_base": True})
    already = set(on_base.failures.names)
    gate = gate.model_copy(update={"known_failures": tuple(name for name in gate.failures.names if name in already)})
    if gate.new_failures:
        results = read_results(gate.command, gate.output())
        details = (results.failures.get(name, "") for name in gate.new_failures) if results else ()
        return gate.model_copy(update={"excerpt": excerpt("\n".join(details))})
    if gate.failures and gate.failures.complete:
        return gate.model_copy(update={"passed": True, "excerpt": ""})
    return gate.model_copy(update={"fails_on_base": True})
