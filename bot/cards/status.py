"""The portfolio at a glance."""

from agents.views import Portfolio, portfolio
from bot.cards.canvas import Canvas
from bot.cards.card import Card, Text, bold, lines, paragraphs
from bot.cards.figures import money, short, state
from bot.locales.words import Words
from storage.outbox import Post


async def draw_status(canvas: Canvas, post: Post) -> Card:
    return Card(status_text(canvas.words, await portfolio(canvas.db, canvas.person)))


def status_text(words: Words, now: Portfolio) -> Text:
    if not now.projects:
        return lines(words.t("There are no projects yet. Add one with: kin project add PATH"))
    waiting = [f"{one.task_id or ''} {short(words.say(one.prompt), 80)}".strip() for one in now.waiting]
    return paragraphs(
        lines(bold(words.t("Waiting for you")), *waiting) if waiting else "",
        *(
            lines(
                bold(f"{project.id} · {money(project.week_usd)}"),
                *(
                    f"{task.id} · {short(task.title, 50)} · {state(words, task)}"
                    for task in (*project.blocked, *project.active, *project.queued)
                ),
            )
            for project in now.projects
        ),
    )
