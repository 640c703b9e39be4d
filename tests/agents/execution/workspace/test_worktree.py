"""Worktrees: what gets committed, what never runs, and what setup leaves for the gates."""

import os
import re
import shutil
from pathlib import Path

import pytest

from agents.execution.process.policy import Policy
from agents.execution.workspace.rebuilding import without_installers
from agents.execution.workspace.repository import LARGE_BYTES, Repository
from agents.execution.workspace.screening import delete_large, note_ignored, screen
from agents.execution.workspace.setup import prepare
from agents.execution.workspace.worktree import FileChanges, Worktree, forget_missing
from storage.errors import KinError
from tests.repos import commit_files, git, make_repo, write_files


@pytest.fixture
def root(tmp_path):
    files = {"app.py": "one\n", "lib/a": "a", "uv.lock": "1", ".gitignore": ".env\ndeps/\nout/\n"}
    return make_repo(tmp_path / "my shop", files)


@pytest.fixture
async def tree(root, home):
    tree = Worktree(Repository(root), home.root / "worktrees/SHOP-1")
    await tree.show(git(root, "rev-parse", "HEAD"))
    return tree


async def ready(tree, command=None, copies=(), pristine=False, **more):
    policy = Policy(tree.path, hidden=(tree.repository.root,))
    log = tree.path.with_name("setup.log")
    return await prepare(tree, policy, command=command, copies=copies, log=log, pristine=pristine, **more)


async def test_git_on_a_docker_host_does_not_prune_a_worktree_that_it_cannot_see(root, tree, home):
    away = tree.path.rename(tree.path.with_name("away"))
    git(root, "worktree", "prune")
    away.rename(tree.path)
    await forget_missing(tree.repository, home.root)
    assert await tree.tracked()

    shutil.rmtree(tree.path)
    await forget_missing(tree.repository, home.root)
    assert len(git(root, "worktree", "list").splitlines()) == 1


@pytest.mark.sandbox
async def test_a_token_in_a_registrys_address_serves_merged_setup_and_is_left_nowhere(tree, home, monkeypatch):
    token, log, cache = "Xk3fPq9LmZ2aTb7w", home.root / "setup.log", home.root / "cache/shop"
    monkeypatch.setenv("PIP_INDEX_URL", f"https://pip.invalid/{token}/simple")
    install = "mkdir -p deps $PIP_CACHE_DIR; echo $PIP_INDEX_URL | tee deps/origin $PIP_CACHE_DIR/page | grep Pq9"
    for merged in (True, False):
        policy = Policy(tree.path, cache=cache, merged=merged)
        finished = await prepare(tree, policy, command=f"{install} #{merged}", copies=(), log=log, pristine=True)
        assert finished.ok == merged and "kin-withheld" in (tree.path / "deps/origin").read_text()
        assert not [file for file in (log, *cache.rglob("page")) if token in file.read_text()]


async def test_work_is_committed_and_litter_is_not(root, tree):
    base = git(root, "rev-parse", "HEAD")
    litter = ["__pycache__/a.pyc", "web/node_modules/x/i.js", "env/pyvenv.cfg", "env/bin/x", ".env"]
    write_files(tree.path, dict.fromkeys(litter, "x"))
    write_files(root, {"keys/a": "x"})
    await ready(tree, copies=("keys",))
    (tree.path / "app.py").touch()
    assert await tree.commit("Nothing") == base
    shutil.rmtree(tree.path / "lib")
    (tree.path / "lib").symlink_to("pkg")
    write_files(tree.path, {"app.py": None, "app.py/x": "1", "pkg/__init__.py": "", "-*\nü": "1"})
    head = await tree.commit("Work")
    files = ["-*\nü", ".gitignore", "app.py/x", "lib", "pkg/__init__.py", "uv.lock"]
    assert await tree.repository.files(head) == files
    assert git(root, "rev-parse", "main", f"{head}^").split() == [base, base]
    await tree.show(base)
    left = {path.name for path in tree.path.iterdir()} - {"__pycache__", "web"}
    assert left == {".git", ".gitignore", ".env", "app.py", "lib", "uv.lock"}
    await tree.remove()
    await tree.remove()
    assert not tree.path.exists()
    assert len(git(root, "worktree", "list").splitlines()) == 1


