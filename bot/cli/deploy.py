"""`kin deploy`."""

import typer

from bot.cli.session import AsJson, app_context, command
from bot.terminal.output import say, say_json
from storage.db import Tx
from storage.phrases import Phrase

EXIT_CODES = {"healthy": 0, "not_run": 1, "rolled_back": 3, "failed": 4}
UNKNOWN = 5


@command("deploy")
async def deploy(project: str, as_json: AsJson = False) -> None:
    """Deploy the newest commit of a project's branch, and wait for the outcome.

    Exit codes: 0 deployed, 1 nothing was run, 3 rolled back, 4 failed, 5 the outcome is not known.
    """
    from agents.deploys.offers import cut_off, deploy_now
    from agents.deploys.running import run_deploy
    from agents.deploys.views import deploy_view
    from agents.deploys.worker import newest_commit
    from bot.cards.card import plain
    from bot.cards.releases import deploy_text
    from bot.cli.one_job import see_through
    from bot.locales.words import Words
    from storage.auth.people import LOCAL
    from storage.deploys import deploys

    async def due() -> int | None:
        """The deploys that were approved before this one go first."""
        ids = [one.id for one in await deploys.approved(opened.db, queued.project_id)]
        return ids[0] if queued.id in ids else None

    async def stop(tx: Tx, why: Phrase) -> None:
        await cut_off(tx, await deploys.get(tx, queued.id), why)

    async with app_context() as opened:
        commit = await newest_commit(opened, project)
        async with opened.db.transaction() as tx:
            queued = await deploy_now(tx, LOCAL, project, commit)
        if not as_json:
            say(plain(deploy_text(Words(), await deploy_view(opened.db, LOCAL, queued.id))))
        await see_through(opened, queued.created_at, due, run_deploy, stop)
        view = await deploy_view(opened.db, LOCAL, queued.id)
    if as_json:
        say_json(view.model_dump() | {"remarks": [str(remark) for remark in view.remarks]})
    else:
        say(plain(deploy_text(Words(), view)))
    raise typer.Exit(EXIT_CODES.get(view.state, UNKNOWN))
