"""`kin recipe`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.schedule_output import say_schedule
from bot.cli.session import AsJson, blocking, office, printable, say, say_json
from storage.people import LOCAL

if TYPE_CHECKING:
    from agents.team.roster import Roster

app = typer.Typer()
recipe = typer.Typer(help="Ready-made schedules.", no_args_is_help=True)
app.add_typer(recipe, name="recipe")


@recipe.command("list")
@blocking
async def list_(
    project: Annotated[str | None, typer.Argument(help="With this project's own recipes.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the recipes, and name any file that is being ignored."""
    from agents.schedules.recipes import recipes
    from storage import projects

    async with office() as kin:
        project_id = (await projects.get(kin.db, project)).id if project else None
    known = list(recipes(kin.rosters, project_id).values())
    _warn(kin.rosters.of(project_id))
    if as_json:
        return say_json(known)
    return say("\n".join(f"{one.name:<22} {one.cron:<12} {one.description}" for one in known))


@recipe.command()
@blocking
async def add(project: str, name: str, as_json: AsJson = False) -> None:
    """Add a recipe to a project, switched off. `kin schedule resume` switches it on."""
    from agents.schedules.recipes import add_recipe

    async with office() as kin:
        async with kin.db.transaction() as tx:
            added = await add_recipe(tx, kin.rosters, LOCAL, project, name)
        _warn(kin.rosters.of(added.project_id))
        await say_schedule(kin.db, added.id, as_json)


def _warn(roster: "Roster") -> None:
    for problem in roster.problems:
        print(f"kin: {printable(str(problem))}", file=sys.stderr)
