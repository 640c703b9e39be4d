"""The base of every typed, immutable value that Kin stores or passes between layers."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Strict(Record):
    """A record that people or models write, where an unknown field is a mistake worth naming."""

    model_config = ConfigDict(extra="forbid")
