"""What a sandboxed process may touch. One policy serves agents, setup, gates and previews."""

import os
import sys
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cache, cached_property
from pathlib import Path

from agents.execution.process.environment import CERTIFICATE_VARIABLES, allowed_environment
from agents.execution.process.toolchains import owner_homes, toolchains
from storage.config.sandbox_settings import Service
from storage.config.settings import Limits

_SYSTEM_SECRETS = (
    *("environment", "apt/auth.conf", "apt/auth.conf.d", "shadow", "shadow-", "gshadow", "gshadow-", "ssh/*_key"),
    *("ssl/private", "pki/tls/private", "letsencrypt", "wireguard", "NetworkManager/system-connections"),
)
"""Where /etc keeps keys and logins. A sandbox that root started could read them all, since root owns them."""
_DATA_FOLDERS = (
    *("/home", "/Users", "/root", "/srv", "/mnt", "/media", "/var/www", "/var/backups", "/var/log", "/var/mail"),
    *("/var/spool", "/var/lib/docker", "/var/lib/postgresql", "/var/lib/mysql", "/var/lib/redis"),
)


class PathAccess(IntEnum):
    """What a process may do with a path. When two rules name the same path, the higher value wins."""

    HIDDEN = 0
    READ = 1
    WRITE = 2
    PROTECTED = 3


def machine_paths() -> list[Path]:
    """Where other programs keep their temporary files and sockets, and other people and servers their data."""
    names = ("/tmp", "/var/tmp", "/run", "/var/run", tempfile.gettempdir(), *_DATA_FOLDERS)
    return _real(Path(name) for name in names if os.path.isdir(name))  # noqa: PTH112


@cache
def system_secrets() -> tuple[Path, ...]:
    return tuple(path for name in _SYSTEM_SECRETS for path in Path("/etc").glob(name) if os.access(path, os.R_OK))


