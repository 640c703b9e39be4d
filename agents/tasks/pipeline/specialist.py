"""One run of a specialist on its step: what it is told, its tools and its researchers."""

import uuid
from collections.abc import Callable, Iterable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial

from agents.execution.engine.protocol import Caps, DraftEvent, Job, Outcome, QuotaEvent, RunEvent, Tool, ToolCallEvent
from agents.execution.process.policy import Policy
from agents.execution.process.sandbox import Sandbox, open_sandbox
from agents.execution.runner import Runner, why_no_answer
from agents.execution.team import briefing
from agents.execution.team.engines import assign_engine
from agents.execution.team.tools import Delegation, Toolbox, show_activity
from agents.roster.roles import CLAUDE, Role, Writes
from agents.roster.roster import Roster
from agents.runtime.context import AppContext
from agents.runtime.parking import Parked, RunOwner
from agents.tasks.evidence import command_failed
from agents.tasks.graph import before
from agents.tasks.house_rules import house_rules
from agents.tasks.owner_only import close_if_given
from agents.tasks.pm import run_owner_for
from agents.tasks.workspace import TaskWorkspace
from storage.billing import runs
from storage.errors import KinError
from storage.memory import memory
from storage.projects.projects import Project
from storage.runtime import waits
from storage.tasks import steps
from storage.tasks.steps import Report, Step, StepStatus
from storage.tasks.tasks import Task

SHORTEST_RUN = 60

FeatureTools = Callable[[Project, Task, Step], Iterable[Tool]]
"""The tools that other features offer for a step. A role gets those that its `own_tools` name."""


