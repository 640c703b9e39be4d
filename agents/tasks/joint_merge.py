"""One card that merges several ready tasks. It stands for each task's own card, and so is bound to each commit."""

from collections.abc import Sequence

from agents.runtime.approvals import ask, decide, decider, waiting_for
from agents.runtime.calls import Call
from agents.runtime.features import Feature
from agents.runtime.reading import readable_task
from agents.runtime.rights import Right, may
from agents.tasks.views import TaskView, task_view
from storage.db import Tx
from storage.errors import KinError
from storage.phrases import Phrase, phrase
from storage.projects import projects
from storage.runtime import approvals, outbox
from storage.runtime.approvals import Approval, Choice, Proposal

APPROVAL = "joint_merge"
MOST_TASKS = 20
ALL = Choice(key="merge", label=phrase("Merge all"), tone="success")
NOT_NOW = Choice(key="later", label=phrase("Not now"))


def joint_merge_feature() -> Feature:
    return Feature(approval_handlers={APPROVAL: _carry_out})


async def offer_joint_merge(call: Call, names: Sequence[str]) -> list[str]:
    """`names` are tasks or projects; none means all. Returns the ready tasks that need a card of their own."""
    ready = {one.task_id or "": one for one in await waiting_for(call.db, call.person) if one.kind == "merge"}
    chosen = [task_id for name in names for task_id in await _ready_in(call, name, ready)] if names else list(ready)
    if not chosen:
        raise KinError("Nothing is ready to merge.")
    views = [await task_view(call.db, call.person, task_id) for task_id in dict.fromkeys(chosen)]
    clean = [view for view in views if _is_clean(view, ready[view.id])][:MOST_TASKS]
    if len(clean) < 2:
        return [view.id for view in views]
    within = {view.project for view in clean}
    if len(within) > 1 and not may(call.person, Right.WORK):  # A card of no one project is only an owner's to tap.
        return [view.id for view in views]
    prompt = phrase("Merge these tasks?")
    for view in clean:
        prompt = phrase("{listed}\n{how}", listed=prompt, how=_line(view, ready[view.id]))
    remarks = {str(one): one for view in clean if view.check for one in view.check.remarks}
    for remark in remarks.values():  # Such as the remote's commits that come along, which the tasks share.
        prompt = phrase("{listed}\n{how}", listed=prompt, how=remark)
    proposal = Proposal(
        kind=APPROVAL,
        prompt=prompt,
        choices=(ALL, NOT_NOW),
        subject=" ".join(ready[view.id].subject for view in clean),
        data={"approvals": [ready[view.id].id for view in clean]},
        address=call.address,
        project_id=None if len(within) > 1 else within.pop(),
    )
    await ask(call.tx, proposal)
    return [view.id for view in views if view not in clean]


async def _ready_in(call: Call, name: str, ready: dict[str, Approval]) -> list[str]:
    if (project := await projects.find(call.db, name.lower())) and may(call.person, Right.READ, project.id):
        return [task_id for task_id, one in ready.items() if one.project_id == project.id]
    task = await readable_task(call.db, call.person, name.strip("/"))
    if task.id not in ready:
        raise KinError("{task} is not ready to merge.", task=task.id)
    return [task.id]


def _is_clean(view: TaskView, approval: Approval) -> bool:
    """A line of a list has no room for a warning, or for a stranger's title."""
    passed = view.check is not None and bool(view.check.gates) and not view.check.failed
    return passed and not (view.flags or view.source.untrusted or approval.data.get("told"))


def _line(view: TaskView, approval: Approval) -> Phrase:
    assert view.check
    choice, files = approval.option(ALL.key), view.check.files
    return phrase(
        "/{task} {title}\n{how} {commit} · gates ✓ · +{added} −{removed}",
        task=view.id.replace("-", "_"),
        title=view.title,
        how=choice.label if choice else "",
        commit=approval.subject[:7],
        added=sum(one.added for one in files),
        removed=sum(one.removed for one in files),
    )


async def _carry_out(tx: Tx, approval: Approval) -> None:
    """A task that has changed since has a new approval, so the one listed here no longer merges anything."""
    for number in approval.data["approvals"] if approval.choice == ALL.key else ():
        try:
            await decide(tx, await decider(tx, approval), number, ALL.key)
        except KinError as error:
            task = (await approvals.get(tx, number)).task_id
            notice = phrase("{task} was left out. {cause}", task=task, cause=error.phrase)
            await outbox.notify(tx, approval.address, notice, task_id=task)
