"""`kin open` and `kin token`."""

import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from datetime import datetime
from typing import Annotated

import typer

from bot.cli.session import AsJson, blocking, database, say, say_json, settings
from bot.cli.tables import table
from storage import people
from storage.db import Reader
from storage.home import Home
from storage.people import LOCAL, Person
from storage.phrases import KinError, NotFound

app = typer.Typer()
token = typer.Typer(help="Tokens for the REST API, and sessions of the dashboard.", no_args_is_help=True)
app.add_typer(token, name="token")

Whose = Annotated[str | None, typer.Option("--person", help="A teammate's id or name. By default, the owner.")]


@app.command("open")
@blocking
async def open_dashboard(
    person: Whose = None,
    remote: Annotated[bool, typer.Option("--remote", help="Link to dashboard_url, for another device.")] = False,
    only_print: Annotated[bool, typer.Option("--print", help="Do not start a browser.")] = False,
) -> None:
    """Sign in to the dashboard with a link that works once, within ten minutes."""
    from bot.dashboard.links import sign_in_link

    if not Home.open().is_claimed():
        raise KinError("Kin is not running. Start `kin serve` first.")
    url = settings().dashboard_url if remote else None
    if remote and url is None:
        raise KinError("--remote needs the setting dashboard_url.")
    async with database() as db, db.transaction() as tx:
        link = await sign_in_link(tx, LOCAL, await _person(tx, person), url)
    say(link)
    if not (only_print or remote or person):
        open_browser(link, os.environ)


@token.command()
@blocking
async def add(
    name: Annotated[str, typer.Argument(help="What it is for.")],
    person: Whose = None,
    days: Annotated[int | None, typer.Option(help="By default it lasts until it is revoked.")] = None,
    as_json: AsJson = False,
) -> None:
    """Make a token with a person's rights. It is shown only now."""
    from agents.access import issue_token

    async with database() as db, db.transaction() as tx:
        issued = await issue_token(tx, LOCAL, await _person(tx, person), name, days)
    if as_json:
        return say_json(issued)
    say(issued.secret)
    typer.echo(f"It is not shown again. `kin token revoke {issued.id}` ends it.", err=True)
    return None


@token.command("list")
@blocking
async def list_tokens(as_json: AsJson = False) -> None:
    """List tokens and sessions."""
    from agents.access import list_keys

    async with database() as db:
        found, names = await list_keys(db, LOCAL), {one.id: one.name for one in (LOCAL, *await people.everyone(db))}
    if as_json:
        return say_json(found)
    rows = [(key.id, key.kind, key.name, names.get(key.person_id), _day(key.expires_at)) for key in found]
    return table(
        ("Number", "Kind", "Name", "Person", "Ends"), rows, "There are no tokens. Make one with: kin token add NAME"
    )


@token.command()
@blocking
async def revoke(number: Annotated[int, typer.Argument(help="From `kin token list`.")]) -> None:
    """End a token or a session at once."""
    from agents import access

    async with database() as db, db.transaction() as tx:
        key = await access.revoke(tx, LOCAL, number)
    say(f"Revoked {key.kind} {key.id} ({key.name}).")


def open_browser(link: str, environment: Mapping[str, str]) -> None:
    """Only for a person at a desktop. Over SSH or in a script, the printed link is all."""
    mac = sys.platform == "darwin"
    at_desktop = "SSH_CONNECTION" not in environment if mac else environment.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}
    if at_desktop and sys.stdout.isatty() and (opener := shutil.which("open" if mac else "xdg-open")):
        quiet = subprocess.DEVNULL
        subprocess.Popen([opener, link], env=environment, stdout=quiet, stderr=quiet, start_new_session=True)


def _day(at: float | None) -> str:
    return f"{datetime.fromtimestamp(at).astimezone():%Y-%m-%d}" if at else "never"


async def _person(db: Reader, named: str | None) -> Person:
    if named is None:
        return await people.first_owner(db) or LOCAL
    found = [one for one in await people.everyone(db) if named.strip().casefold() in (str(one.id), one.name.casefold())]
    if len(found) != 1:
        raise NotFound("{name} is not the id, or the name, of exactly one person on the team.", name=named)
    return found[0]
