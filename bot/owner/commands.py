"""The commands that show how things stand. None of them calls a model."""

from collections.abc import Callable, Iterable

from agents.office import Office
from bot.cards.canvas import Canvas
from bot.cards.card import Card, lines, paragraphs
from bot.cards.status import draw_status
from bot.owner.desk import Command, Handler, Visit
from bot.parts import Part
from storage import outbox
from storage.db import Tx
from storage.outbox import Post
from storage.phrases import phrase


def commands_part(office: Office, every_command: Callable[[], Iterable[Command]]) -> Part:
    async def draw_help(canvas: Canvas, post: Post) -> Card:
        words = canvas.words
        listed = [f"/{one.name} — {words.say(one.about)}" for one in every_command() if one.name != "start"]
        return Card(paragraphs(words.t("Write what you need, in your own words."), lines(*listed)))

    return Part(
        cards={"status": draw_status, "help": draw_help},
        commands=[
            Command("status", phrase("What waits for you, and what is going on"), _show("status")),
            Command("help", phrase("What Kin can do"), _show("help")),
            Command("start", phrase("What Kin can do"), _show("help"), in_menu=False),
        ],
    )


def _show(kind: str) -> Handler:
    async def run(tx: Tx, visit: Visit, arg: str) -> None:
        await outbox.post(tx, visit.address, kind)

    return run
