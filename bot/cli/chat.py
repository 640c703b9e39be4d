"""`kin chat`: the owner's conversation and approvals, in a terminal."""

import asyncio
import os
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from agents.departments import caught_up
from agents.office import Office
from agents.workers import keep_up
from bot.cli.hosting import hosting
from bot.cli.screen import Screen
from bot.owner.desk import Visit
from bot.serve import Kin, build
from storage import messages, outbox, projects, tasks, waits
from storage.messages import NewMessage
from storage.outbox import TERMINAL
from storage.people import LOCAL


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

    async def settle(self, *, with_tasks: bool = True) -> None:
        """Returns once Kin has nothing left to do without a person."""
        with self._db.watch("messages", "tasks", "steps", "waits", "state") as changed:
            while await self._busy(with_tasks):
                await changed.wait()
                changed.clear()
        await self.refresh()

    async def _busy(self, with_tasks: bool) -> bool:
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
                    for task in (await tasks.unclosed(tx) if with_tasks else ())
                )
            )


@asynccontextmanager
async def open_terminal(office: Office) -> AsyncIterator[Terminal]:
    kin, after = build(office), await outbox.last_id(office.db)
    async with hosting(office, kin) as alone:
        terminal = Terminal(kin, Screen(kin.chat.painter, after, alone))
        printing = asyncio.create_task(keep_up(office.db, ["outbox"], terminal.refresh))
        try:
            yield terminal
        finally:
            printing.cancel()
            await asyncio.wait([printing])


async def ask_once(office: Office, text: str) -> None:
    """A daemon goes on with any task that this opens. Without one, the task is worked on here."""
    alone = not office.home.is_claimed()
    async with open_terminal(office) as terminal:
        await terminal.write(text)
        await terminal.settle(with_tasks=alone)


async def converse(office: Office) -> None:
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
