"""Questions about code, in the chat."""

from functools import partial
from typing import TYPE_CHECKING

from agents.code_guide import ASK_CODE, CodeGuide
from agents.office import Office
from agents.runner import Runner
from bot.owner.writing import show_writing
from bot.parts import Part
from storage.outbox import OWNER

if TYPE_CHECKING:
    from bot.telegram.line import Line


def questions_part(office: Office, runner: Runner) -> Part:
    guide = CodeGuide(office, runner)

    async def show_drafts(line: "Line") -> None:
        guide.drafts.screens[OWNER.channel] = partial(show_writing, office, line)

    return Part(departments=[guide.department()], services=[show_drafts], stoppable=[guide.jobs], actions=[ASK_CODE])
