"""The agents' own tools. Each is bound to one step, so it can touch only that task and project."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

from pydantic import Field

from agents.execution.engine.file_tools import SandboxFiles
from agents.execution.engine.protocol import Tool
from agents.execution.engine.transcripts import config_folder
from agents.execution.events import DocumentAdded
from agents.execution.process.policy import Policy
from agents.execution.process.sandbox import Sandbox
from agents.execution.process.scratch import scratch_root
from agents.execution.team.briefing import marked
from agents.execution.team.questions import ask_access, ask_question
from agents.roster.roles import Role
from storage.auth import people
from storage.config.home import Home, typed_path
from storage.db import Database
from storage.errors import KinError
from storage.memory import memory
from storage.memory.memory import NewDecision
from storage.record import Record
from storage.runtime import outbox, waits
from storage.runtime.events import publish
from storage.tasks import documents, steps, tasks
from storage.tasks.steps import Grant, Step
from storage.tasks.tasks import Task

MAX_DOCUMENT_BYTES = 20_000_000
MAX_DOCUMENTS = 40
RECALLED = 8


class RecallArguments(Record):
    query: str


class ProgressArguments(Record):
    text: str


class HandOverArguments(Record):
    name: str
    content: str = ""
    path: str = ""


class AskOwnerArguments(Record):
    question: str
    options: Annotated[tuple[Annotated[str, Field(min_length=1, max_length=60)], ...], Field(max_length=6)] = ()
    read_path: str = ""


class Delegation(Record):
    role: str
    question: str


@dataclass(frozen=True)
class Toolbox:
    db: Database
    home: Home
    task: Task
    step: Step
    policy: Policy
    delegate: Callable[[Delegation], Awaitable[str]]
    sandbox: Sandbox | None = None

    def of(self, role: Role) -> tuple[Tool, ...]:
        tools = (
            Tool("recall", "Search the project's memory of decisions and gotchas.", RecallArguments, self._recall),
            Tool(
                "report_progress",
                "Show the owner one short line on what you are doing.",
                ProgressArguments,
                self._progress,
            ),
            Tool(
                "hand_over",
                "Deliver a document: its `content`, or the `path` of a file or screenshot that you made.",
                HandOverArguments,
                self._hand_over,
            ),
            Tool("log_decision", "Record something a later task must know.", NewDecision, self._log_decision),
            Tool(
                "ask_owner",
                "Ask the owner, with short `options` if there are any, or for leave to read the absolute `read_path`."
                " Your run stops, and resumes with the answer.",
                AskOwnerArguments,
                partial(self._ask, role),
                pauses=True,
            ),
            Tool("delegate", "Have a researcher look into one question.", Delegation, self.delegate),
        )
        return tuple(tool for tool in tools if tool.name in role.own_tools)

    async def _recall(self, lookup: RecallArguments) -> str:
        found = marked(await memory.search_decisions(self.db, self._project_id(), lookup.query, RECALLED))
        return "\n".join(f"#{one.id} {one.kind}: {one.title}. {one.body}" for one in found) or "Nothing found."

    async def _progress(self, progress: ProgressArguments) -> str:
        await show_activity(self.db, self.step, progress.text)
        return "Shown."

    async def _hand_over(self, handing: HandOverArguments) -> str:
        content = await self._read(handing.path) if handing.path else handing.content.encode(errors="replace")
        if not content:
            raise KinError("The document is empty.")
        name = documents.safe_name(
            handing.name if Path(handing.name).suffix else handing.name + Path(handing.path).suffix
        )
        authors = {one.name: one.step_id for one in await documents.of_task(self.db, self.task.id)}
        if authors.get(name, self.step.id) != self.step.id:  # A colleague's document is never overwritten.
            name = f"{self.step.spec.role}-{self.step.id}-{name}"
        if len(authors.keys() | {name}) > MAX_DOCUMENTS:
            raise KinError("A task may have up to {most} documents.", most=MAX_DOCUMENTS)
        (documents.folder(self.home, self.task.id) / name).write_bytes(content)
        async with self.db.transaction() as tx:
            await documents.add(tx, self.task.id, self.step.id, name)
            await publish(tx, DocumentAdded(project_id=self.task.project_id, task_id=self.task.id, name=name))
        return f"Delivered as {name}."

    async def _read(self, given: str) -> bytes:
        if self.sandbox:
            return await SandboxFiles(self.sandbox, self.policy).read(given, MAX_DOCUMENT_BYTES)
        path = (self.policy.folder / given).resolve()
        if not path.is_relative_to(self.policy.folder.resolve()) or not path.is_file():
            raise KinError("{path} is not a file in your working directory.", path=given)
        if path.stat().st_size > MAX_DOCUMENT_BYTES:
            raise KinError("{path} is larger than the limit of 20 MB.", path=given)
        return path.read_bytes()

    async def _log_decision(self, decision: NewDecision) -> str:
        if self.task.source.untrusted:  # Later agents take memory for the team's word, even if this task is discarded.
            return "Not recorded, since this task began with outside text. Put it in your report."
        async with self.db.transaction() as tx:
            if (await tasks.get(tx, self.task.id)).owner_only and await people.has_teammates(tx, self.task.project_id):
                return "Not recorded, since teammates read the memory and may not see this task. Put it in your report."
            number = await memory.add_decision(tx, self._project_id(), decision, self.task.id)
        return f"Recorded as #{number}."

    async def _ask(self, role: Role, asked: AskOwnerArguments) -> str:
        async with self.db.transaction() as tx:
            if asked.read_path:
                grant = Grant(kind="path", target=str(self._grantable(asked.read_path)))
                await ask_access(tx, self.task, self.step, grant, asked.question)
            else:
                await ask_question(tx, self.task, self.step, role, asked.question, asked.options)
        return "Asked. Stop now; you will be resumed with the answer."

    def _grantable(self, given: str) -> Path:
        path = (self.policy.folder / typed_path(given)).resolve()
        never = (self.home.root, config_folder(), scratch_root(), Path("/proc"))  # Each holds keys or other runs.
        if any(path.is_relative_to(one) or one.is_relative_to(path) for one in never):
            raise KinError("{path} holds Kin's own data, and can never be opened to an agent.", path=given)
        return path

    def _project_id(self) -> str:
        if self.task.project_id is None:
            raise KinError("This work belongs to no project, so it has no memory.")
        return self.task.project_id


async def show_activity(db: Database, step: Step, text: str) -> None:
    async with db.transaction() as tx:
        await steps.show_activity(tx, step.id, " ".join(text.split())[:120])
        await outbox.redraw(tx, waits.for_task(step.task_id))
