"""The department that deploys: one deploy and one hook at a time for each project."""

from functools import partial
from typing import NamedTuple

from agents.departments import Department
from agents.deploys import offers
from agents.deploys.hook import drop_hooks, note_hook, run_hook
from agents.deploys.running import run_deploy
from agents.deploys.stage import merged_site
from agents.office import Office
from agents.rights import Right, may
from agents.workers import Jobs, Worker, keep_running
from storage import deploys, hooks, people
from storage.db import Tx
from storage.deploys import Deploy, State
from storage.events import Event
from storage.phrases import KinError, phrase


class _Turn(NamedTuple):
    project_id: str
    deploy_id: int


def release_departments(office: Office) -> list[Department]:
    reactions = {
        "task.merged": offers.after_merge,
        "work.stopped": _stop,
        "project.removed": offers.after_removal,
    }
    return [
        Department(
            workers=(partial(_keep_deploying, office), partial(_keep_offering, office)),
            reactions=reactions,
            decisions={offers.KIND: offers.carry_out},
        ),
        Department(workers=(partial(_keep_running_hooks, office),), reactions={"task.merged": note_hook}),
    ]


async def newest_commit(office: Office, project_id: str) -> str:
    return await (await merged_site(office, await offers.deployable(office.db, project_id), offers.KIND)).base()


async def _stop(tx: Tx, event: Event) -> None:
    """Only someone who could have started a deploy can cut one off."""
    person = await people.get(tx, event.person_id or 0)
    if person and may(person, Right.OWN):
        await drop_hooks(tx)
        for deploy in reversed(await deploys.approved(tx)):  # The queue first, so that none is offered again.
            await offers.cut_off(tx, deploy, phrase("It was stopped with /stop."))


async def _keep_deploying(office: Office) -> None:
    async def wanted(running: frozenset[_Turn]) -> dict[_Turn, Worker]:
        # A project's turn stays with the job that has it, even one that is only winding down.
        turns = {turn.project_id: turn.deploy_id for turn in running}
        return {
            _Turn(one.project_id, one.id): partial(run_deploy, office, one.id)
            for one in await deploys.approved(office.db)
            if turns.setdefault(one.project_id, one.id) == one.id
        }

    await keep_running(office.db, ["deploys"], Jobs(wanted))


async def _keep_offering(office: Office) -> None:
    async def wanted(running: frozenset[int]) -> dict[int, Worker]:
        return {one.id: partial(_offer, office, one) for one in await deploys.in_state(office.db, [State.REQUESTED])}

    await keep_running(office.db, ["deploys"], Jobs(wanted))


async def _offer(office: Office, deploy: Deploy) -> None:
    try:
        commit = await newest_commit(office, deploy.project_id)
    except KinError as error:
        async with office.db.transaction() as tx:
            await offers.finish(tx, deploy, State.NOT_RUN, error.phrase)
    else:
        async with office.db.transaction() as tx:
            await offers.offer(tx, deploy, commit)


async def _keep_running_hooks(office: Office) -> None:
    async def wanted(running: frozenset[int]) -> dict[int, Worker]:
        return {hook.id: partial(run_hook, office, hook) for hook in await hooks.due(office.db)}

    await keep_running(office.db, ["hooks"], Jobs(wanted))
