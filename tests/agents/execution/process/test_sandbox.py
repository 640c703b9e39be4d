"""What a policy shows and hides: to commands, to file tools, and in the macOS profile."""

import os
import re
import shlex
import socket
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from agents.execution.process.command import run_command
from agents.execution.process.policy import Policy
from agents.execution.process.sandbox import sandbox_problem
from agents.execution.process.seatbelt import profile
from tests.repos import git, make_repo, write_files

linux = pytest.mark.skipif(sys.platform != "linux", reason="about bubblewrap")
SECRETS = [
    *(
        "user/.kin/secrets.json",
        "user/.kin/worktrees/other/file",
        "user/.ssh/id",
        "user/notes",
        "user/.npmrc",
    ),
    *(
        "user/.cargo/credentials.toml",
        "user/code/blog/bin/file",
        "shop/.env",
        "shop/.git/git-crypt/keys/default",
        "someone-elses-temp",
    ),
]


@pytest.fixture
def policy(home, tmp_path, monkeypatch):
    shop, user, tree = make_repo(tmp_path / "shop", {"a": "1"}), Path.home(), home.root / "worktrees/SHOP 1"
    git(shop, "worktree", "add", "-q", "--detach", tree)
    write_files(tmp_path, dict.fromkeys(SECRETS, "top-secret"))
    for tool in (user / ".cargo/bin/cargo-tool", user / "tools/v1/own-tool"):
        write_files(user, {tool: "#!/bin/sh\n"})
        tool.chmod(0o755)
    (user / "current").symlink_to("tools/v1")
    entries = (".cargo/bin", "current", "", ".cargo", ".kin", "code", "code/blog/bin", "..")
    monkeypatch.setenv("PATH", os.pathsep.join([*(str(user / entry) for entry in entries), os.environ["PATH"]]))
    hidden = (home.root, shop, user / "code/blog")
    return Policy(tree, hidden, writable=(tree,), repository=shop / ".git", cache=home.root / "cache/shop")


async def run(command, policy):
    return await run_command(command, policy, seconds=60)


def python(code):
    return shlex.join([os.path.realpath(sys.executable), "-c", code])


@pytest.mark.sandbox
async def test_a_command_works_in_its_worktree_and_sees_no_secret(policy, tmp_path):
    work = 'cargo-tool && own-tool && mkdir "$UV_CACHE_DIR" && touch "$TMPDIR/t" new && git status --short'
    assert (await run(work, policy)).tail == "?? new\n"
    assert (policy.cache / "uv").is_dir()
    finished = await run(shlex.join(["cat", *(str(tmp_path / name) for name in SECRETS)]), policy)
    assert "top-secret" not in finished.tail and finished.tail.count("cat: ") == len(SECRETS)


@pytest.mark.sandbox
async def test_a_command_moves_no_ref_and_writes_only_where_it_may(policy, tmp_path):
    for command in ("git update-ref refs/heads/new HEAD", "echo x > .git", "rm .git", "touch ~/.cargo/bin/x"):
        assert not (await run(command, policy)).ok, command
    assert git(tmp_path / "shop", "branch", "--format=%(refname:short)") == "main"
    assert not (await run("touch a", replace(policy, writable=()))).ok
    (policy.folder / "tests").symlink_to(tmp_path / "user/.ssh")
    assert not (await run("cat tests/id", replace(policy, writable=(policy.folder / "tests",)))).ok


@linux
@pytest.mark.sandbox
async def test_a_token_in_a_remotes_address_is_hidden_and_git_still_works(policy, tmp_path):
    git(tmp_path / "shop", "remote", "add", "origin", "https://me:top-secret@example.com/shop.git")
    finished = await run("git status --short && git remote -v && git log --format=%s", policy)
    assert finished.tail == "Start\n"
    assert not policy.may_read(tmp_path / "shop/.git/config")


