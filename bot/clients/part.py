"""The support desk, in the chat."""

from agents.office import Office
from agents.runner import Runner
from bot.locales.words import Languages
from bot.parts import Part
from bot.telegram.pacing import Pace


def support_part(office: Office, runner: Runner, languages: Languages, pace: Pace) -> Part:
    return Part()
