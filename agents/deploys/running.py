"""Carrying out one approved deploy: the command, the health check, and the rollback if either fails."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from agents.deploys import offers, shipping
from agents.deploys.stage import merged_site, stage
from agents.failures import explained
from agents.office import Office
from agents.pipeline.evidence import trouble
from agents.pipeline.lifecycle import Overtaken
from agents.pipeline.site import Site
from agents.process.command import run_trusted
from agents.process.program import Finished
from storage import deploys
from storage.db import Reader
from storage.deploys import APPROVED, UNDER_WAY, Deploy, State
from storage.phrases import KinError, Phrase, phrase

COMMAND_SECONDS = 1800
HEALTH_SECONDS = 60
HEALTH_PAUSE = 3
MAY_BE_LIVE = (State.HEALTHY, State.FAILED, State.UNCERTAIN)


async def run_deploy(office: Office, deploy_id: int) -> None:
    """Leaves the deploy ended. One that is found under way was cut off, and is never taken up again."""
    try:
        deploy = await _current(office.db, deploy_id)
        if deploy.state in UNDER_WAY:
            raise KinError("Kin went down while it was under way.")
        await (await _begin(office, deploy)).run()
    except Overtaken:
        return
    except Exception as error:
        why = explained(error, f"The deploy {deploy_id}")
        async with office.db.transaction() as tx:
            await offers.cut_off(tx, await deploys.get(tx, deploy_id), why)


async def _current(db: Reader, deploy_id: int) -> Deploy:
    deploy = await deploys.get(db, deploy_id)
    if deploy.state not in APPROVED:
        raise Overtaken
    return deploy


async def _begin(office: Office, deploy: Deploy) -> "_Rollout":
    site = await merged_site(office, await offers.deployable(office.db, deploy.project_id), offers.KIND)
    await _refuse_outdated(office.db, site, deploy.revision)
    folder = await stage(site, str(deploy.id), deploy.revision, deploys.logs(office.home, deploy) / "setup.log")
    return _Rollout(office, site, deploy, folder, await deploys.live(office.db, deploy.project_id))


async def _refuse_outdated(db: Reader, site: Site, commit: str) -> None:
    repository, branch = site.repository, site.project.branch
    tip = await site.base()
    if commit == tip:
        return
    if not await repository.contains(tip, commit):
        raise KinError("{commit} is no longer on {branch}.", commit=commit[:7], branch=branch)
    for other in await deploys.since_live(db, site.project.id):
        if other.state in MAY_BE_LIVE and not await repository.contains(commit, other.revision):
            raise KinError("A newer commit, {commit}, has been deployed since.", commit=other.revision[:7])


@dataclass(frozen=True)
class _Rollout:
    office: Office
    site: Site
    deploy: Deploy
    folder: Path
    before: Deploy | None

    @property
    def _previous(self) -> str:
        return self.before.revision if self.before else ""

    async def run(self) -> None:
        carried = await shipping.carried_by(self.office.db, self.site.repository, self.deploy)
        await self._enter(State.DEPLOYING)
        ran = await self._command("deploy", self.site.project.settings.deploy or "", self.deploy.revision)
        if not ran.ok:
            return await self._roll_back(phrase("The deploy command failed."), ran)
        await self._enter(State.CHECKING)
        if sick := await self._sickness("health", self.deploy.revision):
            return await self._roll_back(phrase("The health check failed."), sick)
        return await self._succeed(carried)

    async def _succeed(self, carried: list[str]) -> None:
        unchecked = () if self.site.project.settings.health_check else (phrase("No health check is set."),)
        # The release before this one stays, since a rollback may point back at its files.
        with suppress(KinError, OSError):
            await self.site.clear(keep={str(one.id) for one in (self.deploy, self.before) if one})
        async with self.office.db.transaction() as tx:
            await offers.finish(tx, await _current(tx, self.deploy.id), State.HEALTHY, *unchecked)
            await shipping.announce(tx, self.deploy, carried)

    async def _roll_back(self, why: Phrase, failure: Finished) -> None:
        state, output = State.FAILED, trouble(failure)
        if (command := self.site.project.settings.rollback) is None:
            outcome = phrase("No rollback command is set.")
        else:
            await self._enter(State.ROLLING_BACK)
            ran = await self._command("rollback", command, self.deploy.revision)
            if not ran.ok:
                outcome, output = phrase("The rollback failed too."), f"{output}\n\n{trouble(ran)}"
            elif await self._sickness("health-after-rollback", self._previous):
                outcome = phrase("The rollback ran, but the health check still fails.")
            else:
                state, outcome = State.ROLLED_BACK, phrase("The rollback succeeded.")
        async with self.office.db.transaction() as tx:
            await offers.finish(tx, await _current(tx, self.deploy.id), state, why, outcome, excerpt=output)

    async def _sickness(self, name: str, expected: str) -> Finished | None:
        """The last failure, if the health check did not pass in the time that a service gets to come up."""
        command, deadline = self.site.project.settings.health_check, time.monotonic() + HEALTH_SECONDS
        while command and not (ran := await self._command(name, command, expected, HEALTH_SECONDS / 2)).ok:
            if time.monotonic() + HEALTH_PAUSE > deadline:
                return ran
            await asyncio.sleep(HEALTH_PAUSE)
        return None

    async def _enter(self, state: State) -> None:
        """Stored before the command starts, so that a crash can never make it run twice."""
        async with self.office.db.transaction() as tx:
            await offers.move(tx, await _current(tx, self.deploy.id), state, previous=self._previous)

    async def _command(self, name: str, command: str, commit: str, seconds: float = COMMAND_SECONDS) -> Finished:
        env = {"KIN_PROJECT": self.site.project.id, "KIN_COMMIT": commit, "KIN_PREVIOUS_COMMIT": self._previous}
        log = deploys.logs(self.office.home, self.deploy) / f"{name}.log"
        return await run_trusted(command, self.folder, seconds=seconds, log=log, env=env)
