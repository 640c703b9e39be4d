"""The workers and handlers of the support desk."""

from functools import partial

from agents.deploys.events import TaskDeployed, TaskRolledBack
from agents.projects.events import ProjectRemoved
from agents.runtime.context import AppContext
from agents.runtime.features import Feature, subscribe
from agents.runtime.workers import keep_running, keep_up
from agents.support import (
    bots,
    clients,
    connections,
    editing,
    erasure,
    files,
    fixes,
    holding,
    notices,
    ticketing,
    waiting,
)
from agents.support.responder import Responder
from agents.tasks.events import TaskCancelled, TaskDone, TaskOpened, WorkStopped
from storage.db import Tx
from storage.support import channels, conversations, tickets
from storage.support.conversations import ClientDisposition
from storage.support.desks import OFFER
from storage.support.tickets import TicketStage


def support_feature(app: AppContext, responder: Responder) -> Feature:
    db = app.db
    return Feature(
        stoppable=(responder.jobs,),
        workers=(
            partial(keep_running, db, responder.jobs),
            partial(keep_up, db, partial(erasure.sweep, db, app.home)),
            partial(keep_up, db, partial(files.expire, db), only=()),
            partial(keep_up, db, partial(waiting.ask_about_long_waits, db)),
        ),
        event_handlers=(
            subscribe(TaskOpened, fixes.on_opened),
            subscribe(TaskDone, fixes.on_done),
            subscribe(TaskCancelled, fixes.on_cancelled),
            subscribe(TaskDeployed, fixes.on_release),
            subscribe(TaskRolledBack, fixes.on_release),
            subscribe(ProjectRemoved, _close_desk),
            subscribe(WorkStopped, clients.on_stop),
        ),
        approval_handlers={
            notices.REPLY: holding.carry_out,
            notices.MATTER: holding.carry_out,
            notices.FIX: fixes.carry_out,
            notices.TICKET: ticketing.carry_out,
            OFFER: bots.carry_out,
            editing.EDIT: editing.carry_out,
        },
    )


async def _close_desk(tx: Tx, event: ProjectRemoved) -> None:
    """Disconnects a removed project's channels and empties its queue, since nobody would read what the agents write."""
    project_id = event.project_id or ""
    for channel in await channels.of_project(tx, project_id):
        await connections.disconnect(tx, channel)
    for one in await conversations.waiting(tx):
        if one.project_id == project_id:
            await conversations.settle(tx, await conversations.pending(tx, one.id), ClientDisposition.HANDED)
    for ticket in await tickets.newest(tx, (project_id,), (TicketStage.MERGED, TicketStage.HELD), limit=-1):
        await fixes.close(tx, ticket)
