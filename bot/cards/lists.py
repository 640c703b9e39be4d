"""Lists of tasks, projects and settings, and the end of a long inbox."""

from agents.memory import linked_projects
from agents.portfolio import ProjectLine, portfolio
from agents.settings import Setting, list_settings, shown
from agents.task_lists import task_page
from bot.cards.canvas import Canvas
from bot.cards.card import Button, Card, Style, Text, bold, joined, lines, paragraphs, styled, text
from bot.cards.figures import short, task_row, worded
from bot.cards.paging import Page
from bot.cards.status import project_heading, status_text, work_counts
from storage.outbox import Post


async def draw_tasks(canvas: Canvas, post: Post) -> Card:
    words, project, status, query = canvas.words, *map(post.args.get, ("project", "status", "query"))
    page = Page(post, 6 if query else 10)
    found = await task_page(
        canvas.db, canvas.person, project=project, status=status, query=query or "", limit=page.size, offset=page.offset
    )
    heading = joined(" · ", [words.t("Tasks"), project, status, query and f"“{short(query, 60)}”"])
    listed = [lines(task_row(words, one), styled(Style.QUOTE, worded(one, one.excerpt, 160))) for one in found.tasks]
    body = lines(*listed) or words.t("Nothing found.")
    return Card(
        paragraphs(text(bold(heading), page.place(found.total)), body), page.buttons(more=found.total > page.end)
    )


async def draw_projects(canvas: Canvas, post: Post) -> Card:
    words, now, page = canvas.words, await portfolio(canvas.db, canvas.person), Page(post, 8)
    if not now.projects:
        return Card(status_text(words, now, page))
    heading = text(bold(words.t("Projects, with 7 days' cost")), page.place(len(now.projects)))
    listed = [await _project(canvas, project) for project in now.projects[page.offset : page.end]]
    return Card(paragraphs(heading, *listed), page.buttons(more=len(now.projects) > page.end))


async def _project(canvas: Canvas, project: ProjectLine) -> Text:
    words, links = canvas.words, await linked_projects(canvas.db, canvas.person, project.id)
    linked = "↔ " + short(", ".join(link.other_id for link in links), 60) if links else ""
    work = joined(" · ", [work_counts(words, project), linked])
    return lines(project_heading(words, project), short(project.about, 90), work)


async def draw_settings(canvas: Canvas, post: Post) -> Card:
    words, project, name = canvas.words, post.args.get("project"), post.args.get("name", "")
    every = await list_settings(canvas.db, canvas.settings, canvas.person, project)
    wanted = [one for one in every if one.name.startswith(name)] or every
    folded = [one for one in wanted if one.is_default and project and not name]
    example = f"/settings {project} gates.test pytest -q" if project else "/settings budgets.task 30"
    return Card(
        paragraphs(
            bold(words.t("Settings of {owner}", owner=project or "Kin")),
            lines(*(_setting(one) for one in wanted if one not in folded)),
            styled(Style.FOLDED, "\n".join(f"{one.name}: {shown(one.value)}" for one in folded)),
            lines(
                text(words.t("To change one, say so, or: "), styled(Style.CODE, example)),
                "" if project else text(words.t("A project's own: "), styled(Style.CODE, "/settings shop")),
            ),
        )
    )


def _setting(setting: Setting) -> Text:
    return text(f"{setting.name}: ", styled(Style.CODE, shown(setting.value)))


async def draw_rest_of_inbox(canvas: Canvas, post: Post) -> Card:
    words = canvas.words
    left = words.count("{count} more decision waits.", "{count} more decisions wait.", post.args["left"])
    return Card(text(left), ((Button(words.t("Show more"), "inbox", str(post.args["after"])),),))
