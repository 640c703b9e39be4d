"""A new project from an idea: the task that writes its blueprint, and the project made from that."""

import asyncio
import shutil
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Annotated

from pydantic import Field

from agents.approvals import CHANGE
from agents.office import Office
from agents.onboarding import stages
from agents.onboarding.sources import beside, is_free, project_folder
from agents.onboarding.trial import Survey, one_line, tidy_modules
from agents.pipeline import lifecycle
from agents.projects import MAX_ID_LENGTH, add_project, suggest_id
from agents.rights import Right, require
from agents.runner import Runner, why_no_answer
from agents.team import briefing
from agents.upkeep.parking import Charge
from agents.workspace.adoption import init
from agents.workspace.litter import delete
from agents.workspace.repository import Repository
from storage import documents, memory, onboardings, projects, steps, tasks
from storage.approvals import Approval, Choice
from storage.db import Tx
from storage.events import Event
from storage.onboardings import Draft, FirstTask, Onboarding, Stage
from storage.people import Person
from storage.phrases import KinError, phrase
from storage.tasks import NewTask, Task

ROUTE = "new_project"
BRANCH = "main"
BLUEPRINT_FOLDER = "docs/blueprint"
BLUEPRINT_SHARE = 120_000
MAX_TASKS = 10

START = Choice(key="start", label=phrase("Create and start"), tone="success")
CREATE = Choice(key="create", label=phrase("Create only"))


class Founding(Survey):
    id: str
    tasks: Annotated[tuple[FirstTask, ...], Field(min_length=1, max_length=MAX_TASKS)]


async def open_idea(tx: Tx, actor: Person, idea: NewTask) -> Task:
    require(actor, Right.OWN)
    planned = idea.model_copy(update={"project_id": None, "route": ROUTE, "review_plan": True})
    task = await lifecycle.open_task(tx, actor, planned)
    await onboardings.add(tx, actor.id, task.address, Stage.IDEA, Draft(), task.id)
    return task


async def after_task(tx: Tx, event: Event) -> None:
    """The PM may rename an idea's route, or give this route to a task that was opened like any other."""
    task = await tasks.get(tx, event.task_id or "")
    one, done = await onboardings.of_task(tx, task.id), task.status is tasks.Status.DONE
    if one is None and done and task.route == ROUTE and task.project_id is None:
        one = await onboardings.add(tx, task.created_by, task.address, Stage.IDEA, Draft(), task.id)
    if one and one.stage is Stage.IDEA:
        one = await stages.move(tx, one, Stage.READING if done else Stage.DROPPED)
        if done:
            await stages.show(tx, one, ring=False)


async def read_blueprint(office: Office, runner: Runner, one: Onboarding) -> None:
    roster, task = office.rosters.of(None), await tasks.get(office.db, one.task_id or "")
    prompt = roster.render(
        "messages/founding.md",
        request=briefing.request(task),
        blueprint=briefing.material(await _blueprint(office, task), BLUEPRINT_SHARE),
        folder=BLUEPRINT_FOLDER,
        draft=one.draft,
    )
    job = replace(runner.staff_job("pm", prompt, Founding), role="founding", system=roster.system("founding"))
    outcome = await runner.run(job, Charge(one.slot))
    if (found := outcome.answer) is None:
        raise KinError("The blueprint could not be turned into a project. {cause}", cause=why_no_answer("PM", outcome))
    project_id, path = await _free_place(office, suggest_id(found.id) or "project")
    draft = Draft(
        project_id=project_id,
        path=path,
        branch=BRANCH,
        settings=found.card(),
        modules=tidy_modules(found.modules),
        tasks=tuple(_in_order(number, first) for number, first in enumerate(found.tasks, 1)),
        comments=one.draft.comments,
    )
    async with office.db.transaction() as tx:
        await stages.current(tx, one)
        question = phrase("Create {project}?", project=project_id)
        await stages.offer(tx, one, draft, question, START, CREATE, CHANGE, whole=True)