@linux
@pytest.mark.sandbox
async def test_loopback_is_private_unless_the_network_is_on_and_host_sockets_never_answer(policy, tmp_path):
    own = "import socket as s; a = s.create_server(('127.0.0.1', 0)); s.create_connection(a.getsockname())"
    assert (await run(python(own), policy)).ok
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = python(f"import socket; socket.create_connection({server.getsockname()})")
        assert "ConnectionRefused" in (await run(connect, policy)).tail
        assert (await run(connect, replace(policy, network=True))).ok
    with tempfile.TemporaryDirectory(dir="/tmp") as shown, socket.socket(socket.AF_UNIX) as server:
        server.bind(f"{shown}/s")
        server.listen()
        connect = python(f"import socket; socket.socket(socket.AF_UNIX).connect('{shown}/s')")
        finished = await run(connect, replace(policy, network=True, readable=(Path(shown),)))
        assert "ConnectionRefused" in finished.tail or "PermissionError" in finished.tail


@pytest.mark.sandbox
async def test_network_settings_pass_without_their_logins(policy, monkeypatch):
    write_files(Path.home(), {"ca.pem": "certificate"})
    monkeypatch.setenv("SSL_CERT_FILE", str(Path.home() / "ca.pem"))
    monkeypatch.setenv("https_proxy", "http://me:p@ss@proxy.example:3128")
    monkeypatch.setenv("PIP_INDEX_URL", "http://me:p@ss@index.example/simple")
    monkeypatch.setenv("NPM_TOKEN", "top-secret")
    seen = (await run('env; cat "$SSL_CERT_FILE"', replace(policy, network=True))).tail
    assert "PIP_INDEX_URL=http://index.example/simple" in seen and seen.endswith("certificate")
    assert "p@ss" not in seen and "NPM_TOKEN" not in seen


def test_file_tools_follow_the_same_policy(policy, tmp_path):
    (policy.folder / "link").symlink_to(tmp_path / "user/.ssh")
    closed = [
        *(tmp_path / name for name in SECRETS),
        "link/id",
        "../other/file",
        "/proc/self/environ",
        "/var/log/x",
        "a\0",
    ]
    assert not [path for path in map(Path, closed) if policy.may_read(path) or policy.may_write(path)]
    for path in map(Path, [".git", "sub/.GIT/config", "/usr/bin/env"]):
        assert policy.may_read(path) and not policy.may_write(path)
    assert policy.may_write(Path("new/file")) and policy.may_write(policy.cache / "pip")


def test_the_macos_profile_opens_the_worktree_after_closing_what_is_round_it(policy, home):
    text = profile(replace(policy, hidden=(*policy.hidden, Path('/odd "name\\'))))
    order = [
        "(deny default)",
        f'(deny file-read* (subpath "{Path.home()}"))',
        f'(deny file-read* (subpath "{home.root}"))',
        f'(allow file-write* (subpath "{policy.folder}"))',
        f'(deny file-write* (subpath "{policy.folder}/.git"))',
    ]
    assert sorted(order, key=text.index) == order
    assert '(deny file-read* (subpath "/odd \\"name\\\\"))' in text
    assert text.count("(") == text.count(")")
    assert '"*:*"' not in text and '(remote ip "*:*")' in profile(replace(policy, network=True))
    closed = re.findall(r'deny network-outbound .*"localhost:(\d+)"', profile(policy, {5432, 29400}, busy={5432, 6379}))
    assert {"6379", "29401"} <= set(closed) and not {"5432", "29400"} & set(closed)


@linux
@pytest.mark.sandbox
async def test_a_sandbox_that_cannot_start_says_how_to_mend_it(tmp_path, monkeypatch):
    assert await sandbox_problem() is None
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert "apt install bubblewrap" in str(await sandbox_problem())
    write_files(tmp_path, {"bin/bwrap": "#!/bin/sh\necho 'uid map: Permission denied'; exit 1\n"})
    (tmp_path / "bin/bwrap").chmod(0o755)
    problem = str(await sandbox_problem())
    assert "uid map: Permission denied" in problem and "AppArmor" in problem
