"""Answers that are still being written, for a screen that can show them. Nothing here is stored."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any

from agents.engine.protocol import Drafted, Event
from storage.outbox import Address


class Draft:
    def __init__(self, address: Address) -> None:
        self.address = address
        self.text = ""
        self.grown = asyncio.Event()

    async def listen(self, event: Event) -> None:
        if isinstance(event, Drafted):
            self.text = event.text
            self.grown.set()


class Drafts:
    def __init__(self) -> None:
        self.screens: dict[str, Callable[[Draft], Coroutine[Any, Any, None]]] = {}
        """By channel. Each shows one draft until it is cancelled."""

    @contextmanager
    def writing(self, address: Address) -> Iterator[Draft]:
        draft, show = Draft(address), self.screens.get(address.channel)
        showing = asyncio.create_task(show(draft)) if show else None
        try:
            yield draft
        finally:
            if showing:
                showing.cancel()
