"""Taking projects on, in the chat."""

import re
from functools import partial

from agents.office import Office
from agents.onboarding.actions import idea_task, onboarding_actions
from agents.onboarding.ideas import open_idea
from agents.onboarding.overrides import override_watch
from agents.onboarding.stages import KIND
from agents.onboarding.taking_on import Wanted, take_on
from agents.onboarding.worker import Onboarder
from agents.runner import Runner
from bot.cards.onboarding import draw_onboarding
from bot.owner.desk import Command, Visit
from bot.parts import Part
from storage.db import Tx
from storage.phrases import KinError, phrase


def onboarding_part(office: Office, runner: Runner) -> Part:
    onboarder = Onboarder(office, runner)
    return Part(
        departments=[onboarder.department(), override_watch(office)],
        stoppable=[onboarder.jobs],
        actions=onboarding_actions(office),
        cards={KIND: draw_onboarding},
        commands=[
            Command("add", phrase("Take on a project: /add ~/code/shop, or a git URL"), partial(_add, office)),
            Command("idea", phrase("Start a new project from an idea"), _idea, in_menu=False),
        ],
    )


async def _add(office: Office, tx: Tx, visit: Visit, arg: str) -> None:
    if not (asked := re.fullmatch(r"(.+?)(?:\s+as\s+([^\s/]+))?", arg)):
        raise KinError("Say where it is, on one line: /add ~/code/shop, or /add https://host/shop.git as shop")
    await take_on(tx, office, visit.person, visit.address, Wanted(source=asked[1].strip("\"'"), project_id=asked[2]))


async def _idea(tx: Tx, visit: Visit, arg: str) -> None:
    await open_idea(tx, visit.person, idea_task(arg, address=visit.address))
