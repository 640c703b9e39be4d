"""Drawing what a client bot sends. There are two kinds of post, and neither can show an error."""

from agents.support import lines
from bot.cards.card import Button, Card, text
from bot.locales.words import Languages
from storage import conversations
from storage.conversations import Standing
from storage.db import Reader
from storage.desks import ClientBot
from storage.outbox import Post
from storage.phrases import Phrase

STILL_BROKEN = "broken"


async def draw_for_client(db: Reader, languages: Languages, bot: ClientBot, post: Post) -> Card | None:
    client = await conversations.in_chat(db, bot.project_id, bot.id, post.address.chat or 0)
    if client is None or client.standing is Standing.BLOCKED:
        return None
    words = languages.of(client.language)
    if post.kind == "line":
        return Card(text(words.say(Phrase.model_validate(post.args["line"]))))
    answer = await conversations.message(db, post.args["message"]) if post.kind == "answer" else None
    if answer is None or answer.conversation_id != client.id:
        return None
    button = Button(words.say(lines.STILL_BROKEN), STILL_BROKEN, str(post.args["fixes"]))
    return Card(text(answer.text), ((button,),) if post.args["fixes"] else ())
