"""Intake's actions, derived from the operations that are offered to it. Every request carries all of their schemas."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import or_
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, Field, create_model

from agents.intake import reach
from agents.roster.roster import Roster
from agents.runtime.arguments import UsageMismatch, read_arguments
from agents.runtime.bindings import IntakeAction
from agents.runtime.calls import Call, IntakeRequest
from agents.runtime.catalog import offered
from agents.runtime.operations import Operation, Parameter, camel_case
from agents.runtime.rights import Right, seen
from agents.support import clients
from storage.errors import KinError
from storage.phrases import Phrase
from storage.projects import projects
from storage.record import Record
from storage.runtime import outbox

# Operations share these kinds to keep the schema small. Each has the field that holds the verb, and an introduction.
SHARED_KINDS = {
    "show": ("what", "a card of true figures, for any question on state, cost or history. `text`, by `what`:"),
    "steer": ("do", "act on a task."),
}

KEEP_MATERIAL = frozenset({"relay", "note", "ask_code", "steer say", "steer retry"})
"""These pass a forward or a file on as material. Any other action that writes may be obeying it."""


class ActionSummary(NamedTuple):
    """What a card says of an action, and who may approve it."""

    what: Phrase
    values: Mapping[str, object]
    right: Right
    project: str | None


@dataclass(frozen=True)
class Action:
    kind: str
    members: Sequence[tuple[Operation, IntakeAction]]

    @property
    def on_material(self) -> bool:
        return all(binding.on_material for _, binding in self.members)

    @cached_property
    def shape(self) -> type[BaseModel]:
        literal: Any = Literal
        fields: dict[str, Any] = {"kind": (literal[self.kind], ...)}
        if self.kind in SHARED_KINDS:
            fields[SHARED_KINDS[self.kind][0]] = literal[tuple({one.words[1]: None for _, one in self.members})], ...
        each = [{one.public_name: one for one in _named(*member)} for member in self.members]
        for name, one in (item for parameters in each for item in parameters.items()):
            in_all = all(name in parameters for parameters in each)
            fields[name] = (one.type, one.default) if in_all else (one.type | None, None)
        if any(binding.positionals for _, binding in self.members):
            fields["text"] = str, ""
        return create_model(camel_case(self.kind), __base__=Record, **fields)

    def guide(self, roster: Roster) -> str:
        """The owner's `actions/<kind>.md` replaces what the operations declare."""
        try:
            return roster.render(f"actions/{self.kind}.md")
        except KinError:
            opening = SHARED_KINDS[self.kind][1] if self.kind in SHARED_KINDS else ""
            guides = "; ".join(binding.guide for _, binding in self.members if binding.guide)
            return " ".join(filter(None, [f"{self.kind}:", opening, guides]))

    def needs_tap(self, request: IntakeRequest, wanted: BaseModel) -> bool:
        writing = {" ".join(how.words) for one, how in self._chosen(wanted) if one.writes and not how.proposes}
        return bool(writing if request.untrusted else request.material and writing - KEEP_MATERIAL)

    async def describe(self, call: Call, wanted: BaseModel) -> ActionSummary:
        operation, given = self._chosen(wanted)[0][0], wanted.model_dump(mode="json", exclude={"kind"})
        values = {name: value for name, value in given.items() if value}
        if operation.subject and (key := values.get(operation.subject[0])):
            await operation.check(
                call.db, call.person, subject := await seen(call.person, operation.subject[2].get(call.db, key))
            )
            return ActionSummary(operation.help, values, operation.right, subject.project_id)
        return ActionSummary(operation.help, values, operation.right, await _project_in(call, values))

    def _chosen(self, wanted: BaseModel) -> list[tuple[Operation, IntakeAction]]:
        given = dict(wanted)
        verb = [given[SHARED_KINDS[self.kind][0]]] if self.kind in SHARED_KINDS else []
        chosen = [(one, how) for one, how in self.members if not how.triggers and list(how.words[1:]) == verb]
        return chosen + [(one, how) for one, how in self.members if any(given[name] for name in how.triggers)]

    async def perform(self, call: Call, wanted: BaseModel) -> None:
        given, shared = dict(wanted), self.kind in SHARED_KINDS
        for operation, binding in self._chosen(wanted):
            values = {one.name: given[one.public_name] for one in _named(operation, binding)}
            values = {name: value for name, value in values.items() if value is not None or not shared}
            if binding.positionals:
                values |= await _read_text(call, operation, binding, given["text"])
            said = await operation.in_chat(call, **{**binding.defaults, **values, **binding.fixed})
            if said and not operation.confirmation:  # Intake's own reply stands for a confirmation, but not a result.
                await outbox.notify(call.tx, call.address, said)


