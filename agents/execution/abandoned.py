"""Cleaning up after a crash: ending leftover processes, closing open runs, and recording their unrecorded cost."""

import asyncio
import shutil
from collections.abc import Iterable, Iterator

from agents.execution.engine.journal import costs_in, journal_folder, journal_of_run
from agents.execution.engine.protocol import CostEvent
from agents.execution.process.launch import clear_orphans
from agents.runtime.context import AppContext
from agents.runtime.queue import next_suspect
from storage.billing import runs


async def close_abandoned_runs(app: AppContext) -> None:
    """Call it only in the process that holds the home's lock, before any run starts."""
    await clear_orphans(app.home)
    for run in await runs.still_open(app.db):
        reported = await asyncio.to_thread(list, costs_in(journal_of_run(app.home, run.id)))
        async with app.db.transaction() as tx:
            for spent in _unbooked(run, reported):
                await runs.spend(tx, run.id, spent.usd, spent.tokens, spent.model)
            await runs.end_abandoned(tx, run.id)
    async with app.db.transaction() as tx:
        await next_suspect(tx)
    await asyncio.to_thread(shutil.rmtree, journal_folder(app.home), ignore_errors=True)


def _unbooked(run: runs.Run, reported: Iterable[CostEvent]) -> Iterator[CostEvent]:
    """The journal's costs that the run's row lacks.

    Costs are stored in order, so its token count shows where to start.
    """
    booked = run.input_tokens + run.output_tokens + run.cached_tokens
    for spent in reported:
        booked -= sum(spent.tokens)
        if booked < 0:
            yield spent
