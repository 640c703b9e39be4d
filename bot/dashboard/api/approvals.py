"""What waits for a decision, and giving one."""

from fastapi import APIRouter

from agents.approvals import decide, waiting_for
from bot.dashboard.api.bodies import Name, Prose
from bot.dashboard.caller import Id, Limit, Listing, Me, Offset, listing
from bot.dashboard.errors import blaming
from bot.locales.words import Words
from storage.approvals import Approval, Choice
from storage.record import Record, Strict
from storage.secrets import redact

router = APIRouter(prefix="/approvals", tags=["approvals"])


class Option(Record):
    key: str
    label: str
    needs_comment: bool


class Question(Record):
    id: int
    kind: str
    project: str | None
    task: str | None
    prompt: str
    detail: str
    subject: str
    """What exactly is being decided, such as a commit id."""
    choices: tuple[Option, ...]
    created_at: float


class Answer(Strict):
    choice: Name
    comment: Prose = ""


def question(words: Words, approval: Approval) -> Question:
    options = [_option(words, one) for one in approval.choices]
    shown = {"project": approval.project_id, "task": approval.task_id, "prompt": words.say(approval.prompt)}
    return Question.model_validate(dict(approval) | shown | {"choices": options})


@router.get("")
async def list_approvals(me: Me, limit: Limit = 50, offset: Offset = 0) -> Listing[Question]:
    """Those that you may decide, oldest first."""
    waiting = (await waiting_for(me.db, me.person))[offset : offset + limit]
    return listing([question(me.words, one) for one in waiting], limit, offset)


@router.post("/{approval}")
async def decide_approval(me: Me, approval: Id, answer: Answer) -> Option:
    """An approval is decided once. A second try, or one that is out of date, gets 409."""
    with blaming("comment"):
        async with me.db.transaction() as tx:
            made = await decide(tx, me.person, approval, answer.choice, redact(answer.comment))
    return _option(me.words, made)


def _option(words: Words, choice: Choice) -> Option:
    return Option(key=choice.key, label=words.say(choice.label), needs_comment=bool(choice.asks))
