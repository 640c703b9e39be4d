"""What every command shares: running async code, opening the home, and reading what is typed."""

import asyncio
import functools
import gc
import inspect
import signal
import sys
from collections.abc import Callable, Coroutine
from contextlib import AbstractAsyncContextManager, suppress
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, ParamSpec

import typer

from storage.config.home import Home
from storage.db import Database, open_database
from storage.errors import KinError

if TYPE_CHECKING:
    from agents.runtime.context import AppContext
    from storage.config.settings import Settings

P = ParamSpec("P")
INTERRUPTED = 130
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]


class Command(NamedTuple):
    path: tuple[str, ...]
    function: Callable[..., None]
    settings: dict[str, Any]


def blocking(function: Callable[P, Coroutine[Any, Any, None]]) -> Callable[P, None]:
    """Lets typer call an async function."""

    @functools.wraps(function)
    def run(*args: P.args, **kwargs: P.kwargs) -> None:
        # asyncio replaces only the default handler, with one that cannot interrupt a prompt.
        signal.signal(signal.SIGINT, functools.partial(signal.default_int_handler))
        asyncio.run(function(*args, **kwargs))

    return run


def command(path: str, **settings: Any) -> Callable[[Callable[P, Any]], Callable[P, None]]:
    """Marks a hand-written command, which is interactive or works on this machine's files. `settings` go to typer."""

    def mark(function: Callable[P, Any]) -> Callable[P, None]:
        run = blocking(function) if inspect.iscoroutinefunction(function) else function
        vars(run)["command"] = Command(tuple(path.split()), run, settings)
        return run

    return mark


async def until_signalled(work: Coroutine[Any, Any, None]) -> bool:
    """SIGTERM and Ctrl-C cancel the work, once. When it has wound down, this returns whether it was cancelled."""
    gc.freeze()  # What is imported by now stays, and searching it for garbage would pause the chat.
    task = asyncio.create_task(work)
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, lambda: task.cancelling() or task.cancel())
    with suppress(asyncio.CancelledError):
        await task
    return task.cancelled()


async def to_the_end(work: Coroutine[Any, Any, None]) -> None:
    """Like `until_signalled`, for work that a script must not take for done when it was cut short."""
    if await until_signalled(work):
        raise typer.Exit(INTERRUPTED)


def database() -> AbstractAsyncContextManager[Database]:
    return open_database(Home.open().database)


def app_context() -> AbstractAsyncContextManager["AppContext"]:
    """The database with the settings and the roster, which take longer to load."""
    from agents.runtime.context import open_context

    return open_context(Home.open())


def settings() -> "Settings":
    from storage.config.settings import Config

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
