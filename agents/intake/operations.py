"""Asking about a project's code, and about Kin itself."""

import asyncio

from agents.execution.team.briefing import material
from agents.intake.fires import Fire, fires
from agents.intake.manual import ManualSection, search_manual
from agents.runtime.bindings import IntakeAction, SlashCommand
from agents.runtime.calls import Call
from agents.runtime.operations import operation
from agents.runtime.parameters import Keywords
from agents.runtime.rights import Right, require
from storage.chat import code_questions
from storage.phrases import phrase
from storage.projects import projects


@operation(
    phrase("Ask about a project's code"),
    writes=True,
    intake=IntakeAction(
        "ask_code",
        guide="a question about a project's code, git history or past decisions (where, how, why). An agent reads them"
        " and answers; no task opens. `question` stands alone, in the person's language.",
    ),
)
async def ask_about_code(call: Call, project: str, question: str) -> None:
    request = call.message
    project = (await projects.get(call.db, project or request.project or "")).id
    require(call.person, Right.READ, project)
    question = material(question.strip()) if request.untrusted else question.strip()
    new = code_questions.NewQuestion(
        project_id=project,
        person_id=call.person.id,
        address=call.address,
        text=question or request.text,
        material=request.material,
        attachments=request.attachments,
    )
    await code_questions.add(call.tx, new)


@operation(phrase("What Kin can do"), card="help", chat=SlashCommand("/help", menu=True))
async def show_help(call: Call) -> None:
    """The things that people do most, and every command."""


@operation(phrase("Search Kin's own manual"))
async def read_manual(call: Call, query: Keywords) -> list[ManualSection]:
    """It is in English."""
    return await asyncio.to_thread(search_manual, query)


@operation(phrase("What's on fire, the worst first"), card="fires", chat=SlashCommand("/fire", menu=True))
async def show_fires(call: Call) -> list[Fire]:
    return await fires(call.db, call.person)
