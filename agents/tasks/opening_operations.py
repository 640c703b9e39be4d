"""Opening a task: in a person's own words, or in Intake's."""

from typing import Annotated

from pydantic import Field

from agents.runtime.bindings import CliCommand, IntakeAction, McpTool, RestRoute, SlashCommand
from agents.runtime.calls import Call, IntakeRequest
from agents.runtime.operations import operation
from agents.runtime.parameters import Name, NonEmpty, PriorityLevel, Prose
from agents.runtime.rights import Right, sees
from agents.tasks import views
from agents.tasks.operations import task_details
from agents.tasks.pipeline import lifecycle
from agents.tasks.steering_operations import cancel_task
from storage.errors import KinError
from storage.phrases import phrase
from storage.tasks import tasks
from storage.tasks.tasks import ENDED, NewTask, Priority, Task


async def _line(call: Call, task: Task) -> views.TaskLine:
    return views.task_line(task)


@operation(
    phrase("Open a task"),
    Right.WORK,
    confirmation=lambda task: phrase("Opened {task}: {title}", task=task.id, title=task.title),
    view=_line,
    rest=RestRoute("POST /tasks", status=201, view=task_details, blames="needs", blames_missing="needs"),
    cli=CliCommand("task new PROJECT BRIEF", names={"needs": "after"}, stdin="brief"),
    chat=SlashCommand(
        "/new PROJECT BRIEF...",
        help=phrase("Open a task: /new shop fix the total"),
        hint=phrase("Say which project and what to do: /new shop fix the total"),
        menu=True,
        quiet=True,
    ),
    mcp=McpTool(
        "create_task",
        help=phrase("Open a task as a draft, for run_task to start"),
        fixed={"draft": True},
        only=("project", "brief", "title"),
    ),
)
async def create_task(
    call: Call,
    project: Name,
    brief: Annotated[NonEmpty, Field(description="What to do.")],
    title: Annotated[Prose, Field(description="By default, the brief's first line.")] = "",
    priority: PriorityLevel = Priority.NORMAL,
    needs: Annotated[tuple[Name, ...], Field(max_length=50, description="Tasks that must finish first.")] = (),
    under: Annotated[Name | None, Field(description="The feature that it belongs to.")] = None,
    feature: Annotated[bool, Field(description="Only group other tasks.")] = False,
    review_plan: Annotated[bool, Field(description="Wait for approval of the plan.")] = False,
    draft: Annotated[bool, Field(description="Spend nothing until it is run.")] = False,
) -> Task:
    """Unless it is a draft, the team starts on it at once, which spends money."""
    more = {"priority": priority, "parent_id": under, "is_feature": feature, "review_plan": review_plan}
    new = lifecycle.written_task(project, brief, title, address=call.news_address, **more)
    return await lifecycle.open_task(call.tx, call.person, new, needs=needs, draft=draft)


@operation(
    phrase("Open a task"),
    Right.WORK,
    intake=IntakeAction(
        "create_task",
        on_material=True,
        proposes=True,
        guide="work for a project's team: a fix, a feature, research, copy, a legal check. One for each separate"
        " request. `project` is an id from the list, or null for research that belongs to none. `title` is under 60"
        " characters. `brief` restates the request for engineers who have not seen this chat: what happens, what"
        ' should happen, and every exact name, number and error text. Name what the words imply ("when I tap fast"'
        " suggests a race) but invent nothing. `feature` is a shared title that groups several tasks; `after` lists"
        " ids or titles of tasks that must finish first; `replaces` is a draft you just offered for the same thing."
        " With tasks for several projects, `quote` is the person's exact words for this one, and `enclose` is false if"
        " the forwards and files are not about it.",
    ),
)
async def create_task_from_message(
    call: Call,
    project: str | None,
    title: str,
    brief: str,
    priority: PriorityLevel = Priority.NORMAL,
    feature: str = "",
    after: tuple[str, ...] = (),
    replaces: str = "",
    quote: str = "",
    enclose: bool = True,
) -> None:
    """A message with no words of the person's own, or untrusted text that Intake read, only gets a draft."""
    if not title.strip():
        raise KinError("A task needs a title.")
    tx, request, ordered = call.tx, call.message, bool(call.message.text.strip()) and not call.message.untrusted
    outside = request.untrusted or (request.material and not ordered)
    enclose = enclose or not request.spans_projects
    new = NewTask(
        project_id=project or request.project,
        title=title,
        brief=brief,
        original=(quote if quote in request.text else "") if request.spans_projects else request.text,
        material=request.material if enclose else "",
        attachments=request.attachments if enclose else (),
        source=tasks.Source.CLIENT if outside else tasks.Source.TEAM,
        address=call.address,
        priority=priority,
    )
    if feature and ordered:
        group = NewTask(project_id=new.project_id, title=feature, brief="", address=new.address, is_feature=True)
        parent = await _named(call, feature, feature=True) or await lifecycle.open_task(tx, call.person, group)
        new = new.model_copy(update={"parent_id": parent.id})
    needs = [found.id if (found := await _named(call, name)) else name for name in after]
    task = await lifecycle.open_task(tx, call.person, new, needs=tuple(needs), draft=not ordered)
    if not ordered:
        await lifecycle.offer_start(tx, task)
    elif (offer := await tasks.find(tx, replaces)) and _is_offer_for(offer, request):
        await cancel_task(call, task=offer.id)


def _is_offer_for(task: Task, request: IntakeRequest) -> bool:
    """Whether it is a draft made of this request's own material, so that dropping it loses nothing."""
    carried = task.material in request.material and set(task.attachments) <= set(request.attachments)
    return task.status is tasks.Status.DRAFT and task.created_by == request.person.id and carried


async def _named(call: Call, name: str, *, feature: bool = False) -> Task | None:
    """By id, or by title for a task that was opened a moment ago and whose id Intake cannot know."""
    same = [
        task
        for task in await tasks.unclosed(call.db)
        if task.title == " ".join(name.split()) and task.status not in ENDED and (task.is_feature or not feature)
        if sees(call.person, task)
    ]
    newest = max(same, key=lambda task: (not task.is_feature, task.created_at), default=None)
    found = await tasks.find(call.db, name)
    return found if found and sees(call.person, found) else newest
