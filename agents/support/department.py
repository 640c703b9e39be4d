"""The support desk as a department: its workers, and what it follows elsewhere."""

from functools import partial

from agents.departments import Department
from agents.office import Office
from agents.support import bots, clients, editing, erasure, fixes, holding, notices, screenshots, ticketing
from agents.support.responder import Responder
from agents.workers import keep_running, keep_up


def support_department(office: Office, responder: Responder) -> Department:
    db = office.db
    return Department(
        workers=(
            partial(keep_running, db, ["client_messages", "tickets"], responder.jobs),
            partial(keep_up, db, ["state", "tasks"], partial(erasure.sweep, db, office.home)),
            partial(keep_up, db, [], partial(screenshots.expire, db)),
        ),
        reactions={
            "task.opened": fixes.on_opened,
            "task.done": fixes.on_done,
            "task.cancelled": fixes.on_cancelled,
            "task.deployed": fixes.on_deployed,
            "project.removed": bots.on_project_removed,
            "work.stopped": clients.on_stop,
        },
        decisions={
            notices.REPLY: holding.carry_out,
            notices.MATTER: holding.carry_out,
            notices.FIX: fixes.carry_out,
            notices.TICKET: ticketing.carry_out,
            bots.OFFER: bots.carry_out,
            editing.EDIT: editing.carry_out,
        },
    )
