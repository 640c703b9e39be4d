"""A task's card: who is working, what Kin saw, and what the owner can do about it."""

from agents.execution.events import RunActed
from agents.runtime.clipping import clip
from agents.runtime.redaction import STRUCK
from agents.runtime.rights import Right, may
from agents.tasks.views import StepView, TaskView, task_view
from bot.cards.approval import choice_buttons
from bot.cards.buttons import operation_buttons
from bot.cards.card import (
    Button,
    Card,
    File,
    Span,
    Style,
    Text,
    bold,
    joined,
    lines,
    paragraphs,
    rows,
    styled,
    text,
)
from bot.cards.change import HEADLINE_LENGTH, changed_files, folded_reports
from bot.cards.check import check_lines, flag_lines
from bot.cards.figures import duration, money, short, state, waiting, worded
from bot.cards.renderer import RenderContext
from bot.locales.words import Words
from storage.runtime import events, waits
from storage.runtime.approvals import Approval
from storage.runtime.outbox import OutboxMessage
from storage.runtime.waits import Reason
from storage.support import tickets
from storage.tasks import documents, tasks
from storage.tasks.tasks import Source

LOG_LINES = 8
REPORT_LENGTH = 1500
_MARKS = {"pending": "·", "running": "▸", "waiting": "⏸", "done": "✓", "failed": "✗"}
_CHECKED = ("ready", "merging", "done", "failed")


async def draw_task(ctx: RenderContext, post: OutboxMessage) -> Card:
    task, words = await task_view(ctx.db, ctx.person, post.task_id or ""), ctx.words
    if post.collapsed:
        return Card(text(f"{task.id} · ", worded(words, task, task.title, 60), " ↓"))
    approval = _approval(task)
    handed = task.documents if approval and approval.kind in ("documents", "merge") else ()
    files = tuple(File(one.name, documents.path(ctx.home, one), one.is_picture) for one in handed)
    buttons = list(choice_buttons(words, approval)) if approval and may(ctx.person, Right.WORK, task.project) else []
    if task.check and task.check.files and (approval or task.merged):
        buttons.insert(1, Button(words.t("Diff"), "diff", task.id))
    buttons += await operation_buttons(ctx, await tasks.get(ctx.db, task.id))
    reported = task.source is not Source.CLIENT or bool(await tickets.of_task(ctx.db, task.id))
    return Card(task_text(words, task, await _log(ctx, task), reported=reported), rows(buttons), files)


def task_text(words: Words, task: TaskView, log: Text = (), *, reported: bool = True) -> Text:
    """A task that is marked as a client's, but that no client `reported`, was shaped by an outsider's text."""
    approval = _approval(task)
    no_code = approval is not None and approval.kind == "documents"
    check = task.check if task.checked and not no_code else None
    return paragraphs(
        lines(
            bold(f"{task.id} · ", worded(words, task, task.title, REPORT_LENGTH)),
            _status(words, task),
            _origin(words, task) if reported else _outside_origin(words, task),
            _links(words, task),
            words.say(STRUCK) if task.notice else "",
        ),
        lines(
            task.summary,
            styled(Style.FOLDED, worded(words, task, task.brief, REPORT_LENGTH)) if task.status == "draft" else "",
        ),
        lines(*(_step(words, task, step) for step in task.steps), *_relatives(words, task)),
        folded_reports(words, task, whole=no_code) if task.status in _CHECKED else log,
        lines(
            *flag_lines(words, task),
            *(check_lines(words, check) if check else ()),
            _totals(words, task, approval, bool(check)),
        ),
        lines(changed_files(words, check), styled(Style.BLOCK, task.small_diff)) if check else "",
        _question(words, approval),
    )


def _approval(task: TaskView) -> Approval | None:
    return next((one for one in task.approvals if one.slot == waits.for_task(task.id)), None)


