"""`kin demo`."""

import typer

from bot.cli.session import blocking

app = typer.Typer()


@app.command()
@blocking
async def demo() -> None:
    """Watch Kin fix a real bug, with a scripted model. Needs no account and no network."""
    from bot.demo.story import play

    await play()
