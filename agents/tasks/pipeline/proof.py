"""The proof of a fix: without it, the change's own new tests fail, twice, and on the bug itself."""

import asyncio
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from agents.tasks import evidence
from agents.tasks.pipeline.gate_runs import GateRuns
from agents.tasks.results.cases import NewTests, new_tests
from agents.tasks.results.reading import read_results
from agents.tasks.results.selection import folder_of, selecting
from agents.tasks.workspace import TaskWorkspace
from storage.db import Reader
from storage.tasks import checks
from storage.tasks.checks import ChangedFile, Check, GateResult, Proof

LONGEST_TEST = 20_000
QUICK_SECONDS = 5
"""A gate that takes less is mostly its runner's start, which running the new tests alone would pay once more."""

Trial = tuple[GateResult, ...]
"""One run of the test gates on the base, with the change's tests but not its fix."""


@dataclass(frozen=True)
class ProofPlan:
    tests: tuple[NewTests, ...]
    support: tuple[str, ...]
    """The changed helpers, fixtures and data."""
    gates: tuple[str, ...]
    selected: Mapping[str, str]
    """The commands of those gates that can run the new tests alone."""
    without_fix: str
    with_fix: str

    async def try_beside(self, runs: GateRuns) -> Proof | list[Trial]:
        """Runs while the gates do. Empty if there is no worktree to spare."""
        if not await runs.spare("proof"):
            return []
        return await self._try(runs, ("proof", "repeat") if await runs.spare("repeat") else ("proof",))

    async def verdict(self, runs: GateRuns, check: Check, tried: Proof | list[Trial]) -> Proof:
        """Call it only after the change's gates have passed. `tried` is what came of `try_beside`."""
        plan = replace(self, selected={}) if _were_quick(check, self.gates) else self
        if isinstance(tried := tried or await plan._try(runs, ("gates",)), Proof):
            return tried
        if isinstance(steady := await asyncio.to_thread(self._steady, tried, check.gates), Proof):
            return steady
        if any(test for _, test in steady):
            return Proof.PROVEN
        # Only whole gates could be read. A changed helper can break the old tests by itself, so the control has those.
        control = await runs.workspace.repository.overlay(check.base, check.commit, self.support)
        results = await runs.result(control, names := [gate for gate, _ in steady])
        return Proof.PROVEN if any(name in results and results[name].passed for name in names) else Proof.FAILED_ALREADY

    async def _try(self, runs: GateRuns, places: Sequence[str]) -> Proof | list[Trial]:
        if self.selected and (verdict := await self._alone(runs, places)):
            return verdict
        gates = evidence.needed_for(runs.workspace.project.settings.gates, self.gates)
        return await self._trials(runs, gates, places)

    async def _alone(self, runs: GateRuns, places: Sequence[str]) -> Proof | None:
        """What the new tests show without the rest of the suite. None if only the whole gates can tell."""
        gates = runs.workspace.project.settings.gates
        gates = {name: command for name, command in gates.items() if name in self.selected or name not in self.gates}
        commands = {**evidence.needed_for(gates, self.selected), **self.selected}
        # These runs are short, so they can take turns and leave the gates a core.
        trials = await self._trials(runs, commands, places if (os.cpu_count() or 1) > len(places) else places[:1])
        if all(gate.passed for trial in trials for gate in trial):
            return None
        # A test may need those that run before it, and then it fails alone whatever the code.
        control = await runs.run_commands(self.with_fix, commands, places[0], logs="control")
        if not await asyncio.to_thread(all, map(self._only_passes, control)):
            return None
        if isinstance(steady := await asyncio.to_thread(self._steady, trials, control), Proof):
            return steady if steady is Proof.FLAKY else None
        return Proof.PROVEN if any(test for _, test in steady) else None

    def _only_passes(self, gate: GateResult) -> bool:
        """A gate with a coverage threshold fails when few tests run, although they all pass."""
        if gate.name not in self.selected:
            return gate.passed
        results = read_results(gate.command, gate.output())
        return bool(results and results.passed and not results.failures)

    async def _trials(self, runs: GateRuns, commands: Mapping[str, str], places: Sequence[str]) -> list[Trial]:
        run = partial(runs.run_commands, self.without_fix, commands)
        if len(places) > 1:
            both = [asyncio.create_task(run(place, logs=place)) for place in places]
            await asyncio.gather(*both, return_exceptions=True)  # Neither may outlive the other's failure.
            return [trial.result() for trial in both]
        first = await run(places[0], logs="proof")
        return [first] if all(gate.passed for gate in first) else [first, await run(places[0], logs="repeat")]

    def _steady(self, trials: Sequence[Trial], with_fix: Sequence[GateResult]) -> set[tuple[str, str]] | Proof:
        """The new tests that failed in every trial, or what it means that none did."""
        readings = [self._read(trial, {gate.name: gate for gate in with_fix}) for trial in trials]
        if steady := set.intersection(*(failed for failed, _ in readings)):
            return steady
        return Proof.FLAKY if any(failed for failed, _ in readings) else readings[0][1]

    def _read(self, trial: Trial, with_fix: Mapping[str, GateResult]) -> tuple[set[tuple[str, str]], Proof]:
        """The new tests that failed, as gate and test, and what it means if none did.

        The test is empty for a gate that cannot be read test by test.
        """
        failed = [gate for gate in trial if not gate.passed]
        if any(gate.name not in self.gates for gate in failed):  # The setup, or a build that the tests need.
            return set(), Proof.NOT_RUN
        found = [(gate.name, self._failures(gate, with_fix[gate.name])) for gate in failed]
        own = {(gate, test) for gate, tests in found if not isinstance(tests, Proof) for test in tests}
        reasons = [tests for _, tests in found if isinstance(tests, Proof)]
        return own, next((one for one in (Proof.NOT_RUN, Proof.UNCLEAR) if one in reasons), Proof.PASSES_WITHOUT_FIX)

    def _failures(self, gate: GateResult, with_fix: GateResult) -> Sequence[str] | Proof:
        output, usual = gate.output(), with_fix.output()
        results = read_results(gate.command, output)
        failures = results.failures if results else {}
        failures = {name: detail for name, detail in failures.items() if name not in with_fix.known_failures}
        own = [name for name, detail in failures.items() if any(one.includes(name, detail) for one in self.tests)]
        # A test that fails on a name that the fix adds shows nothing about the bug.
        if telling := [name for name in own if not evidence.missing_code(failures[name])]:
            return telling
        if own or gate.unfinished or evidence.missing_code(output) > evidence.missing_code(usual):
            return Proof.NOT_RUN
        if results and results.failures:
            return Proof.PASSES_WITHOUT_FIX if results.complete else Proof.UNCLEAR
        return [""] if any(one.mentions(output) > one.mentions(usual) for one in self.tests) else Proof.UNCLEAR


