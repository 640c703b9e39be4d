"""What the owner decides about one project. None of it is ever read from the repository."""

from pathlib import PurePosixPath
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from storage.config.faults import such_as
from storage.config.numbers import Amount, Count, Whole
from storage.config.sandbox_settings import Port, Service, VariableName, VariableValue
from storage.record import Strict


def _inside(path: str) -> str:
    if path.startswith(("/", "~")) or ".." in PurePosixPath(path).parts or "\0" in path:
        raise ValueError("must be a relative path inside the repository")
    return str(PurePosixPath(path))


ApprovePlans = Literal["always", "risky", "never"]
Phase = Literal["active", "maintenance", "ready", "marketing"]
WebAddress = Annotated[str, Field(pattern=r"^https?://\S+$"), such_as("https://example.com/")]
Command = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=4000)]
GateName = Annotated[str, StringConstraints(pattern=r"^\w[\w.:-]{0,39}$")]
InsidePath = Annotated[str, AfterValidator(_inside)]
Host = Annotated[
    str,
    StringConstraints(pattern=r"^((\*\.)?[\w-]+(\.[\w-]+)*(:\d+)?|\[[0-9a-f:]+\]:\d+)$"),
    such_as("example.com, *.example.com, example.com:8443"),
]
Note = Annotated[str, StringConstraints(max_length=1000)]
PLAIN_WORD = r"^[A-Za-z0-9][A-Za-z0-9_.@:-]{0,63}$"
"""No shell gives any of these characters a meaning, and no program takes such a word for an option or a path."""
PlainWord = Annotated[str, StringConstraints(pattern=PLAIN_WORD)]
ShortName = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_-]{0,23}$")]


class Autonomy(Strict):
    start_tickets: bool = False
    """Kin starts work on a client's ticket without your tap."""
    merge: bool = False
    """Kin merges a small, proven and reviewed fix without your tap."""
    deploy: bool = False
    """Kin deploys each merge without your tap, unless the project is paused or an earlier deploy is in doubt."""
    investigate: bool = False
    """Kin opens a hotfix task for a new outage, error or alert without your tap."""
    investigations_per_day: Count = 3
    """The most hotfix tasks that Kin opens by itself for this project in 24 hours."""
    rollback: bool = False
    """Kin rolls back, once, when a site that was up goes down during a deploy or within `watch_minutes` after it."""
    max_lines: Count = 100
    """The most lines, added and removed together, that a change may have if Kin is to merge it without your tap."""
    protected: tuple[str, ...] = ()
    """Patterns of files and folders, besides the built-in ones, whose change Kin never merges without your tap."""


class Preview(Strict):
    command: Command
    """The command that serves the site on `localhost:$PORT`, in the sandbox."""
    pages: Annotated[tuple[Annotated[str, Field(pattern=r"^/"), such_as("/cart/")], ...], Field(max_length=5)] = ("/",)
    """The paths of the pages to photograph, each starting with `/`."""


class ForgeSettings(Strict):
    kind: Literal["gitea", "github"]
    """The forge's API, which is `gitea` for Forgejo too."""
    url: WebAddress
    """The forge's web address."""
    repository: Annotated[str, Field(pattern=r"^[\w.-]+/[\w.-]+$"), such_as("owner/name")]
    """The repository there, as `OWNER/NAME`."""
    issues: bool = True
    """Kin keeps the forge's issues and its own tasks in step, as well as opening pull requests."""


class McpServer(Strict):
    roles: tuple[str, ...]
    """The roles that may call the server's tools."""
    server: dict[str, Any]
    """The server as Claude Code writes it: `command` and `args`, or `type` and `url`."""


class NamedCommand(Strict):
    run: Command
    """The shell command, which you set before its other settings."""
    reads: bool = False
    """You declare that the command changes nothing, so it may run without a tap."""
    about: Note = ""
    """A line that tells agents what the command is for."""
    args: dict[ShortName, Literal["number", "word"] | Annotated[tuple[PlainWord, ...], Field(min_length=1)]] = Field(
        default_factory=dict
    )
    """An argument that replaces `{NAME}` in `run`, declared as `number`, `word` or a list of choices."""
    input: bool = False
    """The command takes free text, such as a query, on standard input."""
    seconds: Annotated[Count, Field(le=1800)] = 60
    """How many seconds the command may run."""

    @property
    def is_bare(self) -> bool:
        """Whether it runs with nothing more than its name."""
        return not (self.args or self.input)


class Monitor(Strict):
    url: WebAddress | None = None
    """The address to fetch, for a monitor that has no `command`."""
    status: Annotated[Whole, Field(ge=100, le=599)] | None = None
    """The HTTP status that the address must answer with, where by default any 2xx will do."""
    text: Note = ""
    """Words that the first megabyte of the page must contain."""
    certificate_days: Annotated[Whole, Field(ge=0)] = 14
    """How many days before the site's certificate expires Kin warns you."""
    command: ShortName | None = None
    """The name of a command in `ops` that reads, takes no arguments and prints a log to search for errors."""
    errors: Annotated[tuple[Annotated[str, Field(min_length=1, max_length=100)], ...], Field(max_length=20)] = ()
    """The words that mark a line of the command's output as an error, in place of the usual ones."""
    seconds: Annotated[Amount, Field(ge=1, le=86_400)] = 60
    """The seconds between two checks."""

    @model_validator(mode="after")
    def _check_target(self) -> Self:
        if (self.url is None) == (self.command is None):
            raise ValueError("a monitor needs either a url or a command, so set one of them first")
        return self


