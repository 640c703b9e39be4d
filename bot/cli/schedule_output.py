"""Printing one schedule."""

from bot.cli.listing import settings
from bot.cli.session import say, say_json
from storage.db import Reader
from storage.people import LOCAL


async def say_schedule(db: Reader, key: int | str, as_json: bool) -> None:
    from agents.schedules.views import schedule_view

    zone = settings().zone
    view = await schedule_view(db, zone, LOCAL, key)
    if as_json:
        return say_json(view)
    from bot.cards.card import plain
    from bot.cards.schedules import schedule_text
    from bot.locales.words import Words

    return say(plain(schedule_text(Words(), view, zone)))
