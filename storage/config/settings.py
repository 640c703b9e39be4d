"""Kin's own settings: `config.yaml` in the home, under `KIN_*` environment variables."""

import io
import re
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict, SettingsError

from storage.config.faults import such_as
from storage.config.home import Home, replace_file
from storage.config.numbers import Amount, Count, Whole
from storage.config.project_settings import ApprovePlans, WebAddress
from storage.config.yamlfile import explain, read_yaml
from storage.errors import KinError
from storage.record import Strict


def _hours(value: object) -> str | None:
    if value in (None, False, "off"):
        return None
    hours = re.sub(r"\s*[-–—]\s*", "-", str(value).strip())
    if not re.fullmatch(r"([01]?\d|2[0-3]):[0-5]\d-([01]?\d|2[0-3]):[0-5]\d", hours):
        raise ValueError("write it as 22:00-08:00")
    return hours


class Budgets(Strict):
    """In dollars."""

    run: Amount = 5
    """What one run of an agent may spend before its step fails."""
    task: Amount = 20
    """What one task may spend before it waits for you to allow more."""
    project_day: Amount = 50
    """What one project may spend in a day before its work waits until midnight."""
    month: Amount = 500
    """What Kin may spend in a calendar month before all work waits until the 1st."""


class Limits(Strict):
    agents: Count = 4
    """How many steps and gate runs go on at once."""
    agents_per_project: Count = 3
    """How many steps and gate runs of one project go on at once."""
    run_minutes: Amount = 45
    """How long one run of an agent may take before its step fails."""
    run_turns: Count = 150
    """How many turns one run of an agent may take before its step fails."""
    runs_per_task: Count = 80
    """How many runs one task may have before it waits for you to allow more."""
    step_memory_mb: Count | None = None
    """The megabytes of memory past which a sandbox is stopped, by default half of the machine's."""
    step_processes: Count = 1000
    """The number of processes past which a sandbox is stopped."""
    step_scratch_mb: Count = 4096
    """The megabytes that a sandbox's `/tmp` holds on Linux, where it is kept in memory."""
    cache_gb: Amount = 20
    """The gigabytes of disk that prepared worktrees and package caches may take together."""


class AgentCommand(Strict):
    """Another command-line agent, which a role or a project can name as its engine."""

    command: Annotated[tuple[str, ...], Field(min_length=1)]
    """The program and its arguments."""
    prompt: Literal["stdin", "argument"] = "stdin"
    """Whether it gets its prompt on standard input, or as a last argument of up to 120 KB."""
    output: Literal["text", "stream-json"] = "text"
    """Whether it prints plain text, or a stream of JSON as Claude Code does."""
    network: bool = False
    """It may use the network, as it must to reach its model."""
    variables: tuple[str, ...] = ()
    """Names in Kin's environment that it is given, such as that of its own API key."""
    readable: tuple[str, ...] = ()
    """Paths that it may read in your otherwise hidden home."""
    unmetered: bool = False
    """You accept that only the time limit bounds what it spends, without which Kin refuses to use it."""


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="KIN_", env_nested_delimiter="__", env_ignore_empty=True, extra="forbid", frozen=True
    )

    telegram_token: SecretStr | None = None
    """The token of the owner's bot, which the first run asks for and keeps in `secrets.json` if it is not set."""
    owner_id: Annotated[Count, Field(lt=2**63)] | None = None
    """The owner's Telegram id, without which the owner pairs by a one-time link."""
    telegram_api: WebAddress = "https://api.telegram.org"
    """The Bot API server for all bots, should you host your own."""
    telegram_proxy: (
        Annotated[str, Field(pattern=r"^(http|socks4|socks5)://\S+$"), such_as("socks5://host:1080")] | None
    ) = None
    """An `http://`, `socks4://` or `socks5://` proxy for reaching Telegram, with `user:password@` if needed."""
    dashboard_port: Annotated[Whole, Field(ge=0, le=65535)] = 8765
    """The port of the dashboard and the REST API on 127.0.0.1, where 0 picks a free one."""
    dashboard_url: Annotated[str, Field(pattern=r"^https://\S+$"), such_as("https://kin.example.com")] | None = None
    """Your own `https://` address for the dashboard, which makes it the bot's Mini App."""
    heartbeat_url: WebAddress | None = None
    """An address that Kin calls while it is healthy, so that an outside monitor notices when it is not."""

    timezone: ZoneInfo | None = None
    """The zone of budgets, schedules and quiet hours, such as `Europe/Berlin`, by default the machine's."""
    quiet_hours: Annotated[str | None, BeforeValidator(_hours)] = None
    """The hours in which messages come without a sound, such as `22:00-08:00`."""
    projects_folder: str = "~/Projects"
    """Where clones and new projects go."""
    voice_model: str = "base"
    """The name or folder of the faster-whisper model that transcribes voice messages."""

    approve_plans: Annotated[ApprovePlans, BeforeValidator(lambda value: str(value).lower())] = "risky"
    """Which plans wait for your approval, where `risky` means a flagged risk, a high estimate or a new project."""
    approve_plans_above: Amount = 5
    """The estimate, in dollars, above which a plan counts as risky."""
    budgets: Budgets = Budgets()
    """Limits on spending, in dollars."""
    limits: Limits = Limits()
    """Limits on time and on the machine's resources."""
    sandbox: bool = True
    """Agents' commands and gates run in a sandbox, without which they have all your rights on this machine."""
    toolchains: tuple[str, ...] = ()
    """More folders that every sandbox may read, such as that of a language's tools."""
    engines: dict[str, AgentCommand] = Field(default_factory=dict)
    """Another command-line agent, which a role or a project can name as its engine."""

    @property
    def zone(self) -> ZoneInfo:
        from tzlocal import get_localzone

        try:
            return self.timezone or get_localzone()
        except (ZoneInfoNotFoundError, ValueError):
            raise KinError(
                "Kin cannot tell this machine's time zone. Name it, as in `kin config set timezone Europe/Berlin`."
            ) from None

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings


