"""Intake's prompt, cut to a fixed size however many projects and messages there are."""

import json
import re
import time
from collections.abc import Iterable, Sequence
from datetime import datetime

from agents.execution.team.briefing import material
from agents.intake.multipart import CARRIED_SECONDS
from agents.runtime.calls import IntakeRequest
from agents.runtime.clipping import clip
from agents.runtime.context import AppContext
from agents.runtime.rights import Right, may, visible
from storage.chat import messages
from storage.chat.messages import Message
from storage.projects import projects
from storage.projects.projects import Project
from storage.tasks import portfolio
from storage.tasks.portfolio import TaskSummary
from storage.tasks.tasks import ENDED, WORKING, Source

# Bytes in a whole request with a short message: up to 10 projects, each one more, and at most.
SMALL_REQUEST, PER_PROJECT, LARGE_REQUEST = 19_000, 110, 28_500
LEAST_ROOM = 1_200
HISTORY, SAID_BYTES = 12, 500
WORDS_SHARE, MATERIAL_SHARE = 24_000, 12_000
ABOUT_BYTES, TITLE_BYTES = 200, 80
MOST_TASKS = 60
UNTRUSTED = "[after reading outside text]"
_TASK_ID = re.compile(r"\w[\w-]{0,60}[-_]\d{1,9}")


async def intake_prompt(
    app: AppContext, request: IntakeRequest, batch: Sequence[Message], taken: int
) -> tuple[str, bool]:
    """The prompt, and whether it holds a reply that untrusted text shaped. `taken` is the rest, in bytes."""
    db, seen = app.db, visible(request.person)
    known = [project for project in await projects.active(db) if may(request.person, Right.READ, project.id)]
    limit = min(SMALL_REQUEST + PER_PROJECT * max(len(known) - 10, 0), LARGE_REQUEST)
    room = max(limit - taken, LEAST_ROOM)
    listed = _projects(known, room * 3 // 10)
    room = max(room - sum(map(json_size, listed)), LEAST_ROOM // 2)
    history = _without_stale_untrusted(await messages.recent(db, request.address, HISTORY))
    found = await portfolio.tasks_that_matter(db, seen, _named(batch, history), request.project, MOST_TASKS)
    shown = _fitting(map(_task, found), room // 2)
    room -= sum(map(json_size, shown))
    share = min(room // 3 - 30, SAID_BYTES)  # The last exchange always fits, since "yes" means nothing without it.
    earlier = _fitting((_said(one, share) for one in reversed(history)), room)
    prompt = app.rosters.of(None).render(
        "messages/intake.md",
        projects=listed,
        tasks=shown,
        more=await portfolio.open_count(db, seen) - sum(one.status not in ENDED for one in found[: len(shown)]),
        history=earlier[::-1],
        topic=request.project,
        messages=_new(batch),
        now=datetime.now(app.config.now.zone).strftime("%a %Y-%m-%d %H:%M %Z"),
    )
    return prompt, any(_is_untrusted(one) and one.material for one in history)


def _is_untrusted(message: Message) -> bool:
    return message.person_id is None and message.text.startswith(UNTRUSTED)


def _without_stale_untrusted(history: Sequence[Message]) -> list[Message]:
    """Such a reply is shown only while the person may be answering it, so that the mark does not last all day."""
    answered = history[-1] if history and history[-1].created_at > time.time() - CARRIED_SECONDS else None
    return [
        one.model_copy(update={"material": ""}) if _is_untrusted(one) and one is not answered else one
        for one in history
    ]


def json_size(value: object) -> int:
    """The value's size in bytes, as JSON."""
    return len(json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="replace"))


def _fitting(lines: Iterable[str], room: int) -> list[str]:
    kept: list[str] = []
    for line in lines:
        if (room := room - json_size(line)) < 0:
            break
        kept.append(line)
    return kept


def _cut(text: str, size: int) -> str:
    data = " ".join(text.split()).encode(errors="replace")
    return data[: max(size, 0)].decode(errors="ignore") + ("…" if len(data) > size > 0 else "")


def _projects(known: Sequence[Project], room: int) -> list[str]:
    """Every project is named. Their descriptions share what room is left."""
    states = ("paused" if one.settings.paused else one.settings.phase for one in known)
    names = [f"- {one.id} ({state})".removesuffix(" (active)") for one, state in zip(known, states, strict=True)]
    share = min((room - sum(map(json_size, names))) // max(len(known), 1) - 5, ABOUT_BYTES)
    abouts = (_cut(_about(project), share) for project in known)
    return [f"{name}: {about}" if about else name for name, about in zip(names, abouts, strict=True)]


def _about(project: Project) -> str:
    settings = project.settings
    named = {"Commands": list(settings.ops), "Monitors": list(settings.monitors)}
    running = " ".join(f"{kind}: {', '.join(names)}" for kind, names in named.items() if names)
    return f"{_cut(settings.about, ABOUT_BYTES // 2)} {running}" if running else settings.about


def _named(batch: Sequence[Message], history: Sequence[Message]) -> tuple[str, ...]:
    written = " ".join(f"{one.about or ''} {one.words[:2000]}" for one in batch)
    ids = [*_TASK_ID.findall(written), *(task_id for one in history[-4:] for task_id in one.tasks)]
    return tuple(one.upper().replace("_", "-") for one in ids)


def _task(task: TaskSummary) -> str:
    status = "waiting" if task.waiting and task.status in WORKING else task.status
    outside = {Source.ALERT: "the fix for an incident", Source.FORGE: "from an issue"}
    title = outside.get(task.source, "reported by a client") if task.source.untrusted else _cut(task.title, TITLE_BYTES)
    return f"- {task.id} ({status}): {title}"


def _said(message: Message, share: int) -> str:
    files = f"({len(message.attachments)} attached)" if message.attachments else ""
    words = _cut(message.words, share // 2 if message.material else share)
    said = (words, material(_cut(message.material, share - len(words.encode()))), files)
    return " ".join(filter(None, ("You:" if message.person_id is None else "Person:", *said)))


def _new(batch: Sequence[Message]) -> list[tuple[Message, str, str]]:
    """The request's messages as entries of the prompt. The parts of a split paste make one entry."""
    groups: list[list[Message]] = []
    for message in batch:
        if groups and len(groups[-1][-1].text) == messages.LONGEST and not (message.material or message.attachments):
            groups[-1].append(message)
        else:
            groups.append([message])
    spoken, enclosed = sum(bool(group[0].words) for group in groups), sum(bool(one.material) for one in batch)
    return [
        (
            group[0],
            clip(messages.words_of(group), WORDS_SHARE // max(spoken, 1)),
            material(group[0].material, MATERIAL_SHARE // max(enclosed, 1)),
        )
        for group in groups
    ]
