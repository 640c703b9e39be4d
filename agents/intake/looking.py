"""Read-only tools over Kin's own rows, with the asker's rights, and whether what they gave can be trusted."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import BaseModel, Field
from pydantic_core import to_jsonable_python

from agents.execution.engine.protocol import WEB_TOOLS, Tool
from agents.execution.team.briefing import material
from agents.intake import reach
from agents.runtime.bindings import Binding
from agents.runtime.clipping import clip
from agents.runtime.context import AppContext
from agents.tasks.views import StepView
from storage.auth.people import Person
from storage.config.secrets import Secrets, redact_json
from storage.phrases import Phrase
from storage.production.incidents import Incident
from storage.record import Record
from storage.reports.findings import SeriousFinding
from storage.runtime.approvals import Approval
from storage.tasks.tasks import Source

RESULT_SHARE = 24_000
TEAMS_WORDS = frozenset(
    {"show_status", "list_projects", "read_project", "list_tasks", "read_task", "list_approvals", "read_digest"}
    | {"read_cost", "read_limits", "read_quality", "list_settings", "list_secrets", "list_team", "list_schedules"}
    | {"read_schedule", "list_decisions", "read_decision", "list_notes", "read_note", "list_deploys", "read_deploy"}
    | {"list_documents", "read_manual"}
)
"""Operations whose results the team wrote, but for what `_from_outside` finds. Any other's result is untrusted."""
QUOTING_FIELDS = ("material", "excerpt")
"""Such as the forward that a note keeps, a search's match, and what a failed deploy printed."""


class LookArguments(Record):
    operation: str
    args: dict[str, Any] = Field(default_factory=dict)


class OperationQuery(Record):
    words: str


@dataclass
class Lookout:
    """The tools of one run."""

    app: AppContext
    person: Person
    read_untrusted: bool = False

    def tools(self) -> tuple[Tool, ...]:
        finding = "Find operations by a few English words, with their arguments."
        return self.tool(reach.usual_looks()), Tool("find_operations", finding, OperationQuery, _find)

    def tool(self, listed: str) -> Tool:
        about = f"Read Kin's records, as JSON. It changes nothing, and the person does not see it. {listed}"
        return Tool("look", about, LookArguments, self._look)

    async def _look(self, wanted: LookArguments) -> str:
        found = reach.to_look(wanted.operation)
        values = found.values(wanted.args)
        result, _ = await found.operation.perform(Binding(""), self.app, self.person, values)
        plain = redact_json(_plain(result, self.app.config.now.zone), Secrets(self.app.home).last_known())
        text = json.dumps(plain, ensure_ascii=False, separators=(",", ":"))
        if wanted.operation in TEAMS_WORDS and not any(map(self._from_outside, _records(result))):
            return clip(text, RESULT_SHARE)
        self.read_untrusted = True
        return material(text, RESULT_SHARE)

    def _from_outside(self, record: BaseModel) -> bool:
        """Whether a client, an alert or a web page may have worded any of it."""
        if isinstance(record, StepView):
            role = self.app.rosters.of(None).roles.get(record.role)
            browses = role is None or role.delegates_to or set(WEB_TOOLS) & set(role.tools)
            return bool(browses and (record.report or record.activity))
        if isinstance(record, Approval):
            return bool(record.detail) or record.kind not in ("plan", "merge", "documents", "start", "deploy")
        if isinstance(record, Incident):
            return record.is_reported
        source = getattr(record, "source", None)
        quotes = any(getattr(record, name, "") for name in (*QUOTING_FIELDS, "untrusted"))
        return quotes or isinstance(record, SeriousFinding) or (isinstance(source, Source) and source.untrusted)


async def _find(query: OperationQuery) -> str:
    return reach.search_operations(query.words)


def _records(value: object) -> Iterator[BaseModel]:
    if isinstance(value, BaseModel):
        yield value
        value = dict(value)
    if isinstance(value, dict | list | tuple):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _records(inner)


def _plain(value: object, zone: ZoneInfo, name: str = "") -> object:
    """The value for a model to read: times are local dates, phrases are sentences, and empty fields are left out."""
    if isinstance(value, Phrase):
        return str(value)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, float):
        is_time = name in ("at", "since", "until") or name.endswith("_at")
        return f"{datetime.fromtimestamp(value, zone):%a %Y-%m-%d %H:%M}" if is_time else round(value, 4)
    if isinstance(value, BaseModel | dict):
        fields = dict(value).items()
        return {str(key): _plain(one, zone, str(key)) for key, one in fields if one not in (None, "", (), [], {})}
    if isinstance(value, list | tuple):
        return [_plain(one, zone) for one in value]
    return to_jsonable_python(value, fallback=str)