async def _blueprint(office: Office, task: Task) -> str:
    written = [
        f"## {document.name}\n{await asyncio.to_thread(path.read_text, encoding='utf-8', errors='replace')}"
        for document in await documents.of_task(office.db, task.id)
        if not document.is_picture and (path := documents.path(office.home, document)).exists()
    ]
    reports = [step.report.summary for step in await steps.of_task(office.db, task.id) if step.report]
    return "\n\n".join([*reports, *written])


def _in_order(number: int, task: FirstTask) -> FirstTask:
    """A task waits only for earlier ones. All wait for the first, which lays out the repository."""
    earlier = sorted({other for other in task.after if 0 < other < number}) or ([1] if number > 1 else [])
    return FirstTask(title=one_line(task.title) or one_line(task.brief) or "?", brief=task.brief, after=tuple(earlier))


async def _free_place(office: Office, name: str) -> tuple[str, Path]:
    names = (name if number == 1 else f"{name[: MAX_ID_LENGTH - 4].rstrip('-')}-{number}" for number in count(1))
    while True:
        candidate = next(names)
        path = project_folder(office.home, Path(office.config.now.projects_folder, candidate))
        if is_free(path) and not await projects.find(office.db, candidate):
            return candidate, path


async def carry_out(tx: Tx, one: Onboarding, approval: Approval) -> None:
    draft = one.draft
    if approval.choice in (START.key, CREATE.key):
        await stages.move(tx, one, Stage.CREATING, draft.changed(start_tasks=approval.choice == START.key))
    else:
        comments = (*draft.comments, approval.comment) if approval.comment else draft.comments
        await stages.move(tx, one, Stage.READING, draft.changed(comments=comments))


async def create(office: Office, one: Onboarding) -> None:
    """Can be run again after a crash at any point: the rows are written together, once the repository is there."""
    path = one.draft.path
    if not (one.draft.commit and (path / ".git").exists() and await Repository(path).tip(BRANCH) == one.draft.commit):
        one = await _make_repository(office, one)
    async with office.db.transaction() as tx:
        await stages.current(tx, one)
        await _found(tx, one, await stages.opener(tx, one))


async def _make_repository(office: Office, one: Onboarding) -> Onboarding:
    draft = one.draft
    if not is_free(draft.path):
        raise KinError("{path} is no longer free. Retry picks another folder.", path=draft.path)
    await asyncio.to_thread(_write_files, draft, documents.folder(office.home, one.task_id or ""))
    await init(beside(draft.path))
    commit = await Repository(beside(draft.path)).tip(BRANCH)
    async with office.db.transaction() as tx:
        await stages.current(tx, one)
        one = await onboardings.change(tx, one.id, draft=draft.changed(commit=commit))
    beside(draft.path).rename(draft.path)
    return one


def _write_files(draft: Draft, blueprint: Path) -> None:
    folder = beside(draft.path)
    delete(folder)
    shutil.copytree(blueprint, folder / BLUEPRINT_FOLDER)
    (folder / "README.md").write_text(f"# {draft.project_id}\n\n{draft.settings.about}\n", encoding="utf-8")


async def _found(tx: Tx, one: Onboarding, actor: Person) -> None:
    draft = one.draft
    await add_project(tx, actor, draft.project_id, draft.path, BRANCH, draft.settings)
    await memory.set_modules(tx, draft.project_id, draft.modules)
    opened: list[str] = []
    for first in draft.tasks:
        new = NewTask(project_id=draft.project_id, title=first.title, brief=first.brief, address=one.address)
        needs = tuple(opened[number - 1] for number in first.after)
        task = await lifecycle.open_task(tx, actor, new, needs=needs, draft=not draft.start_tasks)
        if not draft.start_tasks:
            await lifecycle.offer_start(tx, task)
        opened.append(task.id)
    await stages.move(tx, one, Stage.ADDED)
