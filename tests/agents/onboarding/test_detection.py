"""What code makes of a repository's files, and of what the owner gives as its source."""

import json
import os
from pathlib import Path

import pytest

from agents.execution.workspace.repository import Repository
from agents.onboarding.detection import detect
from agents.onboarding.recipes import needs_agent
from agents.onboarding.sources import is_url, without_login
from agents.onboarding.trial import listing
from agents.roster.roster import load_roster
from storage.errors import KinError
from storage.onboarding.onboardings import ProjectDraft
from storage.tasks.checks import GateResult
from tests.repos import make_repo, write_files


def package(**scripts):
    return json.dumps({"scripts": scripts})


WORKSPACE = {"pnpm-lock.yaml": "", "pnpm-workspace.yaml": "", "a/package.json": package(test="x", lint="x")}


async def found_in(home, path):
    return await detect(Repository(path), "main", load_roster(home, None).presets)


@pytest.mark.parametrize(
    ("files", "gates"),
    [
        (
            {"package.json": package(test="x", lint="y", build="x")},
            {"test": "CI=true npm test", "lint": "npm run lint"},
        ),
        (
            {"package.json": package(test='echo "Error: no test specified"', build="x"), "yarn.lock": ""},
            {"build": "yarn run build"},
        ),
        (
            {"pyproject.toml": "", "uv.lock": 'name = "ruff"', "tests/test_a.py": "", "docs/requirements.txt": ""},
            {"test": "uv run --no-sync python -m pytest -q", "lint": "uv run --no-sync ruff check --no-fix ."},
        ),
        (
            {"requirements.txt": "", "manage.py": "", "a/tests.py": "", "package.json": package(test="x")},
            {"test": "CI=true npm test", "django-test": ".venv/bin/python manage.py test"},
        ),
        ({"Makefile": "unit-test:\nlint:\nbuild:\n"}, {"lint": "make lint", "build": "make build"}),
        (
            {
                "js/package.json": "{}",
                "js/pnpm-lock.yaml": "",
                "js/pnpm-workspace.yaml": "",
                "js/a/package.json": package(test="x"),
            },
            {"a:test": "cd js/a && CI=true pnpm test"},
        ),
        ({"index.html": "", "app/__init__.py": "", "app/setup.py": ""}, {}),
        (
            {"package.json": package(test="npm run lint && vitest", lint="eslint ."), "smoke_test/go.mod": ""},
            {"test": "CI=true npm test"},
        ),
        (
            {"requirements.txt": "", "manage.py": "", "site/settings.py": "CompressedManifestStaticFilesStorage"},
            {
                "static": ".venv/bin/python manage.py collectstatic --no-input",
                "django-test": ".venv/bin/python manage.py test",
            },
        ),
        (
            {"pyproject.toml": "[tool.uv.workspace]", "uv.lock": "", "api/pyproject.toml": "", "api/test_a.py": ""},
            {"api:test": "cd api && uv run --no-sync python -m pytest -q"},
        ),
        (
            {"requirements.txt": "", "tests.py": ""},
            {"tests": ".venv/bin/python -m pytest -q -o 'python_files=tests.py test.py test_*.py *_test.py'"},
        ),
        (
            {
                "package.json": package(
                    test="run-s test:*",
                    lint="npm run style",
                    style="biome check --write .",
                    **{"test:unit": "vitest", "test:e2e": "playwright test"},
                )
            },
            {"unit-test": "CI=true npm run test:unit"},
        ),
        (
            WORKSPACE | {"package.json": package(test="pnpm -r test", lint="eslint .")},
            {"test": "CI=true pnpm test", "lint": "pnpm run lint"},
        ),
        (
            WORKSPACE
            | {"package.json": package(test="turbo test", lint="turbo lint")}
            | {"e2e/package.json": package(test="playwright test", lint="eslint .")},
            {"lint": "pnpm run lint", "a:test": "cd a && CI=true pnpm test"},
        ),
        (
            WORKSPACE | {"package.json": package(test="pnpm --filter a test")},
            {"a:test": "cd a && CI=true pnpm test", "a:lint": "cd a && pnpm run lint"},
        ),
    ],
)
async def test_gates_are_only_those_that_the_files_support(home, tmp_path, files, gates):
    assert (await found_in(home, make_repo(tmp_path / "app", files))).settings.gates == gates


async def test_a_member_is_built_before_the_tests_that_import_it(home, tmp_path):
    def member(name, *needs, **scripts):
        manifest = {"name": name, "scripts": scripts, "dependencies": dict.fromkeys(needs, "workspace:*")}
        return {f"{name}/package.json": json.dumps(manifest)}

    files = WORKSPACE | {"package.json": "{}"} | member("a", "b", "left-pad", test="x", build="x")
    files |= member("b", "c", build="x") | member("c", "b", build="x", test="x")

    gates = (await found_in(home, make_repo(tmp_path / "mono", files))).settings.gates

    assert list(gates) == ["c:build", "b:build", "a:test", "c:test"]


