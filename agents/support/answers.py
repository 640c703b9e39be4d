"""What the desk's agents answer."""

from typing import Annotated, Literal

from pydantic import StringConstraints

from storage.record import Record

Category = Literal["bug", "feature_request", "question", "abuse", "escalation"]


class Verdict(Record):
    verdict: Literal["pass", "reject", "escalate"]
    reason: str


class Screening(Verdict):
    category: Category | None = None


class NewTicket(Record):
    title: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    brief: str


class SupportAnswer(Record):
    reply: str
    ticket: NewTicket | None
    kind: Literal["question", "faq", "other"] | None = None
    needs_owner: bool = False
    still_broken: bool = False
    questions: tuple[str, ...] = ()


class Match(Record):
    same_as: str | None = None
