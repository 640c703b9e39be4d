"""Comments on a pull request. Anyone may have written them, so they reach the team only by a tap, as material."""

from agents.execution.team.briefing import MATERIAL_SHARE, material
from agents.integrations.models import Comment
from agents.roster.roster import Rosters
from agents.runtime.approvals import ask, withdraw
from agents.runtime.clipping import clip
from agents.tasks.pipeline import lifecycle, steering
from storage.db import Database, Tx
from storage.integrations import pull_requests
from storage.integrations.pull_requests import PullLink
from storage.phrases import phrase
from storage.runtime import approvals
from storage.runtime.approvals import Approval, Choice, Proposal
from storage.tasks import tasks
from storage.tasks.tasks import ENDED, Task

KIND = "review_comments"
LONGEST_COMMENT = 3000
LONGEST_OFFER = MATERIAL_SHARE // 3
SEND = Choice(key="send", label=phrase("Send to the team"), tone="primary")
IGNORE = Choice(key="ignore", label=phrase("Ignore"))


async def offer(db: Database, task: Task, link: PullLink, comments: list[Comment]) -> None:
    """Offers all undecided comments on one card. Those that do not fit wait until that card is decided."""
    if not (new := [comment for comment in comments if comment.key not in link.seen]):
        return
    async with db.transaction() as tx:
        await lifecycle.current(tx, task)
        shown = [earlier.detail for earlier in await approvals.pending(tx, task_id=task.id, kind=KIND)]
        taken = []
        for comment in new:
            if sum(map(len, shown)) < LONGEST_OFFER:
                shown.append(_written(comment))
                taken.append(comment.key)
        if not taken:
            return
        await withdraw_offers(tx, task)
        proposal = Proposal(
            kind=KIND,
            prompt=phrase("{task} has comments on its pull request\n{url}", task=task.id, url=link.url),
            detail="\n\n".join(shown),
            choices=(SEND, IGNORE),
            address=task.address,
            project_id=task.project_id,
            task_id=task.id,
        )
        await ask(tx, proposal)
        await pull_requests.change(tx, link.id, seen=(*link.seen, *taken))


async def withdraw_offers(tx: Tx, task: Task) -> None:
    for approval in await approvals.pending(tx, task_id=task.id, kind=KIND):
        await withdraw(tx, approval)


async def decided(rosters: Rosters, tx: Tx, approval: Approval) -> None:
    task = await tasks.get(tx, approval.task_id or "")
    if approval.choice == SEND.key and task.status not in ENDED:
        roster = rosters.of(task.project_id)
        order = roster.render("messages/review_comments.md", comments=material(approval.detail))
        await steering.tell(tx, roster, task, order)


def _written(comment: Comment) -> str:
    author = comment.user.login if comment.user else "?"
    line = comment.diff_hunk.rstrip().rpartition("\n")[2][1:].strip()[:120]
    place = f" · {comment.path}" + (f" · {line}" if line else "") if comment.path else ""
    return f"{author}{place}:\n{clip(comment.body.strip(), LONGEST_COMMENT)}"
