"""What the command line prints for the operations whose result is more than a confirmation or a plain table.

Each printer imports what it needs when it runs, so that other commands start fast.
"""

import sys
from collections.abc import Awaitable, Callable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from agents.runtime.context import AppContext
from bot.cards.card import lines, paragraphs, plain
from bot.cli.rosters import say_problems
from bot.cli.tables import table
from bot.locales.words import Words
from bot.terminal.output import printable, say
from storage.auth.people import LOCAL
from storage.runtime.approvals import Approval

if TYPE_CHECKING:
    from agents.schedules.views import ScheduleView
    from agents.tasks.views import TaskView


class Printed(NamedTuple):
    app: AppContext
    result: Any
    given: dict[str, Any]


async def _status(out: Printed) -> None:
    from bot.cards.account import account_text
    from bot.cards.status import status_text

    hold, figures = account_text(Words(), out.app.config.now.zone, LOCAL, (await _status_json(out))["account"])
    say(plain(paragraphs(hold, lines(status_text(Words(), out.result), figures))))


async def _status_json(out: Printed) -> dict[str, Any]:
    from agents.execution.budgets import budget_view

    return {**dict(out.result), "account": await budget_view(out.app.db, out.app.config.now)}


async def _tasks(out: Printed) -> None:
    rows = [(one.id, one.status, f"{one.title}\n{one.excerpt}".strip()) for one in out.result.tasks]
    table(["Task", "Status", "Title"], rows, "No tasks.")
    if out.result.total > (shown := out.given["offset"] + len(rows)):
        say(f"{out.result.total - shown} more: --offset {shown}")


async def _task(out: Printed) -> None:
    say(describe(out.result))


def describe(view: "TaskView") -> str:
    from bot.cards.task import task_text

    return "\n\n".join([plain(task_text(Words(), view)), *map(_how_to_decide, view.approvals)])


def _how_to_decide(approval: Approval) -> str:
    asked = "" if approval.slot else f"{approval.prompt}\n{approval.detail}".strip() + "\n"
    return f"{asked}kin approve {approval.id} {_choices(approval)}"


def _choices(approval: Approval) -> str:
    """As they are typed after `kin approve`. A key that says nothing by itself is shown with its label."""
    return " | ".join(f"{one.key} ({one.label})" if one.key.isdecimal() else one.key for one in approval.choices)


async def _diff(out: Printed) -> None:
    diff = out.result.content
    sys.stdout.buffer.write(printable(diff.decode(errors="replace")).encode() if sys.stdout.isatty() else diff)


async def _diff_json(out: Printed) -> dict[str, str]:
    return {"name": out.result.name, "diff": out.result.content.decode(errors="replace")}


async def _inbox(out: Printed) -> None:
    rows = [
        (one.id, one.task_id or one.project_id, f"{one.prompt}\n{one.detail}".strip(), _choices(one))
        for one in out.result
    ]
    table(["Id", "About", "Question", "Choices"], rows, "Nothing waits for you.")


async def _cost(out: Printed) -> None:
    from bot.cards.figures import money

    report = out.result
    say(f"{money(report.usd)} over {report.runs} runs ({out.given['period']})")
    for name, shares in (("Project", report.by_project), ("Role", report.by_role), ("Model", report.by_model)):
        if shares:
            say("")
            table([name, "Cost", "Runs"], [(share.name or "—", money(share.usd), share.runs) for share in shares])


async def _config(out: Printed) -> None:
    from agents.projects.settings import shown

    table(
        ["Setting", "Value", ""],
        [(one.name, shown(one.value), "" if one.is_default else "changed") for one in out.result],
    )


async def _config_json(out: Printed) -> dict[str, Any]:
    return {one.name: one.value for one in out.result}


async def _forges_json(out: Printed) -> list[dict[str, Any]]:
    return [dict(line) | {"problem": line.problem and str(line.problem)} for line in out.result]


async def _project(out: Printed) -> None:
    from agents.onboarding.portfolio_file import as_yaml

    say(as_yaml([out.result]).rstrip())


async def _audit(out: Printed) -> None:
    from bot.cards.events import audit_line
    from bot.cards.figures import moment

    zone = out.app.config.now.zone
    table(["When", "Who", "What"], [(moment(one.at, zone), one.who, audit_line(Words(), one)) for one in out.result])


async def _reports(out: Printed) -> None:
    from bot.cards.figures import moment
    from bot.cards.reports import report_state

    zone = out.app.config.now.zone
    rows = [
        (one.id, one.project, one.focus, moment(one.created_at, zone), report_state(Words(), one)) for one in out.result
    ]
    table(("Report", "Project", "Focus", "Asked", "State"), rows, "There are no reports yet.")


async def _report(out: Printed) -> None:
    from bot.cards.reports import report_file

    say(report_file(Words(), out.result).rstrip())


async def _digest(out: Printed) -> None:
    from bot.cards.digest import digest_text

    say(plain(digest_text(Words(), out.result)))


async def _schedule(out: Printed) -> None:
    from bot.cards.schedules import schedule_text

    if "recipe" in out.given:
        say_problems(out.app.rosters.of(out.result.project))
    say(plain(schedule_text(Words(), out.result, out.app.config.now.zone)))


async def _schedules(out: Printed) -> None:
    say_schedules(out.result)
    if len(out.result) == out.given["limit"]:
        say(f"For any more, add --offset {out.given['offset'] + out.given['limit']}")


def say_schedules(views: Iterable["ScheduleView"]) -> None:
    rows = [
        (one.id, one.name, one.project, one.cron, f"{one.next[0]:%a %Y-%m-%d %H:%M}" if one.next else "off", what)
        for one in views
        for what in [" ".join(filter(None, (one.action, one.focus, one.title or one.text.partition("\n")[0])))]
    ]
    table(("Schedule", "Name", "Project", "Cron", "Next", "Action"), rows, "There are no schedules.")


async def _client_bots(out: Printed) -> None:
    from bot.cards.support_desk import settings_text

    say("\n\n".join(plain(settings_text(Words(), one)) for one in out.result) or "There are no client bots yet.")


async def _experiment(out: Printed) -> None:
    from bot.cards.experiments import experiment_text
    from storage.growth import experiments

    say(plain(experiment_text(Words(), await experiments.get(out.app.db, out.result.id))))


PRINTERS: dict[str, Callable[[Printed], Awaitable[None]]] = {
    "show_status": _status,
    "list_tasks": _tasks,
    "read_task": _task,
    "read_diff": _diff,
    "list_approvals": _inbox,
    "read_cost": _cost,
    "list_config": _config,
    "read_project_details": _project,
    "read_audit_log": _audit,
    "list_reports": _reports,
    "read_report": _report,
    "read_digest": _digest,
    "check_experiment": _experiment,
    "list_schedules": _schedules,
    "list_client_bots": _client_bots,
    **dict.fromkeys(("read_schedule", "add_typed_schedule", "pause_schedule", "add_recipe"), _schedule),
}
"""By the operation's name."""
JSON_SHAPES: dict[str, Callable[[Printed], Awaitable[object]]] = {
    "show_status": _status_json,
    "read_diff": _diff_json,
    "list_config": _config_json,
    "list_forges": _forges_json,
}
"""For those whose `--json` is not simply their result."""