class ProjectSettings(Strict):
    about: Note = ""
    """What the project is, which agents read and by which Intake picks the project for a message."""
    stack: Note = ""
    """The languages and frameworks that agents are told the project uses."""
    audience: Note = ""
    """Who the project is for, as agents are told."""
    tone: Note = ""
    """How the project's texts should sound, as agents are told."""
    jurisdiction: Note = ""
    """Whose law applies to the project, as agents are told."""
    languages: Note = ""
    """The languages that its clients write in, and so those in which its decisions get tags for searching."""
    phase: Phase = "active"
    """What the project needs now, which the PM plans by."""
    priority: Whole = 0
    """Among tasks of equal priority, those of the project with the higher number go first."""
    paused: bool = False
    """All of the project's work is held."""

    setup: Command | None = None
    """The command that prepares a worktree, such as `npm ci`, which has 30 minutes in the sandbox."""
    copy_files: tuple[InsidePath, ...] = ()
    """Ignored files or folders that are copied from your checkout into worktrees, where agents can read them."""
    gates: dict[GateName, Command] = Field(default_factory=dict)
    """A command that must exit with 0, run in the sandbox with `CI=1` on exactly the commit that you are offered."""
    gate_minutes: Amount = 20
    """The time limit of each gate, and of `services_up`, `services_down`, `before_task` and `after_task`."""
    gate_network: bool = False
    """Gates may reach everything that the machine can, which a service in `services` or `ports` does not need."""
    services: Annotated[dict[ShortName, Service], Field(max_length=10)] = Field(default_factory=dict)
    """A program, such as a database, that starts inside each sandbox with data of its own."""
    env: Annotated[dict[VariableName, VariableValue], Field(max_length=200)] = Field(default_factory=dict)
    """A variable for every command in a sandbox, which agents can read and so should hold no real password."""
    ports: Annotated[tuple[Port, ...], Field(max_length=20)] = ()
    """Ports of this machine's loopback that a sandbox may reach on `localhost`."""
    services_up: Command | None = None
    """A command that starts what `ports` leads to, run outside the sandbox on merged code before work needs it."""
    services_down: Command | None = None
    """The command that stops what `services_up` started, once no work of the project needs it."""
    hosts: tuple[Host, ...] = ()
    """More hosts that a sandbox may reach, each a name or `*.name` with an optional `:port`."""
    readable: tuple[str, ...] = ()
    """More paths of this machine that a sandbox may read."""

    approve_plans: ApprovePlans | None = None
    """Which of this project's plans wait for your approval, in place of Kin's own `approve_plans`."""
    landing: Literal["merge", "push", "pull_request"] = "merge"
    """Whether approved work is merged locally, merged and pushed, or opened as a pull request."""
    task_budget: Amount | None = None
    """The dollars that one task of this project may spend, in place of `budgets.task`."""
    day_budget: Amount | None = None
    """The dollars that this project may spend in a day, in place of `budgets.project_day`."""
    autonomy: Autonomy = Autonomy()
    """What Kin may do without your tap."""

    before_task: Command | None = None
    """A command that runs in the sandbox after setup and before an agent works, such as one that seeds a database."""
    after_task: Command | None = None
    """A command that runs once after each merge, outside the sandbox, in a worktree of the merged commit."""
    deploy: Command | None = None
    """The command that puts a commit into production, which has 30 minutes outside the sandbox."""
    health_check: Command | None = None
    """A command that succeeds when production is well, tried every 3 seconds for a minute after a deploy."""
    rollback: Command | None = None
    """The command that puts `$KIN_PREVIOUS_COMMIT` back, run when a deploy or its health check fails."""
    metrics: Command | None = None
    """A command that prints the project's daily numbers as JSON, run outside the sandbox."""
    counts: Annotated[dict[ShortName, Command], Field(max_length=40)] = Field(default_factory=dict)
    """The command that prints the visitors and conversions of the experiment with this name."""
    preview: Preview | None = None
    """Pictures of pages before and after a change, for its Merge card."""

    ops: Annotated[dict[ShortName, NamedCommand], Field(max_length=40)] = Field(default_factory=dict)
    """A named command, such as one that prints the logs, which runs outside the sandbox with your rights."""
    servers: tuple[PlainWord, ...] = ()
    """Aliases from your `~/.ssh/config` on which Kin may run a script that you have approved."""
    monitors: Annotated[dict[ShortName, Monitor], Field(max_length=200)] = Field(default_factory=dict)
    """A page or a log that Kin checks at intervals, opening an incident when something is wrong."""
    watch_minutes: Annotated[Amount, Field(le=1440)] = 10
    """How long Kin watches production after deploying a hotfix, before it says that the fix worked."""

    forge: ForgeSettings | None = None
    """The project's place on Forgejo, Gitea or GitHub, which `kin forge connect` fills in."""
    engine: str | None = None
    """The name of an agent in Kin's `engines` that takes the roles it can serve from Claude Code."""
    mcp_servers: dict[str, McpServer] = Field(default_factory=dict)
    """An MCP server for some roles, which runs outside the sandbox with your rights."""

    @model_validator(mode="after")
    def _check_watched_commands(self) -> Self:
        for name, monitor in self.monitors.items():
            watched = self.ops.get(monitor.command or "")
            if monitor.command and not (watched and watched.reads and watched.is_bare):
                raise ValueError(f"monitors.{name} needs ops.{monitor.command}, which reads and takes no arguments")
        return self
