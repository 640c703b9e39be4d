"""A detached checkout under Kin's home, where agents and gates work. Nothing in it is trusted."""

import asyncio
import contextlib
import hashlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakValueDictionary

from agents.execution.process.git import Git, GitError
from agents.execution.process.private_git import lent, worktree_state
from agents.execution.workspace import differences
from agents.execution.workspace.artifacts import EXCLUDE_ARTIFACTS, delete, without_artifacts
from agents.execution.workspace.copies import copy_files
from agents.execution.workspace.repository import Repository
from agents.execution.workspace.submodules import submodules
from storage.errors import KinError

_LEFT_OUT = "kin-left-out"
"""A file in the worktree's git folder that lists new files to keep out of commits. A copied file is listed by its path,
and any other by its content's hash and its path.
"""
_LOCK_REASON = "Kin works here, and removes it when it is done."
_adding: WeakValueDictionary[Path, asyncio.Lock] = WeakValueDictionary()
"""By repository. Git can fail when it adds two worktrees at the same moment."""


class Uncommittable(KinError):
    """The changes cannot be committed. The message tells their author how to fix that."""


@dataclass(frozen=True)
class FileChanges:
    deleted: list[str]
    edited: list[str]
    new: list[str]
    ignored: list[str]
    """New files that git ignores, which are not committed."""


