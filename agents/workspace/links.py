"""Finding the entries of a change that point somewhere instead of holding content."""

from agents.workspace.repository import Repository

_SYMLINK, _SUBMODULE = "120000", "160000"


async def changed_links(repository: Repository, base: str, head: str) -> list[str]:
    """Symbolic links and submodules that were added, changed or removed."""
    raw = (await (await repository.git()).run("diff-tree", "-r", "-z", "--no-renames", base, head, "--")).fields
    entries = zip(raw[::2], raw[1::2], strict=True)
    return [
        path.encode(errors="replace").decode()
        for change, path in entries
        if {_SYMLINK, _SUBMODULE}.intersection(change.removeprefix(":").split()[:2])
    ]
