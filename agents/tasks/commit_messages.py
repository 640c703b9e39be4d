"""The message of a task's commit: what changed, in its author's words and the repository's convention."""

import re
from collections.abc import Sequence

from storage.tasks.steps import Report, Step
from storage.tasks.tasks import Task

SUBJECTS_READ = 20
LINE_LENGTH = 300

_CONVENTIONAL = re.compile(r"(feat|fix|chore|docs|refactor|test|build|ci|perf|style|revert)(\([^)]*\))?!?: ")


def commit_message(task: Task, team: Sequence[Step], authors: Sequence[Step], earlier: Sequence[str], bug: bool) -> str:
    """`earlier` are the subjects of the branch's newest commits. A stranger's title never goes into the message."""
    reports = [step.report for step in authors if step.report]
    subject, _, body = _description(task, reports).strip().partition("\n")
    subject = " ".join(subject.split())[:LINE_LENGTH].rstrip(".") or task.id
    if not _CONVENTIONAL.match(subject) and 2 * sum(1 for one in earlier if _CONVENTIONAL.match(one)) > len(earlier):
        kind = "revert" if task.reverts else "chore" if task.combines else "fix" if bug else "feat"
        subject = f"{kind}: {subject if subject[1:2].isupper() else subject[0].lower() + subject[1:]}"
    elif re.match(r"[a-z]+ ", subject) and 2 * sum(one[:1].isupper() for one in earlier) > len(earlier):
        subject = subject[0].upper() + subject[1:]
    asked = "" if task.source.untrusted or task.is_mechanical else f"Asked: {task.title}"
    lines = "\n".join(f"- {step.spec.role}: {step.report.headline[:LINE_LENGTH]}" for step in team if step.report)
    if task.owner_only:  # Teammates read the history, and a report may quote what they may not see.
        return f"{subject} ({task.id})"
    return "\n\n".join(part for part in (f"{subject} ({task.id})", body.strip() or lines, asked) if part)


def _description(task: Task, reports: Sequence[Report]) -> str:
    if task.is_mechanical:
        return task.title
    if len(reports) == 1:
        return reports[0].commit_message or reports[0].headline
    # Each of several authors knows only its own part, and the plan's summary covers them all.
    return task.summary.partition("\n")[0] or ("" if task.source.untrusted else task.title)
