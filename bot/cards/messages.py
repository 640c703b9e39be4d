"""The simplest cards: a notice, Intake's reply, and a diff as a file."""

from agents.views import read_diff
from bot.cards.canvas import Canvas
from bot.cards.card import Card, File, text
from bot.cards.markdown import markdown
from storage.outbox import Post
from storage.phrases import Phrase


async def draw_notice(canvas: Canvas, post: Post) -> Card:
    return Card(text(canvas.words.say(Phrase.model_validate(post.args["text"]))))


async def draw_reply(canvas: Canvas, post: Post) -> Card:
    return Card(markdown(post.args["text"]))


async def draw_diff(canvas: Canvas, post: Post) -> Card:
    name, diff = await read_diff(canvas.db, canvas.home, canvas.person, post.task_id or "", post.args.get("step"))
    return Card(text(name), files=(File(name, diff),))
