"""A project's memory in the chat: by command, by button, by reply and in words."""

from typing import Literal

from agents import memory
from agents.actions import Action, Request
from bot.owner.arguments import first_word, number, project_and_rest
from bot.owner.desk import Visit
from storage import outbox
from storage.db import Tx
from storage.outbox import Post
from storage.phrases import KinError, Phrase, phrase
from storage.record import Record


class Remember(Record):
    kind: Literal["remember"]
    do: Literal["add", "correct", "retire", "link", "unlink"]
    project: str
    target: str = ""
    text: str = ""


def remember_action() -> Action:
    return Action(Remember, _in_words)


async def _in_words(tx: Tx, request: Request, wanted: Remember) -> None:
    visit = Visit(request.person, request.address)
    match wanted.do:
        case "add":
            await _add(tx, visit, wanted.project, wanted.text)
        case "correct" | "retire" if number(wanted.target) is None:  # Intake sees no decisions, so the person picks.
            await outbox.notify(tx, visit.address, phrase("Tap the decision's number to correct or retire it."))
            await list_decisions(tx, visit, wanted.project, f"{wanted.target} {wanted.text}".strip())
        case "correct":
            await _correct(tx, visit, _decision_id(wanted.target), wanted.text)
        case "retire":
            await outbox.notify(tx, visit.address, await retire(tx, visit, wanted.target))
        case "link":
            await outbox.notify(tx, visit.address, await link(tx, visit, wanted.project, wanted.target, wanted.text))
        case "unlink":
            await outbox.notify(tx, visit.address, await unlink(tx, visit, wanted.project, wanted.target))


async def decisions(tx: Tx, visit: Visit, arg: str) -> None:
    if arg.startswith("#") and number(arg):
        await open_decision(tx, visit, arg)
    else:
        await list_decisions(tx, visit, *await project_and_rest(tx, visit.person, arg))


async def list_decisions(tx: Tx, visit: Visit, project: str | None, query: str) -> None:
    await outbox.post(tx, visit.address, "decisions", page=0, project=project, query=query)


async def open_decision(tx: Tx, visit: Visit, arg: str) -> None:
    decision = await memory.read_decision(tx, visit.person, _decision_id(arg))
    await outbox.post(tx, visit.address, "decision", slot=_slot(decision.id), decision=decision.id)


async def remember(tx: Tx, visit: Visit, arg: str) -> None:
    project, text = await project_and_rest(tx, visit.person, arg, or_only=True)
    if not (project and text):
        raise KinError("Say which project and what to remember: /remember shop Prices are kept in cents")
    await _add(tx, visit, project, text)


async def correct(tx: Tx, visit: Visit, arg: str) -> None:
    written, text = first_word(arg)
    await _correct(tx, visit, _decision_id(written), text)


async def correct_by_reply(tx: Tx, visit: Visit, post: Post, text: str) -> None:
    await _correct(tx, visit, post.args["decision"], text)


async def retire(tx: Tx, visit: Visit, arg: str) -> Phrase:
    decision = await memory.retire_decision(tx, visit.person, _decision_id(arg))
    await outbox.redraw(tx, _slot(decision.id))
    return phrase("Retired #{id}: {title}", id=decision.id, title=decision.title)


async def link(tx: Tx, visit: Visit, project: str, other: str, note: str) -> Phrase:
    await memory.link_projects(tx, visit.person, project, other, note)
    return phrase("{project} and {other} are linked: their agents share decisions.", project=project, other=other)


async def unlink(tx: Tx, visit: Visit, project: str, other: str) -> Phrase:
    await memory.unlink_projects(tx, visit.person, project, other)
    return phrase("{project} and {other} are no longer linked.", project=project, other=other)


async def _add(tx: Tx, visit: Visit, project: str, text: str) -> None:
    added = await memory.add_decision(tx, visit.person, project, memory.written_decision(text))
    await open_decision(tx, visit, str(added.id))


async def _correct(tx: Tx, visit: Visit, decision_id: int, text: str) -> None:
    old = await memory.read_decision(tx, visit.person, decision_id)
    new = await memory.correct_decision(tx, visit.person, old.id, memory.written_decision(text, old.kind))
    await outbox.redraw(tx, _slot(old.id))
    await open_decision(tx, visit, str(new.id))


def _decision_id(written: str) -> int:
    if decision_id := number(written):
        return decision_id
    raise KinError("Give the decision's number, as /decisions shows it.")


def _slot(decision_id: int) -> str:
    return f"decision:{decision_id}"
