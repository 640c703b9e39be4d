"""The card of an approval that has no card of its own, and the buttons of any approval."""

from agents.runtime.rights import seen
from bot.cards.card import Button, Card, File, Style, bold, lines, paragraphs, rows, styled, text
from bot.cards.renderer import RenderContext
from bot.locales.words import FIXED_FIELDS, Words
from storage.runtime import approvals
from storage.runtime.approvals import Approval, ApprovalState
from storage.runtime.outbox import OutboxMessage
from storage.tasks import documents

FOLD_ABOVE = 600
STRANGERS_WORDS = "review_comments"
"""The kind of approval whose detail anyone may have written. As code, none of it becomes a link or a command."""
SHELL_TEXT = ("command", "production_settings", "hook_gates", "settings", "intake_action", "experiment")
"""The kinds whose detail may run in a shell. It is shown whole, with its spacing."""


def choice_buttons(words: Words, approval: Approval) -> tuple[Button, ...]:
    if approval.state is not ApprovalState.PENDING:
        return ()
    return tuple(
        Button(words.say(choice.label), "decide", f"{approval.id}:{choice.key}", choice.tone)
        for choice in approval.choices
    )


def decision_line(words: Words, approval: Approval) -> str:
    if approval.state is ApprovalState.WITHDRAWN:
        return words.t("No longer needed.")
    choice = approval.option(approval.choice)
    return f"→ {approval.comment or words.say(choice.label)}" if choice else ""


async def draw_approval(ctx: RenderContext, post: OutboxMessage) -> Card:
    approval, words = await seen(ctx.person, approvals.get(ctx.db, post.approval_id or 0)), ctx.words
    if post.collapsed:
        return Card(text(words.say(approval.prompt), " ↓"))
    heading, _, rest = words.say(approval.prompt).partition("\n")
    said = styled(Style.CODE, approval.detail) if approval.kind == STRANGERS_WORDS else approval.detail
    if approval.kind == "intake_action":
        said = "\n".join(_field(words, line) for line in approval.detail.split("\n"))
    detail = styled(Style.FOLDED if len(approval.detail) > FOLD_ABOVE else Style.QUOTE, said)
    detail = styled(Style.BLOCK, said) if approval.kind in SHELL_TEXT else detail
    buttons = choice_buttons(words, approval)
    width = 1 if any(len(button.label) > 18 for button in buttons) else 2
    body = paragraphs(
        lines(bold(heading) if len(heading) < 120 else heading, rest, detail), decision_line(words, approval)
    )
    return Card(body, rows(buttons, width), await _work_under_review(ctx, approval))


def _field(words: Words, line: str) -> str:
    """A value stays exactly as it will be used, unless it is one of a few fixed words."""
    name, colon, value = line.partition(": ")
    return words.field(name) + colon + (words.field(value) if name in FIXED_FIELDS else value)


async def _work_under_review(ctx: RenderContext, approval: Approval) -> tuple[File, ...]:
    if approval.kind != "step_review" or approval.task_id is None:
        return ()
    return tuple(
        File(one.name, documents.path(ctx.home, one), one.is_picture)
        for one in await documents.of_task(ctx.db, approval.task_id)
        if one.step_id == approval.step_id
    )


async def draw_comment_prompt(ctx: RenderContext, post: OutboxMessage) -> Card | None:
    approval = await approvals.get(ctx.db, post.approval_id or 0)
    choice = approval.option(post.args["choice"])
    if choice is None or choice.asks is None:
        return None
    return Card(
        text(f"{approval.task_id}: " if approval.task_id else "", ctx.words.say(choice.asks)),
        asks_reply=True,
    )
