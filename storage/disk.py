"""How much room is left on a disk, and whether work waits for more."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from storage.db import Reader
from storage.waits import Reason

LOW_BYTES = 500 * 2**20
LOW_SHARE = 0.1
"""On a disk so small that a tenth of it is less than `LOW_BYTES`."""


@dataclass(frozen=True)
class Space:
    free: int
    floor: int

    @property
    def low(self) -> bool:
        return self.free < self.floor

    @property
    def enough(self) -> int:
        """Work that stopped goes on only well above the floor, or it would stop again at once."""
        return self.floor * 2


def space(path: Path) -> Space:
    usage = shutil.disk_usage(path)
    return Space(usage.free, min(LOW_BYTES, int(usage.total * LOW_SHARE)))


async def anything_waits(db: Reader) -> bool:
    return bool(await db.value("SELECT 1 FROM waits WHERE reason = ? LIMIT 1", Reason.DISK))