async def test_only_what_was_edited_is_committed_whatever_git_makes_of_line_ends(root, tree):
    commit_files(root, {"old.txt": b"a\r\n", "run.txt": b"a\n"})
    base = commit_files(root, {".gitattributes": "*.txt text\n*.bat eol=crlf\n"})
    git(root, "config", "core.safecrlf", "true")
    await tree.show(base)
    write_files(tree.path, {"old.txt": b"a\r\n", "new.bat": b"a\n"})
    (tree.path / "run.txt").chmod(0o755)
    head = await tree.commit("Work")
    assert [file.path for file in await tree.repository.changes(base, head)] == ["new.bat", "run.txt"]


async def test_what_setup_wrote_is_work_once_someone_edits_it(root, tree):
    base = git(root, "rev-parse", "HEAD")
    write_files(tree.path, {"uv.lock": "setup's", "web/yarn.lock": "setup's", "settings.py": "setup's"})
    (tree.path / "link").symlink_to("lib")
    make_repo(tree.path / "cloned", {"f": "1"})
    await tree.disown()
    assert await tree.commit("Nothing") == base
    write_files(tree.path, {"web/yarn.lock": "setup's", "settings.py": "the developer's"})
    assert [file.path for file in await tree.repository.changes(base, await tree.commit("Work"))] == ["settings.py"]


async def test_copies_stay_out_of_a_worktree_that_an_older_release_filled(root, tree):
    """It has no list of its copies, nor of what was ignored before."""
    base, copied = git(root, "rev-parse", "HEAD"), {".env.test": "KEY=1", "keys/a": "x", "settings.py": "KEY = 1"}
    write_files(root, copied)
    write_files(tree.path, copied | {"keys/new": "work", "deps/lib.py": "setup's"})
    changes, withheld = await screen(tree, (".env.test", "keys/", "settings.py", "since-deleted"))
    head = await tree.commit("Work", changes)
    assert [file.path for file in await tree.repository.changes(base, head)] == ["keys/new"]
    assert withheld.keys() == copied.keys()


async def test_files_in_doubt_are_withheld_until_their_author_names_them(root, tree):
    large = "x" * (LARGE_BYTES + 1)
    await tree.show(
        commit_files(root, {".gitignore": "gen/\nout/\nstatic/\n*.log\n.env\n", "data.csv": large, "web/cart.js": "1"})
    )
    write_files(Path.home(), {".config/git/ignore": "*.sql\n"})
    write_files(tree.path, {"gen/client.py": "setup's"})
    await note_ignored(tree)
    work = {".env.example": "KEY=", "data.csv": large + "y", "web/cart.js": None}
    noise = dict.fromkeys(["gen/client.py", "out/bundle.js", "server.log", ".env"], "new")
    noise |= {f"static/admin/{number}.css": "collected" for number in range(100)}
    doubts = {"out/cart.js": "ignored", "out/make.py": "ignored", "db/2.sql": "ignored", "nohup.out": "by_product"}
    doubts |= {".env.bak": "secret", "conf.json.orig": "secret"}
    write_files(tree.path, work | noise | dict.fromkeys(doubts, "1") | {"dump.bin": large, "app.py": large})

    changes, withheld = await screen(tree, ("conf.json",), by_hand={"out/make.py"})
    assert withheld == doubts | {"dump.bin": "large", "app.py": "large"}
    assert changes == FileChanges(["web/cart.js"], ["data.csv"], [".env.example"], [])
    changes, withheld = await screen(tree, (), include=("./out/", "db/2.sql", "gen/client.py", "."))
    assert sorted(changes.new) == [".env.example", "db/2.sql", "gen/client.py", "out/cart.js"]
    assert await delete_large(tree) == ["dump.bin"] and not (tree.path / "dump.bin").exists()


async def test_a_worktree_is_repaired_after_a_crash(root, tree):
    base = git(root, "rev-parse", "HEAD")
    for damage in (
        lambda state: (state / "index.lock").touch(),
        lambda state: (state / "index").write_text("torn"),
        lambda state: (state / "HEAD").unlink(),
        lambda state: shutil.rmtree(state),
        lambda state: shutil.rmtree(tree.path),
        lambda state: (tree.path / ".git").write_text(f"gitdir: {root}/.git"),
    ):
        write_files(tree.path, {"app.py": "half"})
        damage(await tree.state())
        await tree.show(base)
        assert (tree.path / "app.py").read_text() == "one\n"
        assert git(tree.path, "status", "--porcelain", "--branch") == "## HEAD (no branch)"
    write_files(tree.path, {"app.py": "unsaved"})
    with pytest.raises(KinError):
        await tree.show("0" * 40)
    assert (tree.path / "app.py").read_text() == "unsaved"


