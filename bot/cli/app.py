"""The `kin` command. Each command imports what it needs when it runs, so that the short ones start fast."""

import gc
import re
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer
from typer.core import TyperGroup

from agents.runtime.bindings import CliCommand
from bot.cli.session import Command, utf8
from storage.config.secrets import redact
from storage.errors import KinError

OBJECTS_BETWEEN_COLLECTIONS = 20_000  # Python's 700 spends much of a command's time on what it has just imported.

GROUPS = {
    "mailbox": "Connect and disconnect a project's mailbox for clients.",
    "client-bot": "Add, change and remove a project's bot for clients.",
    "config": "See and change Kin's own settings.",
    "decision": "Add, correct and retire what a project has learnt.",
    "experiment": "A/B tests, and their verdicts.",
    "forge": "Issues and pull requests on Forgejo, Gitea or GitHub.",
    "guest-key": "The API key that pays for work done for clients and teammates.",
    "metrics": "A project's daily numbers.",
    "note": "The backlog: ideas that cost nothing until they become tasks.",
    "pack": "Install folders of roles, prompts, routes and presets.",
    "preset": "A stack's setup, gates and conventions.",
    "project": "Add and change projects.",
    "recipe": "Ready-made schedules.",
    "report": "Read what analyses found.",
    "schedule": "Work that starts by the clock.",
    "service": "Start Kin with the machine, and again after a crash.",
    "sync": "Mirror Kin into other tools.",
    "task": "Open, follow and steer tasks.",
    "team": "Invite people and set their rights.",
    "token": "Tokens for the REST API, and sessions of the dashboard.",
    "webhook": "Let Sentry, Alertmanager or a script report incidents.",
}
JOBS = {
    "Set up and run Kin": ("demo", "doctor", "serve", "service", "config", "guest-key", "eval", "backup", "restore"),
    "Talk to Kin and decide": ("chat", "ask", "status", "inbox", "approve", "digest", "open"),
    "Get work done": ("project", "new-project", "task", "run", "stop", "try-now", "note", "schedule", "recipe"),
    "Look things up": ("search", "documents", "decisions", "decision", "analyse", "report", "cost", "audit"),
    "Run production": ("deploy", "rollback", "incidents", "investigate", "webhook", "ops", "runs"),
    "Serve clients and grow": ("support", "client-bot", "mailbox", "metrics", "experiment"),
    "Shape the team": ("team", "roles", "preset", "pack"),
    "Connect other tools": ("forge", "sync", "token", "mcp"),
}
"""The headings of `kin --help`, each with its commands in the order shown."""
_JOB_OF = {name: job for job, names in JOBS.items() for name in names}


class _GroupedByJob(TyperGroup):
    def list_commands(self, ctx: object) -> list[str]:
        return [name for name in {**_JOB_OF, **self.commands} if name in self.commands]


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("kin", version("kin-bot"))
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show Kin's version.")
    ] = False,
) -> None:
    """The options that come before any command."""


def _hand_written(path: str = "") -> list[Command]:
    """The commands of those modules that mark one whose path matches the pattern. No other module is imported."""
    marks = re.compile(rf'^@command\("{path}', re.MULTILINE)
    files = [file for file in sorted(Path(__file__).parent.glob("*.py")) if marks.search(file.read_text("utf-8"))]
    members = (one for file in files for one in vars(import_module(f"bot.cli.{file.stem}")).values())
    return [one.command for one in members if isinstance(getattr(one, "command", None), Command)]


def _commands(words: Sequence[str]) -> list[Command]:
    """The one that `words` name, or else all. Importing every feature would take longer than most commands do."""

    def named(path: Sequence[str]) -> bool:
        return list(path) == list(words[: len(path)])

    typed = re.escape(" ".join(words[: 2 if words[:1] and words[0] in GROUPS else 1]))
    found = [one for one in _hand_written(f'{typed}"') if named(one.path)]
    if found or named(["--version"]):
        return found

    from agents.runtime.catalog import offered
    from bot.cli.operations import derived_command

    declared = rf'(cli=\(?|CliCommand\()\s*"{typed}[ "]'
    likely = [pair for pair in offered(CliCommand, declared) if named(pair[1].words)] if typed else []
    derived = [
        Command(
            how.words, derived_command(operation, how), {"context_settings": {"ignore_unknown_options": how.dashes}}
        )
        for operation, how in likely or offered(CliCommand)
    ]
    return derived if likely else sorted([*_hand_written(), *derived], key=lambda one: one.path)


def build(words: Sequence[str] = ()) -> typer.Typer:
    app = typer.Typer(
        cls=_GroupedByJob,
        help="A software company in a Telegram chat. To see it work with no account, run `kin demo`.",
        no_args_is_help=True,
        pretty_exceptions_enable=False,
    )
    app.callback()(_options)
    groups = {"": app}
    for path, function, settings in _commands(words):
        group = path[0] if path[1:] else ""
        if group not in groups:
            groups[group] = typer.Typer(help=GROUPS.get(group), no_args_is_help=True)
            app.add_typer(groups[group], name=group, rich_help_panel=_JOB_OF.get(group))
        first_sentence = re.split(r"(?<=\.)\s", function.__doc__ or "")[0]
        job = None if group else _JOB_OF.get(path[0])
        groups[group].command(path[-1], short_help=first_sentence, rich_help_panel=job, **settings)(function)
    return app


def main() -> None:
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    try:
        words = [utf8(word.encode(errors="surrogateescape")) for word in sys.argv[1:]]
        if words in (["config"], ["config", "--json"]):
            words.insert(1, "list")
        build(words)(words, prog_name="kin")
    except KinError as error:
        sys.exit(f"kin: {redact(str(error))}")
    except OSError as error:  # Such as a file in the home that `sudo kin` left to root.
        sys.exit(f"kin: {error.filename}: {error.strerror}" if error.filename else f"kin: {redact(str(error))}")
    finally:
        gc.freeze()  # Python would search all that was imported for garbage before it exits.
