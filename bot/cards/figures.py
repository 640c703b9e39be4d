"""Money, time, states and titles, as cards write them."""

from datetime import datetime
from zoneinfo import ZoneInfo

from agents.tasks.views import TaskLine
from bot.cards.card import Style, Text, styled, text
from bot.locales.words import Words
from storage.runtime.waits import Reason
from storage.tasks.tasks import Task


def money(usd: float) -> str:
    return "<$0.01" if 0 < usd < 0.005 else f"${max(usd, 0):,.2f}"


def duration(words: Words, seconds: float) -> str:
    if seconds < 60:
        return words.t("{count} s", count=max(round(seconds), 1))
    if seconds < 2 * 3600:
        return words.t("{count} min", count=round(seconds / 60))
    return words.t("{count} h", count=round(seconds / 3600))


def moment(at: float, zone: ZoneInfo) -> str:
    when = datetime.fromtimestamp(at, zone)
    return when.strftime("%H:%M" if when.date() == datetime.now(zone).date() else "%Y-%m-%d %H:%M")


def short(line: str, most: int) -> str:
    line = " ".join(line.split())
    return line if len(line) <= most else line[: most - 1].rstrip() + "…"


def quoted(words: str, most: int = 500) -> Text:
    """Telegram makes no link or command out of code, so a stranger's words cannot become one."""
    return styled(Style.CODE, short(words, most))


def worded(words: Words, task: TaskLine | Task, said: str, most: int) -> Text:
    """A task's title or brief, which a client or an issue's author may have chosen. Kin's own is translated."""
    said = words.own(said)
    return quoted(said, most) if task.source.untrusted else text(short(said, most))


def state(words: Words, task: TaskLine) -> str:
    if task.status == "waiting" and task.waiting:
        return waiting(words, task.waiting)
    return {
        "draft": words.t("waiting for Start"),
        "planning": words.t("planning"),
        "plan_review": words.t("plan to approve"),
        "queued": words.t("queued"),
        "running": words.t("working"),
        "checking": words.t("running the gates"),
        "ready": words.t("gates failed") if task.gates_failed else words.t("ready"),
        "merging": words.t("merging"),
        "done": words.t("done"),
        "failed": words.t("needs you"),
        "cancelled": words.t("cancelled"),
    }[task.status]


def waiting(words: Words, reason: Reason) -> str:
    return {
        Reason.QUESTION: words.t("waiting for an answer"),
        Reason.PERMISSION: words.t("waiting for permission"),
        Reason.REVIEW: words.t("waiting for approval"),
        Reason.DEPENDENCY: words.t("waiting for another task"),
        Reason.BUDGET: words.t("out of budget"),
        Reason.USAGE_LIMIT: words.t("waiting for the usage limit to reset"),
        Reason.OVERLOAD: words.t("waiting for Claude to recover"),
        Reason.LOGIN: words.t("waiting for a Claude login"),
        Reason.PAUSE: words.t("paused"),
        Reason.PULL_REQUEST: words.t("waiting for its pull request"),
        Reason.DISK: words.t("waiting for disk space"),
        Reason.COMMAND: words.t("waiting for a command to end"),
        Reason.CRASH: words.t("waiting to go on after crashes"),
        Reason.INPUT: words.t("waiting for more input"),
    }[reason]


def tappable(task_id: str) -> str:
    """Telegram makes a link of anything written as a command."""
    return "/" + task_id.replace("-", "_")


def task_row(words: Words, task: TaskLine, *, tap: bool = True) -> Text:
    return text(
        tappable(task.id) if tap else task.id, " ", worded(words, task, task.title, 48), " · ", state(words, task)
    )