@dataclass
class Specialist:
    app: AppContext
    runner: Runner
    roster: Roster
    workspace: TaskWorkspace | None
    task: Task
    step: Step
    policy: Policy
    feature_tools: FeatureTools
    expected: dict[int, str]
    """By step, the new session whose process has been started ahead of it."""
    _answered: bool = False

    async def work(self) -> Outcome[Report]:
        """Every process that the agent started has ended when this returns."""
        role = self._role(self.step.spec.role)
        if "Bash" not in role.tools or role.engine != CLAUDE:  # Another engine runs inside a sandbox of its own.
            return await self._work(role, None)
        async with open_sandbox(self.policy) as sandbox:
            await self._fill_services(sandbox)
            outcome = await self._work(role, sandbox)
            if outcome.answer and outcome.answer.outcome == "done":
                await self._expect_successors(sandbox)
        if sandbox.problem:
            raise KinError("The step cannot go on. {problem}", problem=sandbox.problem)
        return outcome

    async def _fill_services(self, sandbox: Sandbox) -> None:
        """Runs `before_task` in each sandbox that has services, since their data is new each time."""
        settings = self.workspace.project.settings if self.workspace and self.policy.services else None
        if settings and settings.before_task:
            log = self.app.home.task_files(self.task.id, "logs") / f"before-task-{self.step.lane}.log"
            finished = await sandbox.run(settings.before_task, seconds=settings.gate_minutes * 60, log=log)
            if not finished.ok:
                raise command_failed("before_task", finished)

    async def _work(self, role: Role, sandbox: Sandbox | None) -> Outcome[Report]:
        session = self.expected.pop(self.step.id, None) or str(uuid.uuid4())
        job = await self._own_job(role, await self._prompt(role), sandbox, session)
        return await self.runner.run(job, self._run_owner(), partial(self._listen, job))

    async def _own_job(self, role: Role, prompt: str, sandbox: Sandbox | None, new_session: str) -> Job[Report]:
        spec, job = self.step.spec, await self._job(role, prompt, self.policy, sandbox)
        if role.engine != CLAUDE:
            return job
        return replace(
            job,
            model=self.task.model or spec.model or job.model,
            effort=self.task.effort or spec.effort or job.effort,
            images=() if self._resumes(role) else briefing.pictures(self.task.attachments),
            session=self.step.session or new_session,
            resume=self._resumes(role),
            may_linger=True,
        )

    async def _expect_successors(self, sandbox: Sandbox) -> None:
        """Has the processes of the steps that waited only for this one start while Kin commits it.

        This step's sandbox only describes their tools. Each is given its own before it gets a prompt.
        """
        planned = await steps.of_task(self.app.db, self.task.id)
        specs, done = [one.spec for one in planned], {one.spec.id for one in planned if one.status is StepStatus.DONE}
        new = (one for one in planned if one.status is StepStatus.PENDING and one.session is None)
        freed = [one for one in new if before(one.spec, specs) - done == {self.step.spec.id}]
        for step in freed[: self.app.config.now.limits.agents_per_project]:
            with suppress(KinError):  # A role that cannot run fails its own step, and not this one.
                if "Bash" in (role := self._role(step.spec.role)).tools:
                    session = self.expected.setdefault(step.id, str(uuid.uuid4()))
                    self.runner.expect(await replace(self, step=step)._own_job(role, "", sandbox, session))

    def _role(self, name: str) -> Role:
        return assign_engine(
            self.roster.role(name), self.workspace.project if self.workspace else None, self.app.config.now
        )

    def _resumes(self, role: Role) -> bool:
        """Whether the run resumes a session. Only Claude can; any other engine gets the whole prompt in each round."""
        return role.engine == CLAUDE and self.step.session is not None

    async def _listen(self, job: Job[Report], event: RunEvent) -> None:
        if job.session and not self._answered and not isinstance(event, QuotaEvent | DraftEvent):
            await self._remember(job)
        if isinstance(event, ToolCallEvent):
            await show_activity(self.app.db, self.step, event.purpose or f"{event.tool} {event.target}")

    async def _remember(self, job: Job[Report]) -> None:
        """Stores the session and drops the delivered notes, once the model's first answer shows that it got them."""
        self._answered = True
        async with self.app.db.transaction() as tx:
            now = await steps.get(tx, self.step.id)
            await steps.change(tx, now.id, session=job.session, notes=now.notes[len(self.step.notes) :])

    async def _job(self, role: Role, prompt: str, policy: Policy, sandbox: Sandbox | None) -> Job[Report]:
        servers = self.workspace.project.settings.mcp_servers if self.workspace else {}
        toolbox = Toolbox(self.app.db, self.app.home, self.task, self.step, policy, self._delegate, sandbox)
        offered = self.feature_tools(self.workspace.project, self.task, self.step) if self.workspace else ()
        # A researcher works within this step, and only the step's own role may reach production.
        more = [tool for tool in offered if tool.name in role.own_tools and role.name == self.step.spec.role]
        return Job(
            role=role.name,
            system=self.roster.system(role.name, role),
            prompt=prompt,
            answer=Report,
            model=role.model,
            effort=role.effort,
            caps=await self._caps(),
            policy=policy,
            tools=role.tools,
            sandbox=sandbox,
            refused_hosts=tuple(grant.target for grant in self.step.grants if grant.kind == "denied"),
            engine=role.engine,
            own_tools=(*toolbox.of(role), *more),
            mcp_servers={name: one.server for name, one in servers.items() if role.name in one.roles},
        )

    async def _caps(self) -> Caps:
        caps, route = self.runner.caps(), self.roster.routes.get(self.task.route or "")
        if not (route and route.minutes):
            return caps
        left = route.minutes * 60 - sum(run.seconds for run in await runs.of_task(self.app.db, self.task.id))
        return replace(caps, seconds=min(caps.seconds, max(left, SHORTEST_RUN)))

    def _run_owner(self) -> RunOwner:
        return replace(run_owner_for(self.task), holder=waits.for_step(self.step.id), step_id=self.step.id)

    async def _prompt(self, role: Role) -> str:
        planned = await steps.of_task(self.app.db, self.task.id)
        needed = before(self.step.spec, [step.spec for step in planned])
        earlier = [step for step in planned if step.spec.id in needed]
        diff = await self._diff() if role.writes is Writes.NOTHING else ""
        if self._resumes(role):
            return briefing.resume_prompt(self.roster, self.step, earlier, diff)
        numbers = briefing.gets_numbers(self.task, role)
        await close_if_given(self.app.db, self.task, self.step.spec.documents, numbers=numbers)
        return await briefing.step_prompt(
            self.app.db,
            self.app.home,
            self.roster,
            project=self.workspace.project if self.workspace else None,
            task=self.task,
            step=self.step,
            role=role,
            earlier=earlier,
            house_rules=await self._rules(),
            diff=diff,
        )

    async def _rules(self) -> str:
        """From the base, so that one agent cannot write the rules for the next."""
        project, spec = self.workspace.project if self.workspace else None, self.step.spec
        modules = await memory.modules(self.app.db, project.id) if project else ()
        paths = (*spec.paths, *(one.path for one in modules if one.name == spec.module))
        copies = self.app.home.task_files(self.task.id) / "rules"
        return await house_rules(self.app, project, self.task.base, copies=copies, paths=paths)

    async def _diff(self) -> str:
        base, head = self.task.base, self.step.start
        if not (self.workspace and base and head) or base == head:
            return ""
        path = self.app.home.task_files(self.task.id, "diffs") / f"for-step-{self.step.id}.diff"
        await self.workspace.repository.write_diff(base, head, path)
        with path.open(encoding="utf-8", errors="replace") as file:
            start = file.read(briefing.DIFF_SHARE - 500)
            return f"{start}\n[… the rest is in {path}]" if file.read(1) else start

    async def _delegate(self, asked: Delegation) -> str:
        """Runs a researcher in a process of its own, billed to this step."""
        allowed = self.roster.role(self.step.spec.role).delegates_to
        if asked.role not in allowed:
            raise KinError("You can delegate only to: {roles}.", roles=", ".join(allowed))
        role = self._role(asked.role)
        # It has no session to resume, so it cannot stop to ask, nor pass the question on.
        alone = role.model_copy(
            update={"own_tools": tuple(set(role.own_tools) - {"ask_owner", "delegate"}), "delegates_to": ()}
        )
        policy = replace(self.policy, writable=(), disposable=False, cache=None, services={})
        # Beside this step's background processes, even a researcher who only reads must do it inside a sandbox.
        confined = "Bash" in self._role(self.step.spec.role).tools and alone.engine == CLAUDE
        known = {one.name for one in await briefing.handovers(self.app.db, self.app.home, self.task.id)}
        try:
            async with open_sandbox(policy) if confined else nullcontext() as sandbox:
                outcome = await self.runner.run(
                    await self._job(alone, asked.question, policy, sandbox), self._run_owner()
                )
        except Parked:
            raise KinError("The researcher cannot run now. End your turn; you will be resumed when it can.") from None
        if outcome.answer is None:
            return str(why_no_answer(role.name, outcome))
        written = await briefing.handovers(self.app.db, self.app.home, self.task.id)
        return "\n\n".join(
            [
                outcome.answer.in_full().summary,
                *(f"# {one.name}\n{one.text}" for one in written if one.name not in known),
            ]
        )
