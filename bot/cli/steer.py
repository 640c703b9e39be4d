"""The commands that wait for tasks: `kin run`, `kin task follow` and `kin stop`."""

import re
from typing import Annotated

import typer

from bot.cli.session import AsJson, app_context, command, database
from bot.terminal.output import say, say_json
from storage.auth.people import LOCAL
from storage.config.home import Home
from storage.db import Database
from storage.errors import KinError

TaskId = Annotated[str, typer.Argument(metavar="TASK", help="Such as SHOP-4.")]


@command("run")
async def run(
    task_id: TaskId,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Stop at the plan.")] = False,
    pipeline: Annotated[str, typer.Option(help='Roles to run in turn, with no PM: "debugger,backend_dev".')] = "",
    as_json: AsJson = False,
) -> None:
    """Run a task until it needs you. With no daemon, the work is done here. Exits 1 if it fails, 3 if it waits."""
    from agents.runtime.calls import Call
    from agents.tasks.tuning_operations import run_task
    from bot.terminal.hosting import hosting

    roles = tuple(re.findall(r"\w[\w-]*\w", pipeline))
    async with app_context() as opened:
        async with opened.db.transaction() as tx:
            await run_task(Call(opened, tx, LOCAL), task=task_id, pipeline=roles, dry_run=dry_run)
        async with hosting(opened):
            await _watch(opened.db, task_id, as_json)


@command("task follow")
async def follow(task_id: TaskId, as_json: AsJson = False) -> None:
    """Print a task's progress until it ends or needs you. Exits as `kin run` does."""
    from storage.tasks import tasks

    async with database() as db:
        found = await tasks.get(db, task_id)
        if found.shown_status in tasks.WORKING and not Home.open().is_claimed():
            raise KinError("Kin is not running, so {task} will not move. Use `kin serve` or `kin run`.", task=found.id)
        await _watch(db, task_id, as_json)


async def _watch(db: Database, task_id: str, as_json: bool) -> None:
    from bot.cli.printing import describe
    from bot.cli.progress import exit_code, watch

    view = await watch(db, task_id, quietly=as_json)
    if as_json:
        say_json(view)
    else:
        say(f"\n{describe(view)}")
    raise typer.Exit(exit_code(view))


@command("stop")
async def stop() -> None:
    """Pause every task, and return once their processes are gone."""
    import asyncio

    from agents.tasks.stopping import stop_everything
    from storage.runtime import outbox

    async with database() as db:
        async with db.transaction() as tx:
            before, paused = await outbox.last_id(tx), await stop_everything(tx, LOCAL, outbox.TERMINAL)
        while Home.open().is_claimed() and not await outbox.since(db, [outbox.TERMINAL.channel], before):  # noqa: ASYNC110
            await asyncio.sleep(0.05)
    say(f"Stopped. Paused: {', '.join(paused) or 'nothing'}.")
