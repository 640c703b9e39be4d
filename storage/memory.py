"""What a project has learnt: its decisions, its module map and its links to other projects."""

from enum import StrEnum


class DecisionKind(StrEnum):
    DECISION = "decision"
    GOTCHA = "gotcha"
    WORKAROUND = "workaround"
    REJECTED_APPROACH = "rejected_approach"
    CONVENTION = "convention"
