"""The project's PM: it plans a task, and afterwards records what the task taught."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial

from agents.execution.engine.protocol import Ending, Tool
from agents.execution.runner import Runner, why_no_answer
from agents.execution.team import briefing, references
from agents.execution.team.recall import INDEX_SIZE, MemoryQuery, search_titles, title_index
from agents.roster.roles import ContextRule, Writes
from agents.roster.roster import Roster
from agents.runtime.clipping import clip
from agents.runtime.context import AppContext
from agents.runtime.parking import RunOwner
from agents.tasks.graph import flaw, in_order
from agents.tasks.house_rules import house_rules
from agents.tasks.owner_only import close_if_given
from agents.tasks.plans import Plan, checks_last, plan_shape
from storage.errors import KinError
from storage.memory import memory
from storage.memory.memory import MOST_TAGS, NewDecision
from storage.phrases import Phrase
from storage.projects import projects
from storage.record import Record
from storage.runtime import waits
from storage.tasks import checks, steps, tasks
from storage.tasks.steps import StepSpec
from storage.tasks.tasks import Task

RECENT_TASKS = 8
MAX_LESSONS = 3
FILES_SHOWN = 40
MOST_NAMED = 12
TAGGED_AT_ONCE = 30
LONGEST_SUMMARY = 1200
SEARCHING = (
    "The team has learnt more than you were shown. If no title fits, search with the words an engineer would use."
)


class DecisionTags(Record):
    id: int
    tags: tuple[str, ...]


class Lessons(Record):
    decisions: tuple[NewDecision, ...] = ()
    tagged: tuple[DecisionTags, ...] = ()


def run_owner_for(task: Task) -> RunOwner:
    return RunOwner(waits.for_task(task.id), task.project_id, task.id, background=task.source is tasks.Source.SCHEDULE)


async def make_plan(app: AppContext, runner: Runner, task: Task) -> Plan:
    """Asks the PM for a plan. An unusable one is sent back once."""
    db, roster = app.db, app.rosters.of(task.project_id)
    project = await projects.find(db, task.project_id)
    roles = [name for name, role in roster.roles.items() if project or role.writes is not Writes.CODE]
    recent = await tasks.newest(db, projects=(project.id,), limit=RECENT_TASKS) if project else []
    about, shelf = f"{task.title}\n{task.brief}\n{task.original}\n{task.material}", await references.shelf(db, task)
    context = await briefing.project_context(db, roster, project, ContextRule(), about)
    index = await title_index(db, project.id, about) if project else []
    await close_if_given(db, task)
    values = {
        "context": context,
        "index": [one for one in index if f"- #{one.id} " not in context],
        "shelf": shelf,
        "company": await briefing.wider_context(db, roster, task),
        "house_rules": await house_rules(app, project, task.base),
        "results": await briefing.earlier_results(db, task),
        "recent": [
            other for other in recent if other.id != task.id and not (other.source.untrusted or other.owner_only)
        ],
        "task": task,
        "request": briefing.request(task),
        "previous": await steps.of_task(db, task.id),
        "notes": task.notes,
    }
    search = Tool("recall", SEARCHING, MemoryQuery, partial(search_titles, db, task.project_id or ""))
    tools = (search,) if len(index) == INDEX_SIZE else ()
    problem: Phrase | None = None
    for _ in range(2):
        prompt = roster.render("messages/plan.md", **values, flaw=str(problem or ""))
        job = runner.staff_job("pm", prompt, plan_shape(tuple(roster.routes), tuple(roles)), task.project_id)
        job = replace(job, images=briefing.pictures(task.attachments), own_tools=tools)
        outcome = await runner.run(job, run_owner_for(task))
        if outcome.ending is not Ending.ANSWERED or outcome.answer is None:
            problem = why_no_answer("PM", outcome)
        elif (problem := flaw(outcome.answer.steps, roles)) is None:
            return _tidy(outcome.answer, roster, {one.id for one in shelf})
    raise KinError("The PM could not make a usable plan: {cause}", cause=problem)


def _tidy(plan: Plan, roster: Roster, shelf: Collection[int]) -> Plan:
    """Normalises a plan, and drops the number of any document that the PM was not shown."""
    specs = [
        StepSpec.model_validate(
            dict(one, documents=[n for n in one.documents if n in shelf], decisions=one.decisions[:MOST_NAMED])
        )
        for one in plan.steps
    ]
    return Plan(
        route=plan.route,
        summary=clip(plan.summary, LONGEST_SUMMARY),
        risk=plan.risk and clip(plan.risk.strip(), LONGEST_SUMMARY),
        steps=tuple(in_order(checks_last(specs, roster.roles))),
    )


async def lessons(app: AppContext, runner: Runner, task: Task) -> tuple[NewDecision, ...]:
    """What the task taught. The same call tags older decisions that have no tags, which are stored at once."""
    db, roster = app.db, app.rosters.of(task.project_id)
    project, check = await projects.find(db, task.project_id), await checks.latest(db, task.id)
    reports = [(step.spec.role, step.report) for step in await steps.of_task(db, task.id) if step.report]
    untagged = await memory.untagged(db, task.project_id or "", TAGGED_AT_ONCE)
    prompt = roster.render(
        "messages/wrap_up.md",
        untagged=untagged,
        context=await briefing.project_context(db, roster, project, ContextRule(tokens=600), task.brief),
        task=task,
        request=briefing.request(task),
        files=[file.path for file in check.files[:FILES_SHOWN]] if check else [],
        reports=[(role, clip(report.summary, briefing.REPORT_SHARE)) for role, report in reports],
        diff="",
    )
    job = runner.staff_job("wrap_up", prompt, Lessons, task.project_id)
    outcome = await runner.run(job, replace(run_owner_for(task), background=True))
    if outcome.answer is None:
        return ()
    if tagged := [one for one in outcome.answer.tagged if one.id in {each.id for each in untagged}]:
        async with db.transaction() as tx:
            for one in tagged:
                await memory.tag_decision(tx, one.id, tuple(tag[:80] for tag in one.tags[:MOST_TAGS]))
    return outcome.answer.decisions[:MAX_LESSONS]
