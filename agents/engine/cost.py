"""What one process has spent, as increments: estimated while it runs, and set right by its own total."""

from collections.abc import Mapping
from typing import Any

from agents.engine.prices import estimate
from agents.engine.protocol import Spent

ROUNDING = 1e-9


class Meter:
    def __init__(self, restored: float | None) -> None:
        """`restored` is what the CLI's total starts from in a resumed session. None if it is not known."""
        self._accounted = restored
        self._model = ""
        self._usage: dict[str, Any] = {}

    def read(self, event: Mapping[str, Any]) -> Spent | None:
        """A response reports its input when it starts and its output when it ends. Each is booked then."""
        if event["type"] == "message_start":
            self._model, self._usage = event["message"]["model"], {}
            return self._book(event["message"]["usage"])
        if event["type"] == "message_delta":
            spent = self._book(event["usage"])
            # The CLI counts only the responses that ended, though one that was cut off is billed too.
            if self._accounted is not None:
                self._accounted += estimate(self._model, self._usage)
            return spent if spent.usd or spent.output_tokens else None
        return None

    def settle(self, total: float | None) -> Spent | None:
        """Covers the CLI's side requests (compaction, web tools) and prices that differ from ours."""
        if not total or self._accounted is None:
            return None
        difference, self._accounted = total - self._accounted, total
        return Spent(difference, model=self._model) if abs(difference) > ROUNDING else None

    def _book(self, reported: Mapping[str, Any]) -> Spent:
        before = self._usage
        now = self._usage = before | {name: count for name, count in reported.items() if count}

        def more(name: str) -> int:
            return int(now.get(name, 0) - before.get(name, 0))

        return Spent(
            usd=estimate(self._model, now) - estimate(self._model, before),
            input_tokens=more("input_tokens") + more("cache_creation_input_tokens"),
            output_tokens=more("output_tokens"),
            cached_tokens=more("cache_read_input_tokens"),
            model=self._model,
        )