@pytest.mark.parametrize(
    ("failure", "doubted"),
    [
        ("tax.test.js [ tax.test.js ]", True),
        ("tax.test.js › Test suite failed to run", True),
        ("test_tax (unittest.loader._FailedTest.test_tax)", True),
        ("test_tax.py::test_tax[a - b]", False),
        ("tax.test.js > loads tax.js", False),
    ],
)
def test_a_file_of_tests_that_does_not_load_goes_to_the_agent(failure, doubted):
    gate = GateResult(name="test", command="x", passed=True, seconds=1, excerpt="", log="x", known_failures=[failure])
    draft = ProjectDraft(settings={"gates": {"test": "x"}}, trial=[gate], has_tests=True, tests_passed={"test": 99})
    assert needs_agent(draft) is doubted


async def test_a_root_with_nothing_to_install_is_not_set_up(home, tmp_path):
    files = {"package.json": package(prepare="cd a && yarn"), "a/package.json": package(test="x"), "a/yarn.lock": ""}
    setup = (await found_in(home, make_repo(tmp_path / "mono", files))).settings.setup
    assert setup == "(cd a && kin-install yarn && yarn install --frozen-lockfile)"


async def test_each_app_of_a_monorepo_has_its_own_gates_and_a_workspace_is_set_up_once(home, tmp_path):
    files = {
        "package.json": package(dev="turbo dev"),
        "pnpm-lock.yaml": "",
        "pnpm-workspace.yaml": "",
        "apps/web; ls/package.json": package(test="x"),
        "apps/admin/package.json": package(typecheck="x", build="x"),
        "apps/broken/package.json": "{",
        "api/go.mod": "",
        "examples/demo/package.json": package(test="x"),
    }
    found = await found_in(home, make_repo(tmp_path / "mono", files))

    assert found.settings.setup == "kin-install pnpm && pnpm install --frozen-lockfile && (cd api && go mod download)"
    assert found.settings.gates == {
        "api:test": "cd api && go test ./...",
        "api:lint": "cd api && go vet ./...",
        "admin:typecheck": "cd apps/admin && pnpm run typecheck",
        "web-ls:test": "cd 'apps/web; ls' && CI=true pnpm test",
    }
    assert len(found.apps) == 4
    assert "apps/broken/package.json" in str(found.notes[0])


@pytest.mark.parametrize(
    ("files", "python"),
    [
        ({"pyproject.toml": '[project]\nrequires-python = ">=3.8"'}, "python3"),
        ({"pyproject.toml": '[project]\nrequires-python = ">=3.90.2"'}, "python3.90"),
        ({"pyproject.toml": '[tool.poetry.dependencies]\npython = "~3.91"'}, "python3.91"),
        ({"requirements.txt": "", ".python-version": "3.95.1\r\n"}, "python3.91"),
        ({"requirements.txt": "", "Dockerfile": "FROM python:3.90-slim"}, "python3.90"),
        ({"requirements.txt": "", ".github/workflows/ci.yml": "python-version:\n  - '3.91'\n  - 3.93"}, "python3.91"),
        ({"pyproject.toml": '[project]\nrequires-python = "soon"'}, "python3"),
    ],
)
async def test_the_python_is_the_nearest_that_the_project_allows(home, tmp_path, monkeypatch, files, python):
    write_files(tmp_path / "bin", {"python3.90": "", "python3.91": "", "python3.92-config": ""})
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{tmp_path / 'bin'}")

    setup = (await found_in(home, make_repo(tmp_path / "app", files))).settings.setup

    assert Path(setup.split()[0]).name == python


async def test_hosts_come_from_configuration_and_env_samples_stand_in_for_env(home, tmp_path):
    files = {
        ".npmrc": "registry=https://me:pw@npm.example.com/\n# registry=https://old.example.com\n@a:registry=http://10.0.0.1",
        "requirements.txt": "--extra-index-url https://py.example.com:8443/simple\nx @ https://files.example.com/x.zip",
        "pyproject.toml": '[project.urls]\nhome="https://www.example.com"\n[[tool.uv.index]]\nurl="https://uv.example.com"',
        ".env.example": "KEY=",
        ".gitignore": ".env*",
    }
    repo = make_repo(tmp_path / "app", files)
    write_files(repo, {".env": "KEY=real", ".env.test": "KEY=test"})

    settings = (await found_in(home, repo)).settings

    assert settings.hosts == ("npm.example.com", "py.example.com:8443", "uv.example.com")
    assert settings.copy_files == (".env.test",)
    assert "cp .env.example .env" in settings.setup


def test_a_url_is_never_an_option_or_a_helper_and_its_login_is_taken_out():
    for source in ("--upload-pack=x", "ext::sh -c x", "fd::3", "ssh://-oProxyCommand=x/y", "a@-oX:y", "https://h/x\ny"):
        with pytest.raises(KinError):
            is_url(source)
    assert not is_url("~/my code/shop")
    for url, shown in {
        "https://token@example.com/a/b.git": "https://example.com/a/b.git",
        "https://me:p@ss@example.com/b": "https://example.com/b",
        "ssh://git@example.com:22/b.git": "ssh://git@example.com:22/b.git",
        "git@example.com:a/b.git": "git@example.com:a/b.git",
    }.items():
        assert (is_url(url), without_login(url)) == (True, shown)


def test_a_crowded_folder_hides_no_other_from_the_agents():
    files = ["manage.py", *(f"app/migrations/{number:04}.py" for number in range(500)), "app/web/tests/test_cart.py"]
    shown = listing(files).splitlines()
    assert {"manage.py", "app/migrations/… 495 more", "app/web/tests/test_cart.py"} < set(shown) and len(shown) < 12
