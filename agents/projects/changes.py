"""Changing a setting or removing a project remotely: a card shows the exact change, and a tap applies it."""

from functools import partial

from agents.projects import private_hosts, secrets
from agents.projects.projects import remove_project
from agents.projects.settings import Change, apply_change, read_change, shown
from agents.runtime.approvals import APPROVE, DISCARD, ask, decider
from agents.runtime.context import AppContext
from agents.runtime.features import Feature
from agents.runtime.rights import Right, require
from storage.auth.people import Person
from storage.config import project_secrets
from storage.config.home import Home
from storage.config.settings import Config
from storage.db import Tx
from storage.phrases import Phrase, phrase
from storage.projects import projects
from storage.runtime import outbox
from storage.runtime.approvals import Approval, Proposal
from storage.runtime.outbox import Address

UNSANDBOXED = (
    *("deploy", "health_check", "rollback", "metrics", "after_task", "services_up", "services_down"),
    *("ops", "counts"),
)


def changes_feature(app: AppContext) -> Feature:
    return Feature(
        approval_handlers={
            "setting": partial(_change, app.config),
            "project_removal": partial(_remove, app.home),
            private_hosts.KIND: private_hosts.carry_out,
            secrets.APPROVAL: partial(secrets.carry_out, app.home),
        }
    )


async def propose_change(
    tx: Tx, config: Config, actor: Person, address: Address, project: str | None, name: str, typed: str
) -> Approval:
    change = await read_change(tx, config, actor, project, name, typed)
    prompt = phrase("Change {name} for {owner}?", name=change.name, owner=change.project or "Kin")
    detail = f"− {shown(change.old)}\n+ {shown(change.new)}"
    return await _ask(tx, "setting", with_warning(prompt, change), address, change.project, detail, change.model_dump())


def with_warning(prompt: Phrase, *changes: Change) -> Phrase:
    if any(one.name.partition(".")[0] in UNSANDBOXED and not one.reset for one in changes):
        return phrase("{question}\n⚠️ This command runs outside the sandbox, with your keys.", question=prompt)
    return prompt


async def propose_removal(tx: Tx, actor: Person, address: Address, project_id: str) -> Approval:
    require(actor, Right.OWN)
    project = await projects.get(tx, project_id)
    prompt = phrase("Remove {project} from Kin?\nIts repository and its history are kept.", project=project.id)
    return await _ask(tx, "project_removal", prompt, address, project.id, str(project.path), {})


async def _ask(
    tx: Tx, kind: str, prompt: Phrase, address: Address, project_id: str | None, detail: str, data: dict[str, object]
) -> Approval:
    proposal = Proposal(
        kind=kind,
        prompt=prompt,
        choices=(APPROVE, DISCARD),
        detail=detail,
        data=data,
        address=address,
        project_id=project_id,
        owner_only=True,
    )
    return await ask(tx, proposal)


async def _change(config: Config, tx: Tx, approval: Approval) -> None:
    if approval.choice == APPROVE.key:
        change = Change.model_validate(approval.data)
        await apply_change(tx, config, await decider(tx, approval), change)
        done = phrase(
            "{owner}: {name} is now {value}", owner=change.project or "Kin", name=change.name, value=shown(change.new)
        )
        await outbox.notify(tx, approval.address, done, ring=False)


async def _remove(home: Home, tx: Tx, approval: Approval) -> None:
    if approval.choice == APPROVE.key and approval.project_id:
        await remove_project(tx, await decider(tx, approval), approval.project_id)
        project_secrets.forget(home, approval.project_id)
        await outbox.notify(tx, approval.address, phrase("Removed {project}.", project=approval.project_id), ring=False)
