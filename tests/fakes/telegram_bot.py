"""One bot as the fake Telegram knows it: its token, chats, files and queue of updates."""

import asyncio
import itertools
from contextlib import suppress
from dataclasses import dataclass

from tests.fakes.telegram_chat import Chat
from tests.fakes.telegram_rules import ApiError


@dataclass(frozen=True)
class StoredFile:
    content: bytes
    size: int


class FakeBot:
    def __init__(self, telegram, bot_id, username, topics, manages_bots):
        self.telegram = telegram
        self.id = bot_id
        self.username = username
        self.has_topics = topics
        self.manages_bots = manages_bots
        self.chats = {}
        self.files = {}
        self.pending = []  # Updates that no poll has confirmed yet.
        self.taps = {}  # By query id: the answer, or None before it comes.
        self.menus = {}  # By language code, "" for all: {command: description}.
        self.menu_button = None
        self.profile = {}
        self.managed = {}
        self.access = None
        self.webhook = None
        self.next_update_id = 1000
        self._allowed = None
        self._poll = None
        self._serials = itertools.count(1)
        self.revoke()

    @property
    def commands(self):
        return self.menus.get("", {})

    @property
    def polling(self):
        return self._poll is not None

    @property
    def user(self):
        return {"id": self.id, "is_bot": True, "first_name": self.username, "username": self.username}

    def serial(self):
        return next(self._serials)

    def revoke(self):
        """The old token stops working, and `token` is the new one."""
        self.token = f"{self.id}:AAFake_token-{self.serial():022}"
        self._end_poll(ApiError("Unauthorized", 401))

    def chat(self, user_id, name="Owner", language="en"):
        if user_id not in self.chats:
            self.chats[user_id] = Chat(self, user_id, name, language)
        return self.chats[user_id]

    def keep_file(self, content, size=None):
        file_id = f"file{self.serial()}"
        self.files[file_id] = file = StoredFile(content, size or len(content))
        return {"file_id": file_id, "file_unique_id": file_id, "file_size": file.size}

    def push(self, raw):
        """Queues any update. One that has an `update_id` keeps it, so it can be a repeat."""
        update = {"update_id": self.next_update_id} | raw
        self.next_update_id += 1
        if not self._allowed or not self._allowed.isdisjoint(raw):
            self.pending.append(update)
            self._end_poll(None)
        return update

    async def updates(self, offset=0, timeout=0, limit=100, allowed_updates=None):  # noqa: ASYNC109
        if self.webhook:
            raise ApiError(
                "Conflict: can't use getUpdates method while webhook is active;"
                " use deleteWebhook to delete the webhook first",
                409,
            )
        rival = "terminated by other getUpdates request; make sure that only one bot instance is running"
        self._end_poll(ApiError(f"Conflict: {rival}", 409))
        if allowed_updates is not None:
            self._allowed = set(allowed_updates)
        if self.pending and offset <= max(update["update_id"] for update in self.pending) + 10:
            self.pending = [update for update in self.pending if update["update_id"] >= offset]
        if not self.pending and timeout:
            await self._wait(min(timeout, 50))
        return self.pending[: min(limit, 100)]

    async def _wait(self, seconds):
        self._poll = poll = asyncio.get_running_loop().create_future()
        try:
            with suppress(TimeoutError):
                if error := await asyncio.wait_for(poll, seconds):
                    raise error
        finally:
            if self._poll is poll:
                self._poll = None

    def _end_poll(self, error):
        if self._poll and not self._poll.done():
            self._poll.set_result(error)
