"""What a sandboxed process may touch. One policy serves agents, setup, gates and previews."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Policy:
    """The owner's home folder (toolchains aside) is always hidden, and nothing is writable unless named."""

    folder: Path
    """Where the process starts. Always readable."""

    hidden: tuple[Path, ...] = ()
    """Kin's home and every project's checkout."""

    readable: tuple[Path, ...] = ()
    """Shown again inside what is hidden: the repository's git folder, attachments, extra toolchains."""

    writable: tuple[Path, ...] = ()
    """The worktree, or parts of it. Its `.git` file never is."""

    cache: Path | None = None
    """The project's writable cache, which package managers are pointed at."""

    network: bool = False
    """The whole network, for setup and for gates that ask. Agents never have it."""

    hosts: tuple[str, ...] = ()
    """What an agent's commands may reach."""

    enforced: bool = True
    """False only when the owner chose to run without the OS sandbox."""