class Worktree:
    """A worktree for one caller at a time: any git lock found in it is assumed to be left by a crash, and removed."""

    def __init__(self, repository: Repository, path: Path) -> None:
        self.repository = repository
        self.path = path.parent.resolve() / path.name

    async def show(self, commit: str, *, clean: bool = True) -> None:
        """Makes the files exactly those of `commit`. Ignored files stay, and without `clean` all untracked ones do."""
        try:
            await self._reset(commit, clean=clean)
        except GitError:  # The worktree is missing, half made or damaged, so it is made again.
            git = await self.repository.git()
            await git("cat-file", "-e", f"{commit}^{{commit}}")  # Raises if the commit itself is missing.
            await self.remove()
            self.path.parent.mkdir(parents=True, exist_ok=True)
            async with _adding.setdefault(self.repository.root, asyncio.Lock()):
                await git("worktree", "add", "--quiet", "--detach", "--no-checkout", str(self.path), commit)
            await self._reset(commit, clean=False)

    async def has(self, commit: str) -> bool:
        return await self.repository.contains(await (await self._open())("rev-parse", "HEAD"), commit)

    async def changes(self) -> FileChanges:
        """All that differs from HEAD, but for artifacts and copies."""
        git = await self._open()
        await git("read-tree", "--reset", "HEAD")
        known = await differences.unstaged(git)

        def edited() -> list[str]:
            return [one.path for one in known if one.kind != "D" and not one.same_content(self.path)]

        deleted = [one.path for one in known if one.kind == "D"]
        return FileChanges(deleted, await asyncio.to_thread(edited), *await self._new_files(git))

    async def new_files(self) -> tuple[list[str], list[str]]:
        """The untracked files, but for artifacts and copies: those that git would add, and those that it ignores."""
        return await self._new_files(await self._open())

    async def _new_files(self, git: Git) -> tuple[list[str], list[str]]:
        if not (every := (await git.run("ls-files", "--others", *EXCLUDE_ARTIFACTS, "-z")).fields):
            return [], []
        plain = set((await git.run("ls-files", "--others", "--exclude-standard", *EXCLUDE_ARTIFACTS, "-z")).fields)
        found = await self._without_left_out(await asyncio.to_thread(without_artifacts, self.path, every))
        ignored = [path for path in found if path not in plain and not path.endswith("/")]
        return [path for path in found if path in plain], ignored

    async def committed_size(self, path: str) -> int:
        return int(await (await self._open())("cat-file", "-s", f"HEAD:{path}"))

    async def commit(self, message: str, changes: FileChanges | None = None) -> str:
        """Commits these changes, by default all of them, and returns HEAD."""
        changes, git = changes or await self.changes(), await self._open()
        head, tree = (await git("rev-parse", "HEAD", "HEAD^{tree}")).split()
        deleted, written = changes.deleted, [*changes.edited, *changes.new]
        await self._refuse_what_would_be_lost(git, deleted, written)
        # Not `git add`, which runs git inside nested repositories, under their own settings.
        for option, paths in (("--force-remove", deleted), ("--add", written)):
            if paths:
                await git("update-index", option, "--replace", "-z", "--stdin", stdin=_listing(paths))
        if not (deleted or written) or (changed := await git("write-tree")) == tree:
            return head
        commit = await git.commit(changed, [head], message)
        await git("update-ref", "--no-deref", "HEAD", commit)
        return commit

    async def copy_in(self, files: Sequence[Path]) -> None:
        """Copies files from the owner's checkout. They are excluded from commits first, in case Kin crashes."""
        await self._leave_out(map(str, files))
        await asyncio.to_thread(copy_files, self.repository.root, self.path, files)

    async def disown(self) -> None:
        """Keeps all that has changed so far out of commits: edits are undone, and new files count once edited."""
        await self.restore()
        new, _ = await self.new_files()
        await self._leave_out(await asyncio.to_thread(list, map(self._content_key, new)))

    async def remove(self) -> None:
        state = None
        with contextlib.suppress(KinError):  # With the repository gone, only the folder is left to remove.
            state = await self.state()
        await asyncio.to_thread(delete, self.path)
        if state:  # Not `git worktree prune`, which would also forget the owner's on an unplugged disk.
            await asyncio.to_thread(delete, state)

    async def state(self) -> Path:
        """Git's folder for this worktree."""
        if state := worktree_state(await self.repository.git_dir(), self.path):
            return state
        raise GitError("{path} is not a worktree of {root}.", path=self.path, root=self.repository.root)

    async def tracked(self) -> dict[str, str]:
        """The blob id of each committed path."""
        entries = (await (await self._open()).run("ls-files", "--stage", "-z")).fields
        return {entry.partition("\t")[2]: entry.split(" ", 2)[1] for entry in entries}

    async def untracked(self) -> list[Path]:
        """Every untracked path, ignored or not. An untracked folder is listed without its contents."""
        git = await self._open()
        modules = await submodules(git, self.repository.root, await self.state())
        return [
            each.folder / path
            for each in (git, *(module.git for module in modules if module.git))
            for path in (await each.run("ls-files", "--others", "--directory", "-z")).fields
        ]

    async def edited(self) -> list[str]:
        """The committed files that were changed or deleted."""
        found = await differences.unstaged(await self._open())
        return await asyncio.to_thread(
            lambda: [one.path for one in found if one.kind == "D" or not one.same_content(self.path)]
        )

    async def restore(self) -> None:
        """Undoes edits to committed files, and leaves the rest."""
        await (await self._open())("read-tree", "--reset", "-u", "HEAD")

    async def _reset(self, commit: str, *, clean: bool) -> None:
        git = await self._open()
        await git("checkout", "--quiet", "--force", "--detach", commit, "--")
        if clean:
            await git("clean", "-ffdq", *EXCLUDE_ARTIFACTS)
        await submodules(git, self.repository.root, await self.state(), show=True)

    async def _open(self) -> Git:
        state = await self.state()
        if self.path.is_symlink() or not self.path.is_dir():
            raise GitError("The worktree {path} is gone.", path=self.path)
        for lock in state.glob("*.lock"):
            lock.unlink(missing_ok=True)
        if not (state / "locked").exists():  # Git on a Docker host cannot see the folder, and would prune it.
            (state / "locked").write_text(_LOCK_REASON)
        link, content = self.path / ".git", os.fsencode(f"gitdir: {state}\n")
        intact = link.is_file() and not link.is_symlink() and link.stat().st_size == len(content)
        if not lent(link) and (not intact or link.read_bytes() != content):
            delete(link)
            link.write_bytes(content)
        return await Git(self.path, state).with_full_index().guarded()

    async def _leave_out(self, paths: Iterable[str]) -> None:
        if unlisted := set(paths) - await self._left_out():
            with (await self.state() / _LEFT_OUT).open("ab") as listing:
                listing.write(_listing(unlisted))

    async def _left_out(self) -> set[str]:
        listing = await self.state() / _LEFT_OUT
        return set(os.fsdecode(listing.read_bytes()).split("\0")) if listing.exists() else set()

    def _content_key(self, path: str) -> str:
        """A key made of the file's path and its content's hash. It starts with a slash, so it is no relative path."""
        if (file := self.path / path).is_symlink() or not file.is_file():
            return f"//{path}"
        with file.open("rb") as content:
            return f"/{hashlib.file_digest(content, 'sha256').hexdigest()}/{path}"

    async def _without_left_out(self, paths: list[str]) -> list[str]:
        left_out = await self._left_out()
        by_content = {name.split("/", 2)[2] for name in left_out if name.startswith("/")}

        def is_work(path: str) -> bool:
            return path not in left_out and not (path in by_content and self._content_key(path) in left_out)

        return await asyncio.to_thread(list, filter(is_work, paths))

    async def _refuse_what_would_be_lost(self, git: Git, deleted: list[str], written: list[str]) -> None:
        for path in (*deleted, *written):
            if not (self.path / path).is_symlink() and os.path.lexists(self.path / path / ".git"):
                raise Uncommittable(
                    "{path} is a git repository of its own, which Kin does not commit. Remove its .git folder.",
                    path=path,
                )
        for module in await submodules(git, self.repository.root, await self.state()):
            if await module.edited():
                raise Uncommittable(
                    "Files changed in the submodule {path}. Kin commits only to the project's repository: "
                    "undo them, and add the submodule as a project to change it.",
                    path=module.folder.relative_to(self.path),
                )
        await _refuse_filtered(git, written)


async def _refuse_filtered(git: Git, paths: list[str]) -> None:
    """Raises if a path needs a disabled git filter. A file meant to be encrypted would be committed in the clear."""
    if not paths or not git.disabled_filters:
        return
    fields = (await git.run("check-attr", "-z", "--stdin", "filter", stdin=_listing(paths))).fields
    for path, name in zip(fields[::3], fields[2::3], strict=True):
        if name in git.disabled_filters:
            raise Uncommittable(
                "{path} needs the git filter {name}, and Kin runs no filter but Git LFS on an agent's files. "
                "Undo the change to this file, and make it by hand.",
                path=path,
                name=name,
            )


def _listing(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


async def forget_missing(repository: Repository, home: Path) -> None:
    """Unregisters the worktrees under `home` whose folders are gone. They are locked, so git itself never does."""
    with contextlib.suppress(KinError, OSError):
        async with _adding.setdefault(repository.root, asyncio.Lock()):
            for link in list((await repository.git_dir()).glob("worktrees/*/gitdir")):
                folder = Path(os.path.normpath(link.parent / os.fsdecode(link.read_bytes()).strip())).parent
                if folder.is_relative_to(home) and not folder.exists():
                    delete(link.parent)
