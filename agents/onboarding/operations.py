"""Taking a project on, or starting one from an idea."""

from typing import Annotated

from pydantic import Field

from agents.onboarding import stages
from agents.onboarding.adding import OnboardingRequest, start_onboarding
from agents.onboarding.ideas import open_idea
from agents.onboarding.views import OnboardingView, onboarding_view
from agents.runtime.bindings import ActionButton, IntakeAction, RestRoute, SlashCommand
from agents.runtime.calls import Call
from agents.runtime.operations import operation
from agents.runtime.parameters import Id, Lookup, Name, NonEmpty
from agents.runtime.rights import Right
from storage.db import Reader
from storage.errors import KinError
from storage.onboarding import onboardings
from storage.onboarding.onboardings import Onboarding
from storage.phrases import phrase
from storage.runtime.outbox import TERMINAL
from storage.tasks.tasks import NewTask, Task


@operation(
    phrase("Take on a project"),
    Right.OWN,
    rest=RestRoute("POST /projects", status=202, blames="source"),
    intake=IntakeAction(
        "add_project",
        names={"project": "id"},
        only=("source", "project"),
        guide="take on existing code; `source` is its path or git URL, verbatim.",
    ),
)
async def take_on_project(
    call: Call,
    source: Annotated[NonEmpty, Field(description="A folder on Kin's machine, or a git URL.")],
    project: Annotated[str | None, Field(description="Its id. By default, the folder's name.")] = None,
    branch: Name | None = None,
) -> OnboardingView:
    """Kin surveys it, which spends money, tries its gates, and asks for an approval."""
    # A source that the owner did not type may have come from a forward, so nothing is fetched or run unasked.
    typed = not call.request or source in {word.strip("\"'«»(),.!?") for word in call.request.text.split()}
    wanted = OnboardingRequest(source=source, project_id=project or None, branch=branch)
    opened = await start_onboarding(call.tx, call.app, call.person, call.address, wanted, ask_first=not typed)
    return await onboarding_view(call.db, call.person, opened.id)


@operation(phrase("Show how far a new project has come"), rest="GET /onboardings/{onboarding}")
async def read_onboarding(call: Call, onboarding: Id) -> OnboardingView:
    return await onboarding_view(call.db, call.person, onboarding)


async def _check_stoppable(db: Reader, one: Onboarding) -> None:
    if not one.stoppable:
        raise KinError("That card is out of date. Use the newest one.")


@operation(
    phrase("Stop taking on a project"),
    Right.OWN,
    available=_check_stoppable,
    rest="POST /onboardings/{onboarding}/stop",
    # A terminal has Ctrl-C, and there a further button would change the numbers of the answers.
    button=ActionButton(
        "onboarding_stop ONBOARDING", label=phrase("Stop"), on_card=lambda one: one.address != TERMINAL
    ),
)
async def stop_onboarding(call: Call, onboarding: Annotated[Onboarding, Lookup(onboardings.get, Id)]) -> OnboardingView:
    await stages.fail(call.tx, onboarding, phrase("Stopped."))
    return await onboarding_view(call.db, call.person, onboarding.id)


@operation(
    phrase("Start a new project from an idea"),
    Right.OWN,
    confirmation=lambda task: phrase(
        "Opened {task}. Its plan will wait for you in the chat, while kin serve or kin chat runs.", task=task.id
    ),
    cli="new-project IDEA...",
    chat=SlashCommand(
        "/idea IDEA...", hint=phrase("Say what the project should be, in a sentence or more."), quiet=True
    ),
    intake=IntakeAction("new_project", guide="a product with no code yet; `idea` opens with a title line."),
)
async def start_project(call: Call, idea: NonEmpty) -> Task:
    """You get a blueprint to approve, and then its repository and first tasks."""
    new = NewTask(project_id=None, title=idea.partition("\n")[0], brief=idea, address=call.news_address)
    if request := call.request:
        more = {"original": request.text, "material": request.material, "attachments": request.attachments}
        new = new.model_copy(update=more)
    return await open_idea(call.tx, call.person, new)
