"""Drawing a stored post for the person who will read it."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

from bot.cards.card import Card, text
from bot.locales.words import Languages, Words
from storage import people
from storage.db import Database
from storage.home import Home
from storage.outbox import Post
from storage.people import LOCAL, Person
from storage.phrases import KinError
from storage.settings import Config, Settings


@dataclass(frozen=True)
class Canvas:
    db: Database
    home: Home
    settings: Settings
    person: Person
    words: Words


Drawer = Callable[[Canvas, Post], Awaitable[Card | None]]


@dataclass(frozen=True)
class Painter:
    db: Database
    home: Home
    config: Config
    languages: Languages
    drawers: Mapping[str, Drawer]

    async def draw(self, post: Post, reader: Person | None = None) -> Card | None:
        """Without `reader`, it is drawn for whoever has the chat that the post is addressed to."""
        chat = post.address.chat
        reader = reader or await (people.get(self.db, chat) if chat else people.first_owner(self.db))
        if reader is None and chat:
            return None
        canvas = self.canvas(reader or LOCAL)
        try:
            return await self.drawers[post.kind](canvas, post)
        except KinError as error:
            return Card(text(canvas.words.say(error.phrase)))

    def canvas(self, reader: Person) -> Canvas:
        return Canvas(self.db, self.home, self.config.now, reader, self.languages.of(reader.language))
