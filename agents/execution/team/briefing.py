"""Builds the prompt for an agent's step, within a bounded size.

The brief and the rules are never cut. Every other part has a limit in characters, and is marked where it was cut.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from agents.execution.team import numbers, references
from agents.execution.team.recall import company_rules, recall
from agents.roster.roles import ContextRule, Role
from agents.roster.roster import Roster
from agents.runtime.clipping import clip
from storage.auth import people
from storage.config.home import Home
from storage.db import Reader
from storage.memory import memory
from storage.memory.memory import Decision, DecisionKind
from storage.memory.retrieval import newest_decisions
from storage.projects.projects import Project
from storage.tasks import documents, steps, tasks
from storage.tasks.steps import Step
from storage.tasks.tasks import Task

MATERIAL_SHARE = 40_000
REPORT_SHARE = 6_000
DOCUMENTS_SHARE = 30_000
DIFF_SHARE = 40_000
MODULES_SHOWN = 60
MODEL_CONVENTIONS = 25


@dataclass(frozen=True)
class Handover:
    name: str
    path: Path
    text: str


def material(text: str, share: int = MATERIAL_SHARE) -> str:
    """Wraps untrusted text in <material> tags. Such tags inside it are escaped, so it cannot close the wrapper."""
    if not text:
        return ""
    escaped = re.sub(r"<(?=\s*/?\s*material)", "&lt;", clip(text, share), flags=re.IGNORECASE)
    return f"<material>\n{escaped}\n</material>"


def marked(decisions: Iterable[Decision]) -> list[Decision]:
    """For a prompt. All the words of one that outside text may have worded become material."""
    return [
        one.model_copy(update={"title": "From outside text", "body": material(f"{one.title}\n{one.body}".strip())})
        if one.untrusted
        else one
        for one in decisions
    ]


def gets_numbers(task: Task, role: Role) -> bool:
    return role.context.metrics and not (task.source.untrusted or task.for_teammate)


def request(task: Task) -> str:
    """The task's request, for a prompt. All of it is marked as material when its source is untrusted."""
    asked = task.brief if task.brief.startswith(task.title) else f"{task.title}\n{task.brief}"
    if task.original and task.original != task.brief:
        asked += f"\nAs it was written: {clip(task.original, MATERIAL_SHARE)}\n(Do only this task's part of that.)"
    if task.source.untrusted:
        asked = material(asked, share=len(asked))
    return f"{asked}\n{material(task.material)}".strip()


def pictures(attachments: Sequence[Path]) -> tuple[Path, ...]:
    return tuple(path for path in attachments if path.suffix.lower() in documents.PICTURES and path.exists())


async def project_context(
    db: Reader,
    roster: Roster,
    project: Project | None,
    rule: ContextRule,
    about: str,
    module: str | None = None,
    named: Sequence[int] = (),
) -> str:
    if project is None:
        return ""
    return roster.render(
        "messages/project.md",
        project=project,
        modules=(await memory.modules(db, project.id))[:MODULES_SHOWN],
        numbers=material(await numbers.daily_numbers(db, project.id), numbers.SHARE) if rule.metrics else "",
        decisions=marked(await recall(db, project.id, rule, about, module, named)),
    )


async def wider_context(db: Reader, roster: Roster, task: Task) -> str:
    """What holds for a task beyond its own project: the owner's language and rules, and any project to follow."""
    models = [
        (
            one,
            (await memory.modules(db, one.id))[:MODULES_SHOWN],
            [
                each
                for each in await newest_decisions(db, one.id, [DecisionKind.CONVENTION], None, MODEL_CONVENTIONS)
                if not each.untrusted
            ],
        )
        for one in await references.models_for(db, task)
    ]
    owner = await people.first_owner(db)
    language = owner.language[:12] if owner and not owner.language.startswith("en") else ""
    return roster.render("messages/company.md", language=language, rules=marked(await company_rules(db)), models=models)


async def earlier_results(db: Reader, task: Task) -> list[tuple[Task, str]]:
    """Each finished task that this one waited for, with what its last step reported."""
    found = []
    for need in await tasks.needs(db, task.id):
        if need.owner_only and task.for_teammate:
            continue
        if reports := [step.report.summary for step in await steps.of_task(db, need.id) if step.report]:
            said = material(reports[-1], REPORT_SHARE) if need.source.untrusted else clip(reports[-1], REPORT_SHARE)
            found.append((need, said))
    return found


async def from_library(db: Reader, home: Home, task: Task, named: Sequence[int]) -> list[Handover]:
    found = await references.borrowed(db, task, named)
    share = DOCUMENTS_SHARE // max(len(found), 1)
    return [
        Handover(f"{one.name}, from {one.task_id}", path, material(text, share) if one.source.untrusted else text)
        for one in found
        if (path := references.lend(home, task.id, one))
        for text in [clip(documents.text(home, one), share)]
    ]


async def handovers(db: Reader, home: Home, task_id: str) -> list[Handover]:
    written = [one for one in await documents.of_task(db, task_id) if not one.is_picture]
    paths = [(one.name, documents.path(home, one)) for one in written]
    return [
        Handover(name, path, clip(path.read_text("utf-8", "replace"), DOCUMENTS_SHARE // len(paths)))
        for name, path in paths
        if path.exists()
    ]


async def step_prompt(
    db: Reader,
    home: Home,
    roster: Roster,
    *,
    project: Project | None,
    task: Task,
    step: Step,
    role: Role,
    earlier: Sequence[Step],
    house_rules: str,
    diff: str,
) -> str:
    about = f"{task.title}\n{step.spec.brief}\n{task.brief}"
    rule = role.context.model_copy(update={"metrics": gets_numbers(task, role)})
    return roster.render(
        "messages/step.md",
        context=await project_context(db, roster, project, rule, about, step.spec.module, step.spec.decisions),
        company=await wider_context(db, roster, task),
        results=await earlier_results(db, task),
        house_rules=house_rules,
        task=task,
        request=request(task),
        step=step,
        route=roster.routes.get(task.route or ""),
        reports=[(one.spec.role, clip(one.report.summary, REPORT_SHARE)) for one in earlier if one.report],
        documents=[*await from_library(db, home, task, step.spec.documents), *await handovers(db, home, task.id)],
        diff=clip(diff, DIFF_SHARE),
        notes=[
            *(note for note in task.notes if note.kind == "owner" and note not in step.notes),
            *step.notes,
        ],
    )


def resume_prompt(roster: Roster, step: Step, earlier: Sequence[Step], diff: str) -> str:
    rechecking = any(note.kind == "recheck" for note in step.notes)
    reports = [(one.spec.role, clip(one.report.summary, REPORT_SHARE)) for one in earlier if one.report]
    return roster.render(
        "messages/resume.md",
        notes=step.notes,
        reports=reports if rechecking else [],
        diff=clip(diff, DIFF_SHARE) if rechecking else "",
    )
