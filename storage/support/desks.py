"""A project's support desk: what the owner made public, and the bots that were offered for it."""

from enum import StrEnum
from typing import Annotated, ClassVar

from pydantic import Field, StringConstraints

from storage.db import Reader, Tx
from storage.record import Record, Strict

Entry = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]
Entries = Annotated[tuple[Entry, ...], Field(max_length=100)]
Paragraph = Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000)]

KEYWORDS = (
    "refund", "chargeback", "money back", "delete my account", "delete my data", "lawyer",
    "возврат денег", "возврат средств", "верните деньги", "вернуть деньги",
    "удалите мой аккаунт", "удалить аккаунт", "удалите мои данные",
)  # fmt: skip


class Replies(StrEnum):
    REVIEW = "review"
    ASSIST = "assist"
    AUTO = "auto"


class SupportDesk(Strict):
    LISTS: ClassVar = ("issues", "facts", "faq")
    """What any client may be told."""

    replies: Replies = Replies.REVIEW
    budget: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 5
    """Dollars a day."""
    welcome: Paragraph = ""
    voice: Paragraph = ""
    faq: Entries = ()
    facts: Entries = ()
    issues: Entries = ()
    topics: Entries = ()
    """The topics that the bot must not discuss."""
    keywords: Entries = KEYWORDS

    @property
    def public(self) -> str:
        return "\n".join([self.welcome, *self.faq, *self.facts, *self.issues])


OFFER = "client_bot"
"""The kind of the approval that asks which project an offered bot is for."""


class Offer(Record):
    id: int
    person_id: int
    bot_id: int
    sealed: str | None
    """The encrypted token. None for a managed bot, whose token Telegram gives on request."""
    message_id: int | None
    """The message that held the token."""
    project_id: str | None
    username: str | None
    """Known once Telegram has accepted the token."""


async def get(db: Reader, project_id: str) -> SupportDesk:
    return SupportDesk.model_validate(
        await db.value("SELECT settings FROM desks WHERE project_id = ?", project_id) or {}
    )


async def save(tx: Tx, project_id: str, desk: SupportDesk) -> None:
    await tx.execute("REPLACE INTO desks VALUES (?, ?)", project_id, desk.model_dump(exclude_defaults=True))


async def add_offer(tx: Tx, **fields: object) -> None:
    await tx.insert("bot_offers", **fields)


async def unchecked_offers(db: Reader) -> list[Offer]:
    return await db.all(Offer, "SELECT * FROM bot_offers WHERE username IS NULL ORDER BY id")


async def check_offer(tx: Tx, offer_id: int, username: str, sealed: str) -> None:
    await tx.update("bot_offers", offer_id, username=username, sealed=sealed)


async def take_offer(tx: Tx, offer_id: int) -> Offer | None:
    return await tx.one(Offer, "DELETE FROM bot_offers WHERE id = ? RETURNING *", offer_id)
