"""What surrounds the conversation in Telegram: the command menu, the dashboard's button and the projects' topics."""

import asyncio
import time

from aiogram import methods, types
from loguru import logger

from agents.runtime.context import AppContext
from agents.runtime.workers import keep_up
from bot.chat.dispatcher import Chat
from bot.locales.words import words_for
from bot.telegram.client import BotClient
from bot.telegram.failures import ChatUnavailable, TelegramError, TelegramRefused
from bot.telegram.pacing import Pace
from storage.auth import people
from storage.auth.people import Person
from storage.chat import topics
from storage.projects import projects
from storage.runtime.outbox import OWNER

MENU_LANGUAGES = (None, "ru")  # None is for everyone else.
LONGEST_DESCRIPTION = 256


class MenuSync:
    def __init__(self, app: AppContext, telegram: BotClient, chat: Chat, pace: Pace) -> None:
        self._app = app
        self._db = app.db
        self._telegram = telegram
        self._chat = chat
        self._pace = pace
        self._done: dict[object, methods.TelegramMethod[bool]] = {}

    async def run(self) -> None:
        await keep_up(self._db, self._sync)

    async def _sync(self) -> float | None:
        try:
            for language in MENU_LANGUAGES:
                await self._once(language, self._menu(language))
            for person in await people.everyone(self._db):
                await self._once(person.id, self._button(person))
            await self._open_topics()
        except TelegramError as failure:
            logger.debug("The menu and the topics will be tried again: {}", failure)
            return time.time() + self._pace.longest_retry
        return None

    async def _once(self, what: object, request: methods.TelegramMethod[bool]) -> None:
        if self._done.get(what) == request:
            return
        try:
            await self._telegram.call(request)
        except ChatUnavailable:  # They have yet to write to the bot.
            return
        except TelegramRefused as refusal:
            logger.warning("{}: {}", type(request).__name__, refusal)
        self._done[what] = request

    def _menu(self, language: str | None) -> methods.SetMyCommands:
        words = words_for(language)
        commands = [
            types.BotCommand(command=command.name, description=words.say(command.about)[:LONGEST_DESCRIPTION])
            for command in self._chat.dispatcher.commands.values()
            if command.in_menu
        ]
        return methods.SetMyCommands(commands=commands, language_code=language)

    def _button(self, person: Person) -> methods.SetChatMenuButton:
        """Set chat by chat, so that a stranger never learns the dashboard's address."""
        url, words = self._app.config.now.dashboard_url, words_for(person.language)
        button = types.MenuButtonWebApp(text=words.t("Dashboard"), web_app=types.WebAppInfo(url=url)) if url else None
        return methods.SetChatMenuButton(chat_id=person.id, menu_button=button or types.MenuButtonCommands())

    async def _open_topics(self) -> None:
        owner, telegram = await people.first_owner(self._db), self._telegram
        chat = owner.id if owner and (await telegram.identify()).has_topics_enabled else None
        async with self._db.transaction() as tx:
            await topics.forget_others(tx, telegram.bot_id, chat)
        for project in await projects.active(self._db):
            if chat and await topics.place(self._db, OWNER, project.id) == OWNER:
                topic = await telegram.call(methods.CreateForumTopic(chat_id=chat, name=project.id))
                async with self._db.transaction() as tx:
                    await topics.add(tx, project.id, telegram.bot_id, chat, topic.message_thread_id)
                await asyncio.sleep(2 * self._pace.chat_gap)  # New topics share the chat's allowance with messages.
