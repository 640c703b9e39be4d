"""The support commands that run agents in their own process, with or without a daemon."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from agents.evals import scoring
from agents.execution.engine.claude import ClaudeEngine
from agents.execution.engine.login import check_login
from agents.execution.runner import Runner
from agents.runtime.context import AppContext
from agents.support import clients
from agents.support.staff import SupportAgents, open_case
from bot.app import build, responder_for
from bot.cards.card import plain
from bot.cards.figures import money
from bot.cards.support import advice_text
from bot.locales.words import Words
from bot.logs import start_logging
from bot.terminal.output import say, say_json
from storage.auth.people import LOCAL
from storage.errors import KinError
from storage.runtime.outbox import TERMINAL
from storage.support.conversations import ClientDisposition


@asynccontextmanager
async def _runner(app_context: AppContext) -> AsyncIterator[Runner]:
    await check_login()
    start_logging(app_context.home, to_terminal=False)
    engine = ClaudeEngine(app_context.home)
    try:
        yield Runner(app_context, engine)
    finally:
        await engine.close()


async def advise(app_context: AppContext, project: str, text: str, client: int | None, *, as_json: bool) -> None:
    async with _runner(app_context) as runner:
        async with app_context.db.transaction() as tx:
            conversation, new = await clients.relay(
                tx, LOCAL, project, text, TERMINAL, conversation_id=client, disposition=ClientDisposition.IN_HAND
            )
        case = await open_case(app_context.db, conversation, new)
        advice = await responder_for(app_context, runner).advise(case)
    if advice is None:
        raise KinError("That client was erased meanwhile.")
    if as_json:
        say_json(advice)
    else:
        say(plain(advice_text(Words(), advice)))
        say(f'\nTo add their answer: kin support {conversation.project_id} --client {conversation.id} "…"')
    if not (advice.reply or advice.task_id):
        raise KinError("There is no reply and no ticket. {cause}", cause=advice.note or "")


async def evaluate(app_context: AppContext, subjects: Sequence[str], limit: int | None, *, as_json: bool) -> None:
    scores = []
    async with _runner(app_context) as runner:
        for subject in subjects:
            if subject == "guard":
                trials = scoring.guard_trials(SupportAgents(app_context, runner))
            else:
                trials = scoring.intake_trials(app_context, build(app_context).intake)
            scores.append(score := await scoring.score(runner, subject, trials, limit))
            if not as_json:
                _print(score)
    if as_json:
        say_json(scores)


def _print(score: scoring.Score) -> None:
    say(f"{score.subject} on {score.model}: {score.total} model-labelled messages, {money(score.usd)}")
    for measure, (right, of) in score.measures.items():
        say(f"  {measure}: {right} of {of}")
    for miss in score.misses:
        say(f"  ✗ {miss}")
