"""Projects that are being added, each with a draft of its settings."""

import time
from enum import StrEnum
from pathlib import Path

from storage.config.project_settings import ProjectSettings
from storage.db import Reader, Tx, state
from storage.errors import NotFound
from storage.memory.memory import Module
from storage.onboarding.environments import EnvironmentWork
from storage.phrases import Phrase
from storage.record import Record
from storage.runtime.outbox import Address
from storage.tasks.checks import GateResult


class OnboardingStage(StrEnum):
    OPENING = "opening"
    TRYING = "trying"
    MENDING = "mending"
    SURVEYING = "surveying"
    IDEA = "idea"
    READING = "reading"
    CREATING = "creating"
    ASKED = "asked"
    ADDED = "added"
    DROPPED = "dropped"


WORKING = (
    OnboardingStage.OPENING,
    OnboardingStage.TRYING,
    OnboardingStage.MENDING,
    OnboardingStage.SURVEYING,
    OnboardingStage.READING,
    OnboardingStage.CREATING,
)
ENDED = (OnboardingStage.ADDED, OnboardingStage.DROPPED)
AT_ONCE = 2


class Purpose(StrEnum):
    ADD = "add"
    REPAIR = "repair"
    FIRST_TESTS = "first_tests"


class FirstTask(Record):
    title: str
    brief: str
    after: tuple[int, ...] = ()


class ProjectDraft(Record):
    project_id: str = ""
    path: Path = Path()
    url: str | None = None
    """Without its login, which is kept with the secrets until the clone is made."""
    branch: str | None = None
    purpose: Purpose = Purpose.ADD
    since: str | None = None
    """For first tests, the commit before them."""
    may_init: bool = False
    repositories: tuple[Path, ...] = ()
    """Those to pick from, when the path is a folder of them."""
    original: ProjectSettings = ProjectSettings()
    """The settings of a project that Kin already has, as they were when this began."""
    settings: ProjectSettings = ProjectSettings()
    stack_detected: bool = False
    modules: tuple[Module, ...] = ()
    trial: tuple[GateResult, ...] = ()
    has_tests: bool = False
    tests_passed: dict[str, int] = {}  # noqa: RUF012
    """For each gate of the trial whose output says so."""
    owners_commands: bool = False
    """The owner has just typed the commands, so the agent does not step in if they fail."""
    work: EnvironmentWork | None = None
    surveyed: bool = False
    rules: tuple[Phrase, ...] = ()
    """The instructions for agents that were found."""
    notes: tuple[Phrase, ...] = ()
    """What detection could not do."""
    troubles: tuple[Phrase, ...] = ()
    """What went wrong in the latest trial or survey, or why it all ended."""
    tasks: tuple[FirstTask, ...] = ()
    start_tasks: bool = False
    comments: tuple[str, ...] = ()
    commit: str | None = None
    """The first commit of a repository that Kin created. After a crash, it proves that the folder is Kin's."""

    def changed(self, **fields: object) -> "ProjectDraft":
        return self.model_copy(update=fields)


class Onboarding(Record):
    id: int
    person_id: int
    address: Address
    task_id: str | None
    """The task that writes the blueprint, for a project that starts as an idea."""
    stage: OnboardingStage
    draft: ProjectDraft
    opened_at: float

    @property
    def slot(self) -> str:
        """The key under which its card, approvals and waits are stored."""
        return f"onboarding:{self.id}"

    @property
    def project_id(self) -> str:
        return self.draft.project_id

    @property
    def stoppable(self) -> bool:
        """Creating a repository is short, and is not left half done."""
        return self.stage in WORKING and self.stage is not OnboardingStage.CREATING


async def add(
    tx: Tx, person_id: int, address: Address, stage: OnboardingStage, draft: ProjectDraft, task_id: str | None
) -> Onboarding:
    columns = {"person_id": person_id, "address": address, "stage": stage, "draft": draft, "task_id": task_id}
    return await get(tx, await tx.insert("onboardings", **columns, opened_at=time.time()))


async def get(db: Reader, onboarding_id: int) -> Onboarding:
    if found := await db.one(Onboarding, "SELECT * FROM onboardings WHERE id = ?", onboarding_id):
        return found
    raise NotFound("That card is out of date. Use the newest one.")


async def of_task(db: Reader, task_id: str) -> Onboarding | None:
    return await db.one(Onboarding, "SELECT * FROM onboardings WHERE task_id = ?", task_id)


async def began_as_idea(db: Reader, project_id: str) -> bool:
    sql = "SELECT 1 FROM onboardings WHERE task_id NOTNULL AND stage = ? AND json_extract(draft, '$.project_id') = ?"
    return bool(await db.value(sql, OnboardingStage.ADDED, project_id))


async def unfinished(db: Reader) -> list[Onboarding]:
    return await db.all(Onboarding, "SELECT * FROM onboardings WHERE stage NOT IN (?, ?) ORDER BY id", *ENDED)


async def ended_with_work(db: Reader) -> list[Onboarding]:
    sql = "SELECT * FROM onboardings WHERE stage IN (?, ?) AND json_extract(draft, '$.work') NOTNULL"
    return await db.all(Onboarding, sql, *ENDED)


async def activity(db: Reader, one: Onboarding) -> str:
    return str(await state.get(db, f"activity:{one.slot}") or "")


async def is_queued(db: Reader, one: Onboarding) -> bool:
    """Whether its stage has not begun, because others have every place."""
    working = [other for other in await unfinished(db) if other.stage in WORKING]
    begun = {other.id for other in working if await state.get(db, f"activity:{other.slot}") is not None}
    ahead = [other for other in working if other.id < one.id or other.id in begun]
    return one.stage in WORKING and one.id not in begun and len(ahead) >= AT_ONCE


async def set_activity(tx: Tx, one: Onboarding, line: str | None) -> None:
    """Kept apart from the row, whose every change voids the work in progress. It is None until a stage begins."""
    await state.put(tx, f"activity:{one.slot}", line)


async def change(tx: Tx, onboarding_id: int, **fields: object) -> Onboarding:
    await tx.update("onboardings", onboarding_id, **fields)
    return await get(tx, onboarding_id)
