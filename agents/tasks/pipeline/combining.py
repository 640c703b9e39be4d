"""Offering to combine a diverged branch with its remote. The merge commit is a task's, so it passes the gates."""

from agents.execution.workspace.standing import Standing
from agents.runtime.approvals import ask, decider, withdraw
from agents.tasks import remote
from agents.tasks.pipeline import lifecycle
from storage.db import Tx
from storage.phrases import phrase
from storage.runtime import approvals
from storage.runtime.approvals import Approval, Choice, Proposal
from storage.runtime.outbox import Address
from storage.tasks import tasks, wording
from storage.tasks.tasks import OPEN, NewTask, Priority

KIND = "combine"
COMBINE = Choice(key="combine", label=phrase("Combine"), tone="success")
NOT_NOW = Choice(key="decline", label=phrase("Not now"))


async def offer(tx: Tx, project_id: str, standing: Standing, address: Address) -> None:
    """Replaces the project's older offer. Commits that the owner took off the branch are never offered back."""
    under_way = any(one.combines and one.project_id == project_id for one in await tasks.in_status(tx, OPEN))
    if not (standing.diverged and standing.remote) or standing.dropped or under_way:
        return
    for older in await approvals.pending(tx, kind=KIND):
        if older.project_id == project_id:
            await withdraw(tx, older)
    prompt = phrase(
        "Combine {branch} with {remote} in {project}?\n{difference} {remote} lacks: {commits}."
        "\nKin merges the two, and lands the result if the gates pass.",
        branch=standing.branch,
        remote=standing.followed,
        project=project_id,
        difference=remote.divergence(standing),
        commits=remote.named(standing.unpushed),
    )
    proposal = Proposal(
        kind=KIND,
        prompt=prompt,
        choices=(COMBINE, NOT_NOW),
        subject=standing.remote,
        data={"title": wording.filled(wording.COMBINE, followed=standing.followed, branch=standing.branch)},
        address=address,
        project_id=project_id,
    )
    await ask(tx, proposal)


async def carry_out(tx: Tx, approval: Approval) -> None:
    if approval.choice == COMBINE.key:
        task = NewTask(
            project_id=approval.project_id,
            title=approval.data["title"],
            brief=wording.filled(wording.COMBINE_BRIEF, merge=approval.data["title"], commit=approval.subject),
            address=approval.address,
            priority=Priority.URGENT,
            combines=approval.subject,
        )
        await lifecycle.open_task(tx, await decider(tx, approval), task)