async def test_no_hook_or_filter_runs_on_an_agents_files(root, tree, tmp_path):
    for name in ("pre-commit", "post-checkout", "post-index-change", "reference-transaction", "tool"):
        write_files(tree.path, {f"hooks/{name}": f"#!/bin/sh\ntouch {tmp_path}/ran\n"})
        (tree.path / "hooks" / name).chmod(0o755)
    write_files(tree.path, {".gitattributes": "uv.lock filter=own\n"})
    git(root, "config", "core.hooksPath", "hooks")
    for key in ("core.fsmonitor", "filter.own.clean", "filter.own.smudge"):
        git(root, "config", key, "hooks/tool")
    head = await tree.commit("Add hooks")
    write_files(tree.path, {"uv.lock": "2"})
    with pytest.raises(KinError, match="needs the git filter own"):
        await tree.commit("Filtered")
    await tree.show(head)
    nested = make_repo(tree.path / "vendor", {"f": "1", ".gitattributes": "* filter=inner\n"})
    git(nested, "config", "filter.inner.clean", f"touch {tmp_path}/ran")
    write_files(nested, {"f": "2"})
    with pytest.raises(KinError, match="vendor/ is a git repository of its own"):
        await tree.commit("Nested")
    await tree.show(head)
    assert not nested.exists()
    assert not (tmp_path / "ran").exists()


async def test_submodules_are_filled_and_an_edit_in_one_is_refused(root, tree, tmp_path):
    library = make_repo(tmp_path / "library", {"f": "1", ".gitattributes": "* filter=inner\n"})
    git(root, "-c", "protocol.file.allow=always", "submodule", "add", "-q", library, "vendor")
    base = commit_files(root, {})
    await tree.show(base)
    (tree.path / "vendor/f").touch()
    assert (tree.path / "vendor/f").read_text() == "1"
    assert await tree.commit("Nothing") == base
    make_repo(tree.path / "vendor", {"f": "2"})
    git(tree.path / "vendor", "config", "filter.inner.clean", f"touch {tmp_path}/ran")
    write_files(tree.path, {"vendor/f": "3"})
    with pytest.raises(KinError, match="submodule vendor"):
        await tree.commit("Edit")
    await tree.show(base)
    assert (tree.path / "vendor/f").read_text() == "1"
    assert not (tmp_path / "ran").exists()
    assert git(root, "status", "--porcelain") == ""


async def test_named_files_are_copied_but_never_through_a_link(root, tree, tmp_path):
    write_files(tmp_path, {"outside/file": "kept", "my shop/.env": "KEY=1", "my shop/out/key": "k"})
    (tree.path / ".env").symlink_to(tmp_path / "outside/file")
    (tree.path / "out").symlink_to(tmp_path / "outside")
    (root / "link").symlink_to(tmp_path / "outside/file")
    assert await ready(tree, copies=(".env",)) is None
    assert (tree.path / ".env").read_text() == "KEY=1"
    for name in (
        "out",
        "../outside/file",
        str(tmp_path / "outside/file"),
        "link",
        ".git/config",
        "missing",
        "",
    ):
        with pytest.raises(KinError):
            await ready(tree, copies=(name,))
    assert [file.read_text() for file in (tmp_path / "outside").iterdir()] == ["kept"]


@pytest.mark.sandbox
@pytest.mark.parametrize("pristine", [False, True])
async def test_setup_runs_until_it_succeeds_and_again_when_its_inputs_change(tree, pristine):
    async def setup(command="mkdir -p deps && cp uv.lock deps/ && touch package-lock.json"):
        return await ready(tree, command, pristine=pristine)

    assert [(await setup("exit 3")).code for _ in range(2)] == [3, 3]
    assert (await setup()).ok
    write_files(tree.path, {"app.py": "two", "package-lock.json": None})
    await tree.show(await tree.commit("Code"))
    assert await setup() is None
    write_files(tree.path, {"uv.lock": "2"})
    await tree.commit("Upgrade")
    assert (await setup()).ok
    assert (tree.path / "deps/uv.lock").read_text() == "2"
    shutil.rmtree(tree.path / "deps")
    assert (await setup()).ok
    assert (await setup("true")).ok


