"""Server-sent events. A stream ends as soon as its token, or its person's right, is gone."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, suppress
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Header, HTTPException
from sse_starlette import EventSourceResponse, ServerSentEvent
from starlette.types import Receive, Scope, Send

from agents.auth.access import holder_of
from agents.runtime.parameters import LARGEST_ID, After
from agents.runtime.reading import LONGEST_PAGE, readable_task
from agents.tasks.activity import task_events
from bot.rest.caller import Caller, CurrentCaller
from storage.auth.people import Person
from storage.errors import Forbidden, NotFound

router = APIRouter(tags=["live"])

TABLES = ("events", "outbox", "runs", "messages", "activities", "waits", "keys", "people")
SHORTEST_GAP = 0.4
MOST_STREAMS = 50


class _Stream(EventSourceResponse):
    """Each reads the database at every change, so one person may hold only so many."""

    def __init__(self, caller: Caller, events: AsyncIterator[ServerSentEvent]) -> None:
        super().__init__(events)
        self._caller = caller

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        streams, person = self._caller.dashboard.streams, self._caller.person.id
        if streams[person] >= MOST_STREAMS:
            said = self._caller.words.t("You have {most} streams open. Close one first.", most=MOST_STREAMS)
            raise HTTPException(HTTPStatus.TOO_MANY_REQUESTS, said)
        streams[person] += 1
        try:
            await super().__call__(scope, receive, send)
        finally:
            streams[person] -= 1


@router.get("/live", response_class=EventSourceResponse)
async def follow_changes(caller: CurrentCaller) -> EventSourceResponse:
    """An event `changed` now, and whenever something may be worth reading again. It carries no data."""

    async def stream() -> AsyncIterator[ServerSentEvent]:
        async with aclosing(_changes(caller)) as changes:
            async for _ in changes:
                yield ServerSentEvent("{}", event="changed")

    return _Stream(caller, stream())


@router.get("/tasks/{task}/live", response_class=EventSourceResponse)
async def follow_task(
    caller: CurrentCaller, task: str, after: After = 0, last_event_id: Annotated[int, Header(ge=0, le=LARGEST_ID)] = 0
) -> EventSourceResponse:
    """The task's events so far, then each new one."""
    await readable_task(caller.db, caller.person, task)

    async def stream(last: int) -> AsyncIterator[ServerSentEvent]:
        with suppress(Forbidden, NotFound):
            async with aclosing(_changes(caller)) as changes:
                async for person in changes:
                    while found := await task_events(caller.db, caller.home, person, task, last, LONGEST_PAGE):
                        last = found[-1].id
                        for event in found:
                            yield ServerSentEvent(event.model_dump_json(), id=str(event.id))

    return _Stream(caller, stream(max(after, last_event_id)))


async def _changes(caller: Caller) -> AsyncGenerator[Person]:
    """The caller, with the rights they have at that moment."""
    with caller.db.watch(*TABLES) as changed:
        closing = asyncio.create_task(caller.dashboard.closing.wait())
        closing.add_done_callback(lambda _: changed.set())
        try:
            while not closing.done() and (holder := await holder_of(caller.db, caller.secret)):
                yield holder.person
                await asyncio.wait([closing], timeout=SHORTEST_GAP)
                await changed.wait()
                changed.clear()
        finally:
            closing.cancel()
