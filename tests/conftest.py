"""Every test runs with a clean environment, a scratch HOME and a dummy key."""

import functools
import os
import shutil
import subprocess
import sys

import pytest
from hypothesis import settings

from agents.office import open_office
from bot.demo.model import ScriptedModel
from storage.db import open_database
from storage.home import Home
from tests.company import Company
from tests.fakes.telegram import FakeTelegram

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")

KEPT_VARIABLES = {"PATH", "LANG", "TMPDIR", "CI", "PYTEST_CURRENT_TEST"}


@functools.cache
def sandbox_works():
    if sys.platform == "darwin":
        return True
    probe = ["bwrap", "--ro-bind", "/", "/", "--unshare-all", "true"]
    return all(map(shutil.which, ["bwrap", "socat"])) and not subprocess.run(probe, capture_output=True).returncode


def pytest_runtest_setup(item):
    if item.get_closest_marker("sandbox") and not sandbox_works():
        pytest.skip("the sandbox needs bubblewrap and socat")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("KIN_TESTS_SKIP_NOTHING") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch, tmp_path):
    for name in os.environ.keys() - KEPT_VARIABLES:
        monkeypatch.delenv(name)
    user = tmp_path / "user"
    user.mkdir()
    (user / ".gitconfig").write_text("[user]\n\tname = Owner\n\temail = owner@example.com\n")
    monkeypatch.setenv("HOME", str(user))
    monkeypatch.setenv("KIN_HOME", str(user / ".kin"))
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-model-key")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "http://127.0.0.1:9")
    monkeypatch.setenv("KIN_TELEGRAM_API", "http://127.0.0.1:9")


@pytest.fixture
def home(clean_environment):
    return Home.open()


@pytest.fixture
async def db(home):
    async with open_database(home.database) as database:
        yield database


@pytest.fixture
async def company(home, tmp_path, monkeypatch):
    """Kin, running and paired, with no project yet. Without a sandbox here, it runs without one."""
    async with FakeTelegram() as telegram, ScriptedModel() as model:
        monkeypatch.setenv("KIN_TELEGRAM_API", telegram.url)
        monkeypatch.setenv("ANTHROPIC_BASE_URL", model.url)
        monkeypatch.setenv("KIN_DASHBOARD_PORT", "0")
        monkeypatch.setenv("KIN_SANDBOX", str(sandbox_works()))
        async with open_office(home) as office:
            company = Company(office, telegram, model, tmp_path)
            await company.start()
            yield company
            await company.stop()
