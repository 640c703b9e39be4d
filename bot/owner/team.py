"""Teammates in the chat."""

from agents import pairing
from agents.teammates import remove_person
from bot.cards.team import draw_audit, draw_invitation, draw_team
from bot.owner.arguments import number
from bot.owner.desk import Command, Visit
from bot.parts import Part
from storage import outbox
from storage.db import Tx
from storage.people import Standing
from storage.phrases import KinError, Phrase, phrase


def team_part() -> Part:
    return Part(
        cards={"team": draw_team, "invitation": draw_invitation, "audit": draw_audit},
        commands=[
            Command("team", phrase("Who is on the team"), _team, in_menu=False),
            Command("invite", phrase("Invite someone: /invite member shop"), _invite, in_menu=False),
            Command("audit", phrase("Who asked, approved or changed what"), _audit, in_menu=False),
        ],
        taps={"remove_person": _remove},
    )


async def _team(tx: Tx, visit: Visit, arg: str) -> None:
    await outbox.post(tx, visit.address, "team", slot="team")


async def _audit(tx: Tx, visit: Visit, arg: str) -> None:
    await outbox.post(tx, visit.address, "audit", page=0)


async def _invite(tx: Tx, visit: Visit, arg: str) -> None:
    role, *project_ids = arg.replace(",", " ").lower().split() or [""]
    if role not in (Standing.MEMBER, Standing.VIEWER):
        raise KinError("To add someone: /invite member shop, or /invite viewer shop")
    link = await pairing.invite(tx, visit.person, Standing(role), tuple(project_ids))
    await outbox.post(tx, visit.address, "invitation", link=link)


async def _remove(tx: Tx, visit: Visit, arg: str) -> Phrase:
    person = await remove_person(tx, visit.person, number(arg) or 0)
    await outbox.redraw(tx, "team")
    return phrase("Removed {name}", name=person.name)
