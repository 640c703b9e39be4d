"""`kin eval bugs`: Kin's whole team on each planted bug, from its report to the Merge card."""

import sys
from collections.abc import Sequence

import typer

from agents.evals import bugs
from agents.evals.bugs import BugResult, PlantedBug
from agents.execution.process.sandbox import sandbox_problem
from agents.runtime.context import AppContext
from agents.runtime.parking import why_parked
from agents.tasks.pipeline.lifecycle import open_task, written_task
from bot.cards.figures import duration, money
from bot.cli.printing import describe
from bot.cli.progress import watch
from bot.locales.words import Words
from bot.terminal.hosting import hosting
from bot.terminal.output import say, say_json
from storage.auth.people import LOCAL
from storage.errors import KinError
from storage.runtime.waits import Reason

NOT_THE_TEAMS_FAULT = (Reason.USAGE_LIMIT, Reason.OVERLOAD, Reason.LOGIN, Reason.DISK)


def agree_to_cost(count: int, usd: float, *, yes: bool) -> None:
    typer.echo(
        f"Your model will work on {count} planted {'bug' if count == 1 else 'bugs'}. Each is stopped at {money(usd)},"
        f" so this costs up to {money(count * usd)} at list prices, plus any request that is under way at a limit.\n"
        "It runs in a scratch home, so your budgets and `kin cost` do not count it.",
        err=True,
    )
    if not (yes or (sys.stdin.isatty() and typer.confirm("Go on?", err=True))):
        raise KinError("Nothing was spent. To start without being asked, add --yes.")


async def evaluate_bugs(real: AppContext, chosen: Sequence[PlantedBug], usd: float, *, as_json: bool) -> None:
    """What was paid for is reported even if the rest is cut short."""
    if real.config.now.sandbox and (problem := await sandbox_problem()):
        raise KinError("{cause}", cause=problem)
    results: list[BugResult] = []
    try:
        for bug in chosen:
            results.append(await _attempt(real, bug, usd, quietly=as_json))
    finally:
        if as_json:
            say_json(results)
        elif results:
            _print(results)


async def _attempt(real: AppContext, bug: PlantedBug, usd: float, *, quietly: bool) -> BugResult:
    async with bugs.planted(real, bug, usd) as app:
        before = await bugs.run_hidden_test(app, bug)
        if "AssertionError" not in before.output():
            raise KinError("The bugs need python3 in the sandbox, and it did not run. {cause}", cause=before.excerpt)
        if not quietly:
            say(f"\n{bug.name}: {bug.report}")
        async with hosting(app):
            async with app.db.transaction() as tx:
                task = await open_task(tx, LOCAL, written_task(bug.name, bug.report))
            view = await watch(app.db, task.id, quietly=quietly)
        result = await bugs.judge(app, bug, view)
    if view.waiting in NOT_THE_TEAMS_FAULT:
        cause = why_parked(view.waiting)
        raise KinError("No score for {bug}, after {usd}. {cause}", bug=bug.name, usd=money(result.usd), cause=cause)
    if not (quietly or result.fixed):
        say(describe(view.model_copy(update={"approvals": ()})))
    return result


def _print(results: Sequence[BugResult]) -> None:
    fixed, usd = sum(one.fixed for one in results), sum(one.usd for one in results)
    say(f"\nPlanted bugs: {fixed} of {len(results)} fixed by the hidden tests' verdict, {money(usd)}")
    for one in results:
        say(f"  {_outcome(one)} · {money(one.usd)} · {duration(Words(), one.seconds)}")


def _outcome(one: BugResult) -> str:
    if one.status != "ready":
        return f"✗ {one.name}: no merge was offered ({' for '.join(filter(None, [one.status, one.detail]))})"
    proof = "with a proof" if one.proven else "with no proof"
    return f"✓ {one.name}: fixed, {proof}" if one.fixed else f"✗ {one.name}: offered {proof}, but a hidden test fails"
