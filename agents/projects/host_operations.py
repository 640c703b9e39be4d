"""Showing and forgetting the hosts that a project's unmerged code may reach."""

import asyncio

from agents.execution.process.packages import PackageSettings
from agents.projects.settings import shown
from agents.runtime.calls import Call
from agents.runtime.operations import operation
from agents.runtime.rights import Right
from storage.phrases import Phrase, phrase
from storage.projects import learned_hosts, projects


@operation(
    phrase("The hosts that a project's agents and gates may reach"),
    Right.OWN,
    writes=False,
    cli="project hosts PROJECT",
    chat="/hosts PROJECT",
)
async def list_hosts(call: Call, project: str) -> Phrase:
    found = await projects.get(call.db, project)
    packages = await asyncio.to_thread(PackageSettings.read)
    return phrase(
        "Recorded from setup of the merged code: {learned}\nIn your package settings: {registries}\n"
        "Allowed by you: {allowed}\nPorts of this machine: {ports}",
        registries=shown(", ".join(sorted({one.label for one in packages.registries}))),
        learned=shown(", ".join(await learned_hosts.of_repository(call.db, found.path))),
        allowed=shown(", ".join(found.settings.hosts)),
        ports=shown(", ".join(map(str, found.settings.ports))),
    )


@operation(
    phrase("Forget the hosts that were recorded from a project's setup"),
    Right.OWN,
    cli="project forget-hosts PROJECT",
    chat="/hosts forget PROJECT",
)
async def forget_hosts(call: Call, project: str) -> Phrase:
    await learned_hosts.forget(call.tx, (await projects.get(call.db, project)).path)
    return phrase("Forgotten. The next setup of the merged code records what it still needs.")
