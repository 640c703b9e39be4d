"""Once a day: a backup, and then pruning."""

import shutil
import time
from datetime import datetime
from pathlib import Path

from anyio import to_thread
from loguru import logger

from agents.office import Office
from agents.upkeep.pruning import prune
from agents.workers import keep_up
from storage import outbox, projects, tasks, warnings
from storage.backups import DRAFT_PREFIX, back_up
from storage.durations import DAY
from storage.home import Home
from storage.phrases import KinError, phrase
from storage.snapshots import keep_newest

DAILY_KEPT = 7


class Daily:
    def __init__(self, office: Office) -> None:
        self._office = office
        self._done_for = ""

    async def run(self) -> None:
        await keep_up(self._office.db, [], self._turn)

    async def _turn(self) -> None:
        """It goes by the date, so a machine that slept through the night catches up when it wakes."""
        office = self._office
        today = f"{datetime.fromtimestamp(time.time(), office.config.now.zone):%Y-%m-%d}"
        if today == self._done_for or not (await projects.paths(office.db) or await tasks.newest(office.db, limit=1)):
            return
        self._done_for = today
        try:
            # It can take minutes. Unlike asyncio's threads, this one is not waited for when Kin exits.
            await to_thread.run_sync(_back_up, office.home, today, abandon_on_cancel=True)
        except KinError as error:
            logger.error("The daily backup failed. {}", error)
            async with office.db.transaction() as tx:
                if await warnings.is_new(tx, f"backup:{today}"):
                    await outbox.notify(tx, outbox.OWNER, phrase("Today's backup failed. {cause}", cause=error.phrase))
        await prune(office)


def _back_up(home: Home, today: str) -> None:
    archive = home.folder("backups") / f"daily-{today}.zip"
    _remove_abandoned_drafts(archive.parent)
    if not archive.exists():
        back_up(home, archive)
    keep_newest(archive, "daily-*.zip", DAILY_KEPT)


def _remove_abandoned_drafts(folder: Path) -> None:
    for draft in folder.glob(f"{DRAFT_PREFIX}*"):
        if draft.stat().st_mtime < time.time() - DAY:
            shutil.rmtree(draft, ignore_errors=True)
