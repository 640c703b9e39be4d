"""What people can do with a project's memory: search it, add to it, correct it, and share it between projects."""

from typing import Annotated, Literal

from pydantic import Field

from agents.memory import decisions
from agents.memory.events import ProjectUnlinked
from agents.runtime.arguments import number
from agents.runtime.bindings import ActionButton, CliCommand, IntakeAction, McpTool, RestRoute, SlashCommand
from agents.runtime.calls import Call
from agents.runtime.operations import operation
from agents.runtime.parameters import EVERY_PROJECT, Id, InProject, Keywords, Limit, Lookup, Offset
from agents.runtime.rights import Right
from storage.db import Reader
from storage.errors import KinError
from storage.memory import memory
from storage.memory.memory import MOST_TAGS, Decision, DecisionKind, Label, NewDecision
from storage.phrases import Phrase, phrase
from storage.projects import projects
from storage.runtime import outbox
from storage.runtime.events import publish

WHICH = phrase("Give the decision's number, as /decisions shows it.")
DecisionRef = Annotated[Decision, Lookup(memory.get_decision, Id)]
Wording = Annotated[str, Field(description="The first line is the title. Start with `gotcha:` or another kind.")]


async def _card(call: Call, decision: Decision) -> None:
    await call.post("decision", slot=decisions.slot(decision.id), decision=decision.id)


@operation(
    phrase("What projects have learnt"),
    card="decisions",
    rest=RestRoute("GET /decisions", names={"query": "q"}, defaults={"limit": 50}),
    cli=CliCommand(
        "decisions [PROJECT]",
        flags={"query": "--query -q"},
        columns={
            "Id": "id",
            "Project": "project_id",
            "Kind": "kind",
            "Decision": lambda one: f"{one.title}\n{one.body}".strip(),
        },
        empty="No decisions.",
    ),
    chat=SlashCommand("/decisions [PROJECT] [QUERY...]", example="redis", menu=True),
    mcp=McpTool("search_decisions", only=("query", "project"), defaults={"query": ...}),
    intake=IntakeAction("show decisions [QUERY...]", guide="decisions (a list): keywords"),
)
async def list_decisions(
    call: Call, project: InProject = None, query: Keywords = "", limit: Limit = 20, offset: Offset = 0
) -> list[Decision]:
    """The decisions, gotchas and conventions in force: newest first, or best match first in a search."""
    return await decisions.find_decisions(
        call.db, call.person, project=project, query=query, limit=limit, offset=offset
    )


@operation(
    phrase("Show a decision"),
    card=_card,
    rest="GET /decisions/{decision}",
    chat="/decisions #DECISION",
    button="decision DECISION",
)
async def read_decision(call: Call, decision: DecisionRef) -> Decision:
    return decision


@operation(phrase("Add a decision"), Right.WORK, rest=RestRoute("POST /projects/{project}/decisions", status=201))
async def add_decision(call: Call, project: str, new: NewDecision) -> Decision:
    return await decisions.add_decision(call.tx, call.person, project, new)


@operation(
    phrase("Add a decision"),
    Right.WORK,
    confirmation=lambda added: phrase("Recorded as #{id}.", id=added.id),
    card=_card,
    cli="decision add PROJECT TEXT",
    chat=SlashCommand(
        "/remember PROJECT TEXT...",
        help=phrase("Add a decision: /remember shop Use cents"),
        hint=phrase("Say which project and what to remember: /remember shop Prices are kept in cents"),
    ),
    mcp="add_decision",
)
async def add_written_decision(call: Call, project: str, text: Wording) -> Decision:
    """It is something that the project's agents should know."""
    new = decisions.written_decision(text)
    return await decisions.add_decision(call.tx, call.person, project, new, untrusted=call.source.untrusted)


@operation(
    phrase("Add a rule for all projects"),
    Right.OWN,
    card=_card,
    chat=SlashCommand("/rule TEXT...", example="No new dependency without asking"),
)
async def add_rule(call: Call, text: Wording) -> Decision:
    new = decisions.written_decision(text, DecisionKind.CONVENTION)
    return await decisions.add_decision(call.tx, call.person, EVERY_PROJECT, new, untrusted=call.source.untrusted)


