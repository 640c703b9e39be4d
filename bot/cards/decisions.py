"""A project's memory: a list of its decisions, and one of them in full."""

from agents.memory.decisions import find_decisions, read_decision
from bot.cards.buttons import operation_buttons
from bot.cards.card import Button, Card, Style, Text, bold, joined, lines, paragraphs, rows, styled
from bot.cards.figures import short, tappable
from bot.cards.paging import Page
from bot.cards.renderer import RenderContext
from bot.locales.words import Words
from storage.memory.memory import Decision, DecisionKind
from storage.runtime.outbox import OutboxMessage

PAGE = 5


async def draw_decisions(ctx: RenderContext, post: OutboxMessage) -> Card:
    words, page, project, query = ctx.words, Page(post, PAGE), post.args.get("project"), post.args.get("query", "")
    found = await find_decisions(ctx.db, ctx.person, project=project, query=query, limit=PAGE + 1, offset=page.offset)
    heading = bold(joined(" · ", [words.t("Decisions"), project, query and f"“{short(query, 60)}”"]))
    listed = paragraphs(*(_entry(words, one, short(one.body, 200)) for one in found[:PAGE]))
    opening = rows((Button(f"#{one.id}", "decision", str(one.id)) for one in found[:PAGE]), PAGE)
    return Card(
        paragraphs(heading, listed or words.t("Nothing found.")), opening + page.buttons(more=len(found) > PAGE)
    )


async def draw_decision(ctx: RenderContext, post: OutboxMessage) -> Card:
    words, decision = ctx.words, await read_decision(ctx.db, ctx.person, post.args["decision"])
    entry = _entry(words, decision, decision.body)
    if decision.successor:
        return Card(paragraphs(entry, words.t("Replaced by #{id}.", id=decision.successor)))
    if decision.retired:
        return Card(paragraphs(entry, words.t("Retired. Agents no longer get it.")))
    if not (buttons := await operation_buttons(ctx, decision)):
        return Card(entry)
    if decision.untrusted:
        hint = words.t("I wrote this after reading outside text, so agents will not obey it. Reply with your own text.")
        return Card(paragraphs(entry, hint), rows(buttons))
    return Card(paragraphs(entry, words.t("Remembered. Reply with a new text to correct it.")), rows(buttons))


def _entry(words: Words, decision: Decision, body: str) -> Text:
    kind = {
        DecisionKind.DECISION: words.t("decision"),
        DecisionKind.GOTCHA: words.t("gotcha"),
        DecisionKind.WORKAROUND: words.t("workaround"),
        DecisionKind.REJECTED_APPROACH: words.t("rejected approach"),
        DecisionKind.CONVENTION: words.t("convention"),
    }[decision.kind]
    source = decision.task_id and tappable(decision.task_id)
    return lines(
        bold(f"#{decision.id} {decision.title}"),
        joined(" · ", [decision.project_id, kind, decision.module, source]),
        styled(Style.QUOTE, body),
    )
