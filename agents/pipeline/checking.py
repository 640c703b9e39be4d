"""Examining a task's work as one commit on the current base: its changes, its gates and the proof of a fix."""

import asyncio
from collections import defaultdict
from contextlib import nullcontext
from dataclasses import replace

from agents import autonomy
from agents.office import Office
from agents.pipeline import evidence, lifecycle, verdicts
from agents.pipeline.gates import run_gates, services
from agents.pipeline.site import Clearance, Site, task_site
from agents.previews.comparing import Comparison, compare
from agents.sync import discretion
from agents.workspace.links import changed_links
from storage import checks, previews, steps
from storage.checks import ChangedFile, Check, GateResult, Proof
from storage.phrases import phrase
from storage.tasks import Task


class Checker:
    def __init__(self, office: Office, clearance: Clearance) -> None:
        self._office = office
        self._clearance = clearance
        # A project's services have fixed ports and one database, so its checks take turns with them.
        self._services: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def run(self, task: Task) -> None:
        site = await task_site(self._office, task)
        if site is None or task.head is None or task.head == task.base:
            async with self._office.db.transaction() as tx:
                await verdicts.offer_documents(tx, await lifecycle.current(tx, task))
        elif check := await self.examine(site, task, task.head):
            looks = await self._preview(site, task, check)
            check = check.model_copy(update={"flags": (*check.flags, *looks.flags), "remarks": looks.remarks})
            async with self._office.db.transaction() as tx:
                task = await lifecycle.current(tx, task)
                await previews.replace(tx, task.id, looks.pictures)
                await verdicts.after_check(tx, self._office.rosters.of(task.project_id), task, check)
                await autonomy.hush(tx, task)

    async def examine(self, site: Site, task: Task, head: str, *, prove: bool = True) -> Check | None:
        """None when the work conflicts with the base, and has gone to a developer instead."""
        repository = site.repository
        base = await site.base()
        combined = await repository.combine(base, head)
        if combined.conflicts:
            await self.hand_over_conflict(site, task, base, combined.commit, combined.conflicts)
            return None
        published = site.project.settings.landing != "merge" or site.project.settings.forge is not None
        message = discretion.commit_message(task, await self._message(task), published=published)
        commit = await repository.squash(combined.commit, base, message)
        await repository.keep(f"{task.id}-offered", commit)
        files = tuple(ChangedFile(**dict(change)) for change in await repository.changes(base, commit))
        diff = site.home.task_files(task.id, "diffs") / f"{commit[:12]}.diff"
        await repository.write_diff(base, commit, diff)
        flags = evidence.flags(files, site.project.settings.gates)
        if links := await changed_links(repository, base, commit):
            named = ", ".join(links[: evidence.FILES_NAMED])
            flags = (*flags, phrase("Changes symbolic links or submodules: {files}", files=named))
        check = Check(base=base, head=head, commit=commit, files=files, diff=diff, flags=flags)
        route = self._office.rosters.of(task.project_id).routes.get(task.route or "")
        if prove and route and route.bug:
            check = check.model_copy(update={"proof": Proof.NOT_RUN})
        if not files or not site.project.settings.gates:
            return check
        site = replace(site, policy=await self._clearance.grant(task, site.policy))
        turn = self._services[site.project.id] if site.project.settings.services_up else nullcontext()
        async with turn, services(site, base, site.home.task_files(task.id, "logs")):
            return await self._gate(site, task, check)

    async def hand_over_conflict(
        self, site: Site, task: Task, base: str, marked: str, conflicts: tuple[str, ...]
    ) -> None:
        await site.repository.keep(task.id, marked)
        async with self._office.db.transaction() as tx:
            roster = self._office.rosters.of(task.project_id)
            await verdicts.after_conflict(tx, roster, await lifecycle.current(tx, task), base, marked, conflicts)

    async def _preview(self, site: Site, task: Task, check: Check) -> Comparison:
        """Even after a failed gate, since the owner may accept the change as it is."""
        preview = site.project.settings.preview
        if preview is None or not check.files:
            return Comparison()
        site = replace(site, policy=await self._clearance.grant(task, site.policy))
        return await compare(site, preview, task.id, check)

    async def _gate(self, site: Site, task: Task, check: Check) -> Check:
        gates = await self._run(site, task, check.commit, site.project.settings.gates)
        check = check.model_copy(update={"gates": gates})
        if any(gate.broken for gate in gates):
            return check
        if check.failed:
            return check.model_copy(update={"gates": await self._against_base(site, task, check)})
        return check.model_copy(update={"proof": await self._prove(site, task, check)}) if check.proof else check

    async def _against_base(self, site: Site, task: Task, check: Check) -> tuple[GateResult, ...]:
        previous = await checks.latest(self._office.db, task.id)
        same_base = previous.failed if previous and previous.base == check.base else ()
        known = {gate.command: gate.fails_on_base for gate in same_base if not gate.broken}
        if unknown := {gate.name: gate.command for gate in check.failed if gate.command not in known}:
            known |= {gate.command: not gate.passed for gate in await self._run(site, task, check.base, unknown)}
        return tuple(
            gate if gate.passed else gate.model_copy(update={"fails_on_base": known.get(gate.command, False)})
            for gate in check.gates
        )

    async def _prove(self, site: Site, task: Task, check: Check) -> Proof:
        """The gates have passed with the fix. The new tests must fail without it, where the old ones did not."""
        tests = [file.path for file in check.files if evidence.is_test(file.path) and not file.deleted]
        gates = evidence.gates_of_tests(site.project.settings.gates)
        if not gates:
            return Proof.NOT_RUN
        if not tests:
            return Proof.NO_TEST
        without_fix = await site.repository.overlay(check.base, check.commit, tuple(tests))
        failed = [gate for gate in await self._run(site, task, without_fix, gates) if not gate.passed]
        if not failed:
            return Proof.PASSES_WITHOUT_FIX
        if any(gate.broken for gate in failed):
            return Proof.NOT_RUN
        on_base = await self._run(site, task, check.base, {gate.name: gate.command for gate in failed})
        return Proof.PROVEN if any(gate.passed for gate in on_base) else Proof.FAILED_ALREADY

    async def _run(self, site: Site, task: Task, commit: str, gates: dict[str, str]) -> tuple[GateResult, ...]:
        return await run_gates(site, commit, gates, site.home.task_files(task.id, "logs"))

    async def _message(self, task: Task) -> str:
        """A stranger's words never go into the repository; the team's own summary stands in for them."""
        reports = [(step.spec.role, step.report) for step in await steps.of_task(self._office.db, task.id)]
        lines = "\n".join(f"- {role}: {report.headline}" for role, report in reports if report)
        subject = (task.summary.partition("\n")[0] or task.id) if task.source.untrusted else task.title
        body = "" if task.source.untrusted else task.summary
        return "\n\n".join(part for part in (f"{subject} ({task.id})", body, lines) if part)
