"""Reading what a project keeps: its documents, its committed files and their history."""

from typing import Annotated

from pydantic import Field

from agents.runtime.bindings import CliCommand, RestRoute, SlashCommand
from agents.runtime.calls import Call
from agents.runtime.operations import operation
from agents.runtime.parameters import Id, InProject, Keywords, Limit, Lookup, Name, Offset
from agents.runtime.reading import scope
from agents.runtime.rights import Right, may
from storage.auth.people import Person
from storage.db import Reader
from storage.phrases import phrase
from storage.tasks import documents, library
from storage.tasks.library import LibraryDocument

DocumentRef = Annotated[LibraryDocument, Lookup(library.get, Id)]
RepositoryPath = Annotated[str, Field(max_length=1000, description="In the repository. Its end is enough.")]


async def find_documents(
    db: Reader, person: Person, project: str | None, query: str, limit: int, offset: int
) -> list[LibraryDocument]:
    within, for_owner = await scope(db, person, project), may(person, Right.OWN)
    if query.strip():
        return await library.matching(db, within, query, limit, offset, for_owner=for_owner)
    return await library.newest(db, within, limit, offset, for_owner=for_owner)


@operation(
    phrase("Find research and other documents"),
    card="documents",
    rest=RestRoute("GET /documents", names={"query": "q"}),
    cli=CliCommand(
        "documents [PROJECT]",
        flags={"query": "--query -q"},
        columns={"Id": "id", "Task": "task_id", "Name": "name", "About": "task_title"},
        empty="No documents.",
    ),
    chat=SlashCommand("/docs [PROJECT] [QUERY...]", example="shop pricing"),
)
async def list_documents(
    call: Call, project: InProject = None, query: Keywords = "", limit: Limit = 20, offset: Offset = 0
) -> list[LibraryDocument]:
    """Those of finished tasks: newest first, or best match first in a search."""
    return await find_documents(call.db, call.person, project, query, limit, offset)


@operation(phrase("Send a document again"), card="document", chat="/docs #DOCUMENT", button="document DOCUMENT")
async def read_document(call: Call, document: DocumentRef) -> str:
    return documents.text(call.app.home, document) or "It is not text."


@operation(
    phrase("Send a committed file"), card="file", chat=SlashCommand("/file PROJECT PATH...", example="shop cart.py")
)
async def read_file(call: Call, project: Name, path: RepositoryPath) -> str:
    """It is as the base branch has it."""
    from agents.tasks.committed import committed_file  # The command line starts faster without git's modules.

    return (await committed_file(call.app.home, call.db, call.person, project, path)).text or "It is not text."


@operation(phrase("The git history of a project or a file"))
async def read_history(
    call: Call,
    project: Name,
    path: Annotated[str, Field(max_length=1000)] = "",
    text: Annotated[str, Field(max_length=200, description="Only commits that add or remove this.")] = "",
    commit: Annotated[str, Field(pattern="^[0-9a-f]{0,64}$", description="Show this commit's diff.")] = "",
) -> str:
    from agents.tasks.committed import history

    return await history(call.db, project, path, text, commit)
