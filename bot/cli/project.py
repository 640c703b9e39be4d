"""`kin project`."""

from pathlib import Path
from typing import Annotated

import typer

from bot.cli.session import blocking, database, say
from storage.phrases import KinError

app = typer.Typer()
project = typer.Typer(help="Add and change projects.", no_args_is_help=True)
app.add_typer(project, name="project")


@project.command()
@blocking
async def add(
    path: Path,
    project_id: Annotated[str | None, typer.Option("--id", help="By default, the folder's name.")] = None,
    gate: Annotated[list[str] | None, typer.Option(metavar="NAME=COMMAND", help="A check that work must pass.")] = None,
    setup: Annotated[str | None, typer.Option(help="Installs dependencies in a new worktree.")] = None,
    copy: Annotated[list[str] | None, typer.Option(metavar="FILE", help="An ignored file that gates need.")] = None,
    services_up: Annotated[str | None, typer.Option(help="Starts what the gates need, such as a database.")] = None,
    services_down: Annotated[str | None, typer.Option(help="Stops it again.")] = None,
    gate_network: Annotated[bool, typer.Option(help="Let gates use the network.")] = False,
    branch: Annotated[str | None, typer.Option(help="The branch to merge into. By default, the repository's.")] = None,
    about: Annotated[str, typer.Option(help="One line by which Intake recognises it.")] = "",
) -> None:
    """Take on a git repository."""
    from agents.projects import add_project, suggest_id, valid_settings
    from agents.workspace.repository import Repository, find_repository
    from storage.people import LOCAL

    root, default_branch = await find_repository(path)
    await Repository(root).tip(branch or default_branch)
    settings = valid_settings(
        {
            "about": about,
            "gates": _gates(gate or []),
            "setup": setup,
            "copy_files": copy or [],
            "services_up": services_up,
            "services_down": services_down,
            "gate_network": gate_network,
        }
    )
    async with database() as db, db.transaction() as tx:
        added = await add_project(
            tx, LOCAL, project_id or suggest_id(root.name), root, branch or default_branch, settings
        )
    say(f"Added {added.id}: {added.path}, merging into {added.branch}. Gates: {', '.join(settings.gates) or 'none'}.")


def _gates(pairs: list[str]) -> dict[str, str]:
    gates: dict[str, str] = {}
    for pair in pairs:
        name, equals, command = pair.partition("=")
        if not equals or name.strip() in gates:
            raise KinError("Write each gate once, as NAME=COMMAND, such as test='pytest -q'. Got: {gate}", gate=pair)
        gates[name.strip()] = command
    return gates
