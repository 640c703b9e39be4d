"""The cards of a deploy, and of what Kin did or would not do without asking."""

from urllib.parse import urlsplit

from agents.deploys.views import DeployView, deploy_log, deploy_view
from agents.runtime.rights import Right, may, sees
from agents.tasks.views import task_view
from bot.cards.approval import choice_buttons
from bot.cards.buttons import operation_buttons
from bot.cards.card import Button, Card, File, Style, Text, bold, lines, paragraphs, rows, styled, text
from bot.cards.figures import worded
from bot.cards.renderer import RenderContext
from bot.cards.rollbacks import draw_rollback
from bot.locales.words import Words
from storage.config.secrets import Secrets, redact
from storage.deploys import deploys, shipments
from storage.deploys.deploys import DeployState
from storage.phrases import Phrase
from storage.projects import projects
from storage.runtime import approvals
from storage.runtime.outbox import OutboxMessage
from storage.tasks import tasks

TASKS_NAMED = 8
_WENT_WRONG = (DeployState.ROLLED_BACK, DeployState.FAILED, DeployState.UNCERTAIN, DeployState.NOT_RUN)


async def draw_deploy(ctx: RenderContext, post: OutboxMessage) -> Card | None:
    deploy, words = await deploy_view(ctx.db, ctx.person, post.args["deploy_id"]), ctx.words
    if deploy.takes_back and may(ctx.person, Right.OWN):
        return await draw_rollback(ctx, post)
    if post.collapsed:
        return Card(text(words.t("Deploy of {project}", project=deploy.project), " ↓"))
    if deploy.state is DeployState.REPLACED and not post.sent_revision:
        return None
    if deploy.state is DeployState.OFFERED:
        return await _offer(ctx, deploy)
    body = paragraphs(lines(deploy_text(words, deploy), await _site(ctx, deploy)), await _listed(ctx, deploy.tasks))
    return Card(body, rows(await _buttons(ctx, deploy)))


async def _offer(ctx: RenderContext, deploy: DeployView) -> Card:
    approval, words = await approvals.get(ctx.db, deploy.approval_id or 0), ctx.words
    live = await deploys.live(ctx.db, deploy.project)
    body = paragraphs(
        lines(
            bold(words.say(approval.prompt)), words.t("Live now: {commit}", commit=live.revision[:7]) if live else ""
        ),
        await _listed(ctx, tuple(await shipments.awaited(ctx.db, deploy.project))),
        lines(*map(words.say, deploy.remarks)),
    )
    return Card(body, rows(choice_buttons(words, approval)))


def deploy_text(words: Words, deploy: DeployView) -> Text:
    in_doubt = deploy.state in (DeployState.FAILED, DeployState.UNCERTAIN)
    return lines(
        bold(_headline(words, deploy)),
        words.t("Kin started this without asking.") if deploy.unasked else "",
        *map(words.say, deploy.remarks),
        words.t("Check production yourself. Kin will not try again unasked.") if in_doubt else "",
        styled(Style.BLOCK, deploy.excerpt),
    )


def _headline(words: Words, deploy: DeployView) -> str:
    what = words.t("{project} at {commit}", project=deploy.project, commit=deploy.commit[:7])
    what = what if deploy.commit else deploy.project
    return {
        DeployState.OFFERED: "🟡 " + words.t("The deploy of {what} waits for approval", what=what),
        DeployState.DEPLOYING: "⏳ " + words.t("Deploying {what}", what=what),
        DeployState.CHECKING: "⏳ " + words.t("Checking the health of {what}", what=what),
        DeployState.ROLLING_BACK: "⏳ " + words.t("Rolling back {what}", what=what),
        DeployState.HEALTHY: "🚀 " + words.t("Deployed {what}", what=what),
        DeployState.ROLLED_BACK: "↩️ " + words.t("Rolled back: {what} did not go live", what=what),
        DeployState.FAILED: "🔴 " + words.t("The deploy of {what} failed", what=what),
        DeployState.UNCERTAIN: "⚠️ " + words.t("The deploy of {what} is uncertain", what=what),
        DeployState.NOT_RUN: "⚪ " + words.t("Did not deploy {what}", what=what),
        DeployState.DECLINED: "⚪ " + words.t("Did not deploy {what}", what=what),
        DeployState.REPLACED: "⚪ " + words.t("The offer to deploy {what} is out of date", what=what),
    }.get(deploy.state, "⏳ " + words.t("Getting ready to deploy {what}", what=what))


async def _site(ctx: RenderContext, deploy: DeployView) -> str:
    """Where to see what went live. The rest of the monitor's address may hold a key, or lead to a health check."""
    project = await projects.find(ctx.db, deploy.project)
    site = project.settings.monitors.get("site") if project else None
    if not (site and site.url and deploy.state is DeployState.HEALTHY and may(ctx.person, Right.OWN)):
        return ""
    url = urlsplit(site.url)
    return f"{url.scheme}://{url.netloc.rpartition('@')[2]}/"


async def _listed(ctx: RenderContext, task_ids: tuple[str, ...]) -> Text:
    named = [await tasks.get(ctx.db, task_id) for task_id in task_ids[-TASKS_NAMED:]]
    more = len(task_ids) - len(named)
    return lines(
        *(text(f"{task.id} · ", worded(ctx.words, task, task.title, 60)) for task in named if sees(ctx.person, task)),
        ctx.words.t("and {count} more", count=more) if more else "",
    )


async def _buttons(ctx: RenderContext, deploy: DeployView) -> list[Button]:
    words, buttons = ctx.words, []
    if deploy.state in _WENT_WRONG:
        buttons.append(Button(words.t("Try again"), "deploy", deploy.project))
    if deploy.state is DeployState.HEALTHY or deploy.state in _WENT_WRONG:
        if deploy.task and await _undo(ctx, deploy.task):
            buttons.append(Button(words.t("Undo {task}", task=deploy.task), "undo", deploy.task))
        buttons.append(Button(words.t("Log"), "deploy_log", str(deploy.id)))
    return buttons


async def draw_deploy_log(ctx: RenderContext, post: OutboxMessage) -> Card:
    log = await deploy_log(ctx.db, ctx.home, ctx.person, post.args["deploy_id"])
    if not log:
        return Card(text(ctx.words.t("No command of that deploy has run.")))
    name = f"deploy-{post.args['deploy_id']}.log"
    return Card(text(name), files=(File(name, redact(log, Secrets(ctx.home).values()).encode()),))


async def draw_held(ctx: RenderContext, post: OutboxMessage) -> Card:
    words = ctx.words
    reasons = (f"· {words.say(Phrase.model_validate(reason))}" for reason in post.args["reasons"])
    return Card(lines(words.t("Kin will not merge {task} without you:", task=post.task_id), *reasons))


async def draw_unasked(ctx: RenderContext, post: OutboxMessage) -> Card:
    task, words = await task_view(ctx.db, ctx.person, post.task_id or ""), ctx.words
    body = lines(
        bold(words.t("Kin merged {task} without asking", task=task.id)),
        worded(words, task, task.title, 80),
        words.t("The gates passed, a test proves the fix, the reviewer agreed, and the change is small."),
    )
    return Card(body, rows([Button(words.t("Diff"), "diff", task.id), *await _undo(ctx, task.id)]))


async def _undo(ctx: RenderContext, task_id: str) -> list[Button]:
    return [one for one in await operation_buttons(ctx, await tasks.get(ctx.db, task_id)) if one.verb == "undo"]
