"""Events as sentences, for the audit log and a task's live log."""

from collections import defaultdict

from agents.auth.audit import AuditView
from agents.projects.settings import shown
from bot.cards.figures import short
from bot.locales.words import Words
from storage.phrases import phrase
from storage.runtime.events import Event

LONGEST_VALUE = 200

SENTENCES = {
    "task.opened": phrase("opened the task “{title}”"),
    "task.planning": phrase("planning began"),
    "task.plan_review": phrase("the plan waits for approval"),
    "task.queued": phrase("the task joined the queue"),
    "task.running": phrase("the team went to work"),
    "task.checking": phrase("Kin began to check the work"),
    "task.ready": phrase("the work waits for a decision"),
    "task.merging": phrase("merging began"),
    "task.done": phrase("the task is done"),
    "task.failed": phrase("the task stopped and needs a person"),
    "task.cancelled": phrase("the task was cancelled"),
    "task.merged": phrase("merged as {commit}"),
    "task.proposed": phrase("{commit} went to a pull request"),
    "task.deployed": phrase("went live with {commit}"),
    "task.rolled_back": phrase("its deploy was rolled back"),
    "task.steered say": phrase("told the team: {text}"),
    "task.steered run": phrase("started the task"),
    "task.steered pause": phrase("paused the task"),
    "task.steered resume": phrase("resumed the task"),
    "task.steered cancel": phrase("cancelled the task"),
    "task.steered retry": phrase("asked for a retry"),
    "task.steered gates": phrase("ran the gates again"),
    "task.steered priority": phrase("set the priority to {priority}"),
    "task.steered model": phrase("changed the model or the effort"),
    "task.steered depend": phrase("made the task wait for {on}"),
    "step.started": phrase("{role} started"),
    "step.done": phrase("{role} finished"),
    "step.answered": phrase("{role} answered, and changed no file"),
    "step.failed": phrase("{role} failed: {why}"),
    "step.reopened": phrase("the work went back to {role}"),
    "gate.ran True": phrase("the gate {name} passed"),
    "gate.ran False": phrase("the gate {name} failed"),
    "document.added": phrase("{name} was handed over"),
    "work.stopped": phrase("stopped all work"),
    "approval.asked": phrase("Kin asked for a decision"),
    "approval.decided": phrase("the decision was “{choice}”"),
    "approval.withdrawn": phrase("the question is no longer needed"),
    "approval.refused": phrase("the decision could not be carried out"),
    "deploy.requested": phrase("asked for a deploy"),
    "deploy.offered": phrase("a deploy of {commit} was offered"),
    "deploy.queued": phrase("approved the deploy of {commit}"),
    "deploy.declined": phrase("declined the deploy of {commit}"),
    "deploy.deploying": phrase("the deploy of {commit} began"),
    "deploy.checking": phrase("the health check of {commit} began"),
    "deploy.uncertain": phrase("the deploy of {commit} is uncertain"),
    "deploy.healthy": phrase("{commit} is live and healthy"),
    "deploy.failed": phrase("the deploy of {commit} failed"),
    "deploy.rolled_back": phrase("{commit} was rolled back"),
    "command.queued": phrase("asked to run {name}"),
    "command.done": phrase("{name} succeeded"),
    "command.failed": phrase("{name} failed"),
    "command.uncertain": phrase("the outcome of {name} is uncertain"),
    "command.not_run": phrase("{name} was not run"),
    "incident.investigated": phrase("had incident {incident_id} investigated"),
    "incident.muted": phrase("muted incident {incident_id}"),
    "incident.unmuted": phrase("unmuted incident {incident_id}"),
    "webhook.changed": phrase("changed the secret of the webhook"),
    "issue.wanted": phrase("asked for an issue on the forge"),
    "issue.opened": phrase("an issue was opened: {url}"),
    "pull_request.sent": phrase("the pull request was sent: {url}"),
    "analysis.asked": phrase("ordered report {report_id}"),
    "analysis.stopped": phrase("stopped report {report_id}"),
    "onboarding.opened": phrase("asked Kin to take on {path}"),
    "project.added": phrase("added the project at {path}"),
    "project.changed": phrase("set {name} to {value}"),
    "project.replaced": phrase("changed the project's settings"),
    "project.removed": phrase("removed the project"),
    "project.linked": phrase("linked the project to {other}"),
    "project.unlinked": phrase("unlinked the project from {other}"),
    "project.secret_changed False": phrase("set the secret {name}"),
    "project.secret_changed True": phrase("removed the secret {name}"),
    "settings.changed": phrase("set {name} to {value}"),
    "decision.added": phrase("wrote down the decision “{title}”"),
    "decision.corrected": phrase("corrected the decision “{title}”"),
    "decision.retired": phrase("retired the decision “{title}”"),
    "schedule.added": phrase("added the schedule {name}"),
    "schedule.changed": phrase("changed the schedule {name}"),
    "schedule.paused": phrase("switched off the schedule {name}"),
    "schedule.resumed": phrase("switched on the schedule {name}"),
    "schedule.removed": phrase("removed the schedule {name}"),
    "schedule.ran": phrase("ran schedule {schedule_id}"),
    "note.added": phrase("wrote note {note_id}"),
    "note.archived": phrase("archived note {note_id}"),
    "note.restored": phrase("restored note {note_id}"),
    "note.planned": phrase("made a task of note {note_id}"),
    "person.invited": phrase("invited a {role}"),
    "person.joined": phrase("joined the team as {role}"),
    "person.changed": phrase("made {name} a {role}"),
    "person.removed": phrase("removed {name} from the team"),
    "link.issued": phrase("made a sign-in link"),
    "session.issued": phrase("signed in ({name})"),
    "session.revoked": phrase("ended a session ({name})"),
    "token.issued": phrase("made the token “{name}”"),
    "token.revoked": phrase("revoked the token “{name}”"),
    "client_bot.added": phrase("added the client bot @{username}"),
    "mailbox.added": phrase("connected the mailbox {address}"),
    "mailbox.removed": phrase("disconnected the mailbox"),
    "client_bot.removed": phrase("removed the client bot"),
    "desk.changed": phrase("changed the support setting {name}"),
    "client.written_to": phrase("wrote to client #{client}"),
    "client.relayed": phrase("passed on the words of client #{client}"),
    "client.erased": phrase("erased client #{client}"),
    "client.taken": phrase("took over client #{client}"),
    "client.open": phrase("gave client #{client} back to the bot"),
    "client.blocked": phrase("blocked client #{client}"),
    "ticket.filed": phrase("a client's ticket was filed"),
    "ticket.joined": phrase("another client's ticket joined"),
    "ticket.started_unasked": phrase("Kin started on the ticket without asking"),
    "ticket.moved": phrase("moved a ticket to {into}"),
}
"""By kind, then the value of its field in `VARIES_BY`. A placeholder names a field of the event."""
VARIES_BY = {"task.steered": "what", "gate.ran": "passed", "project.secret_changed": "removed"}


