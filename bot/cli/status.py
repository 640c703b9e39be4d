"""`kin status`."""

import typer

from bot.cli.session import AsJson, blocking, database, say, say_json

app = typer.Typer()


@app.command()
@blocking
async def status(as_json: AsJson = False) -> None:
    """Show what waits for you, and what each project is doing."""
    from agents.views import portfolio
    from storage.people import LOCAL

    async with database() as db:
        now = await portfolio(db, LOCAL)
    if as_json:
        return say_json(now)
    from bot.cards.card import plain
    from bot.cards.status import status_text
    from bot.locales.words import Words

    return say(plain(status_text(Words(), now)))
