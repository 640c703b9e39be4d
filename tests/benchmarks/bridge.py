"""The baseline, a program of its own: a Telegram bridge that makes one SDK query for each message.

It is given every fair advantage: an empty home, no settings, no MCP servers, and no history to resume.
"""

import asyncio
import logging
import os

from aiogram import Bot, Dispatcher
from aiogram.client.session.aiohttp import AiohttpSession
from aiogram.client.telegram import TelegramAPIServer
from claude_agent_sdk import ClaudeAgentOptions, ResultMessage, query

dispatcher = Dispatcher()


@dispatcher.message()
async def relay(message):
    typing = asyncio.create_task(message.bot.send_chat_action(message.chat.id, "typing"))
    options = ClaudeAgentOptions(
        model="sonnet",
        system_prompt={"type": "preset", "preset": "claude_code"},
        permission_mode="acceptEdits",
        allowed_tools=["Bash"],
        sandbox={"enabled": True},
        setting_sources=[],
        env={"ANTHROPIC_CUSTOM_HEADERS": "X-Kin-Role: baseline", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"},
    )
    async for event in query(prompt=message.text, options=options):
        if isinstance(event, ResultMessage):
            await message.answer(event.result)
    await typing


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    session = AiohttpSession(api=TelegramAPIServer.from_base(os.environ["KIN_TELEGRAM_API"]))
    dispatcher.run_polling(Bot(os.environ["BRIDGE_TOKEN"], session=session))
