"""The commands that hold a conversation or keep running: `kin serve`, `chat`, `ask` and `mcp`."""

from typing import Annotated

import typer

from agents.runtime.context import AppContext
from bot.cli.session import app_context, command, database, to_the_end, until_signalled
from storage.config.home import Home
from storage.errors import KinError


@command("serve")
async def serve() -> None:
    """Run Kin. The first run asks for a bot token and prints a link to pair your phone."""
    async with app_context() as opened:
        claim = opened.home.claim()
        if claim is None:
            raise KinError(
                "Kin is already running on {home}, as `kin serve` or `kin chat`. Stop that one first.",
                home=opened.home.root,
            )
        with claim:
            from bot.cli.first_run import get_ready
            from bot.logs import start_logging

            start_logging(opened.home, to_terminal=True)
            token = await get_ready(opened)
            from bot.app import serve

            await until_signalled(serve(opened, token))


@command("chat")
async def chat() -> None:
    """Talk to Kin in this terminal. With no daemon running, it does the work itself."""
    from bot.terminal.chat import converse

    async with app_context() as opened:
        await until_signalled(converse(opened))


@command("ask")
async def ask(words: list[str]) -> None:
    """Send Kin one message, as in the chat, and print its answer."""
    from bot.terminal.chat import ask_once

    async with app_context() as opened:
        await to_the_end(ask_once(opened, " ".join(words)))


@command("mcp")
async def mcp(
    person: Annotated[int | None, typer.Option("--as", metavar="ID", help="Have only this teammate's rights.")] = None,
) -> None:
    """Serve Kin's tools to an MCP client, on standard input and output."""
    from bot.mcp import build_server

    async with database() as db:
        await build_server(AppContext(Home.open(), db), person).run_stdio_async()