@dataclass(frozen=True)
class Policy:
    """The owner's home folder (toolchains aside) is always hidden, and nothing is writable unless named."""

    folder: Path
    """Where the process starts. Always readable."""

    hidden: tuple[Path, ...] = ()
    """Kin's home and every project's checkout."""

    readable: tuple[Path, ...] = ()
    """Exceptions to `hidden`: attachments and extra toolchains."""

    writable: tuple[Path, ...] = ()
    """The worktree, or parts of it. Its `.git` file is never writable."""

    disposable: bool = False
    """Commands may write anywhere in `folder`, and what they write there ends with the sandbox."""

    repository: Path | None = None
    """The real git folder, which is hidden. If `folder` is one of its worktrees, it gets a private one."""

    history: Path | None = None
    """Where the repository's commits are copied for private git folders. With None, each sandbox copies them anew."""

    cache: Path | None = None
    """The project's writable cache, which package managers are pointed at."""

    layer: Path | None = None
    """Where changes to the cache go, so that no other task gets them. With None, the cache itself changes."""

    merged: bool = False
    """Only merged code runs. It may reach any public host through the proxy."""

    on_trial: bool = False
    """The owner has not yet taken the repository on, so even its merged code may be a stranger's."""

    network: bool = False
    """The machine's own network, in place of a private loopback. Agents never have it."""

    hosts: tuple[str, ...] = ()
    """The hosts that commands may reach through the proxy."""

    ports: tuple[int, ...] = ()
    """The ports of the machine's loopback that commands may reach."""

    services: Mapping[str, Service] = field(default_factory=dict)
    env: Mapping[str, str] = field(default_factory=dict)
    limits: Limits = field(default_factory=Limits)

    idle_seconds: float | None = None
    """A command that prints nothing and does no work for this long is stopped as hung."""

    commands: tuple[str, ...] = ()
    """The owner's setup and gate commands. A `bin` folder that one of them names counts as a toolchain."""

    enforced: bool = True
    """False only when the owner chose to run without the OS sandbox."""

    @property
    def trusted(self) -> bool:
        """Whether the code may read the owner's package logins, and reach local and private addresses."""
        return self.merged and not self.on_trial

    def hidden_paths(self) -> list[Path]:
        return _real([*owner_homes(), *self.hidden, *filter(None, [self.repository]), *system_secrets()])

    def readable_paths(self) -> list[Path]:
        """The paths that are readable even inside a hidden folder. They include every writable path."""
        named = self._contained([self.folder, *self.readable])
        return _real([*named, *self.toolchains.values(), *self._certificates(), *self.writable_paths()])

    def writable_paths(self) -> list[Path]:
        return self._contained([*self.writable, *([self.cache] if self.cache else [])])

    def protected_paths(self) -> list[Path]:
        """The paths that stay read-only even inside a writable folder: the `.git` files."""
        links = [folder / ".git" for folder in self._contained([self.folder, *self.writable])]
        return [path for path in links if os.path.lexists(path) and (sys.platform == "darwin" or not path.is_symlink())]

    def environment(self) -> dict[str, str]:
        return allowed_environment(self.cache and self.cache.resolve())

    def rules(self) -> list[tuple[Path, PathAccess]]:
        """The access rules, outermost first: the last that covers a path decides. Uncovered paths are read-only."""
        by_access = {
            PathAccess.HIDDEN: [*machine_paths(), *self.hidden_paths()],
            PathAccess.READ: self.readable_paths(),
            PathAccess.WRITE: self.writable_paths(),
            PathAccess.PROTECTED: self.protected_paths(),
        }
        return sorted({path: access for access, paths in by_access.items() for path in paths}.items())

    def may_read(self, path: Path) -> bool:
        """Whether a file tool may read `path`. A relative path starts at `folder`, and symbolic links are followed."""
        return self._access(path) is not PathAccess.HIDDEN

    def may_write(self, path: Path) -> bool:
        return self._access(path) is PathAccess.WRITE

    @cached_property
    def toolchains(self) -> dict[Path, Path]:
        return toolchains([*machine_paths(), *owner_homes()], self._private(), self.commands)

    def _private(self) -> list[Path]:
        return [path for path in _real(self.hidden) if path not in owner_homes()]

    def _access(self, path: Path) -> PathAccess:
        try:
            real = Path(os.path.realpath(self.folder / path.expanduser()))
        except (ValueError, RuntimeError):
            return PathAccess.HIDDEN
        # A file tool runs outside the sandbox, where /proc holds the model's key.
        rules = [(Path("/proc"), PathAccess.HIDDEN), (Path("/dev"), PathAccess.HIDDEN), *self.rules()]
        covering = [rule for rule in rules if _covers(*rule, real)]
        root, access = max(covering, key=lambda rule: len(rule[0].parts), default=(real, PathAccess.READ))
        if access is PathAccess.WRITE and ".git" in map(str.lower, real.parts[len(root.parts) :]):
            return PathAccess.PROTECTED
        return access

    def _contained(self, paths: Iterable[Path]) -> list[Path]:
        """Resolves `paths`, leaving out any in the worktree that a commit turned into a link to somewhere else."""
        root = self.folder.resolve()
        return _real(
            path
            for path in paths
            if not path.is_relative_to(self.folder) or _real([path]) == [root / path.relative_to(self.folder)]
        )

    def _certificates(self) -> list[Path]:
        named = [value for name, value in os.environ.items() if name.upper() in CERTIFICATE_VARIABLES]
        paths = _real(Path(value) for value in named if value.startswith("/"))
        covered = [*machine_paths(), *self.hidden_paths()]
        return [path for path in paths if not any(other.is_relative_to(path) for other in covered)]


def _covers(root: Path, access: PathAccess, path: Path) -> bool:
    if sys.platform == "darwin" and access is PathAccess.HIDDEN:  # macOS ignores case: /users/me opens /Users/me.
        return Path(str(path).casefold()).is_relative_to(str(root).casefold())
    return path.is_relative_to(root)


def _real(paths: Iterable[Path]) -> list[Path]:
    return list(dict.fromkeys(Path(os.path.realpath(path)) for path in paths))
