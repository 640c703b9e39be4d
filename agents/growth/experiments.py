"""The life of an experiment: starting it, checking its counts, and keeping one variant."""

import time
from datetime import datetime

from agents.growth.collecting import last_morning
from agents.growth.commands import printed_by, unusable
from agents.growth.output import read_totals
from agents.growth.verdicts import effect, forecast, judge
from agents.growth.wording import effect_phrase, verdict_phrase
from agents.memory.decisions import add_decision
from agents.projects.events import ProjectRemoved
from agents.projects.projects import change_setting
from agents.runtime.context import AppContext
from agents.runtime.failures import explained
from agents.tasks.pipeline.lifecycle import open_task
from storage.auth import people
from storage.auth.people import Person
from storage.config.secrets import redact
from storage.db import Reader, Tx
from storage.errors import KinError, NotFound
from storage.growth import experiments
from storage.growth.experiments import Experiment, ExperimentVerdict, Totals, Variant
from storage.memory.memory import DecisionKind, NewDecision
from storage.projects import projects
from storage.projects.projects import Project
from storage.runtime import outbox
from storage.runtime.outbox import OWNER, Address
from storage.tasks import wording
from storage.tasks.tasks import NewTask


async def named(db: Reader, project_id: str, name: str) -> Experiment:
    if found := await experiments.find(db, (await projects.get(db, project_id)).id, name):
        return found
    raise NotFound("There is no experiment {name}.", name=name)


async def check_name_is_free(db: Reader, project_id: str, name: str) -> None:
    if (old := await experiments.find(db, project_id, name)) and not old.closed_at:
        raise KinError(
            "{project} already has the experiment {name}. Stop it first, or use another name.",
            project=project_id,
            name=name,
        )


async def start(tx: Tx, actor: Person, project_id: str, name: str, counts: str, hypothesis: str) -> Experiment:
    project = await projects.get(tx, project_id)
    await check_name_is_free(tx, project.id, name)
    await change_setting(tx, actor, project.id, f"counts.{name}", counts)
    experiment = await experiments.add(tx, project.id, name, redact(hypothesis))
    await show(tx, experiment, ring=False)
    return experiment


async def show(tx: Tx, experiment: Experiment, to: Address = OWNER, *, ring: bool = True) -> None:
    await outbox.post(tx, to, "experiment", slot=experiment.slot, ring=ring, experiment=experiment.id)


def is_due(project: Project, experiment: Experiment, now: datetime) -> bool:
    watched = experiment.verdict is ExperimentVerdict.RUNNING and not project.settings.paused
    return experiment.asked_at > experiment.ran_at or (watched and experiment.ran_at < last_morning(now))


async def check(app: AppContext, experiment_id: int) -> None:
    """Only the process that has claimed the home may, one check at a time, or an older count could seem to shrink."""
    experiment = await experiments.get(app.db, experiment_id)
    began, setting, totals, problem = max(time.time(), experiment.asked_at), f"counts.{experiment.name}", None, None
    try:
        project = await projects.get(app.db, experiment.project_id)
        if (command := project.settings.counts.get(experiment.name)) is None:
            raise KinError("That setting is no longer there.")
        totals = read_totals(await printed_by(app, project, command)).model_copy(update={"at": began})
    except Exception as error:
        problem = unusable(experiment.project_id, setting, explained(error, f"The experiment {experiment_id}"))
    async with app.db.transaction() as tx:
        if (await experiments.change(tx, experiment_id, ran_at=began, problem=problem)).closed_at:
            return
        if totals:
            await _record(tx, experiment, totals)
        elif problem and not experiment.problem:
            await outbox.notify(tx, OWNER, problem)
        await outbox.redraw(tx, experiment.slot)


async def _record(tx: Tx, before: Experiment, totals: Totals) -> None:
    """A verdict never goes back to `running`, and `invalid` is final."""
    verdict, reason = judge(totals, before.latest)
    if before.verdict is ExperimentVerdict.INVALID or (
        verdict is ExperimentVerdict.RUNNING and verdict is not before.verdict
    ):
        return
    after = await experiments.change(
        tx, before.id, verdict=verdict, reason=reason, first=before.first or totals, latest=totals
    )
    if verdict is not before.verdict or (_has_pace(after) and not _has_pace(before)):
        await show(tx, after, ring=verdict is not before.verdict)


def _has_pace(experiment: Experiment) -> bool:
    ahead = experiment.first and experiment.latest and forecast(experiment.first, experiment.latest)
    return bool(ahead and ahead.measured)


async def close(tx: Tx, actor: Person, experiment: Experiment) -> Experiment:
    if experiment.closed_at:
        raise KinError("That experiment has ended.")
    await change_setting(tx, actor, experiment.project_id, f"counts.{experiment.name}", None)
    await outbox.redraw(tx, experiment.slot)
    return await experiments.change(tx, experiment.id, closed_at=time.time())


async def keep(tx: Tx, actor: Person, experiment: Experiment, variant: Variant, address: Address) -> Experiment:
    await close(tx, actor, experiment)
    name, kept, other = experiment.name, variant.upper(), "B" if variant == "a" else "A"
    new = NewTask(
        project_id=experiment.project_id,
        title=wording.filled(wording.END_EXPERIMENT, name=name, kept=kept, other=other),
        brief=wording.filled(wording.END_EXPERIMENT_BRIEF, name=name, kept=kept, other=other),
        address=address,
        route="refactor",
    )
    task = await open_task(tx, actor, new)
    result = NewDecision(
        kind=DecisionKind.DECISION if variant == "b" else DecisionKind.REJECTED_APPROACH,
        title=f"Experiment {name}: kept {kept}. {verdict_phrase(experiment.verdict)}",
        body="" if await people.has_teammates(tx, experiment.project_id) else _result(experiment),
        tags=("experiment", name),
    )
    await add_decision(tx, actor, experiment.project_id, result)
    return await experiments.change(tx, experiment.id, kept=variant, task_id=task.id)


def _result(experiment: Experiment) -> str:
    if (totals := experiment.latest) is None:
        return experiment.hypothesis
    a, b = totals.a, totals.b
    counts = f"A converted {a.conversions} of {a.visitors} visitors, and B {b.conversions} of {b.visitors}."
    return f"{experiment.hypothesis}\n{counts} {experiment.reason or effect_phrase(effect(totals))}"


async def after_removal(tx: Tx, event: ProjectRemoved) -> None:
    for experiment in await experiments.unclosed(tx):
        if experiment.project_id == event.project_id and experiment.created_at <= event.at:
            await experiments.change(tx, experiment.id, closed_at=event.at)
            await outbox.redraw(tx, experiment.slot)
