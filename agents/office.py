"""Where the company keeps things. It is built once and passed to whatever needs more than the database."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from agents.team.roster import Rosters
from storage.db import Database, open_database
from storage.home import Home
from storage.settings import Config


@dataclass(frozen=True)
class Office:
    home: Home
    config: Config
    db: Database
    rosters: Rosters


@asynccontextmanager
async def open_office(home: Home) -> AsyncIterator[Office]:
    config = Config(home)
    async with open_database(home.database) as db:
        yield Office(home, config, db, Rosters(home))
