"""The department that deploys: one deploy and one hook at a time for each project."""

from functools import partial
from typing import NamedTuple

from agents.departments import Department
from agents.deploys import offers
from agents.deploys.hook import drop_hooks, note_hook, run_hook
from agents.deploys.running import run_deploy
from agents.deploys.stage import merged_site
from agents.failures import explained
from agents.office import Office
from agents.rights import Right
from agents.stopping import stopper
from agents.workers import Jobs, Worker, keep_running
from storage import deploys, hooks
from storage.db import Tx
from storage.deploys import Deploy, State
from storage.events import Event
from storage.phrases import phrase


class _Turn(NamedTuple):
    project_id: str
    deploy_id: int


class Releases:
    def __init__(self, office: Office) -> None:
        self._db = office.db
        self._offers = Jobs(partial(_offers_due, office))
        self.deploys = Jobs(partial(_deploys_due, office))
        self.hooks = Jobs(partial(_hooks_due, office))

    def departments(self) -> list[Department]:
        deploying = Department(
            workers=tuple(partial(keep_running, self._db, ["deploys"], jobs) for jobs in (self.deploys, self._offers)),
            reactions={
                "task.merged": offers.after_merge,
                "work.stopped": _stop,
                "project.removed": offers.after_removal,
            },
            decisions={offers.KIND: offers.carry_out},
        )
        hooking = partial(keep_running, self._db, ["hooks"], self.hooks)
        return [deploying, Department(workers=(hooking,), reactions={"task.merged": note_hook})]


async def newest_commit(office: Office, project_id: str) -> str:
    return await (await merged_site(office, await offers.deployable(office.db, project_id), offers.KIND)).base()


async def _stop(tx: Tx, event: Event) -> None:
    """Only someone who could have started a deploy can cut one off."""
    if await stopper(tx, event, Right.OWN):
        await drop_hooks(tx)
    for deploy in reversed(await deploys.approved(tx)):  # The queue first, so that none is offered again.
        if await stopper(tx, event, Right.OWN, began=deploy.created_at):
            await offers.cut_off(tx, deploy, phrase("It was stopped with /stop."))


async def _deploys_due(office: Office, running: frozenset[_Turn]) -> dict[_Turn, Worker]:
    # A project's turn stays with the job that has it, even one that is only winding down.
    turns = {turn.project_id: turn.deploy_id for turn in running}
    return {
        _Turn(one.project_id, one.id): partial(run_deploy, office, one.id)
        for one in await deploys.approved(office.db)
        if turns.setdefault(one.project_id, one.id) == one.id
    }


async def _hooks_due(office: Office, running: frozenset[int]) -> dict[int, Worker]:
    return {hook.id: partial(run_hook, office, hook) for hook in await hooks.due(office.db)}


async def _offers_due(office: Office, running: frozenset[int]) -> dict[int, Worker]:
    return {one.id: partial(_offer, office, one) for one in await deploys.in_state(office.db, [State.REQUESTED])}


async def _offer(office: Office, deploy: Deploy) -> None:
    try:
        commit = await newest_commit(office, deploy.project_id)
    except Exception as error:
        why = explained(error, f"The offer of deploy {deploy.id}")
        async with office.db.transaction() as tx:
            await offers.finish(tx, deploy, State.NOT_RUN, why)
    else:
        async with office.db.transaction() as tx:
            await offers.offer(tx, deploy, commit)
