"""What Kin checks on a single step: promised files, acceptance criteria and leftover conflict markers."""

from agents.pipeline.site import Site
from storage import documents
from storage.db import Reader
from storage.steps import Report, Step


async def unmet(db: Reader, site: Site | None, step: Step, report: Report, commit: str | None) -> list[str]:
    """Each line is addressed to the step's agent."""
    missing = []
    if site and commit and step.conflicts:
        marked = await site.repository.unresolved(commit, step.conflicts)
        missing += [f"conflict markers remain in {path}" for path in marked]
    if report.outcome != "done":
        return missing
    if promised := [gate.removeprefix("artifact:").strip() for gate in step.spec.gates if gate.startswith("artifact:")]:
        handed = {one.name for one in await documents.of_task(db, step.task_id) if one.step_id == step.id}
        files = set(await site.repository.files(commit)) if site and commit else set()
        missing += [
            f"the file or document {name}"
            for name in promised
            if name not in files and not any(one.endswith(documents.safe_name(name)) for one in handed)
        ]
    if "checklist" in step.spec.gates:
        missing += [f"the criterion “{one.criterion}” is not met" for one in report.criteria if not one.met]
        if len({one.criterion for one in report.criteria}) < len(set(step.spec.criteria)):
            missing.append(f"an answer in `criteria` to each of: {'; '.join(step.spec.criteria)}")
    return missing