@operation(phrase("Replace a decision"), Right.WORK, rest="PUT /decisions/{decision}")
async def correct_decision(call: Call, decision: DecisionRef, new: NewDecision) -> Decision:
    """Answers with its successor, which has a new id."""
    return await decisions.replace_decision(call.tx, call.person, decision.id, new)


@operation(
    phrase("Replace a decision"),
    Right.WORK,
    confirmation=lambda added: phrase("Replaced by #{id}.", id=added.id),
    card=_card,
    cli="decision correct DECISION TEXT",
    chat=SlashCommand("/correct DECISION TEXT...", help=phrase("Replace a decision: /correct 12 New text")),
)
async def reword_decision(call: Call, decision: DecisionRef, text: Wording) -> Decision:
    """The old one stays readable, but agents no longer get it."""
    new = decisions.written_decision(text, decision.kind)
    return await decisions.replace_decision(call.tx, call.person, decision.id, new, untrusted=call.source.untrusted)


async def _check_in_force(db: Reader, decision: Decision) -> None:
    if decision.retired or decision.successor:
        raise KinError("Decision {id} is no longer in force.", id=decision.id)


@operation(
    phrase("Retire a decision"),
    Right.WORK,
    available=_check_in_force,
    confirmation=lambda retired: phrase("Retired #{id}: {title}", id=retired.id, title=retired.title),
    rest="DELETE /decisions/{decision}",
    cli="decision retire DECISION",
    chat=SlashCommand("/retire DECISION", example="12", hint=WHICH),
    button=ActionButton("retire DECISION", label=phrase("Retire"), tone="danger"),
)
async def retire_decision(call: Call, decision: DecisionRef) -> Decision:
    """Agents no longer get it."""
    await memory.retire_decision(call.tx, decision.id)
    await outbox.redraw(call.tx, decisions.slot(decision.id))
    return await decisions.publish_change(call.tx, call.person, "retired", decision.id)


@operation(phrase("Let two projects share decisions"), Right.OWN, chat="/projects link PROJECT OTHER [NOTE...]")
async def link_projects(call: Call, project: str, other: str, note: str = "") -> Phrase:
    await decisions.link_projects(call.tx, call.person, project, other, note)
    return phrase("{project} and {other} are linked: their agents share decisions.", project=project, other=other)


@operation(phrase("Stop two projects sharing decisions"), Right.OWN, chat="/projects unlink PROJECT OTHER")
async def unlink_projects(call: Call, project: str, other: str) -> Phrase:
    project, other = (await projects.get(call.db, project)).id, other.strip().lower()
    if all(link.other_id != other for link in await memory.links(call.db, project)):
        raise KinError("{project} and {other} are not linked.", project=project, other=other)
    await memory.unlink_projects(call.tx, project, other)
    await publish(call.tx, ProjectUnlinked(project_id=project, person_id=call.person.id, other=other))
    return phrase("{project} and {other} are no longer linked.", project=project, other=other)


@operation(
    phrase("Edit a project's memory"),
    Right.WORK,
    intake=IntakeAction(
        "remember",
        guide="edit project memory. `text`: a title line (may start gotcha: or convention:), then why."
        " `tags`: a few everyday words that a client would use for it, in each language of the project."
        " `target`: a decision's number, or the project to link.",
    ),
)
async def edit_memory(
    call: Call,
    do: Literal["add", "correct", "retire", "link", "unlink"],
    project: str,
    target: str = "",
    text: str = "",
    tags: tuple[Label, ...] = (),
) -> Phrase | None:
    match do:
        case "add":
            new = decisions.written_decision(text).model_copy(update={"tags": tags[:MOST_TAGS]})
            added = await decisions.add_decision(call.tx, call.person, project, new, untrusted=call.source.untrusted)
            await _card(call, added)
            return None
        case "correct" | "retire" if number(target) is None:  # With no number, the person picks.
            await outbox.notify(call.tx, call.address, phrase("Tap the decision's number to correct or retire it."))
            return await list_decisions.in_chat(call, project=project, query=f"{target} {text}".strip()[:500])
        case "correct":
            return await reword_decision.in_chat(call, decision=target, text=text)
        case "retire":
            return await retire_decision.in_chat(call, decision=target)
        case "link":
            return await link_projects.in_chat(call, project=project, other=target, note=text)
    return await unlink_projects.in_chat(call, project=project, other=target)
