"""Who is asking, as the guard found them, and the shape of a page of results."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Annotated, Generic, NamedTuple, TypeVar
from zoneinfo import ZoneInfo

from fastapi import Depends, Request

from agents.runtime.calls import Call
from agents.runtime.context import AppContext
from agents.runtime.operations import InvalidInput
from bot.locales.words import Words, words_for
from bot.rest.context import DashboardContext
from storage.auth import requests
from storage.auth.keys import Key
from storage.auth.people import Person
from storage.chat import web_chat
from storage.config.home import Home
from storage.db import Database, Tx
from storage.phrases import phrase
from storage.record import Record
from storage.runtime.outbox import Address

T = TypeVar("T")


class Repeated(Exception):
    """A request with this idempotency key has been carried out already."""


class RequestKey(NamedTuple):
    key: str
    fingerprint: str
    """A digest of the method, path and body."""


@dataclass(frozen=True)
class Caller:
    dashboard: DashboardContext
    person: Person
    key: Key
    secret: str = field(repr=False)
    request_key: RequestKey | None = None

    @property
    def app(self) -> AppContext:
        return self.dashboard.app

    @property
    def db(self) -> Database:
        return self.app.db

    @property
    def home(self) -> Home:
        return self.app.home

    @property
    def zone(self) -> ZoneInfo:
        return self.app.config.now.zone

    @property
    def words(self) -> Words:
        return words_for(self.person.language)

    @property
    def call(self) -> Call:
        """For an operation that only reads."""
        return Call(self.app, self.db, self.person, self.address)

    @property
    def address(self) -> Address:
        return web_chat.address(self.person.id)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Tx]:
        """For the request's write. A write that is refused leaves its idempotency key unused."""
        async with self.db.transaction() as tx:
            if self.request_key and (known := await requests.claim(tx, self.person.id, *self.request_key)):
                if known == self.request_key.fingerprint:
                    raise Repeated
                cause = phrase("was used for another request")
                raise InvalidInput("{field}: {cause}", field="Idempotency-Key", cause=cause)
            yield tx


async def caller_of(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


CurrentCaller = Annotated[Caller, Depends(caller_of)]


class Listing(Record, Generic[T]):
    items: list[T]
    next: int | None
    """The `offset`, or for events the `after`, of the next page."""


def listing(items: list[T], limit: int, offset: int) -> Listing[T]:
    return Listing(items=items, next=offset + limit if len(items) == limit else None)
