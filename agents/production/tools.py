"""The tools through which a specialist sees and changes production. Kin runs every command, so no agent holds a key."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field, StringConstraints

from agents.execution.engine.protocol import Tool
from agents.production import runs
from agents.production.requests import command_request, script_request, usage
from agents.production.setting_up import ProposedSettings, propose
from agents.runtime.context import AppContext
from storage.auth.people import KIN
from storage.config.project_settings import NamedCommand
from storage.errors import KinError
from storage.projects import projects
from storage.projects.projects import Project
from storage.record import Record
from storage.tasks.steps import Step
from storage.tasks.tasks import Source, Task

ASKED = "Asked. Stop now; you will be resumed with the outcome."
Script = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class ReadingArguments(Record):
    name: str
    args: tuple[str | int, ...] = ()


class CommandArguments(ReadingArguments):
    input: str = ""


class ScriptArguments(Record):
    server: str
    purpose: Annotated[str, Field(min_length=1, max_length=100)]
    script: Script
    check: Annotated[Script, Field(description="Exits with 0 only if the script did its job")]
    undo: Annotated[Script, Field(description="Puts things back, even after half the script; `true` if it only looks")]


def production_tools(app: AppContext, project: Project, task: Task, step: Step) -> Iterator[Tool]:
    """Only those that this project and this task can use, so that other work pays for none of them."""
    bound, settings = _StepTools(app, project.id, task, step), project.settings
    unasked = {name: one for name, one in settings.ops.items() if one.reads and not (one.input or _needs_taps(task))}
    if unasked:
        about = f"Run a command that reads production, with its `args` in order. Commands: {_listed(unasked)}"
        yield Tool("read_production", about, ReadingArguments, bound.read)
    if others := {name: one for name, one in settings.ops.items() if name not in unasked}:
        about = (
            f"Ask the owner to run a command. Your run stops, and resumes with its output. Commands: {_listed(others)}"
        )
        yield Tool("request_command", about, CommandArguments, bound.request_command, pauses=True)
    if task.source.untrusted or task.material:
        return
    if settings.servers:
        about = (
            "Ask the owner to run a script on a server, under POSIX `sh -e` with no terminal. If it or `check` fails,"
            f" `undo` runs. Your run stops, and resumes with the output. Servers: {', '.join(settings.servers)}"
        )
        yield Tool("request_script", about, ScriptArguments, bound.request_script, pauses=True)
    about = (
        "Propose the project's production settings. The owner gets them on one card once this task is merged."
        " Commands run on Kin's machine, in a checkout of the merged commit, with the owner's ssh and $KIN_COMMIT."
        f" Servers so far: {', '.join(settings.servers) or 'none'}"
    )
    yield Tool("propose_settings", about, ProposedSettings, bound.propose_settings)


def _needs_taps(task: Task) -> bool:
    """Whether the work is a teammate's, or began with an outsider's text. Neither may see what the logs hold."""
    from_client = task.source is not Source.ALERT and (task.source.untrusted or bool(task.material))
    return from_client or task.for_teammate


def _listed(commands: dict[str, NamedCommand]) -> str:
    return "; ".join(usage(name, one) + (f" ({one.about})" if one.about else "") for name, one in commands.items())


@dataclass(frozen=True)
class _StepTools:
    app: AppContext
    project_id: str
    task: Task
    step: Step

    async def read(self, asked: ReadingArguments) -> str:
        async with self.app.db.transaction() as tx:
            request = command_request(await projects.get(tx, self.project_id), asked.name, [*map(str, asked.args)])
            if not request.reads:
                raise KinError("{name} needs the owner's tap. Use request_command.", name=asked.name)
            await runs.check_room(tx, self.project_id)
            run = await runs.queue(tx, self.project_id, request, KIN.id, task_id=self.task.id)
        return runs.told_to_agent(await runs.until_ended(self.app.db, run.id))

    async def request_command(self, asked: CommandArguments) -> str:
        async with self.app.db.transaction() as tx:
            project = await projects.get(tx, self.project_id)
            request = command_request(project, asked.name, [*map(str, asked.args)], asked.input)
            await runs.offer_for_step(tx, self.task, self.step, request)
        return ASKED

    async def request_script(self, asked: ScriptArguments) -> str:
        async with self.app.db.transaction() as tx:
            request = script_request(await projects.get(tx, self.project_id), **dict(asked))
            await runs.offer_for_step(tx, self.task, self.step, request)
        return ASKED

    async def propose_settings(self, proposed: ProposedSettings) -> str:
        async with self.app.db.transaction() as tx:
            await propose(tx, self.task, proposed)
        return "Noted. The owner will be asked when the task is done."