def _status(words: Words, task: TaskView) -> str:
    if task.merged:
        return " · ".join(
            filter(None, ["✅ " + words.t("merged as {commit}", commit=task.merged[:7]), _undoing(words, task)])
        )
    if any(one.kind == "merge" for one in task.approvals) and task.check:
        if task.check.failed:
            return "⚠️ " + words.t("gates failed")
        return f"{'⚠️' if task.flags else '🟢'} {words.t('ready to merge')}"
    mark = {"done": "✅", "failed": "🔴", "cancelled": "⚪", "waiting": "⏸", "ready": "🟢"}.get(task.status, "⏳")
    mark = "⚠️" if task.status == "ready" and task.flags else mark
    return f"{'🟡' if task.status in ('draft', 'plan_review') else mark} {state(words, task)}"


def _undoing(words: Words, task: TaskView) -> str:
    if task.reverting and task.reverting.status == "failed":
        return words.t("still in place: the revert {task} failed", task=task.reverting.id)
    if task.reverting:
        return words.t("being undone by {task}", task=task.reverting.id)
    return words.t("undone by {task}", task=task.reverted_by) if task.reverted_by else ""


def _origin(words: Words, task: TaskView) -> str:
    return {"client": words.t("Came from a client."), "forge": words.t("Came from an issue.")}.get(task.source, "")


def _outside_origin(words: Words, task: TaskView) -> str:
    said = words.t("It came after text from outside the team, so it cannot propose server scripts or settings.")
    return f"{said} {words.t('If it needs to, discard it and ask again.')}" if task.status == "draft" else said


def _links(words: Words, task: TaskView) -> Text:
    links = ((words.t("Issue"), task.issue_url), (words.t("Pull request"), task.pull_request_url))
    return joined(" · ", [text(f"{name}: ", (Span(url, url=url),)) for name, url in links if url])


def _step(words: Words, task: TaskView, step: StepView) -> Text:
    objects = step.status == "done" and step.report and step.report.outcome == "changes_requested"
    if step.waiting:
        said = waiting(words, step.waiting)
    elif step.status == "running":
        said = short(step.activity or step.brief, 70)
    elif step.report and step.status != "pending":
        said = short(step.report.headline, HEADLINE_LENGTH)
    else:
        said = short(step.brief, 300 if task.status == "plan_review" else 70)
    cost = f" · {money(step.cost_usd)}" if step.cost_usd and step.status != "running" else ""
    return text(
        "⚠" if objects else _MARKS[step.status], " ", bold(words.role(step.role)), f" {said}" if said else "", cost
    )


def _relatives(words: Words, task: TaskView) -> list[str]:
    found = [f"{child.id} · {short(child.title, 50)} · {state(words, child)}" for child in task.children]
    if task.waiting is Reason.DEPENDENCY and task.needs:
        found.append(words.t("After: {tasks}", tasks=", ".join(task.needs)))
    return found


async def _log(ctx: RenderContext, task: TaskView) -> Text:
    if task.status != "running":
        return ()
    acted = await events.latest_of_task(ctx.db, task.id, RunActed, LOG_LINES)
    moves = [short(f"{ctx.words.role(one.role)}: {one.tool} {one.target}", 80) for one in acted]
    return styled(Style.FOLDED, "\n".join(reversed(moves))) if len(moves) > 1 else ()


def _totals(words: Words, task: TaskView, approval: Approval | None, checked: bool) -> Text:
    files = task.check.files if checked and task.check else ()
    added, removed = sum(file.added for file in files), sum(file.removed for file in files)
    estimate = approval.data.get("estimate") if approval else None
    return joined(
        " · ",
        [
            f"{words.count('{count} file', '{count} files', len(files))} +{added} −{removed}" if files else "",
            duration(words, task.seconds) if task.seconds and task.status in _CHECKED else "",
            money(task.cost_usd) if task.cost_usd else "",
            words.t("estimate {amount}", amount=money(estimate)) if estimate else "",
        ],
    )


def _question(words: Words, approval: Approval | None) -> str:
    plain_merge = approval and approval.kind == "merge" and not approval.data["told"]
    return clip(words.say(approval.prompt), REPORT_LENGTH) if approval and not plain_merge else ""
