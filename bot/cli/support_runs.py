"""The desk's commands that run agents in their own process, with or without a daemon."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from agents import evals
from agents.engine.claude import ClaudeEngine
from agents.engine.login import check_login
from agents.office import Office
from agents.runner import Runner
from agents.support import clients
from agents.support.staff import Staff, open_case
from bot.cards.card import plain
from bot.cards.figures import money
from bot.cards.support import advice_text
from bot.cli.session import say, say_json
from bot.clients.part import responder_for
from bot.locales.words import Languages, Words
from bot.logs import start_logging
from bot.serve import build
from storage.conversations import Fate
from storage.outbox import TERMINAL
from storage.people import LOCAL
from storage.phrases import KinError


@asynccontextmanager
async def _runner(office: Office) -> AsyncIterator[Runner]:
    await check_login()
    start_logging(office.home, to_terminal=False)
    engine = ClaudeEngine(office.home)
    try:
        yield Runner(office, engine)
    finally:
        await engine.close()


async def advise(office: Office, project: str, text: str, client: int | None, *, as_json: bool) -> None:
    async with _runner(office) as runner:
        async with office.db.transaction() as tx:
            conversation, new = await clients.relay(
                tx, LOCAL, project, text, TERMINAL, conversation_id=client, fate=Fate.IN_HAND
            )
        case = await open_case(office.db, conversation, new)
        advice = await responder_for(office, runner, Languages()).respond(case)
    if advice is None:
        raise KinError("That client was erased meanwhile.")
    if as_json:
        say_json(advice)
    else:
        say(plain(advice_text(Words(), advice)))
        say(f'\nTo add their answer: kin support {conversation.project_id} --client {conversation.id} "…"')
    if not (advice.reply or advice.task_id):
        raise KinError("There is no reply and no ticket. {cause}", cause=advice.note or "")


async def evaluate(office: Office, subjects: Sequence[str], limit: int | None, *, as_json: bool) -> None:
    scores = []
    async with _runner(office) as runner:
        for subject in subjects:
            if subject == "guard":
                trials = evals.guard_trials(Staff(office, runner))
            else:
                trials = evals.intake_trials(office, build(office).intake)
            scores.append(score := await evals.score(runner, subject, trials, limit))
            if not as_json:
                _print(score)
    if as_json:
        say_json(scores)


def _print(score: evals.Score) -> None:
    say(f"{score.subject} on {score.model}: {score.total} model-labelled messages, {money(score.usd)}")
    for measure, (right, of) in score.measures.items():
        say(f"  {measure}: {right} of {of}")
    for miss in score.misses:
        say(f"  ✗ {miss}")
