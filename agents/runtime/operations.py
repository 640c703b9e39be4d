"""An operation is one thing that a person can ask of Kin. Every interface is derived from its declaration."""

import inspect
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias, TypeVar, get_args, get_origin

from pydantic import BaseModel, Field, ValidationError, create_model

from agents.runtime import bindings
from agents.runtime.bindings import Binding
from agents.runtime.calls import Call
from agents.runtime.context import AppContext
from agents.runtime.parameters import Lookup
from agents.runtime.redaction import STRUCK, holds_secret
from agents.runtime.rights import Right, require, seen
from storage.auth.people import Person
from storage.config.faults import cause_of
from storage.db import Reader, Tx
from storage.errors import KinError
from storage.phrases import Phrase
from storage.record import Strict
from storage.runtime import outbox
from storage.runtime.outbox import OWNER, Address

B = TypeVar("B", bound=Binding)
AsyncFunction = Callable[..., Awaitable[Any]]
Offered: TypeAlias = str | B | Sequence[str | B]


class InvalidInput(KinError):
    """Its argument `field` names the parameter at fault."""


class Parameter(NamedTuple):
    """A parameter as one interface offers it."""

    name: str
    public_name: str
    type: Any
    """Without its limits and description."""
    annotation: Any
    default: Any
    """`...` if it is required."""
    description: str | None

    def spelt_out(self) -> "Parameter":
        """People and models write a level such as a priority by its name, where JSON has its number."""
        level = next((one for one in (self.type, *get_args(self.type)) if inspect.isclass(one)), object)
        if not issubclass(level, IntEnum):
            return self
        names: Any = Literal.__getitem__(tuple(one.name.lower() for one in level))
        default = self.default.name.lower() if isinstance(self.default, level) else self.default
        return self._replace(type=names, annotation=names, default=default)


@dataclass(frozen=True, eq=False)
class Operation:
    handler: AsyncFunction
    help: Phrase
    right: Right
    writes: bool
    approves: bool
    bindings: tuple[Binding, ...]
    available: Callable[[Reader, Any], Awaitable[None]] | None = None
    confirmation: Callable[[Any], Phrase] | None = None
    view: AsyncFunction | None = None
    card: str | AsyncFunction = ""
    card_args: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.approves and any(isinstance(one, bindings.IntakeAction | bindings.McpTool) for one in self.bindings):
            raise TypeError(f"{self.name} approves something, so neither Intake nor MCP may offer it.")

    @property
    def name(self) -> str:
        return self.handler.__name__

    def offered(self, interface: type[B]) -> list[B]:
        return [one for one in self.bindings if isinstance(one, interface)]

    def description(self, binding: Binding) -> str:
        """The help, and then the details in the handler's docstring, which are not translated."""
        return f"{binding.help or self.help}. {inspect.getdoc(self.handler) or ''}".strip()

    def result_type(self, binding: Binding) -> Any:
        return inspect.signature(binding.view or self.view or self.handler).return_annotation

    @cached_property
    def _signature(self) -> list[inspect.Parameter]:
        return list(inspect.signature(self.handler).parameters.values())[1:]

    @cached_property
    def subject(self) -> tuple[str, type, Lookup] | None:
        """The parameter that names what is acted on, the type of that record, and how it is loaded."""
        for one in self._signature:
            if lookup := _lookup(one.annotation):
                return one.name, get_args(one.annotation)[0], lookup
        return None

    @cached_property
    def input(self) -> type[BaseModel]:
        fields: dict[str, Any] = {}
        for one in self._signature:
            annotation = one.annotation
            if lookup := _lookup(annotation):
                annotation = annotated(lookup.key, *get_args(annotation)[1:])
            fields[one.name] = annotation, ... if one.default is one.empty else one.default
        return create_model(camel_case(self.name), __base__=Strict, **fields)

    def parameters(self, binding: Binding) -> list[Parameter]:
        positional, found = [one.name for one in binding.positionals], []
        for name, info in self.input.model_fields.items():
            if name not in binding.fixed and (binding.only is None or name in (*binding.only, *positional)):
                default = binding.defaults.get(name, ... if info.is_required() else info.default)
                annotation = annotated(info.annotation, *info.metadata, Field(description=info.description))
                public = binding.names.get(name, name)
                found.append(Parameter(name, public, info.annotation, annotation, default, info.description))
        return found

    async def check(self, db: Reader, person: Person, subject: Any) -> None:
        """Raises, with the reason, unless this person could do it to this subject now."""
        require(person, self.right, subject.project_id)
        if self.available:
            await self.available(db, subject)

    async def is_available(self, db: Reader, person: Person, subject: Any) -> bool:
        try:
            await self.check(db, person, subject)
        except KinError:
            return False
        return True

    async def arguments(self, call: Call, values: Mapping[str, object]) -> dict[str, Any]:
        """Checks the caller's right and input, and loads the subject. A handler checks any other project it touches."""
        if self.right > Right.READ:
            require(call.person, self.right, next(iter(call.person.projects), None))
        try:
            arguments = dict(self.input.model_validate(values))
        except ValidationError as error:
            fault = error.errors()[0]
            raise InvalidInput("{field}: {cause}", field=fault["loc"][0], cause=cause_of(fault)) from None
        if isinstance(project := arguments.get("project"), str) and project.strip():
            require(call.person, Right.READ, project.strip().lower())  # Before a handler can say whether it exists.
        if self.subject:
            name, _, lookup = self.subject
            arguments[name] = await seen(call.person, lookup.get(call.db, arguments[name]))
            await self.check(call.db, call.person, arguments[name])
        return arguments

    async def __call__(self, call: Call, /, **values: object) -> Any:
        """Runs it in the caller's transaction."""
        return await self.handler(call, **await self.arguments(call, values))

    async def in_chat(self, call: Call, /, **values: object) -> Phrase | None:
        """Runs it for a conversation, and sends its card or returns its confirmation."""
        if isinstance(self.card, str) and self.card:  # The card reads the rows itself, each time that it is drawn.
            arguments = await self.arguments(call, values)
            given = {self.card_args.get(name, name): getattr(arguments[name], "id", arguments[name]) for name in values}
            await call.post(self.card, page=0, **given)
            return None
        result = await self(call, **values)
        if callable(self.card):
            await self.card(call, result)
            return None
        return self.confirm(result)

    async def perform(
        self,
        binding: Binding,
        app: AppContext,
        person: Person,
        values: Mapping[str, object],
        address: Address = OWNER,
        transaction: Callable[[], AbstractAsyncContextManager[Tx]] | None = None,
    ) -> tuple[Any, Phrase | None]:
        """Runs it, in a transaction of its own if it writes. Returns the view of its result, and its confirmation."""
        call, values = Call(app, app.db, person, address), {**binding.defaults, **values, **binding.fixed}
        if self.writes:
            async with (transaction or app.db.transaction)() as tx:
                result = await self(replace(call, db=tx), **values)
                if holds_secret(values):
                    await outbox.notify(tx, address, STRUCK, ring=False)
        else:
            result = await self(call, **values)
        view = binding.view or self.view
        return await view(call, result) if view else result, self.confirm(result)

    def confirm(self, result: object) -> Phrase | None:
        return result if isinstance(result, Phrase) else self.confirmation(result) if self.confirmation else None


