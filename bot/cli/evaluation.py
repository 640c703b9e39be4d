"""`kin eval`."""

import math
from typing import Annotated, Literal

import typer

from bot.cli.session import AsJson, app_context, blocking, command, to_the_end


@command("eval")
def evaluate(
    only: Annotated[
        Literal["guard", "intake", "bugs"] | None, typer.Argument(help="By default, guard and intake.")
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Take this many messages of each set, or bugs.")] = None,
    usd: Annotated[float, typer.Option(min=0.01, help="The dollars at which the work on one bug is stopped.")] = 2,
    yes: Annotated[bool, typer.Option("--yes", help="Start on the bugs without asking about the cost.")] = False,
    as_json: AsJson = False,
) -> None:
    """Measure Kin with your own model, which spends money.

    `guard` and `intake` score model-labelled messages, at one paid run each. `bugs` has the whole team fix small
    planted bugs in a scratch home, and judges each fix by a hidden test. It states the cost before it starts.
    """
    if only == "bugs":
        _fix_bugs(limit, usd, yes=yes, as_json=as_json)
    else:
        _score([only] if only else ["guard", "intake"], limit, as_json=as_json)


@blocking
async def _score(subjects: list[str], limit: int | None, *, as_json: bool) -> None:
    from bot.cli import support_runs

    async with app_context() as opened:
        await to_the_end(support_runs.evaluate(opened, subjects, limit, as_json=as_json))


@blocking
async def _fix_bugs(limit: int | None, usd: float, *, yes: bool, as_json: bool) -> None:
    from agents.evals.bugs import planted_bugs
    from bot.cli.planted_bugs import agree_to_cost, evaluate_bugs

    if not math.isfinite(usd):
        raise typer.BadParameter("it must be an ordinary number.", param_hint="--usd")
    chosen = planted_bugs()[:limit]
    agree_to_cost(len(chosen), usd, yes=yes)
    async with app_context() as opened:
        await to_the_end(evaluate_bugs(opened, chosen, usd, as_json=as_json))
