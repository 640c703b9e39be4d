"""Drawing a stored outbox message for the person who will read it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bot.cards.card import Card, text
from bot.locales.words import Words, words_for
from storage.auth import people
from storage.auth.people import LOCAL, Person
from storage.config.home import Home
from storage.db import Database
from storage.errors import KinError
from storage.runtime.outbox import OutboxMessage

if TYPE_CHECKING:  # Slow to import, and a command that only prints a card needs no settings.
    from storage.config.settings import Config, Settings


@dataclass(frozen=True)
class RenderContext:
    db: Database
    home: Home
    settings: "Settings"
    person: Person
    words: Words


Renderer = Callable[[RenderContext, OutboxMessage], Awaitable[Card | None]]


@dataclass(frozen=True)
class CardRenderer:
    db: Database
    home: Home
    config: "Config"
    renderers: dict[str, Renderer]

    async def draw(self, post: OutboxMessage, reader: Person | None = None) -> Card | None:
        """Without `reader`, it is drawn for whoever has the chat that the post is addressed to."""
        chat = post.address.chat
        reader = reader or await (people.get(self.db, chat) if chat else people.first_owner(self.db))
        if reader is None and chat:
            return None
        ctx = self.ctx(reader or LOCAL)
        try:
            return await self.renderers[post.kind](ctx, post)
        except KinError as error:
            return Card(text(ctx.words.say(error.phrase)))

    def ctx(self, reader: Person) -> RenderContext:
        return RenderContext(self.db, self.home, self.config.now, reader, words_for(reader.language))
