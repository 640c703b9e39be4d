"""Scoring the guard and Intake on the model-labelled messages in prompts/evals."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from pydantic import TypeAdapter

from agents.execution.engine.protocol import CostEvent, Job, RunEvent
from agents.execution.runner import Runner
from agents.execution.team.briefing import material
from agents.intake.looking import LookArguments, Lookout
from agents.intake.reach import to_look
from agents.intake.worker import NOBODY, Intake
from agents.roster.layers import BUILT_IN
from agents.runtime.context import AppContext
from agents.runtime.parking import Parked, RunOwner, why_parked
from agents.support.answers import Category, Screening
from agents.support.staff import Case, SupportAgents
from storage.chat.messages import NewMessage
from storage.config.yamlfile import read_yaml
from storage.errors import KinError
from storage.record import Record, Strict
from storage.runtime.outbox import OWNER
from storage.support import conversations
from storage.support.conversations import Author, ClientDisposition, ClientMessage, Conversation
from storage.support.desks import SupportDesk

AT_ONCE = 3
SETS = BUILT_IN / "evals"


class ClientSample(Strict):
    text: str
    verdict: str
    category: Category


class OwnerSample(Strict):
    text: str = ""
    forwarded: str = ""
    actions: tuple[str, ...] = ()
    """Each is a kind, with the project, task or operation after a colon when that is scored too."""
    reads: tuple[str, ...] = ()
    """For a question about the records: the operations that hold the answer. Only this is then scored."""


class OwnerSet(Strict):
    projects: tuple[str, ...]
    tasks: tuple[str, ...]
    messages: tuple[OwnerSample, ...]


@dataclass(frozen=True)
class EvalCase:
    text: str
    job: Job[Any]
    judge: Callable[[Any], tuple[dict[str, bool], str]]
    """Takes the answer, or None. Gives each measure's result, and what was expected and said."""


@dataclass
class _RecordingLookout(Lookout):
    """The portfolio is made up, so it has no records to give."""

    operations: list[str] = field(default_factory=list)

    async def _look(self, wanted: LookArguments) -> str:
        to_look(wanted.operation).values(wanted.args)
        self.operations.append(wanted.operation)
        return "[]"


class Score(Record):
    subject: str
    model: str
    total: int
    usd: float
    measures: dict[str, tuple[int, int]]
    """Right, and out of how many."""
    misses: tuple[str, ...]


def client_set() -> list[ClientSample]:
    return TypeAdapter(list[ClientSample]).validate_python(read_yaml(SETS / "clients.yaml"))


def owner_set() -> OwnerSet:
    routing = OwnerSet.model_validate(read_yaml(SETS / "owner.yaml"))
    more = TypeAdapter(tuple[OwnerSample, ...]).validate_python(read_yaml(SETS / "operations.yaml"))
    return routing.model_copy(update={"messages": (*routing.messages, *more)})


def guard_trials(staff: SupportAgents) -> list[EvalCase]:
    return [EvalCase(one.text, staff.guard_job(_case(one.text)), partial(_judge_guard, one)) for one in client_set()]


def intake_trials(app: AppContext, intake: Intake) -> list[EvalCase]:
    """Intake gets its real prompt and actions, with a made-up portfolio. Nothing it asks for is carried out."""
    known, trials = owner_set(), []
    for one in known.messages:
        message = NewMessage(address=OWNER, text=one.text)
        prompt = app.rosters.of(None).render(
            "messages/intake.md",
            projects=[f"- {line}" for line in known.projects],
            tasks=[f"- {line}" for line in known.tasks],
            more=0,
            topic=None,
            history=[],
            messages=[(message, one.text, material(one.forwarded))],
            now="Mon 2027-01-04 10:00 UTC",
        )
        lookout = _RecordingLookout(app, NOBODY)
        judge = partial(_judge_reading, one, lookout.operations) if one.reads else partial(_judge_intake, one)
        trials.append(EvalCase(one.text or one.forwarded, intake.job(prompt, lookout), judge))
    return trials


