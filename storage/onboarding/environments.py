"""What the environment agent proposes for a project, and how far its work has come."""

from typing import Annotated

from pydantic import Field

from storage.config.project_settings import Command, GateName, Host, InsidePath, ProjectSettings, ShortName
from storage.config.sandbox_settings import Port, Service, VariableName, VariableValue
from storage.record import Record


class OutsideAccess(Record):
    """What reaches outside the sandbox. The owner is asked before any of it is used."""

    hosts: Annotated[tuple[Host, ...], Field(max_length=10)] = ()
    ports: Annotated[tuple[Port, ...], Field(max_length=5)] = ()
    copy_files: Annotated[tuple[InsidePath, ...], Field(max_length=10)] = ()
    services_up: Command | None = None
    services_down: Command | None = None


class EnvironmentRecipe(Record):
    setup: Command | None = None
    services: Annotated[dict[ShortName, Service], Field(max_length=10)] = Field(default_factory=dict)
    env: Annotated[dict[VariableName, VariableValue], Field(max_length=200)] = Field(default_factory=dict)
    gates: Annotated[dict[GateName, Command], Field(max_length=40)]
    outside: OutsideAccess = OutsideAccess()
    needs: Annotated[tuple[Annotated[str, Field(max_length=300)], ...], Field(max_length=3)] = ()
    """What only the owner can give, each as one sentence with its remedy."""


class EnvironmentWork(Record):
    session: str
    before: ProjectSettings
    """The settings that the agent started from."""
    resumes: bool = False
    applied: bool = False
    """The draft holds a recipe of the agent's, which runs as unmerged code until the owner approves it."""
    asked: OutsideAccess | None = None
    """What the owner is being asked to allow."""
    waiting: EnvironmentRecipe | None = None
    """The recipe that is tried once that is allowed."""
    allowed: OutsideAccess | None = None
    """What the owner has just allowed."""
    denied: tuple[OutsideAccess, ...] = ()
    needs: tuple[str, ...] = ()

    def changed(self, **fields: object) -> "EnvironmentWork":
        return self.model_copy(update=fields)
