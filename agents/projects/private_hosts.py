"""Asking whether agents may reach a local or private address that setup used. It may be a mirror, or a database."""

from collections.abc import Iterable

from agents.projects.projects import change_setting
from agents.runtime.approvals import ask, decider
from storage.db import Tx
from storage.phrases import phrase
from storage.projects import learned_hosts, projects
from storage.projects.projects import Project
from storage.runtime.approvals import Approval, Choice, Proposal

KIND = "private_hosts"
ALLOW = Choice(key="allow", label=phrase("Allow"), tone="success")
DENY = Choice(key="deny", label=phrase("Deny"))


async def offer(tx: Tx, project: Project, addresses: Iterable[str]) -> None:
    """Asks once about each."""
    if new := await learned_hosts.add_private(tx, project.path, addresses):
        prompt = phrase(
            "Setup of {project} used {hosts}, on this machine or its private network. May agents and gates reach that"
            " too?\nAllow a package mirror. Deny a service that holds real data.",
            project=project.id,
            hosts=", ".join(new),
        )
        proposal = Proposal(
            kind=KIND, prompt=prompt, choices=(ALLOW, DENY), data={"hosts": new}, project_id=project.id, owner_only=True
        )
        await ask(tx, proposal)


async def carry_out(tx: Tx, approval: Approval) -> None:
    if approval.choice == ALLOW.key and approval.project_id:
        hosts = (*(await projects.get(tx, approval.project_id)).settings.hosts, *approval.data["hosts"])
        await change_setting(tx, await decider(tx, approval), approval.project_id, "hosts", list(dict.fromkeys(hosts)))