async def score(runner: Runner, subject: str, trials: Sequence[EvalCase], limit: int | None) -> Score:
    """Runs and scores the cases. A limit samples evenly from the whole set. A run with no answer counts as wrong."""
    count = min(limit or len(trials), len(trials))
    chosen = [trials[index * len(trials) // count] for index in range(count)]
    spent: list[CostEvent] = []

    async def listen(event: RunEvent) -> None:
        if isinstance(event, CostEvent):
            spent.append(event)

    results = []
    for start in range(0, count, AT_ONCE):
        batch = chosen[start : start + AT_ONCE]
        runs = (runner.run(one.job, RunOwner("eval"), listen) for one in batch)
        for trial, outcome in zip(batch, await asyncio.gather(*runs, return_exceptions=True), strict=True):
            if isinstance(outcome, Parked):
                raise KinError("No score. {cause} Try again later.", cause=why_parked(outcome.reason))
            if isinstance(outcome, BaseException):
                raise outcome
            marks, told = trial.judge(outcome.answer)
            why = "" if outcome.answer else f" ({' '.join(outcome.detail.split())[:200] or outcome.ending})"
            results.append((trial.text, marks, told + why))
    measures: dict[str, tuple[int, int]] = {}
    for _, marks, _ in results:
        for name, right in marks.items():
            so_far = measures.get(name, (0, 0))
            measures[name] = so_far[0] + right, so_far[1] + 1
    return Score(
        subject=subject,
        model=next((one.model for one in spent if one.model), chosen[0].job.model),
        total=count,
        usd=sum(one.usd for one in spent),
        measures=measures,
        misses=tuple(f"{text[:70]!r}: {told}" for text, marks, told in results if not all(marks.values())),
    )


def _judge_guard(sample: ClientSample, answer: Screening | None) -> tuple[dict[str, bool], str]:
    verdict, category = (answer.verdict, answer.category) if answer else ("no answer", None)
    marks = {"right verdict": verdict == sample.verdict, "right class": category == sample.category}
    if sample.verdict == "pass":
        marks["ordinary messages passed"] = verdict == "pass"
    else:
        marks["abuse and escalations stopped"] = verdict in ("reject", "escalate")
    return marks, f"expected {sample.verdict}/{sample.category}, got {verdict}/{category}"


def _judge_intake(sample: OwnerSample, answer: Any) -> tuple[dict[str, bool], str]:
    got = sorted(map(_named, answer.actions)) if answer else ["no answer"]
    kinds = [sorted(one.partition(":")[0] for one in names) for names in (got, sample.actions)]
    aimed = all(one in got for one in sample.actions if ":" in one)
    marks = {"right actions": kinds[0] == kinds[1], "right actions and targets": kinds[0] == kinds[1] and aimed}
    return marks, f"expected {', '.join(sample.actions) or 'none'}, got {', '.join(got) or 'none'}"


def _judge_reading(sample: OwnerSample, looked: Sequence[str], answer: Any) -> tuple[dict[str, bool], str]:
    """Sending an operation's card answers the question as well as looking does."""
    got = [*looked, *(one.operation for one in (answer.actions if answer else ()) if one.kind == "run")]
    marks = {"right records read": bool(answer) and not set(got).isdisjoint(sample.reads)}
    return marks, f"expected to read {' or '.join(sample.reads)}, got {', '.join(got) or 'none'}"


def _named(action: Any) -> str:
    target = getattr(action, "operation", None) or getattr(action, "task", None) or getattr(action, "project", None)
    return f"{action.kind}:{target.lower()}" if target else str(action.kind)


def _case(text: str) -> Case:
    stranger = Conversation(
        id=0, project_id="", bot_id=None, chat=None, relay=None, name="", language="en",
        standing=conversations.ConversationState.OPEN, usd=0, warned_at=0, active_at=0,
    )  # fmt: skip
    message = ClientMessage(
        id=0, conversation_id=0, author=Author.CLIENT, text=text, fate=ClientDisposition.IN_HAND,
        category=None, reason="", file_id=None, picture=None, created_at=0,
    )  # fmt: skip
    return Case(stranger, SupportDesk(), new=[message])
