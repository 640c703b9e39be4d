"""Deploys and autonomy, in the chat."""

from agents import autonomy
from agents.deploys.offers import KIND, request_deploy
from agents.deploys.worker import Releases
from agents.office import Office
from agents.rights import Right, require
from bot.cards.releases import draw_deploy, draw_deploy_log, draw_held, draw_unasked
from bot.owner.arguments import number
from bot.owner.desk import Command, Visit
from bot.parts import Part
from storage import outbox, projects
from storage.db import Tx
from storage.phrases import KinError, phrase


def releases_part(office: Office) -> Part:
    releases = Releases(office)
    return Part(
        departments=[autonomy.department(), *releases.departments()],
        stoppable=[releases.deploys, releases.hooks],
        cards={KIND: draw_deploy, "deploy_log": draw_deploy_log, "held": draw_held, "unasked": draw_unasked},
        commands=[Command("deploy", phrase("Deploy a project: /deploy shop"), _deploy)],
        taps={"deploy": _deploy, "deploy_log": _log},
    )


async def _deploy(tx: Tx, visit: Visit, arg: str) -> None:
    require(visit.person, Right.OWN)
    known = [project.id for project in await projects.active(tx) if project.settings.deploy]
    if not arg and len(known) != 1:
        raise KinError(
            "Say which project: /deploy shop. These have a deploy command: {known}.", known=", ".join(known) or "—"
        )
    await request_deploy(tx, visit.person, arg or known[0], visit.address)


async def _log(tx: Tx, visit: Visit, arg: str) -> None:
    require(visit.person, Right.OWN)
    if (deploy_id := number(arg)) is None:
        raise KinError("That card is out of date. Use the newest one.")
    await outbox.post(tx, visit.address, "deploy_log", deploy_id=deploy_id)
