"""Learning where a project's packages come from, when its setup failed before it showed that."""

import asyncio
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from posixpath import basename

from agents.execution.process.sandbox import open_sandbox
from agents.roster.presets import matching_presets
from agents.runtime.context import AppContext
from agents.tasks.workspace import bare_policy
from storage.projects import learned_hosts

SECONDS = 45


async def learn_registries(app: AppContext, repository: Path, files: Iterable[str], empty: Path) -> None:
    """Runs the probes of its stacks. Nothing of the repository's is in reach, so it cannot choose the hosts."""
    presets = matching_presets(app.rosters.of(None).presets, set(map(basename, files)))
    if probes := {f'cd "$TMPDIR" && {preset.probe}' for preset in presets if preset.probe}:
        async with open_sandbox(replace(await bare_policy(app, empty), merged=True)) as sandbox:
            await asyncio.gather(*(sandbox.run(probe, seconds=SECONDS) for probe in probes))
        async with app.db.transaction() as tx:
            await learned_hosts.add(tx, repository, sandbox.network.dialer.reached)
