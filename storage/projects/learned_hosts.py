"""The hosts that setup of a repository's merged code has reached. Its unmerged code may reach them too."""

from collections.abc import Iterable
from pathlib import Path

from storage.db import Reader, Tx, state

MOST_HOSTS = 200


async def of_repository(db: Reader, path: Path) -> tuple[str, ...]:
    return tuple(await state.get(db, _name(path)) or ())


async def add(tx: Tx, path: Path, hosts: Iterable[str]) -> list[str]:
    """Returns those that are new."""
    return await _add(tx, _name(path), hosts)


async def add_private(tx: Tx, path: Path, addresses: Iterable[str]) -> list[str]:
    """These stay closed, and are kept so that the owner is asked only once. Returns those that are new."""
    return await _add(tx, f"private_{_name(path)}", addresses)


async def forget(tx: Tx, path: Path) -> None:
    await state.put(tx, _name(path), None)
    await state.put(tx, f"private_{_name(path)}", None)


async def _add(tx: Tx, name: str, hosts: Iterable[str]) -> list[str]:
    known = await state.get(tx, name) or ()
    if new := sorted(set(hosts) - set(known)):
        await state.put(tx, name, [*known, *new][-MOST_HOSTS:])
    return new


def _name(path: Path) -> str:
    """By path, since a repository is tried before it has a project, and an id may later name another repository."""
    return f"learned_hosts:{path}"
