"""What every command shares: running async code, opening the home, and printing."""

import asyncio
import functools
import gc
import re
import signal
import sys
from collections.abc import Callable, Coroutine
from contextlib import AbstractAsyncContextManager, suppress
from typing import TYPE_CHECKING, Annotated, Any, ParamSpec

import typer
from pydantic_core import to_json

from storage.db import Database, open_database
from storage.home import Home
from storage.phrases import KinError

if TYPE_CHECKING:
    from agents.office import Office
    from storage.settings import Settings

P = ParamSpec("P")
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]
InProject = Annotated[str | None, typer.Option(help="Only this project.")]
Limit = Annotated[int, typer.Option(help="How many to show.")]
Offset = Annotated[int, typer.Option(help="How many to skip.")]

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def blocking(command: Callable[P, Coroutine[Any, Any, None]]) -> Callable[P, None]:
    """Lets typer call an async function."""

    @functools.wraps(command)
    def run(*args: P.args, **kwargs: P.kwargs) -> None:
        # asyncio replaces only the default handler, with one that cannot interrupt a prompt.
        signal.signal(signal.SIGINT, functools.partial(signal.default_int_handler))
        asyncio.run(command(*args, **kwargs))

    return run


async def until_signalled(work: Coroutine[Any, Any, None]) -> None:
    """SIGTERM and Ctrl-C cancel the work, once, and this returns when it has wound down."""
    gc.freeze()  # What is imported by now stays, and searching it for garbage would pause the chat.
    task = asyncio.create_task(work)
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, lambda: task.cancelling() or task.cancel())
    with suppress(asyncio.CancelledError):
        await task


def database() -> AbstractAsyncContextManager[Database]:
    return open_database(Home.open().database)


def office() -> AbstractAsyncContextManager["Office"]:
    """The database with the settings and the roster, which take longer to load."""
    from agents.office import open_office

    return open_office(Home.open())


def settings() -> "Settings":
    from storage.settings import Config

    return Config(Home.open()).now


def utf8(typed: bytes) -> str:
    try:
        return typed.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise KinError("That is not UTF-8 text. Convert it, or check the terminal's encoding.") from None


def read_token(prompt: str) -> str:
    """At a hidden prompt, or from a pipe."""
    token: str = typer.prompt(prompt, hide_input=True) if sys.stdin.isatty() else utf8(sys.stdin.buffer.read(4096))
    if not token.strip():
        raise KinError("No token was given. Pipe it to this command, or run it in a terminal to be asked.")
    return token.strip()


def printable(text: str) -> str:
    """Text from an agent or a client must not be able to drive the terminal."""
    return _CONTROL.sub("", text)


def say(text: str) -> None:
    print(printable(text), flush=True)


def say_json(value: object) -> None:
    sys.stdout.buffer.write(to_json(value, indent=2) + b"\n")
