"""Waiting for a deploy or a named command. The daemon does the work. Without one, this process does."""

import asyncio
from collections.abc import Awaitable, Callable

from agents.execution.process.launch import clear_orphans
from agents.runtime.context import AppContext
from agents.runtime.features import unhandled
from agents.tasks.events import WorkStopped
from bot.cli.session import until_signalled
from storage.db import Database, Tx
from storage.phrases import Phrase, phrase

POLL_SECONDS = 0.1


async def see_through(
    app: AppContext,
    began: float,
    due: Callable[[], Awaitable[int | None]],
    carry_out: Callable[[AppContext, int], Awaitable[None]],
    cut_off: Callable[[Tx, Phrase], Awaitable[None]],
) -> None:
    """`due` gives the id to carry out next, until the job has ended. Ctrl-C and `kin stop` cut the job off."""

    async def work() -> None:
        await clear_orphans(app.home)
        while job_id := await due():
            await carry_out(app, job_id)

    async def wait() -> None:
        while await due():
            if claim := app.home.claim():
                with claim:
                    await _unless_stopped(app.db, began, asyncio.create_task(work()))
            else:
                await asyncio.sleep(POLL_SECONDS)

    if await until_signalled(wait()):
        async with app.db.transaction() as tx:
            await cut_off(tx, phrase("It was stopped from the terminal."))


async def _unless_stopped(db: Database, began: float, running: asyncio.Task[None]) -> None:
    """With no daemon nothing follows `kin stop`, so it is looked for here, and cancels the work as Ctrl-C does."""
    try:
        while not running.done() and not any(
            event.kind == WorkStopped.kind and event.at >= began for event in await unhandled(db, WorkStopped)
        ):
            await asyncio.wait([running], timeout=POLL_SECONDS)
    finally:
        running.cancel()
        await running
