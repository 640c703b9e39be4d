"""`kin task`."""

import typer

from bot.cli.session import AsJson, blocking, database, say, say_json

app = typer.Typer()
task = typer.Typer(help="Open, follow and steer tasks.", no_args_is_help=True)
app.add_typer(task, name="task")


@task.command()
@blocking
async def show(task_id: str, as_json: AsJson = False) -> None:
    """Show a task with its steps, gates and cost."""
    from agents.views import task_view
    from storage.people import LOCAL

    async with database() as db:
        view = await task_view(db, LOCAL, task_id)
    if as_json:
        return say_json(view)
    from bot.cards.card import plain
    from bot.cards.task import task_text
    from bot.locales.words import Words

    return say(plain(task_text(Words(), view)))
