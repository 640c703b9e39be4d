"""Telling the owner of a broken override, once."""

from functools import partial

from agents.departments import Department
from agents.office import Office
from agents.workers import keep_up
from storage import outbox, projects, state
from storage.phrases import phrase

REPORTED = "overrides.reported"
MOST_AT_ONCE = 5


def override_watch(office: Office) -> Department:
    return Department(workers=(partial(keep_up, office.db, ["projects", "messages"], partial(_report, office)),))


async def _report(office: Office) -> None:
    """One that was mended is forgotten, so it is reported again if it comes back."""
    scopes = [None, *(project.id for project in await projects.active(office.db))]
    rosters = dict.fromkeys(office.rosters.of(scope) for scope in scopes)
    problems = {str(problem): problem for roster in rosters for problem in roster.problems}
    reported = await state.get(office.db, REPORTED) or []
    if problems.keys() == set(reported):
        return
    new = [problem for text, problem in problems.items() if text not in reported]
    async with office.db.transaction() as tx:
        await state.put(tx, REPORTED, list(problems) or None)
        for problem in new[:MOST_AT_ONCE]:
            notice = phrase("An override is broken, and Kin works without it. {problem}", problem=problem)
            await outbox.notify(tx, outbox.OWNER, notice)
        if rest := new[MOST_AT_ONCE:]:
            await outbox.notify(tx, outbox.OWNER, phrase("kin roles lists {count} more problems.", count=len(rest)))
