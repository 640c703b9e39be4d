"""The titles and briefs that Kin writes itself, stored in English for agents and git, and shown translated."""

import re

from storage.phrases import Phrase, phrase

REVERT = phrase("Revert {task}")
REVERT_TITLED = phrase("Revert {task}: {title}")
REVERT_BRIEF = phrase("Revert commit {commit}, and keep everything that was merged after it.")
COMBINE = phrase("Merge {followed} into {branch}")
COMBINE_BRIEF = phrase("{merge}, as of commit {commit}, and keep the work of both.")
END_EXPERIMENT = phrase("End the experiment {name}: keep {kept}, remove {other}")
END_EXPERIMENT_BRIEF = phrase(
    "The A/B experiment {name} is over. Give everyone variant {kept}. Remove variant {other}, the split or flag, and"
    " the code that only counted for this experiment. Delete no stored data."
)
INCIDENT = phrase("Incident {number} happened in production. Find the cause in its report, and fix it.")
INCIDENT_COMMIT = phrase("Commit {commit} is live.")
INCIDENT_PREVIOUS = phrase("It replaced commit {commit}.")
INCIDENT_EARLIER = phrase("{task} looked into it before.")
ERASED = phrase("Erased report")

_WITH_VALUES = (
    *(REVERT, REVERT_TITLED, REVERT_BRIEF, COMBINE, COMBINE_BRIEF, END_EXPERIMENT, END_EXPERIMENT_BRIEF),
    *(INCIDENT, INCIDENT_COMMIT, INCIDENT_PREVIOUS, INCIDENT_EARLIER),
)
_VALUES = {"task": r"[A-Z0-9_-]+-\d+", "title": ".+", "merge": r"Merge \S+ into \S+", "followed": r"\S+/\S+"}


def filled(text: Phrase, **values: object) -> str:
    return text.template.format(**values)


def recognised(line: str) -> Phrase | None:
    """The phrase that `filled` made this line from, if it did."""
    for template, pattern in _PATTERNS:
        if found := pattern.fullmatch(line):
            values = {name: recognised(value) or value for name, value in found.groupdict().items()}
            return Phrase(template=template, args=values)
    return None


def _group(name: re.Match[str]) -> str:
    return "(?P<{}>{})".format(name[1], _VALUES.get(name[1], r"\S+"))


_PATTERNS = [
    (one.template, re.compile(re.sub(r"\\{(\w+)\\}", _group, re.escape(one.template)))) for one in _WITH_VALUES
]