def operation(
    help: Phrase,
    right: Right = Right.READ,
    *,
    writes: bool | None = None,
    approves: bool = False,
    available: Callable[[Reader, Any], Awaitable[None]] | None = None,
    confirmation: Callable[[Any], Phrase] | None = None,
    view: AsyncFunction | None = None,
    card: str | AsyncFunction = "",
    card_args: Mapping[str, str] | None = None,
    rest: Offered[bindings.RestRoute] = (),
    cli: Offered[bindings.CliCommand] = (),
    chat: Offered[bindings.SlashCommand] = (),
    button: Offered[bindings.ActionButton] = (),
    mcp: Offered[bindings.McpTool] = (),
    intake: Offered[bindings.IntakeAction] = (),
) -> Callable[[AsyncFunction], Operation]:
    """Declares an async function as an operation. It takes a `Call`, and its other parameters are the input model.

    `writes`: whether it needs a transaction. By default, it does unless its right is READ.
    `approves`: it may decide a plan, a merge or a deploy, so no model may call it.
    `available`: raises the reason when it cannot be done to its subject now. That also hides its button.
    `confirmation`: what is said afterwards, given the result. A handler may instead return a `Phrase`.
    `view`: turns the call and the result into what REST, MCP and `--json` answer with.
    `card`: what a conversation gets. It is either a function of the call and the result that sends a card, or the kind
    of a card that is sent in place of running the handler. That card gets the input, renamed by `card_args`.
    """
    offered = (
        *_bindings(bindings.RestRoute, rest),
        *_bindings(bindings.CliCommand, cli),
        *_bindings(bindings.SlashCommand, chat),
        *_bindings(bindings.ActionButton, button),
        *_bindings(bindings.McpTool, mcp),
        *_bindings(bindings.IntakeAction, intake),
    )
    writing = right > Right.READ if writes is None else writes
    return lambda handler: Operation(
        handler, help, right, writing, approves, offered, available, confirmation, view, card, card_args or {}
    )


def camel_case(name: str) -> str:
    return name.title().replace("_", "")


def _bindings(interface: type[B], offered: Offered[B]) -> list[B]:
    listed = [offered] if isinstance(offered, str | Binding) else offered
    return [interface(one) if isinstance(one, str) else one for one in listed]


def annotated(*parts: Any) -> Any:
    return Annotated[parts]


def _lookup(annotation: Any) -> Lookup | None:
    marks = get_args(annotation)[1:] if get_origin(annotation) is Annotated else ()
    return next((mark for mark in marks if isinstance(mark, Lookup)), None)
