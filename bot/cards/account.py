"""Where the Claude account stands: any hold on it, the month's budget, and a subscription's quota."""

from agents.budgets import budget_view
from agents.rights import Right, may
from bot.cards.canvas import Canvas
from bot.cards.card import Text, lines
from bot.cards.figures import moment, money, waiting
from storage.account import Hold, Window


async def account_lines(canvas: Canvas) -> tuple[str, Text]:
    """The hold, which explains anyone's stalled work, and the figures, which are the owner's alone."""
    words, view = canvas.words, await budget_view(canvas.db, canvas.settings)
    hold = _hold(canvas, view.hold) if view.hold else ""
    estimated = words.t("Dollars are estimates: Kin runs on a subscription.") if view.estimated else ""
    if not may(canvas.person, Right.OWN):
        return hold, lines(estimated)
    month = words.t("This month in all: {amount}", amount=money(view.month_usd))
    if view.month_budget is not None:
        month = words.t("{spent} of {budget}", spent=month, budget=money(view.month_budget))
    return hold, lines(month, *(_quota(canvas, window) for window in view.quota[:2]), estimated)


def _hold(canvas: Canvas, hold: Hold) -> str:
    words, when = canvas.words, moment(hold.resets_at or hold.until, canvas.settings.zone)
    return "⏸ " + words.t("Agents are {waiting}. Next try: {time}.", waiting=waiting(words, hold.reason), time=when)


def _quota(canvas: Canvas, window: Window) -> str:
    words = canvas.words
    name = {"five_hour": words.t("5-hour quota"), "seven_day": words.t("Weekly quota")}.get(window.name, window.name)
    used = words.t("{quota}: {share} used", quota=name, share=f"{window.used:.0%}")
    if window.resets_at is None:
        return used
    return words.t("{used}, resets {time}", used=used, time=moment(window.resets_at, canvas.settings.zone))