class Config:
    """The settings as they are now: an edit to the file applies without a restart."""

    def __init__(self, home: Home) -> None:
        self._path = home.config
        self._stamp = self._modified()
        self._settings = self._load()

    @property
    def now(self) -> Settings:
        if (stamp := self._modified()) != self._stamp:
            self._stamp = stamp
            try:
                self._settings = self._load()
            except KinError as error:
                from loguru import logger  # Slow to import, and short commands log nothing.

                logger.warning("Keeping the previous settings. {}", error)
        return self._settings

    def preview(self, name: str, value: object) -> Settings:
        """The settings as they would be with one dotted name changed. Raises if they would be wrong."""
        try:
            return self._built(assign(self._values(), name, value))
        except ValidationError as error:
            if any(problem["loc"][:1] != (name.partition(".")[0],) for problem in error.errors()):
                raise self._wrong(error) from None
            raise KinError("That value cannot be used. {cause}", cause=explain(error)) from None

    def change(self, name: str, value: object) -> None:
        """Sets one dotted name in the file, keeping the owner's comments and order."""
        from ruamel.yaml import YAML

        self.preview(name, value)
        editor, text = YAML(), io.StringIO()
        editor.preserve_quotes = True
        original = self._path.read_bytes() if self._path.exists() else b""
        document = editor.load(original)
        if document is None:  # A file of nothing but comments has no document to carry them.
            text.write(original.decode().rstrip() + "\n" if original.strip() else "")
        editor.dump(assign(document or {}, name, value), text)
        replace_file(self._path.resolve(), text.getvalue())  # It may be a link into the owner's dotfiles.

    def _modified(self) -> int | None:
        return self._path.stat().st_mtime_ns if self._path.exists() else None

    def _load(self) -> Settings:
        try:
            return self._built(self._values())
        except ValidationError as error:
            raise self._wrong(error) from None

    def _values(self) -> dict[str, Any]:
        if not self._path.exists() and (misnamed := self._path.with_suffix(".yml")).exists():
            raise KinError("Kin does not read {file}. Rename it to {name}.", file=misnamed, name=self._path.name)
        values = read_yaml(self._path) if self._path.exists() else None
        if not isinstance(values, dict | None):
            raise KinError("{file} must hold lines of the form `name: value`.", file=self._path)
        return _filled(values or {})

    def _built(self, values: dict[str, Any]) -> Settings:
        if options := [name for name in values if name.startswith("_")]:  # pydantic-settings would obey these.
            raise KinError("{file} has {name}, which is no setting.", file=self._path, name=options[0])
        try:
            return Settings(**values)
        except SettingsError as error:
            raise KinError(
                'A KIN_ variable that holds a list must be JSON, such as ["a", "b"]: {cause}.', cause=error
            ) from None

    def _wrong(self, error: ValidationError) -> KinError:
        return KinError(
            "A setting in {file} or a KIN_ variable is wrong. {cause}", file=self._path, cause=explain(error)
        )


def _filled(values: dict[Any, Any]) -> dict[str, Any]:
    """Drops names with no value, so that they take their defaults, as when every line under one is commented out."""
    filled = {str(name): value for name, value in values.items() if value is not None}
    for name, value in filled.items():
        if isinstance(value, dict):
            filled[name] = {inner: one for inner, one in value.items() if one is not None}
    return filled


def name_parts(name: str) -> list[str]:
    """The levels of a dotted name. A gate's own name may hold dots, as in `gates.py3.12`."""
    return name.split(".", 1 if name.startswith("gates.") else -1)


def assign(values: dict[str, Any], name: str, value: object) -> dict[str, Any]:
    """Sets a dotted name such as `budgets.task` in nested mappings. None puts the default back."""
    *groups, last = name_parts(name)
    inner = values
    for group in groups:
        if not isinstance(inner.get(group), dict):
            inner[group] = {}
        inner = inner[group]
    if value is None:
        inner.pop(last, None)
    else:
        inner[last] = value
    return values
