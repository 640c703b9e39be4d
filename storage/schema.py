"""Bringing a database file up to the newest numbered migration."""

import fcntl
import sqlite3
from contextlib import closing
from pathlib import Path

from storage.phrases import KinError

MIGRATIONS = Path(__file__).with_name("migrations")


def migrate(path: Path, migrations: Path = MIGRATIONS) -> None:
    scripts = {int(script.name[:3]): script for script in sorted(migrations.glob("*.sql"))}
    with (
        path.with_suffix(".migrating").open("ab") as lock,
        closing(sqlite3.connect(path, timeout=30, isolation_level=None)) as connection,
    ):
        fcntl.flock(lock, fcntl.LOCK_EX)  # Two commands may meet a new database at the same moment.
        version = connection.execute("PRAGMA user_version").fetchone()[0]
        if version > max(scripts):
            raise KinError("{file} was written by a newer Kin. Upgrade Kin to open it.", file=path)
        if version == max(scripts):
            return
        connection.execute("PRAGMA journal_mode = WAL")
        due = "\n".join(script.read_text(encoding="utf-8") for number, script in scripts.items() if number > version)
        connection.executescript(f"BEGIN IMMEDIATE;\n{due}\nPRAGMA user_version = {max(scripts)};\nCOMMIT;")
