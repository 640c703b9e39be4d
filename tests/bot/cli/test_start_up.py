"""What the `kin` command imports: its own packages wherever it is run, and aiogram only to talk to Telegram."""

import os
import plistlib
import subprocess
import sys
from pathlib import Path

import pytest

from bot.service import plans
from tests.company import ROOT

KEEPS_THE_VARIABLE = """
import atexit, os, kin_bot
atexit.register(lambda: print(os.environ["PYTHONPATH"], __import__("prompts"), __import__("deploy")))
kin_bot.main()
"""
WITHOUT_TELEGRAM = """
import sys
import bot.app, bot.cli.app, bot.demo.story, bot.mcp, bot.terminal.chat, bot.terminal.hosting
assert "aiogram" not in sys.modules
"""
LISTS_IMPORTS = """
import atexit, sys, kin_bot
atexit.register(lambda: print(*sys.modules))
kin_bot.main()
"""
SLOW = {"aiohttp", "claude_agent_sdk", "cryptography", "jinja2", "loguru", "psutil", "snowballstemmer"}


@pytest.fixture
def run_in_project(tmp_path, home):
    """Runs a command in a project that has packages with the names of Kin's, and has put them on PYTHONPATH."""
    for name in ("bot", "agents", "storage", "prompts", "deploy"):
        (package := tmp_path / "project" / name).mkdir(parents=True)
        (package / "__init__.py").write_text(f"raise SystemExit('the project has its own {name}')")

    def run(*command):
        env = {"PATH": os.defpath, "HOME": str(tmp_path), "KIN_HOME": str(home.root), "PYTHONPATH": "."}
        ran = subprocess.run(command, cwd=tmp_path / "project", env=env, capture_output=True, text=True)
        assert (ran.returncode, ran.stderr) == (0, "")
        return ran.stdout

    return run


def test_a_projects_own_packages_are_not_taken_for_kins(run_in_project, home):
    service = plistlib.loads(plans.launchd(home).text.encode())["ProgramArguments"]
    assert "Usage: kin service run" in run_in_project(*service, "--help")
    assert run_in_project(Path(sys.executable).with_name("kin"), "--version").startswith("kin ")
    assert run_in_project(sys.executable, "-m", "kin_bot", "--version").startswith("kin ")
    assert "\n. <module 'prompts'" in run_in_project(sys.executable, "-c", KEEPS_THE_VARIABLE, "status")


def test_the_commands_that_do_not_use_telegram_do_not_wait_for_aiogram_to_import():
    subprocess.run([sys.executable, "-c", WITHOUT_TELEGRAM], cwd=ROOT, check=True)


@pytest.mark.parametrize("command", ["status", "task list", "cost", "inbox", "incidents", "experiment list"])
def test_a_reading_command_imports_nothing_that_runs_agents_or_searches(run_in_project, command):
    assert not SLOW.intersection(run_in_project(sys.executable, "-c", LISTS_IMPORTS, *command.split()).split())


def test_printing_a_task_needs_neither_roles_nor_settings():
    script = "import sys, bot.cards.task; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).split()
    assert not {*SLOW, "markdown_it", "pydantic_settings"}.intersection(loaded)
