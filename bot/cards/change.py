"""A task's change on its card: the team's reports, the files, a small diff, and an author's answer about it."""

from agents.runtime.clipping import clip
from agents.runtime.rights import Right, may
from agents.tasks.views import TaskView, task_view
from bot.cards.approval import choice_buttons
from bot.cards.card import Card, Style, Text, bold, joined, paragraphs, rows, styled, text
from bot.cards.renderer import RenderContext
from bot.locales.words import Words
from storage.runtime.outbox import OutboxMessage
from storage.tasks.checks import Check

HEADLINE_LENGTH = 160
REPORTS_LENGTH = 2400
SHORTEST_SHARE = 400
FILES_NAMED = 8


def folded_reports(words: Words, task: TaskView, *, whole: bool) -> Text:
    """What the steps' lines leave out. Unless `whole`, long reports are cut so that the card stays one message."""
    rests = []
    for step in task.steps:
        if report := step.report:
            shown = len(report.headline) <= HEADLINE_LENGTH
            rests.append((step.role, report.summary.strip().removeprefix(report.headline if shown else "").strip()))
    rests = [(role, rest) for role, rest in rests if rest]
    share = max(REPORTS_LENGTH // max(len(rests), 1), SHORTEST_SHARE)
    parts = (f"{words.role(role)}: {rest if whole else clip(rest, share)}" for role, rest in rests)
    return styled(Style.FOLDED, "\n\n".join(parts))


def changed_files(words: Words, check: Check) -> Text:
    names = [
        styled(Style.STRIKE, styled(Style.CODE, one.path)) if one.deleted else styled(Style.CODE, one.path)
        for one in check.files[:FILES_NAMED]
    ]
    more = len(check.files) - len(names)
    return joined(", ", [*names, words.t("and {count} more", count=more) if more else ""])


async def draw_answer(ctx: RenderContext, post: OutboxMessage) -> Card:
    """While the question of the task's card is open, the answer has its buttons too."""
    from bot.cards.markdown import markdown  # Slow to import, and `kin task show` does not need it.

    task = await task_view(ctx.db, ctx.person, post.task_id or "")
    body = paragraphs(text(bold(f"{task.id} · {ctx.words.role(post.args['role'])}")), markdown(post.args["text"]))
    asked = next((one for one in task.approvals if one.id == post.approval_id), None)
    if asked is None or not may(ctx.person, Right.WORK, task.project):
        return Card(body)
    standing = ctx.words.t("No file was changed, so the card above stands.")
    return Card(paragraphs(body, standing), rows(choice_buttons(ctx.words, asked)))
