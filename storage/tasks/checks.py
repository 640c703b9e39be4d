"""What Kin saw when it examined a commit: the changes, the gates and the proof of a fix."""

import time
from enum import StrEnum
from pathlib import Path

from storage.db import Reader, Tx
from storage.phrases import Phrase
from storage.record import Record


class Proof(StrEnum):
    PROVEN = "proven"
    PASSES_WITHOUT_FIX = "passes_without_fix"
    FAILED_ALREADY = "failed_already"
    NO_TEST = "no_test"
    NOT_RUN = "not_run"
    FLAKY = "flaky"
    UNCLEAR = "unclear"


class FailedTests(Record):
    names: tuple[str, ...]
    passed: int | None
    """How many other tests passed, if the runner says."""
    complete: bool
    """These are the only reason that the gate failed, and they kept no other test from running."""


class GateResult(Record):
    name: str
    command: str
    passed: bool
    """In a check, a gate has also passed if its only failures are known ones."""
    seconds: float
    excerpt: str
    """The lines of a failure that matter."""
    log: Path
    broken: bool = False
    """It could not run at all, which is the environment's fault and not the author's."""
    timed_out: bool = False
    killed: bool = False
    """It was ended from outside, as for lack of memory."""
    fails_on_base: bool = False
    """It fails without the change too, and no failure can be told apart as new."""
    failures: FailedTests | None = None
    """None if its output could not be read test by test."""
    known_failures: tuple[str, ...] = ()
    """The failed tests that fail on the base too."""
    rewrote: tuple[str, ...] = ()
    """The committed files that it changed."""
    caused_by: tuple[int, ...] = ()
    """The steps that brought its failure in, where Kin could tell."""

    @property
    def unfinished(self) -> bool:
        """It did not run to its end, so its result proves nothing and is not reused."""
        return self.broken or self.timed_out or self.killed

    @property
    def new_failures(self) -> tuple[str, ...]:
        known = set(self.known_failures)
        return tuple(name for name in (self.failures.names if self.failures else ()) if name not in known)

    def output(self) -> str:
        return self.log.read_text("utf-8", "replace") if self.log.exists() else self.excerpt


class ChangedFile(Record):
    path: str
    added: int
    removed: int
    deleted: bool


class Check(Record):
    base: str
    head: str
    commit: str
    """The task as one commit on `base`: what the gates saw and what Merge lands."""
    tree: str | None = None
    files: tuple[ChangedFile, ...]
    diff: Path
    gates: tuple[GateResult, ...] = ()
    proof: Proof | None = None
    flags: tuple[Phrase, ...] = ()
    remarks: tuple[Phrase, ...] = ()
    """Minor observations, which are shown on the card and block nothing."""
    scripts: tuple[str, ...] = ()
    """The changed files that the project's commands run, or that its agents read as rules."""
    secrets: tuple[str, ...] = ()
    """The changed files that seem to hold a secret."""
    accepted: str | None = None
    """Why a person let the failed gates through."""

    @property
    def failed(self) -> tuple[GateResult, ...]:
        return tuple(gate for gate in self.gates if not gate.passed)


async def add(tx: Tx, task_id: str, check: Check) -> None:
    await tx.insert("checks", task_id=task_id, result=check, created_at=time.time())


async def latest(db: Reader, task_id: str) -> Check | None:
    result = await db.value("SELECT result FROM checks WHERE task_id = ? ORDER BY id DESC LIMIT 1", task_id)
    return Check.model_validate(result) if result else None


async def latest_in_project(db: Reader, project_id: str) -> Check | None:
    sql = "SELECT max(checks.id) FROM tasks JOIN checks ON task_id = tasks.id WHERE project_id = ?"
    result = await db.value(f"SELECT result FROM checks WHERE id = ({sql})", project_id)
    return Check.model_validate(result) if result else None


async def of_task(db: Reader, task_id: str) -> list[Check]:
    rows = await db.rows("SELECT result FROM checks WHERE task_id = ? ORDER BY id", task_id)
    return [Check.model_validate(row[0]) for row in rows]
