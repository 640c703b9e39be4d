"""Finds the compilers and interpreters in the owner's home, which stay readable inside the sandbox."""

import contextlib
import os
import pwd
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from agents.execution.process.environment import TOOLCHAIN_VARIABLES, search_path

_KNOWN = (
    *(".pyenv", ".rbenv", ".nodenv", ".goenv", ".jenv", ".rvm", ".rubies", ".nvm", ".volta", ".fnm", ".asdf"),
    *(".sdkman", ".rustup", ".cargo/bin", ".bun/bin", ".deno/bin", "go/bin", ".ghcup", ".tool-versions"),
    *(".local/share/uv/python", ".local/share/uv/tools", ".local/share/mise", ".local/share/fnm"),
    *(".local/share/pipx/venvs", ".local/pipx/venvs", ".local/share/pypoetry/venv", ".local/share/pnpm"),
    *("Library/pnpm", "Library/Application Support/fnm", "Library/Application Support/pypoetry/venv"),
)
_NAMED_BIN = re.compile(r"(?<![\w.$}-])(~?/(?:[^\s'\";&|:]+/)?bin)/")
_CREDENTIALS = (
    *(".ssh", ".gnupg", ".aws", ".azure", ".kube", ".claude", ".netrc", ".npmrc", ".pypirc", ".password-store"),
    *(".config/gh", ".config/gcloud", ".config/git", ".docker/config.json", ".cargo/credentials.toml"),
    *(".gem/credentials", ".m2/settings.xml", ".gradle/gradle.properties", ".composer/auth.json"),
    *(".config/composer/auth.json", ".local/share/keyrings", ".local/share/uv/credentials"),
    "Library/Keychains",
)


def owner_homes() -> list[Path]:
    """HOME, and the account's home where that differs."""
    homes = [Path.home()]
    with contextlib.suppress(KeyError):  # A container may run under an id that has no account.
        homes.append(Path(pwd.getpwuid(os.getuid()).pw_dir))
    return [home for home in dict.fromkeys(map(Path.resolve, homes)) if home != home.parent]


def toolchains(covered: Sequence[Path], private: Sequence[Path], commands: Sequence[str] = ()) -> dict[Path, Path]:
    """Toolchains that `covered` would hide, each with its real path. None overlaps a `private` path."""
    homes = owner_homes()
    hidden, secret = _folders(covered), _folders([*private, *(home / name for home in homes for name in _CREDENTIALS)])
    found: dict[Path, Path] = {}
    for path in sorted(filter(os.path.exists, set(_candidates(homes, commands)))):
        if _within(path, _folders(found)) and not path.is_symlink():
            continue
        real = path.resolve()
        exposes = any(other.startswith(f"{real}/") for other in hidden + secret) or _within(real, secret)
        if not exposes and (_within(path, hidden) or _within(real, hidden)):
            found[path] = real
    return found


def _candidates(homes: list[Path], commands: Sequence[str]) -> Iterator[Path]:
    yield from (home / name for home in homes for name in _KNOWN)
    yield Path("/home/linuxbrew/.linuxbrew")
    yield from (Path(value) for name in TOOLCHAIN_VARIABLES if (value := os.getenv(name, "")).startswith("/"))
    named = [folder for command in commands for folder in _NAMED_BIN.findall(command)]
    for entry in (Path(folder).expanduser() for folder in (*search_path(), *named)):
        yield entry
        if entry.name == "bin" and entry.parent not in homes:
            yield from (entry.with_name(name) for name in ("lib", "lib64", "libexec", "include", "pyvenv.cfg"))


def _folders(paths: Iterable[Path]) -> tuple[str, ...]:
    return tuple(f"{path}/" for path in paths)


def _within(path: Path, folders: tuple[str, ...]) -> bool:
    return f"{path}/".startswith(folders)
