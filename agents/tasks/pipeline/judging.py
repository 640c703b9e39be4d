"""What the gates say of a change: its own failures apart from the base's, rewritten files, flakiness and the proof."""

import asyncio
from collections.abc import Iterator, Sequence

from agents.tasks.evidence import some
from agents.tasks.pipeline import blame, proof
from agents.tasks.pipeline.gate_runs import GateRuns, tree_of
from agents.tasks.pipeline.gates import against_base
from agents.tasks.prepared.pool import WorktreePool
from agents.tasks.workspace import TaskWorkspace
from storage.db import Database
from storage.phrases import Phrase, phrase
from storage.tasks import checks, steps
from storage.tasks.checks import Check, GateResult, Proof


async def judge(
    db: Database, pool: WorktreePool, workspace: TaskWorkspace, check: Check, developers: Sequence[str]
) -> Check:
    """The check with its gates, and with its proof if it asks for one. `developers` names the roles that fix code."""
    check = check.model_copy(update={"tree": await tree_of(workspace, check.commit)})
    history = await checks.of_task(db, workspace.name)
    earlier = [one for one in history if one.tree == check.tree]
    runs = GateRuns(db, pool, workspace, check, fresh=any(one.failed for one in earlier[-1:]))
    try:
        check = await _tested(db, runs, check, earlier[-1] if earlier else None)
        if check.failed and not any(gate.broken for gate in check.failed):
            team = await steps.of_task(db, workspace.name)
            check = await blame.assign(runs, check, team, developers, history[-1] if history else None)
    finally:
        await runs.close()
    return check.model_copy(update={"flags": (*check.flags, *_flaky(check, earlier))})


async def _tested(db: Database, runs: GateRuns, check: Check, same_tree: Check | None) -> Check:
    names = runs.workspace.project.settings.gates
    known = await runs.known(check.commit, names) or ()
    known = known if all(gate.passed for gate in known) else ()  # Nobody is sent back on an old failure.
    settled = same_tree.proof if known and same_tree and same_tree.base == check.base else None
    if not known:
        await runs.borrow()  # Before the proof takes any.

    async def begin_proof() -> tuple[proof.ProofPlan | Proof | None, Proof | list[proof.Trial]]:
        plan = check.proof and (settled or await proof.plan(db, runs.workspace, check))
        return plan, await plan.try_beside(runs) if isinstance(plan, proof.ProofPlan) else []

    proving = asyncio.create_task(begin_proof())
    try:
        judged = await _compared(runs, check, known or await runs.run(check.commit, names))
        if judged.failed:
            return judged
        plan, tried = await proving
        verdict = await plan.verdict(runs, judged, tried) if isinstance(plan, proof.ProofPlan) else plan
        return judged.model_copy(update={"proof": verdict})
    finally:
        proving.cancel()
        await asyncio.gather(proving, return_exceptions=True)


async def _compared(runs: GateRuns, check: Check, gates: tuple[GateResult, ...]) -> Check:
    """Sets each failure and each rewritten file against what the same gate does on the base."""
    changed = {file.path for file in check.files}
    doubtful = [gate.name for gate in gates if not gate.passed or set(gate.rewrote) - changed]
    on_base = await runs.result(check.base, doubtful) if doubtful and not any(one.broken for one in gates) else {}
    gates = tuple(against_base(gate, on_base.get(gate.name)) for gate in gates)
    flags = list(check.flags)
    for gate in gates:
        always = set(on_base[gate.name].rewrote) - changed if gate.name in on_base else set()
        if gate.passed and (files := [path for path in gate.rewrote if path not in always]):
            flags.append(
                phrase(
                    "{gate} rewrote {files} and then passed. The commit does not have those edits.",
                    gate=gate.name,
                    files=some(files),
                )
            )
    return check.model_copy(update={"gates": gates, "flags": tuple(flags)})


def _flaky(check: Check, earlier: Sequence[Check]) -> Iterator[Phrase]:
    failed = {(gate.name, gate.command): gate for one in earlier for gate in one.failed if not gate.broken}
    for gate in check.gates:
        if gate.passed and (before := failed.get((gate.name, gate.command))):
            if tests := [name for name in before.new_failures if name not in gate.known_failures]:
                yield phrase(
                    "{gate} is flaky: on the same code, {tests} failed and then passed.",
                    gate=gate.name,
                    tests=some(tests),
                )
            elif not gate.known_failures:
                yield phrase("{gate} is flaky: on the same code, it failed and then passed.", gate=gate.name)
