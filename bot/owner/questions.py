"""Questions about code, in the chat."""

from agents.office import Office
from agents.runner import Runner
from bot.parts import Part


def questions_part(office: Office, runner: Runner) -> Part:
    return Part()
