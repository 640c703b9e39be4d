"""Which step caused a gate's failure, and what that step is told about it."""

from collections.abc import Collection, Sequence

from agents.roster.roster import Roster
from agents.runtime.clipping import clip
from agents.tasks.evidence import gates_of_tests, plain, some
from agents.tasks.graph import before
from agents.tasks.pipeline.gate_runs import GateRuns
from agents.tasks.pipeline.rework import send_back
from agents.tasks.results.reading import read_results
from storage.db import Tx
from storage.tasks.checks import Check, GateResult
from storage.tasks.steps import Note, Step
from storage.tasks.tasks import Task

MOST_SUSPECTS = 6
"""Each suspect can cost a run of the failed gates."""
NOTE_SHARE = 6000
FAILURES_DESCRIBED = 10
FAILURES_NAMED = 50


async def assign(
    runs: GateRuns, check: Check, team: Sequence[Step], developers: Collection[str], previous: Check | None
) -> Check:
    """Names, for each failed gate, the steps whose commits have a failure that their starting point did not."""
    suspects = [step for step in team if step.start and step.finish and step.start != step.finish]
    failed = [gate for gate in check.failed if gate.new_failures or not gate.fails_on_base]
    # A step's commits are those of its latest round, so a failure that outlives rework stays with that step.
    causes = {gate.name: gate.caused_by for gate in (previous.failed if previous else ())}
    if failed and 1 < len(suspects) <= MOST_SUSPECTS:
        seen = {check.head: {gate.name: gate for gate in check.gates}}
        for commit in dict.fromkeys(end or "" for step in suspects for end in (step.start, step.finish)):
            if commit not in seen:
                seen[commit] = await runs.result(commit, [gate.name for gate in failed])
        for gate in failed:
            at = {commit: _shown(gate, results.get(gate.name)) for commit, results in seen.items()}
            guilty = [step for step in suspects if at[step.finish or ""] - at[step.start or ""]]
            if guilty:
                causes[gate.name] = tuple(step.id for step in guilty if not _awaits_fix(gate, step, team, developers))
    gates = (
        gate if gate.passed else gate.model_copy(update={"caused_by": causes.get(gate.name, ())})
        for gate in check.gates
    )
    return check.model_copy(update={"gates": tuple(gates)})


def _shown(gate: GateResult, there: GateResult | None) -> set[str]:
    """Which of the gate's failures another run has too. The empty name stands for the gate as a whole."""
    if there is None or there.passed:
        return set()
    return set(gate.new_failures) & set(there.failures.names if there.failures else ()) if gate.new_failures else {""}


def _awaits_fix(gate: GateResult, step: Step, team: Sequence[Step], developers: Collection[str]) -> bool:
    """Whether the step wrote a failing test on purpose, for a developer who had not finished yet."""
    earlier = before(step.spec, [one.spec for one in team])
    later = any(one.spec.role in developers and one.spec.id not in earlier for one in team)
    return later and step.spec.role not in developers and bool(gates_of_tests({gate.name: gate.command}))


async def return_failures(tx: Tx, roster: Roster, task: Task, check: Check, **fields: object) -> None:
    """Sends each failed gate to the steps that caused it. One with no known cause goes to the last author."""
    notes: dict[int | None, list[GateResult]] = {}
    for gate in check.failed:
        for step_id in gate.caused_by or (None,):
            notes.setdefault(step_id, []).append(gate)
    await send_back(tx, roster, task, {step_id: failure_note(gates) for step_id, gates in notes.items()}, **fields)


def failure_note(gates: Sequence[GateResult]) -> Note:
    return Note(kind="gates", text="\n\n".join(map(_described, gates)))


def _described(gate: GateResult) -> str:
    heading, output = f"Gate {gate.name} (`{gate.command}`). Full log: {gate.log}", plain(gate.output())
    results, new = read_results(gate.command, output), gate.new_failures
    if not (results and new):
        on_base = "\nIt also fails without this task's changes." if gate.fails_on_base else ""
        return f"{heading}{on_base}\n{output[-NOTE_SHARE:]}"
    share = NOTE_SHARE // min(len(new), FAILURES_DESCRIBED)
    lines = [
        heading,
        f"Tests that fail with this work, and not without it: {len(new)}",
        *(f"\n### {name}\n{clip(results.failures.get(name, ''), share)}" for name in new[:FAILURES_DESCRIBED]),
        *(f"\n### {name}" for name in new[FAILURES_DESCRIBED:FAILURES_NAMED]),
    ]
    if gate.known_failures:
        lines.append(f"\nThese failed already and do not block, so leave them: {some(gate.known_failures)}")
    return "\n".join(lines)