async def plan(db: Reader, workspace: TaskWorkspace, check: Check) -> ProofPlan | Proof:
    """How to prove the change, or why that cannot be done."""
    changed = [file for file in check.files if evidence.is_test(file.path) and not file.deleted]
    tests = tuple([found for file in changed if (found := await _new_tests(workspace, check, file))])
    if not tests:
        return Proof.NO_TEST
    if not (gates := evidence.gates_of_tests(workspace.project.settings.gates)):
        return Proof.NOT_RUN
    paths = tuple(file.path for file in changed)
    support = tuple(path for path in paths if all(path != one.path for one in tests))
    last = await checks.latest_in_project(db, workspace.project.id)
    selected = {} if last and _were_quick(last, gates) else await _selected(workspace, check.commit, gates, tests)
    without_fix = await workspace.repository.overlay(check.base, check.commit, paths)
    return ProofPlan(tests, support, tuple(gates), selected, without_fix, check.commit)


def _were_quick(check: Check, names: Collection[str]) -> bool:
    return 0 < sum(gate.seconds for gate in check.gates if gate.name in names) < QUICK_SECONDS


async def _selected(
    workspace: TaskWorkspace, commit: str, gates: Mapping[str, str], tests: Sequence[NewTests]
) -> dict[str, str]:
    selected = {}
    for name, command in gates.items():
        manifest = await workspace.repository.read(commit, folder_of(command) + "package.json") or ""
        if narrower := selecting(command, tests, manifest):
            selected[name] = narrower
    return selected


async def _new_tests(workspace: TaskWorkspace, check: Check, file: ChangedFile) -> NewTests | None:
    if not 0 < file.added <= LONGEST_TEST:
        return None
    after = await workspace.repository.read(check.commit, file.path) or ""
    if not evidence.holds_tests(after):
        return None
    before = await workspace.repository.read(check.base, file.path) or ""
    return await asyncio.to_thread(new_tests, file.path, before, after)
