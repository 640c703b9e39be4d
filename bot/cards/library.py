"""A project's library: the list of its documents, one of them as a file, and a committed file."""

from datetime import datetime
from pathlib import PurePosixPath

from agents.runtime.rights import seen
from agents.tasks.committed import committed_file
from agents.tasks.library_operations import find_documents
from bot.cards.card import Button, Card, File, Style, Text, bold, joined, lines, paragraphs, rows, styled
from bot.cards.figures import quoted, short, tappable
from bot.cards.paging import Page
from bot.cards.renderer import RenderContext
from storage.errors import NotFound
from storage.runtime.outbox import OutboxMessage
from storage.tasks import documents, library
from storage.tasks.library import LibraryDocument

PAGE = 5


async def draw_documents(ctx: RenderContext, post: OutboxMessage) -> Card:
    words, page, project, query = ctx.words, Page(post, PAGE), post.args.get("project"), post.args.get("query", "")
    found = await find_documents(ctx.db, ctx.person, project, query, PAGE + 1, page.offset)
    if query and len(found) == 1 and not page.number:
        return _sent(ctx, found[0])
    heading = bold(joined(" · ", [words.t("Documents"), project, query and f"“{short(query, 60)}”"]))
    listed = paragraphs(*(_caption(ctx, one) for one in found[:PAGE])) or words.t("Nothing found.")
    sending = rows((Button(f"#{one.id}", "document", str(one.id)) for one in found[:PAGE]), PAGE)
    return Card(paragraphs(heading, listed), sending + page.buttons(more=len(found) > PAGE))


async def draw_document(ctx: RenderContext, post: OutboxMessage) -> Card:
    return _sent(ctx, await seen(ctx.person, library.get(ctx.db, post.args["document"])))


async def draw_file(ctx: RenderContext, post: OutboxMessage) -> Card:
    file = await committed_file(ctx.home, ctx.db, ctx.person, post.args["project"], post.args["path"])
    caption = joined(" · ", [post.args["project"], styled(Style.CODE, file.path), file.commit[:7]])
    return Card(caption, files=(File(PurePosixPath(file.path).name, file.content),))


def _sent(ctx: RenderContext, document: LibraryDocument) -> Card:
    if not (path := documents.path(ctx.home, document)).exists():
        raise NotFound("There is no document {document}.", document=document.id)
    return Card(_caption(ctx, document), files=(File(document.name, path, document.is_picture),))


def _caption(ctx: RenderContext, one: LibraryDocument) -> Text:
    title = quoted(one.task_title, 80) if one.source.untrusted else short(one.task_title, 80)
    day = f"{datetime.fromtimestamp(one.finished_at, ctx.settings.zone):%Y-%m-%d}" if one.finished_at else ""
    name = joined(" ", [bold(f"#{one.id}"), styled(Style.CODE, one.name)])
    return lines(name, joined(" · ", [tappable(one.task_id), title, day]))
