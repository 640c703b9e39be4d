"""Whether the owner's bot hears Telegram."""

import time
from collections.abc import Awaitable, Callable
from typing import Any

SILENT_SECONDS = 120


class Polling:
    def __init__(self) -> None:
        self._heard_at: float | None = time.monotonic()

    @property
    def alive(self) -> bool:
        """The last poll did not fail, and the one under way is not overdue."""
        return self._heard_at is not None and time.monotonic() - self._heard_at < SILENT_SECONDS

    async def watch(self, make_request: Callable[..., Awaitable[Any]], bot: Any, method: Any) -> Any:
        """A middleware for the bot's requests."""
        if method.__api_method__ != "getUpdates":
            return await make_request(bot, method)
        try:
            response = await make_request(bot, method)
        except Exception:
            self._heard_at = None
            raise
        self._heard_at = time.monotonic()
        return response