def sentence(words: Words, event: Event) -> str:
    """A kind with no sentence of its own is spelt out, with its fields."""
    values = {name: short(shown(value), LONGEST_VALUE) for name, value in event.data.items()}
    if event.kind == "task.opened" and "title" in values:
        values["title"] = short(shown(words.own(event.data["title"])), LONGEST_VALUE)
    if "commit" in values:
        values["commit"] = values["commit"][:7]
    kind = event.kind
    if kind in VARIES_BY:
        kind += f" {event.data.get(VARIES_BY[kind], False)}"
    elif kind == "project.changed" and not event.data.get("name"):
        kind = "project.replaced"
    if kind in SENTENCES:
        return words.shipped(SENTENCES[kind].template).format_map(defaultdict(str, values))
    details = ", ".join(f"{name} {value}" for name, value in values.items() if event.data[name])
    return ": ".join(filter(None, [kind.replace(".", " "), details])).replace("_", " ")


def audit_sentence(words: Words, entry: AuditView) -> str:
    """What the person did. It follows their name."""
    if not (entry.question and entry.answer):
        return sentence(words, entry)
    question = short(words.say(entry.question).partition("\n")[0], LONGEST_VALUE)
    said = words.t("answered “{answer}” to “{question}”", answer=words.say(entry.answer), question=question)
    return ": ".join(filter(None, [said, short(entry.data.get("comment") or "", LONGEST_VALUE)]))


def audit_line(words: Words, entry: AuditView) -> str:
    outcome = short(words.say(entry.outcome.said), 2 * LONGEST_VALUE) if entry.outcome else ""
    return " · ".join(filter(None, [audit_sentence(words, entry), entry.task_id or entry.project_id, outcome]))
