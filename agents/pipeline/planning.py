"""Giving a task its plan, and deciding whether the owner should see the plan first."""

from agents.approvals import APPROVE, CHANGE, DISCARD
from agents.office import Office
from agents.pipeline import lifecycle
from agents.pipeline.closing import keep_unfinished
from agents.pipeline.graph import flaw, in_turn
from agents.pipeline.site import task_site
from agents.pm import Plan, make_plan
from agents.runner import Runner
from agents.team.engines import on_its_engine
from storage import projects, runs, steps
from storage.db import Reader
from storage.phrases import KinError, Phrase, phrase
from storage.tasks import Status, Task


async def plan_task(office: Office, runner: Runner, task: Task) -> None:
    if task.head and (site := await task_site(office, task)):
        await keep_unfinished(office, site, task)
    plan = _given_plan(office, task) if task.pipeline else await make_plan(office, runner, task)
    roster, project = office.rosters.of(task.project_id), await projects.find(office.db, task.project_id)
    for spec in plan.steps:  # An engine that cannot serve a role says so before any step is paid for.
        on_its_engine(roster.role(spec.role), project, office.config.now)
    async with office.db.transaction() as tx:
        task = await lifecycle.current(tx, task)
        await steps.replace_all(tx, task.id)
        for spec in plan.steps:
            await steps.add(tx, task.id, spec)
        estimate = await _estimate(tx, task, plan)
        reason = await _why_review(office, tx, task, plan, estimate)
        review = reason is not None or task.review_plan
        status = Status.PLAN_REVIEW if review else Status.QUEUED
        task = await lifecycle.move(tx, task, status, route=plan.route, summary=plan.summary, review_plan=False)
        if review:
            prompt = reason or phrase("Go ahead with this plan?")
            await lifecycle.offer(tx, task, "plan", prompt, (APPROVE, CHANGE, DISCARD), estimate=estimate)


def _given_plan(office: Office, task: Task) -> Plan:
    specs = in_turn(task.pipeline, "Do your part of the task above.")
    if problem := flaw(specs, office.rosters.of(task.project_id).roles):
        raise KinError("That pipeline cannot run: {cause}.", cause=problem)
    return Plan(route=task.route or "custom", summary="", steps=specs)


async def _estimate(db: Reader, task: Task, plan: Plan) -> float | None:
    """From this project's own history. A role that has never run here counts as an average one."""
    usual = await runs.usual_step_cost(db, task.project_id)
    if not usual:
        return None
    average = sum(usual.values()) / len(usual)
    return sum(usual.get(spec.role, average) for spec in plan.steps)


async def _why_review(office: Office, db: Reader, task: Task, plan: Plan, estimate: float | None) -> Phrase | None:
    settings, project = office.config.now, await projects.find(db, task.project_id)
    rule = (project and project.settings.approve_plans) or settings.approve_plans
    route = office.rosters.of(task.project_id).routes.get(plan.route)
    if rule == "never":
        return None
    if plan.risk:
        return phrase("The PM sees a risk: {risk}", risk=plan.risk)
    if estimate and estimate > settings.approve_plans_above:
        return phrase("This plan is likely to cost more than ${amount}.", amount=f"{settings.approve_plans_above:g}")
    return phrase("Go ahead with this plan?") if rule == "always" or (route and route.approve) else None
