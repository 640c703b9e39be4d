"""Real git repositories for tests."""

import subprocess
from pathlib import Path


def git(path, *args) -> str:
    identity = ["-c", "user.name=Owner", "-c", "user.email=owner@example.com"]
    done = subprocess.run(["git", *identity, *map(str, args)], cwd=path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def write_files(path, files):
    """Text or bytes by relative path. None deletes the file."""
    for name, content in files.items():
        file = Path(path, name)
        if content is None:
            file.unlink()
        else:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content if isinstance(content, bytes) else content.encode())


def commit_files(path, files, message="Change files") -> str:
    write_files(path, files)
    if files:
        git(path, "--literal-pathspecs", "add", "--force", "--", *files)
    git(path, "commit", "--quiet", "--allow-empty", "--message", message)
    return git(path, "rev-parse", "HEAD")


def make_repo(path, files, branch="main") -> Path:
    path = Path(path)
    path.mkdir(parents=True, exist_ok=True)
    git(path, "init", "--quiet", f"--initial-branch={branch}")
    commit_files(path, files, "Start")
    return path
