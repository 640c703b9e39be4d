"""Taking projects on, in the chat."""

from agents.office import Office
from agents.runner import Runner
from bot.parts import Part


def onboarding_part(office: Office, runner: Runner) -> Part:
    return Part()
