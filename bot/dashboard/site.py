"""What the dashboard is served from."""

import asyncio
from collections import Counter
from dataclasses import dataclass, field

from agents.office import Office
from bot.parts import Chat
from bot.telegram.hearing import Hearing


@dataclass(frozen=True)
class Site:
    office: Office
    chat: Chat
    bot_token: str | None = field(default=None, repr=False)
    """Mini App data is signed with it. The demo has no bot."""
    hearing: Hearing | None = None
    closing: asyncio.Event = field(default_factory=asyncio.Event)
    """Set when the server stops, so that live streams end."""
    streams: Counter[int] = field(default_factory=Counter)
    """How many each person has open."""