class WantedOperation(Record):
    kind: Literal["run"]
    operation: str
    args: dict[str, Any] = Field(default_factory=dict)


class RunAction:
    """Any operation that the chat has, by its name."""

    kind = "run"
    shape = WantedOperation
    on_material = False

    def guide(self, roster: Roster) -> str:
        return (
            "run: whatever else the chat can do, as `operation` and `args`. The person gets its card, or one to"
            f" approve first. `find_operations` has more than these: {reach.usual_runs()}"
        )

    def needs_tap(self, request: IntakeRequest, wanted: Any) -> bool:
        found = reach.to_run(wanted.operation)
        return found.needs_tap or (bool(request.untrusted or request.material) and not found.only_shows)

    async def describe(self, call: Call, wanted: Any) -> ActionSummary:
        """Raises now what the tap would raise about rights or input."""
        found = reach.to_run(wanted.operation)
        operation, values = found.operation, found.values(wanted.args)
        arguments = await operation.arguments(call, values)
        if "conversation" in arguments:
            client = await clients.reachable(call.db, call.person, arguments["conversation"], operation.right)
            named = {"conversation": client.label, "project": client.project_id}
            return ActionSummary(operation.help, values | named, operation.right, client.project_id)
        if not operation.subject:
            return ActionSummary(operation.help, values, operation.right, await _project_in(call, values))
        subject = arguments[operation.subject[0]]
        named = {name: getattr(subject, name) for name in ("title", "name") if hasattr(subject, name)}
        return ActionSummary(operation.help, named | values, operation.right, subject.project_id)

    async def perform(self, call: Call, wanted: Any) -> None:
        found = reach.to_run(wanted.operation)
        said = await found.operation.in_chat(call, **found.values(wanted.args))
        if said and not any(getattr(binding, "quiet", False) for binding in found.in_chat):
            await outbox.notify(call.tx, call.address, said)


AnyAction = Action | RunAction


def intake_actions() -> dict[str, AnyAction]:
    members = defaultdict(list)
    for operation, binding in offered(IntakeAction):
        members[binding.words[0]].append((operation, binding))
    return {**{kind: Action(kind, listed) for kind, listed in members.items()}, RunAction.kind: RunAction()}


def answer_type(actions: Sequence[AnyAction]) -> type[BaseModel]:
    either: Any = reduce(or_, (action.shape for action in actions))
    return create_model("Answer", reply=(str, ...), actions=(list[either], ...))


async def _project_in(call: Call, values: Mapping[str, Any]) -> str | None:
    found = await projects.find(call.db, str(values.get("project", "")).strip().lower())
    return found.id if found else None


def _named(operation: Operation, binding: IntakeAction) -> list[Parameter]:
    """The parameters that are fields of their own. A card has buttons for its pages."""
    elsewhere = {"limit", "offset", *(one.name for one in binding.positionals)}
    return [one.spelt_out() for one in operation.parameters(binding) if one.name not in elsewhere]


async def _read_text(call: Call, operation: Operation, binding: IntakeAction, text: str) -> dict[str, Any]:
    """The person's own words stand in for free text that is required and was left out."""
    first = binding.positionals[0]
    text = text.strip() or (call.message.text if first.variadic and not first.optional else "")
    try:
        return await read_arguments(call, operation, binding, text)
    except UsageMismatch:
        raise KinError("I could not tell what was meant. /help lists the commands.") from None
