"""The text of the issues, comments and pull requests that Kin writes."""

import re
import textwrap

from agents.runtime.clipping import clip
from agents.tasks.privacy import inert, is_private
from storage.db import Reader
from storage.integrations import pull_requests
from storage.tasks import checks, steps
from storage.tasks.checks import Check, GateResult, Proof
from storage.tasks.tasks import Status, Task

LONGEST_QUOTE = 20_000  # GitHub takes 65,536 characters.
PRIVATE = "The details are private, and stay in Kin."
OWN_BEGINS = "<!-- kin: each round rewrites what follows. Write above this line, or below kin:end. -->"
OWN_ENDS = "<!-- kin:end -->"
_OWN_UNMARKED = re.compile(
    r"^Kin's task (?s:.*?)^(?:(?:\| `.* s \|\s*)+|\*\*Gates:\*\* none are set.*\s*)"
    r"(?:The (?:failed gates were|branch also holds) .*\s*)*",
    re.MULTILINE,
)
"""Kin's part of a description that it wrote before it used the marks."""


def marker(name: str) -> str:
    return f"<!-- kin:{name} -->"


def issue_body(task: Task) -> str:
    return _paragraphs(f"Kin's task {task.id}.", PRIVATE if is_private(task) else _quoted(task.brief))


async def closing_comment(db: Reader, task: Task) -> str:
    if task.status is Status.CANCELLED:
        return f"Kin's task {task.id} was cancelled."
    pull = await pull_requests.of_task(db, task.id)
    landed = f" Merged as {task.merged}." if task.merged else " No code was changed."
    check = await checks.latest(db, task.id) if task.merged else None
    return _paragraphs(
        f"Done in Kin's task {task.id}.{landed}",
        f"Pull request: #{pull.number}" if pull and pull.merged else "",
        await _summary(db, task),
        _evidence(check) if check else "",
    )


async def pull_body(db: Reader, task: Task, check: Check, issue: int | None, *, shared: bool) -> str:
    return _paragraphs(
        f"Kin's task {task.id}" + (f", for issue #{issue}." if issue else "."),
        await _summary(db, task),
        _evidence(check),
        "The branch also holds commits by others, which the gates did not see." if shared else "",
    )


def with_own_part(description: str, own: str) -> str:
    """Replaces only the text between Kin's two markers, since people edit a pull request's description too."""
    if OWN_BEGINS not in description:
        description = _OWN_UNMARKED.sub(OWN_BEGINS + OWN_ENDS, description, count=1)
    before, _, rest = description.partition(OWN_BEGINS)
    after = rest.rpartition(OWN_ENDS)[2]
    return _paragraphs(before.strip(), OWN_BEGINS, own, OWN_ENDS, after.strip())


async def _summary(db: Reader, task: Task) -> str:
    if is_private(task):
        return PRIVATE
    planned = await steps.of_task(db, task.id)
    reports = "\n".join(f"- {step.spec.role}: {_gist(step.report.summary)}" for step in planned if step.report)
    return _quoted(_paragraphs(task.summary, reports))


def _gist(summary: str) -> str:
    """The first line of each paragraph, since a later round adds its own to the step's report."""
    return "\n  ".join(part.strip().partition("\n")[0] for part in summary.split("\n\n") if part.strip())


def _evidence(check: Check) -> str:
    """The checks' results. A gate's command and output are left out, since either may hold a secret."""
    rows = [f"| `{gate.name}` | {_outcome(gate)} | {gate.seconds:.0f} s |" for gate in check.gates]
    if not rows:
        return "**Gates:** none are set, so this is not checked."
    proof = {
        None: "",
        Proof.PROVEN: "**Proof:** the new test fails before the fix and passes after.",
        Proof.PASSES_WITHOUT_FIX: "**No proof:** the new test passes without the fix too.",
        Proof.FAILED_ALREADY: "**Partial proof:** the tests pass now, but failed even without the new one.",
        Proof.NO_TEST: "**No proof:** the change adds no test.",
        Proof.NOT_RUN: "**No proof:** the new test could not be run without the fix.",
        Proof.FLAKY: "**No proof:** without the fix, the new test failed only one run of two.",
        Proof.UNCLEAR: "**No proof:** the tests fail without the fix, but not visibly the new one.",
    }[check.proof]
    table = "\n".join(["| Gate | Result | Time |", "|---|---|---|", *rows])
    return _paragraphs(proof, table, "The failed gates were accepted by a person." if check.failed else "")


def _quoted(text: str) -> str:
    """The text in a code block that it cannot close, where a forge renders no link, picture or mention."""
    lines = inert(clip(text.strip(), LONGEST_QUOTE)).splitlines()
    wrapped = "\n".join(textwrap.fill(line, 100, break_on_hyphens=False) for line in lines)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", wrapped))])
    return f"{fence}text\n{wrapped}\n{fence}" if wrapped else ""


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def _outcome(gate: GateResult) -> str:
    known = f", but for {len(gate.known_failures)} failing on the base branch too" if gate.known_failures else ""
    return f"passed{known}" if gate.passed else "**failed**"
