"""How well the team works: whose commits fail the gates, how often work goes back, and how long a merge takes."""

from collections import Counter
from collections.abc import Callable, Sequence
from datetime import datetime
from statistics import fmean, median
from zoneinfo import ZoneInfo

from agents.costs import read_period
from agents.team.roles import Writes
from agents.team.roster import Rosters
from agents.views import scope
from storage import quality
from storage.db import Reader
from storage.people import Person
from storage.quality import Verdicts
from storage.record import Record

MOST_ROUNDS = 4


class Failures(Record):
    name: str
    checks: int
    failed: int


class QualityReport(Record):
    checks: int
    failed: int
    by_role: tuple[Failures, ...]
    by_model: tuple[Failures, ...]
    merged: int
    mean_rounds: float | None
    by_rounds: tuple[int, ...]
    """How many merged tasks took one round, two, three, and four or more."""
    median_seconds: float | None
    """From opening a task to its merge, waiting included."""
    longest_seconds: float | None


async def quality_report(
    db: Reader, rosters: Rosters, person: Person, zone: ZoneInfo, period: str = "30d", project: str | None = None
) -> QualityReport:
    projects, now = await scope(db, person, project), datetime.now(zone)
    everything = period.strip().lower() == "all"
    since, until = (0.0, now.timestamp()) if everything else (end.timestamp() for end in read_period(period, now))
    roles = rosters.of(projects[0] if project and projects else None).roles
    coders = [name for name, role in roles.items() if role.writes is Writes.CODE]
    verdicts = await quality.verdicts(db, projects, since, until, coders)
    merges = await quality.merges(db, projects, since, until)
    seconds, rounds = [took for took, _ in merges], [sent_back + 1 for _, sent_back in merges]
    spread = Counter(min(count, MOST_ROUNDS) for count in rounds)
    return QualityReport(
        checks=sum(one.checks for one in verdicts),
        failed=sum(one.failed for one in verdicts),
        by_role=_failures(verdicts, lambda one: one.role),
        by_model=_failures(verdicts, lambda one: one.model),
        merged=len(merges),
        mean_rounds=fmean(rounds) if merges else None,
        by_rounds=tuple(spread[count] for count in range(1, MOST_ROUNDS + 1)),
        median_seconds=median(seconds) if merges else None,
        longest_seconds=max(seconds, default=None),
    )


def _failures(verdicts: Sequence[Verdicts], name: Callable[[Verdicts], str]) -> tuple[Failures, ...]:
    """The worst first."""
    checks, failed = Counter[str](), Counter[str]()
    for one in verdicts:
        checks[name(one)] += one.checks
        failed[name(one)] += one.failed
    found = (Failures(name=key, checks=count, failed=failed[key]) for key, count in checks.items())
    return tuple(sorted(found, key=lambda one: -one.failed / one.checks))
