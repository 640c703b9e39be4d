"""One request for a page: its rows, cards and forms, and filling in its template. Every value is escaped."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from http import HTTPStatus
from typing import Annotated, Any, TypeVar
from urllib.parse import quote, urlencode

from fastapi import Depends, HTTPException, Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from agents.runtime.approvals import waiting_for
from agents.runtime.bindings import ActionButton
from agents.runtime.catalog import available_buttons, catalog
from agents.runtime.operations import Operation
from agents.runtime.parameters import Keywords, Offset
from agents.runtime.rights import Right, may, may_anywhere
from bot.cards import figures
from bot.cards.card import Button, Card
from bot.cards.status import phase_name
from bot.dashboard.cards import ShownCard, shown_card, tap_form
from bot.dashboard.forms import Form, can_ask, operation_form
from bot.dashboard.markup import HtmlWriter
from bot.dashboard.redaction import redacted_value
from bot.dashboard.site import Site
from bot.rest.caller import Caller, CurrentCaller
from bot.rest.cards import approval_card, draw, unsent
from storage.config.secrets import Secrets
from storage.projects import projects
from storage.runtime.approvals import Approval
from storage.tasks.tasks import NO_PROJECT

T = TypeVar("T")
ROWS = 30


def templates() -> Environment:
    return Environment(
        loader=PackageLoader("bot.dashboard"),
        autoescape=True,
        finalize=redacted_value,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )


@dataclass
class HtmlPage:
    request: Request
    caller: Caller
    offset: int
    search: str
    waiting: Mapping[int, Approval]
    """What the caller may decide, oldest first."""
    size: int = ROWS
    has_more: bool = False

    @property
    def site(self) -> Site:
        site: Site = self.request.app.state.site
        return site

    @property
    def window(self) -> dict[str, Any]:
        """The `limit` and `offset` to read with. One row more than is shown tells whether there is a next page."""
        return {"limit": self.size + 1, "offset": self.offset}

    def rows(self, found: Sequence[T]) -> Sequence[T]:
        """What to show of the rows read with `window`. A page past the end gives way to the first."""
        if self.offset and not found:
            raise HTTPException(HTTPStatus.TEMPORARY_REDIRECT, headers={"Location": self.link()})
        self.has_more = len(found) > self.size
        return found[: self.size]

    def link(self, **changes: object) -> str:
        """This page with other parameters, from its first row unless `offset` is among them."""
        parameters = {**self.request.query_params, "offset": None, **changes}
        query = urlencode({name: value for name, value in parameters.items() if value})
        return f"{quote(self.request.url.path)}?{query}".removesuffix("?")

    async def card(self, kind: str, /, subject: Any = None, **args: Any) -> ShownCard:
        """The card that `outbox.post` would send. With `subject`, it has every button available for that."""
        name = " ".join([kind, *map(str, args.values())])
        card = await draw(self.caller, unsent(self.caller, kind, **args)) or Card(())
        shown = shown_card(self.caller, name, card, self.waiting)
        return replace(shown, forms=await self.buttons(subject)) if subject else shown

    async def approval(self, approval: Approval) -> ShownCard:
        card, files_at = await approval_card(self.caller, approval), f"/api/approvals/{approval.id}/files"
        return shown_card(self.caller, f"approval{approval.id}", card, self.waiting, files_at)

    async def buttons(self, subject: Any) -> list[Form]:
        caller = self.caller
        return [
            tap_form(caller, "page", Button(caller.words.say(one.label), one.words[0], str(subject.id), one.tone))
            for _, one in await available_buttons(caller.db, caller.person, subject)
            if one.label
        ]

    def forms(self, operation: Operation, *only: str, then: str = "", **given: Any) -> list[Form]:
        """The operation's form, or none if the caller lacks the right. See `operation_form`."""
        if not may(self.caller.person, operation.right, given.get("project")):
            return []
        return [replace(operation_form(self.caller.words, operation, given, only or None), then=then)]

    async def other_forms(self, subject: Any, *placed: Operation) -> list[Form]:
        """A form for all that can be done to `subject` and has neither a button nor a place on the page."""
        caller, key = self.caller, subject.id
        return [
            operation_form(caller.words, one, {one.subject[0]: key})
            for one in catalog()
            if one.subject and isinstance(subject, one.subject[1]) and can_ask(one, one.subject[0])
            if one not in placed and not any(button.label for button in one.offered(ActionButton))
            if await one.is_available(caller.db, caller.person, subject)
        ]

    async def show(self, template: str, /, **values: object) -> HTMLResponse:
        caller, words, secrets = self.caller, self.caller.words, Secrets(self.caller.home).values()
        known = [NO_PROJECT.lower(), *(project.id for project in await projects.active(caller.db))]
        writer = HtmlWriter(secrets, [one for one in known if may(caller.person, Right.READ, one)])
        shared = {
            "t": words.t,
            "count": words.count,
            "say": words.say,
            "own": words.own,
            "money": figures.money,
            "short": figures.short,
            "state": partial(figures.state, words),
            "waiting": partial(figures.waiting, words),
            "phase_name": partial(phase_name, words),
            "duration": partial(figures.duration, words),
            "moment": partial(figures.moment, zone=caller.zone),
            "segment": partial(quote, safe=""),
            "rich": writer.rich,
            "markdown": writer.markdown,
            "page": self,
            "link": self.link,
            "menu": [place for place in self.site.menu if may_anywhere(caller.person, place.right)],
            "person": caller.person,
            "path": self.request.url.path,
            "query": self.request.query_params,
            "secrets": secrets,
        }
        return HTMLResponse(self.request.app.state.templates.get_template(template).render(shared | values))


async def _page(request: Request, caller: CurrentCaller, offset: Offset = 0, q: Keywords = "") -> HtmlPage:
    waiting = await waiting_for(caller.db, caller.person)
    return HtmlPage(request, caller, offset, q, {one.id: one for one in waiting})


ThisPage = Annotated[HtmlPage, Depends(_page)]