@pytest.mark.sandbox
async def test_gates_see_only_the_commit_the_copies_and_what_setup_made(root, tree):
    async def setup():
        return await ready(tree, "mkdir deps && echo lib > deps/lib && echo >> uv.lock", (".env",), pristine=True)

    write_files(root, {".env": "KEY=1"})
    write_files(tree.path, {"out/early": "x"})
    assert (await setup()).ok
    write_files(tree.path, {"out/late": "x", "deps/extra": "x", ".env": "KEY=2", "lib/__pycache__/a.pyc": "x"})
    assert await setup() is None
    assert git(tree.path, "status", "--porcelain", "--ignored", "-uall") == "!! .env\n!! deps/lib"
    assert (tree.path / ".env").read_text() == "KEY=1"
    write_files(tree.path, {"deps/lib": "patched"})
    assert (await setup()).ok
    assert (tree.path / "deps/lib").read_text() == "lib\n"


@pytest.mark.sandbox
async def test_gates_never_get_what_setup_built_from_another_commit(root, tree):
    build = "mkdir out && cp *.py out"
    assert (await ready(tree, build, pristine=True)).ok
    assert await ready(tree, build, pristine=True) is None
    await tree.show(commit_files(root, {"app.py": "two\n"}))
    await ready(tree, build, pristine=True)
    assert (tree.path / "out/app.py").read_text() == "two\n"

    stamp = await tree.state() / "kin-setup.json"
    stamp.write_text(re.sub(r',"sources":"\w+"', "", stamp.read_text()))  # As the first release wrote it.
    await tree.show(commit_files(root, {"app.py": "three\n"}))
    await ready(tree, build, pristine=True)
    assert (tree.path / "out/app.py").read_text() == "three\n"


@pytest.mark.sandbox
async def test_another_commit_is_built_without_installing_until_a_package_is_touched(root, tree):
    installer = "#!/bin/sh\nmkdir .venv && date +%s%N > .venv/lib && cp types/stub.ts .venv"
    stub = "A stub that every template has."
    commit_files(root, {"bin/pip": installer, "types/stub.ts": stub, "types/own.ts": "one"})
    (root / "bin/pip").chmod(0o755)
    git(root, "commit", "-am", "Make it run")
    setup = "bin/pip install -r requirements.txt && mkdir out __pycache__ && cp types/o* out && date > __pycache__/a"

    setup += " && echo '*' > .venv/.gitignore"

    async def built(files, **more):
        await tree.show(commit_files(root, files), clean=False)
        assert (await ready(tree, setup, pristine=True, **more)).ok
        return (tree.path / ".venv/lib").read_text(), (tree.path / "out/own.ts").read_text()

    packages, _ = await built({"app.py": "new"})
    assert await built({"types/own.ts": "two"}) == (packages, "two")
    assert await built({"types/own.ts": "three"}, untouched=True) == (packages, "three")
    before = (lib := tree.path / ".venv/lib").stat()
    lib.write_text("x" * before.st_size)
    os.utime(lib, ns=(before.st_atime_ns, before.st_mtime_ns))
    again, _ = await built({"app.py": "newer"})
    assert again.strip().isdecimal() and again != packages
    await built({"types/stub.ts": f"{stub} Edited."})
    assert (tree.path / ".venv/stub.ts").read_text().endswith("Edited.")


@pytest.mark.parametrize(
    ("setup", "rest"),
    [
        ("uv sync --frozen && uv run ./manage.py collectstatic", "true && uv run ./manage.py collectstatic"),
        ("python3 -m venv .venv && .venv/bin/pip install -e '.[dev]'", "true && true"),
        ("(cd web && CI=1 npm ci --ignore-scripts) && make", "(cd web && true ) && make"),
        ("pnpm i && pnpm build", "pnpm run --if-present postinstall && pnpm run --if-present prepare && pnpm build"),
        ("if [ -f a ]; then uv sync; else pip install -r b; fi", "if [ -f a ]; then true ; else true ; fi"),
        ("pip install --target lib flask", None),
        ("./bootstrap && yarn build", None),
    ],
)
def test_a_rebuild_leaves_out_only_the_installers(setup, rest):
    found = without_installers(setup)
    assert (found and " ".join(found.split())) == rest
