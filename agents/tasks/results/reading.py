"""A gate's output as results test by test, and whether those account for the whole of its failure."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from agents.tasks.evidence import plain
from agents.tasks.results.runners import READERS
from agents.tasks.results.wrappers import commands_in
from storage.tasks.checks import FailedTests

MOST_FAILURES = 1000
LONGEST_LINE = 1000

_RUNNER = re.compile(r"\b(py\.?test|unittest|jest|vitest|mocha|rspec|phpunit|test)\b")
_STOPS_EARLY = re.compile(r"(^|\s)(--?(bail|failfast|fail-fast|stop-on-\w+)\b|-b\b)|(unittest|manage\.py).* -f\b")
_PREPARES = re.compile(r"\s*(cd|export|test|mkdir|rm|cp|source|\.) ")
_SCRIPT = re.compile(r"^[>$] (.+)$", re.MULTILINE)
"""npm, pnpm, Yarn and Bun print each script that they run."""
_MEMBERS_LINE = re.compile(r"^([\w@./-]+[ :]test[\w:-]*):(?: (.*))?$", re.MULTILINE)
"""pnpm starts a member's lines with `apps/web test: `, and Turborepo with `web:test: `."""


@dataclass(frozen=True)
class Results:
    failures: dict[str, str]
    passed: int | None
    complete: bool
    """Every test ran, and the failures that are named are the only reason for the gate to fail."""

    def stored(self) -> FailedTests | None:
        names = tuple(self.failures)[:MOST_FAILURES]
        complete = self.complete and len(names) == len(self.failures) and self.passed != 0
        return FailedTests(names=names, passed=self.passed, complete=complete) if names else None


def read_results(command: str, output: str, folder: Path | None = None) -> Results | None:
    """None if no known runner wrote the output. `folder` is the worktree, for the scripts that the command calls."""
    text = "\n".join(line[:LONGEST_LINE].rstrip() for line in plain(output).splitlines()) + "\n"
    members = _by_member(text)
    if not (summaries := [summary for part in (text, *members) for reader in READERS if (summary := reader(part))]):
        return None
    counts = [summary.passed for summary in summaries if summary.passed is not None]
    accounted = all(len(one.failures) == one.failed and not one.cut_short for one in summaries)
    scripts = [line for line in _SCRIPT.findall(text) if not line.startswith(" ")]
    return Results(
        failures={name: detail for summary in summaries for name, detail in summary.failures.items()},
        passed=sum(counts) if counts else None,
        complete=accounted and not members and all(_ends_with_all_tests(one, folder) for one in (command, *scripts)),
    )


def _by_member(text: str) -> list[str]:
    """What each member of a workspace printed. Their lines are mixed, since they run at once."""
    lines = defaultdict(list)
    for member, line in _MEMBERS_LINE.findall(text):
        lines[member].append(f"{line}\n")
    return ["".join(part) for part in lines.values()]


def _ends_with_all_tests(command: str, folder: Path | None) -> bool:
    """In `pytest && mypy`, one known failure would keep mypy from ever running, and nobody would be told."""
    if (parts := commands_in(command, folder)) is None:
        return False
    *earlier, last = parts or [""]
    followed = any(_RUNNER.search(part) and not _PREPARES.match(part) for part in earlier)
    # A script may name its runner by a variable, and then only a runner at the end shows that nothing follows.
    unsure = not (command.strip().rstrip(";").endswith(last) or _RUNNER.search(last))
    return not (followed or unsure) and not (_RUNNER.search(last) and _STOPS_EARLY.search(last))
