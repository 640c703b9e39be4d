"""`kin ops` and `kin webhook add`."""

import sys
from typing import Annotated

import typer

from bot.cli.session import AsJson, app_context, command, utf8
from bot.terminal.output import say, say_json
from storage.errors import KinError


@command("ops")
async def ops(
    project: str,
    name: str,
    args: Annotated[list[str] | None, typer.Argument()] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Run a command that does more than read.")] = False,
    as_json: AsJson = False,
) -> None:
    """Run one of a project's named commands, and print its output. Its input, if it takes any, is standard input.

    The exit code is 0 only if the command succeeded.
    """
    from agents.production import requests, runs
    from agents.production.running import carry_out_run
    from bot.cards.card import plain
    from bot.cards.command_runs import run_text
    from bot.cli.one_job import see_through
    from bot.locales.words import Words
    from storage.auth.people import LOCAL
    from storage.production import command_runs
    from storage.projects import projects

    async def due() -> int | None:
        return None if (await command_runs.get(app.db, queued.id)).ended else queued.id

    async with app_context() as app:
        found = await projects.get(app.db, project)
        text = utf8(sys.stdin.buffer.read()) if requests.named_command(found, name).input else ""
        request = requests.command_request(found, name, args or (), text.replace("\r\n", "\n"))
        if not (request.reads or yes):
            raise KinError("{name} does more than read. Add --yes to run: {line}", name=name, line=request.command)
        async with app.db.transaction() as tx:
            await runs.check_room(tx, found.id)
            queued = await runs.queue(tx, found.id, request, LOCAL.id)
        await see_through(app, queued.created_at, due, carry_out_run, lambda tx, why: runs.cut_off(tx, queued.id, why))
        ended = await command_runs.get(app.db, queued.id)
    succeeded = ended.state is command_runs.CommandState.DONE
    if as_json:
        say_json(ended.model_dump() | {"outcome": ended.outcome and str(ended.outcome)})
    else:
        say(ended.output if succeeded else f"{ended.output}\n{plain(run_text(Words(), ended))}".strip())
    raise typer.Exit(0 if succeeded else 1)


@command("webhook add")
async def add_webhook(project: str, as_json: AsJson = False) -> None:
    """Make the secret with which Sentry, Alertmanager or a script reports to a project. It replaces the one before."""
    from agents.production.webhook import new_secret
    from bot.dashboard.links import webhook_url
    from storage.auth.people import LOCAL
    from storage.projects import projects

    async with app_context() as app, app.db.transaction() as tx:
        found = await projects.get(tx, project)
        secret = await new_secret(tx, LOCAL, found.id)
        url = await webhook_url(tx, app.config.now, found.id)
    if as_json:
        say_json({"url": url, "secret": secret})
    else:
        say(secret)
        typer.echo(f"It is not shown again. Post alerts to {url}, with it as the bearer token or as ?secret=", err=True)
