"""`kin chat`: the owner's conversation and approvals, in a terminal."""

import asyncio
import os
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from agents.departments import caught_up
from agents.engine.login import check_login
from agents.office import Office
from agents.workers import keep_up
from bot.cli.screen import TERMINAL, Screen
from bot.logs import start_logging
from bot.owner.desk import Visit
from bot.serve import Kin, build
from storage import messages, outbox, projects, tasks, waits
from storage.messages import NewMessage
from storage.people import LOCAL

CLAIM_EVERY = 2


class Terminal:
    def __init__(self, kin: Kin, screen: Screen) -> None:
        self._kin = kin
        self._db = kin.office.db
        self.screen = screen
        self._printing = asyncio.Lock()

    async def write(self, line: str) -> None:
        """`/3` or `/merge` presses a button. Anything else is what it would be in Telegram."""
        desk, visit = self._kin.chat.desk, Visit(LOCAL, TERMINAL)
        name = line.removeprefix("/")
        button = self.screen.find(name) if name != line else None
        async with self._db.transaction() as tx:
            if button is None:
                await desk.receive(tx, visit, NewMessage(address=TERMINAL, text=line))
            elif answer := await desk.tap(tx, visit, button.verb, button.arg):
                self.screen.say(f"→ {answer}")

    async def refresh(self) -> None:
        async with self._printing:
            await self.screen.refresh()

    async def settle(self) -> None:
        """Returns once Kin has nothing left to do without a person."""
        with self._db.watch("messages", "tasks", "steps", "waits", "state") as changed:
            while await self._busy():
                await changed.wait()
                changed.clear()
        await self.refresh()

    async def _busy(self) -> bool:
        async with self._db.transaction() as tx:
            waiting = await waits.holders(tx)
            paused = {project.id for project in await projects.with_open_tasks(tx) if project.settings.paused}
            unanswered = await messages.pending(tx)
            return (
                not await caught_up(tx)
                or (bool(unanswered) and not any(message.holder in waiting for message in unanswered))
                or any(
                    task.status in (*tasks.WORKING, *tasks.ENDED)
                    and not (task.waiting or task.project_id in paused or (task.is_feature and not task.finished_at))
                    for task in await tasks.unclosed(tx)
                )
            )

    async def work_when_free(self) -> None:
        """Leaves the work to the daemon while there is one."""
        home = self._kin.office.home
        others = asyncio.create_task(self._db.notice_other_processes())
        try:
            while (claim := home.claim()) is None:  # noqa: ASYNC110
                await asyncio.sleep(CLAIM_EVERY)
        finally:
            others.cancel()
        with claim:
            start_logging(home, to_terminal=False)
            self.screen.alone = True
            await self._kin.work()


@asynccontextmanager
async def open_terminal(office: Office) -> AsyncIterator[Terminal]:
    kin = build(office)
    terminal = Terminal(kin, Screen(kin.chat.painter, await outbox.last_id(office.db)))
    background = [
        asyncio.create_task(terminal.work_when_free()),
        asyncio.create_task(keep_up(office.db, ["outbox"], terminal.refresh)),
    ]
    try:
        yield terminal
    finally:
        for task in background:
            task.cancel()
        await asyncio.wait(background)


async def converse(office: Office) -> None:
    if claim := office.home.claim():
        claim.close()
        await check_login()
    interactive = sys.stdin.isatty()
    async with open_terminal(office) as terminal:
        if interactive:
            terminal.screen.say("Write what you need. /1 presses button 1, /help lists commands, Ctrl-D leaves.")
        async for line in typed_lines():
            if line:
                await terminal.write(line)
            if not interactive:  # A script's next line may be a button that is yet to appear.
                await terminal.settle()


async def typed_lines() -> AsyncIterator[str]:
    lines: asyncio.Queue[str | None] = asyncio.Queue()
    loop = asyncio.get_running_loop()

    def read() -> None:
        # A stream of its own: a thread still blocked on sys.stdin would hold up the interpreter's exit.
        for line in os.fdopen(os.dup(sys.stdin.fileno()), errors="replace"):
            loop.call_soon_threadsafe(lines.put_nowait, line.strip())
        loop.call_soon_threadsafe(lines.put_nowait, None)

    threading.Thread(target=read, daemon=True).start()
    while (line := await lines.get()) is not None:
        yield line
